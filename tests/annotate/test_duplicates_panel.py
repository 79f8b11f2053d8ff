from playwright.sync_api import expect

from tests.platform.photos.test_duplicates import forget_looks, leak
from tests.projects import scene_project


def test_finding_a_leak_in_an_old_project_and_separating_it(tmp_path, visit):
    project = scene_project(tmp_path, 0)
    leak(project, tmp_path)
    forget_looks(project)
    page = visit(project, "upkeep")
    page.get_by_role("button", name="Duplicates").click()
    page.get_by_role("button", name="Look for copies").click()
    expect(page.get_by_text("1 held-out photo left out")).to_be_visible(timeout=30_000)
    page.get_by_role("dialog").get_by_label("Close").click()
    page.get_by_label("test · leaked").check()
    page.get_by_role("button", name="Separate the ticked photos").click()
    expect(page.get_by_text("No near copies")).to_be_visible()
    assert project.status().leaked == 0
