from playwright.sync_api import expect

from punnet import Project
from tests.platform.upkeep.test_reverts import half_reverted
from tests.platform.upkeep.test_upkeep import unpacked

JOB = {"timeout": 60_000}


def test_backing_up_changing_levels_reverting_and_removing(visit, tmp_path):
    project = Project(unpacked("0001", tmp_path / "project"))
    page = visit(project, "upkeep")
    dialog = page.get_by_role("dialog")

    def click(name, within=page):
        within.get_by_role("button", name=name).first.click()

    click("Back up now")
    expect(dialog).to_contain_text("Done", **JOB)
    click("Close", dialog)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.path().stat().st_size == project.upkeep.backups()[0].size

    click("Check the project")
    expect(dialog).to_contain_text("4 photos and 2 models", **JOB)
    click("Close", dialog)

    click("Levels")
    click("Retire Severe")
    dialog.get_by_label("Its fruit").select_option("1")
    expect(dialog).to_contain_text("would have skipped fruit harvested")
    expect(dialog.get_by_role("button", name="Retire")).to_be_disabled()
    click("Close", dialog)
    click("Rename Minor")
    dialog.get_by_label("Name", exact=True).fill("<b>Partly")
    click("Rename", dialog)
    expect(page.get_by_role("button", name="Retire <b>Partly")).to_be_visible(**JOB)

    click("An import or a person's work")
    click("Revert", page.get_by_role("row").filter(has_text="Bén"))
    expect(dialog).to_contain_text("Boxes moved: 1")
    click("Revert", dialog)
    expect(dialog).to_contain_text("Done", **JOB)
    click("Close", dialog)
    expect(page.get_by_role("row").filter(has_text="Reverted Bén's work")).to_contain_text("Undo")

    page.get_by_role("tab", name="Photos").click()
    click("Remove scene-001.jpg")
    expect(page.locator(".pn-card")).to_have_count(3)
    page.get_by_role("combobox", name="Complete").select_option("removed")
    click("Restore scene-001.jpg")
    expect(page.locator(".pn-card")).to_have_count(0)
    assert project.status().photos == 4


def test_finishing_a_revert_and_making_ripeness_count(visit, tmp_path):
    project = half_reverted(tmp_path)
    page = visit(project, "upkeep")
    dialog, row = page.get_by_role("dialog"), page.get_by_role("row").filter(has_text="Vic's work")
    expect(row).to_contain_text("Unfinished")
    row.get_by_role("button", name="Finish").click()
    expect(dialog).to_contain_text("Fruit removed: 2")
    dialog.get_by_role("button", name="Finish").click()
    expect(dialog).to_contain_text("Done", **JOB)
    expect(row).to_contain_text("Reverted Vic's work")
    dialog.get_by_role("button", name="Close").first.click()

    page.get_by_role("button", name="Levels").click()
    page.get_by_role("combobox", name="Harvest").select_option("ripe")
    with page.expect_navigation():
        page.get_by_role("button", name="Save").click()
    assert (project.status().fruit, project.settings.gate.reach_only) == (0, False)
