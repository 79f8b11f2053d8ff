import json

from playwright.sync_api import expect

from tests.platform.exchange.test_authorship import graded, occlusions
from tests.platform.exchange.test_importing import coco
from tests.projects import scene_project, write_scenes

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


def test_a_plan_is_settled_by_keyboard_on_a_small_laptop(visit, tmp_path):
    project, folder = scene_project(tmp_path, 0), tmp_path / "in"
    fruit = [("red", [10, 10, 90, 90], {"occluded": True}), ("flower", [200, 10, 90, 90], {})]
    document = json.loads((coco(folder, *fruit) / "labels.json").read_text())
    document["annotations"][0]["bbox"][0] = 400
    (folder / "old.json").write_text(json.dumps(document))
    write_scenes(folder / "more", [1], width=160, height=128)
    page = visit(project, "photos", viewport={"width": 1366, "height": 650})
    dialog = page.get_by_role("dialog")
    page.locator("#pn-photos [webkitdirectory]").first.set_input_files(folder)
    expect(dialog.get_by_label("Who made the labels?")).to_be_focused()
    page.keyboard.type("Ana\n")
    which = dialog.get_by_label("Which is right?")
    expect(which).to_be_focused(**SLOW)
    expect(dialog.locator(".pn-plan-pictures i")).to_have_count(2)
    expect(dialog.get_by_role("button", name="Import", exact=True)).to_be_in_viewport(ratio=1)
    page.keyboard.press("Enter")
    assert len(project.jobs.all()) == 1

    which.select_option("in/labels.json")
    dialog.get_by_label("Flag occluded", exact=True).select_option("occlusion:2")
    dialog.get_by_label("in/more/").uncheck()
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("row", name="in/more/")).to_contain_text("left out", **SLOW)
    dialog.get_by_label("Class flower").select_option("ignore")
    expect(dialog.locator(".pn-plan-pictures .ignored")).to_have_count(1)
    assert project.status().photos == 0
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("Imported COCO labels", **SLOW)
    (photo,) = project.labels().photos
    assert [(one.xyxy[0], one.grades) for one in photo.fruit] == [
        (10, {"ripeness": "ripe", "occlusion": "2"})
    ]
