from datetime import datetime

import pytest
from playwright.sync_api import expect

from punnet import Project, PunnetError, Target
from punnet.annotate.screens.reverts import chosen_target
from tests.annotate.driving import go
from tests.platform.upkeep.test_reverts import half_reverted
from tests.platform.upkeep.test_upkeep import unpacked

JOB = {"timeout": 60_000}


def choose(page, label, option):
    page.get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option).click()


def test_backing_up_checking_reverting_and_removing(visit, tmp_path):
    project = Project(unpacked("0001", tmp_path / "project"))
    page = visit(project, "upkeep")
    tab = page.locator("#tab-upkeep")

    def click(name):
        page.get_by_role("button", name=name, exact=True).click()

    click("Back up now")
    with page.expect_download(**JOB) as download:
        tab.get_by_role("link", name="Download").click(**JOB)
    assert download.value.path().stat().st_size == project.upkeep.backups()[0].size
    click("Check the project")
    expect(tab).to_contain_text("4 photos and 2 models", **JOB)

    choose(page, "What to take back", "Bén's work")
    expect(tab).to_contain_text("Boxes moved: 1")
    tab.get_by_label("From a day on").check()
    expect(tab).to_contain_text("Give the day")
    expect(tab.get_by_role("button", name="Revert")).to_have_count(0)
    day = tab.locator(".timebox input")
    day.fill("2999-01-01")
    day.press("Enter")
    expect(tab).to_contain_text("no work by Bén since 2999-01-01 00:00")
    tab.get_by_label("All of it").check()
    click("Revert")
    expect(tab.get_by_role("row").filter(has_text="Revert of Bén's work")).to_be_visible(**JOB)

    go(page, "photos")
    page.get_by_role("button", name="Remove scene-001.jpg").click()
    expect(page.locator(".pn-card")).to_have_count(3)
    page.get_by_role("combobox", name="Complete").select_option("removed")
    page.get_by_role("button", name="Restore scene-001.jpg").click()
    expect(page.locator(".pn-card")).to_have_count(0)
    assert project.status().photos == 4


def test_finishing_a_revert(visit, tmp_path):
    project = half_reverted(tmp_path)
    page = visit(project, "upkeep")
    tab = page.locator("#tab-upkeep")
    expect(tab).to_contain_text("The revert of Vic's work is unfinished")
    choose(page, "What to take back", "Finish the revert of Vic's work")
    expect(tab).to_contain_text("Fruit removed: 2")
    tab.get_by_role("button", name="Finish").click()
    expect(tab).not_to_contain_text("is unfinished", **JOB)
    assert project.status().fruit == 0


def test_a_revert_from_a_day_never_takes_all_of_the_work():
    for hour, meant in (("", (0, 0)), (" 9:05", (9, 5))):
        since = datetime(2027, 3, 1, *meant).timestamp()
        assert chosen_target("author:a:b", True, "2027-03-01", hour) == Target(None, "a:b", since)
    for day, hour in ((None, ""), (None, "14:00"), ("2027-03", ""), ("1970-01-01", "")):
        with pytest.raises(PunnetError, match="Give the day"):
            chosen_target("author:Ana", True, day, hour)
