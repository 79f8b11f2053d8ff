from contextlib import ExitStack

import pytest
from playwright.sync_api import Error, sync_playwright

from tests.annotate.driving import launch_chromium, open_tab, serving
from tests.needs import unavailable


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = launch_chromium(playwright)
        except Error as error:
            unavailable(f"no Chromium; put it on PATH or set PUNNET_CHROMIUM: {error}")
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser):
    """Opens a project's tab as a named person, and fails the test on any script error."""
    errors, urls = [], {}
    with ExitStack() as stack:

        def _visit(project, tab, name="Annotator A", **context):
            if project.folder not in urls:
                urls[project.folder] = stack.enter_context(serving(project))
            page = open_tab(browser, urls[project.folder], tab, name, errors, **context)
            stack.callback(page.context.close)
            return page

        yield _visit
    assert errors == []
