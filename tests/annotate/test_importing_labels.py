from playwright.sync_api import expect

from tests.platform.exchange.test_authorship import graded, occlusions
from tests.projects import scene_project

SLOW = {"timeout": 60_000}


def test_two_uploads_without_a_name_are_two_authors(visit, tmp_path):
    project = scene_project(tmp_path, 0)
    project.import_(graded(tmp_path / "first/in", 0, 0))
    page = visit(project, "photos")
    dialog = page.get_by_role("dialog")
    second = graded(tmp_path / "second/in", 0, 2)
    page.locator("#pn-photos [webkitdirectory]").first.set_input_files(second)
    dialog.get_by_role("button", name="Preview").click()
    expect(dialog).to_contain_text("differ from somebody else's go to review: 1", **SLOW)
    expect(dialog.get_by_role("row", name="unknown: in (")).to_contain_text("4")
    dialog.get_by_role("button", name="Import", exact=True).click()
    expect(dialog).to_contain_text("Imported COCO labels", **SLOW)
    assert occlusions(project) == ["0", None]
