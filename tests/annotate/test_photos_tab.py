import json

from playwright.sync_api import expect

from punnet.core.edits import Grade
from tests.platform.jobs.waiting import until
from tests.projects import save, scene_project, write_scenes

NAME = "<b>${6*7}.jpg"
SLOW = {"timeout": 60_000}


def drop(page, path):
    """Drag a file or folder in from the desktop."""
    browser = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 700, "y": 500, "data": data})


def labelled_folder(folder):
    write_scenes(folder / "images", [0], width=160, height=128)
    (folder / "images" / "scene-000.jpg").rename(folder / "images" / NAME)
    (folder / "images" / "broken.jpg").write_text("not a photo")
    classes = ["red", "<i>blush", "other"]
    coco = {
        "images": [{"id": 1, "file_name": f"images/{NAME}", "width": 160, "height": 128}],
        "categories": [{"id": n, "name": name} for n, name in enumerate(classes)],
        "annotations": [
            {"id": n, "image_id": 1, "category_id": n, "bbox": [40 * n, 9, 30, 30]}
            for n in range(3)
        ],
    }
    (folder / "labels.json").write_text(json.dumps(coco))
    return folder


def test_from_an_empty_project_to_a_mapped_import_and_its_history(visit, tmp_path):
    project = scene_project(tmp_path, 0)
    page = visit(project, "photos")
    dialog = page.get_by_role("dialog")
    page.get_by_text("Add your first photos").wait_for()
    page.locator("#pn-photos .pn-empty [webkitdirectory]").set_input_files(
        labelled_folder(tmp_path / "row 3")
    )
    dialog.get_by_label("Who made the labels?").fill("Big net")
    dialog.get_by_label("A model made them").check()
    dialog.get_by_label("Split").select_option("train")
    dialog.get_by_role("button", name="Preview").click()
    expect(dialog.get_by_label("Class red")).to_have_value("ripeness:ripe", **SLOW)
    dialog.get_by_label("Class <i>blush").select_option("ripeness:half")
    dialog.get_by_label("Class other").select_option("none")
    dialog.get_by_role("button", name="Import", exact=True).click()
    expect(dialog.get_by_role("row", name="<i>blush 1")).to_contain_text("Half ripe", **SLOW)
    expect(dialog).to_contain_text("row 3/images/broken.jpg")
    until(lambda: project.status().levels["ripeness"] == {"unripe": 0, "half": 1, "ripe": 1}, 30)
    until(lambda: not any(project.transfers.root.iterdir()))
    page.keyboard.press("Escape")

    save(project, "Bo", Grade(fruit=1, attribute="occlusion", level="2", suggested="1"))
    expect(page.locator(".pn-card .name")).to_have_text(f"row 3/images/{NAME}")
    page.get_by_role("button", name="History").click()
    expect(dialog.get_by_role("row", name="Occlusion Severe Minor Bo typed")).to_be_visible()
    expect(dialog.get_by_role("row", name="Half ripe Big net (model) import")).to_be_visible()
    page.keyboard.press("Escape")

    write_scenes(tmp_path / "more" / "east", [1], width=160, height=128)
    (tmp_path / "more" / ".DS_Store").touch()
    drop(page, tmp_path / "more")
    expect(dialog).to_contain_text("Imported photos, with no labels", **SLOW)
    page.keyboard.press("Escape")
    expect(page.locator(".pn-card .name").last).to_have_text("more/east/scene-001.jpg")
    page.get_by_label("Grade", exact=True).select_option("ripeness:half")
    expect(page.locator(".pn-card")).to_have_count(1)
    page.reload()
    expect(page.locator(".pn-card path.matching")).to_have_attribute("d", "M40 9H70V39H40Z")
    expect(page.locator(".pn-card")).to_have_count(1)


def test_paging_filtering_and_opening(visit, tmp_path):
    project = scene_project(tmp_path, 1)
    write_scenes(tmp_path / "pool", range(1, 43), width=96, height=64)
    project.import_(tmp_path / "pool")
    page = visit(project, "photos")
    tab, names = page.locator("#tab-photos"), page.locator(".pn-card .name")
    expect(names).to_have_count(40)
    page.keyboard.press("ArrowRight")
    expect(tab).to_contain_text("41–43 of 43")
    assert page.url.endswith("#photos?page=2")
    tab.get_by_label("Grade", exact=True).select_option(label="Has ungraded fruit")
    expect(names).to_have_text(["scene-000.jpg"])
    tab.get_by_role("combobox", name="Complete").select_option("incomplete")
    tab.get_by_role("button", name="Clear the filters").click()
    tab.get_by_role("searchbox").fill("017")
    expect(names).to_have_text(["scene-017.jpg"])
    tab.get_by_role("button", name="Open scene-017.jpg").click()
    expect(page.locator("#tab-editor")).to_contain_text("scene-017.jpg")
    page.go_back()
    expect(tab.get_by_role("searchbox")).to_have_value("017")
