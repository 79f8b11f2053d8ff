from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from tests.annotate.driving import launch_chromium, open_tab, serving


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = launch_chromium(playwright)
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
