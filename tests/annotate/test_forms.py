"""Settings, Evaluate, Export and Team, in Chromium."""

import re
from zipfile import ZipFile

from playwright.sync_api import expect

from punnet.core.edits import Grade
from tests.annotate.driving import go
from tests.annotate.test_team_pages import NAME
from tests.annotate.test_upkeep_tab import JOB, choose
from tests.judged_project import ORDINARY, judged_project
from tests.projects import save, scene_project


def test_changing_settings_and_levels(visit, tmp_path):
    project = scene_project(tmp_path, 1, graded=("occlusion",))
    page = visit(project, "settings")
    tab = page.locator("#tab-settings")
    expect(tab).to_contain_text("0 are smaller")
    tab.get_by_label("Shooting distance").fill("50")
    expect(tab).to_contain_text(f"{project.status().fruit} are smaller")
    tab.get_by_label("All that is safe to reach").check()
    tab.get_by_label("Second opinions").fill("150")
    page.keyboard.press("Enter")
    expect(page.get_by_text("a number from 0 to 100")).to_be_visible()
    tab.get_by_label("Second opinions").fill("7")
    with page.expect_navigation():
        tab.get_by_role("button", name="Save the settings").click()
    expect(page.get_by_text("The settings are saved")).to_be_visible(**JOB)
    gate, team = project.settings.gate, project.settings.team
    assert (gate.min_scale, gate.reach_only, team.second_opinions) == (0.5, True, 0.07)

    tab.get_by_role("radio", name="Retire").check()
    choose(page, "Its fruit", "Count as Minor")
    expect(tab).to_contain_text("would have skipped fruit harvested")
    expect(tab.get_by_role("button", name="Retire the level")).to_be_disabled()
    tab.get_by_role("radio", name="Rename").check()
    choose(page, "Level", "Minor")
    expect(tab.get_by_label("Level's name")).to_have_value("Minor")
    tab.get_by_role("radio", name="Add").check()
    expect(tab).to_contain_text("No grade changes")
    tab.get_by_label("Level's name").fill("🍅")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(tab.get_by_role("row").last).to_contain_text("🍅", **JOB)
    tab.get_by_role("radio", name="Ripeness").check()
    page.wait_for_url("**/#settings?attribute=ripeness")
    page.reload()
    expect(tab.get_by_role("row").last).to_contain_text("Ripe", **JOB)


def test_evaluating_two_splits_at_once_exporting_and_the_team(visit, tmp_path):
    project = judged_project(tmp_path, val=[ORDINARY] * 2, test=[ORDINARY] * 2)
    save(project, NAME, Grade(fruit=1, attribute="occlusion", level="0"))
    page = visit(project, "evaluation")
    tab = page.locator("#tab-evaluation")
    expect(tab).to_contain_text("No report on these photos yet")
    tab.get_by_role("button", name="Evaluate").click()
    expect(tab.get_by_role("button", name="Stop")).to_be_visible(**JOB)
    tab.get_by_label("Val photos").check()
    tab.get_by_role("button", name="Evaluate").click()
    expect(tab.get_by_role("row", name="safety-first").first).to_contain_text("50.0%", **JOB)
    assert [job.task.split for job in project.jobs.all()] == ["val", "test"]
    with page.expect_download() as download:
        tab.get_by_text("Download report").click()
    assert "On the val photos" in download.value.path().read_text("utf-8")
    expect(page).to_have_url(re.compile(r"#evaluation\?split=val$"))
    val, test = project.jobs.all()
    for job, title in ((test, "Test photos"), (val, "Val photos")):
        go(page, f"jobs?job={job.id}")
        expect(page.locator("#tab-jobs")).to_contain_text(f"report on {job.task.split}", **JOB)
        page.get_by_role("button", name="Open the report").click()
        expect(tab.get_by_label(title)).to_be_checked()

    go(page, "export")
    page.locator("#tab-export").get_by_label("YOLO").check()
    page.get_by_role("button", name="Export", exact=True).click()
    with page.expect_download(**JOB) as download:
        page.get_by_role("link", name="Download the export").click(**JOB)
    with ZipFile(download.value.path()) as export:
        assert "data.yaml" in export.namelist()

    go(page, "team")
    expect(page.get_by_role("cell", name=NAME, exact=True)).to_be_visible()
