from playwright.sync_api import expect

from tests.platform.photos.test_duplicates import leak
from tests.projects import scene_project


def test_separating_a_leak(tmp_path, visit):
    project = scene_project(tmp_path, 0)
    leak(project, tmp_path)
    page = visit(project, "upkeep")
    expect(page.get_by_text("1 held-out photo left out")).to_be_visible()
    page.get_by_label("test · leaked").check()
    page.get_by_role("button", name="Separate the ticked photos").click()
    expect(page.get_by_text("No near copies")).to_be_visible()
    assert project.status().leaked == 0
