import re

import pytest
from playwright.sync_api import expect
from sqlalchemy import case, update

from punnet.core.edits import Grade, SetState
from punnet.db.tables import fruit as fruit_table
from punnet.platform.labelling.grid import DISPUTED, REJECTED, CropFilter
from tests.annotate.driving import wait_until_saved
from tests.annotate.grading import PHONE, current, entries, squares_project, suggest
from tests.projects import save

# The second press of a double one, at the worst moment: as the last picture arrives.
ENTER_AS_THE_NEXT_PAGE_LOADS = """() => document.addEventListener("load", function press() {
  const images = [...document.querySelectorAll(".grid-tile img")];
  if (images.length !== 12 || !images.every((image) => image.naturalWidth)) return;
  document.removeEventListener("load", press, true);
  const enter = new KeyboardEvent("keydown", { key: "Enter", bubbles: true });
  requestAnimationFrame(() => setTimeout(() => document.body.dispatchEvent(enter)));
}, true)"""


def grade(project, author, fruit, level):
    save(project, author, *(Grade(fruit=n, attribute="occlusion", level=level) for n in fruit))


def tile(page, fruit):
    return page.locator(f".grid-tile[data-fruit='{fruit}']")


def wait_for_page(page, crops, holding):
    expect(tile(page, holding)).to_be_visible()
    expect(page.locator(".grid-tile")).to_have_count(crops)
    page.locator(".grid-sheet[data-seen=true]").wait_for()


def test_fix_some_crops_and_confirm_the_rest(tmp_path, visit):
    project = squares_project(tmp_path, 3)
    suggested = {n: "0" if n <= 20 else "2" for n in range(1, 41)}
    suggest(project, "occlusion", {n: (level, 0.9) for n, level in suggested.items()})
    project.live.notice = "Suggestions are paused: <b>"
    page = visit(project, "grid", has_touch=True, viewport={"width": 1366, "height": 650})
    expect(page.locator("#pn-grid").get_by_text(project.live.notice)).to_be_visible()
    wait_for_page(page, 48, holding=1)
    headings = ["Clear20 suggested", "Severe20 suggested", "No suggestion8"]
    expect(page.locator(".grid-sheet h3")).to_have_text(headings)
    expect(tile(page, 48)).to_be_in_viewport(ratio=1)
    for name in ("Not a fruit", "Confirm 40"):
        expect(page.locator("#pn-grid").get_by_role("button", name=name)).to_be_in_viewport(ratio=1)

    tile(page, 2).hover()
    for key in ("2", "ArrowRight", "x", "ArrowRight", "c"):
        page.keyboard.press(key)
    tile(page, 21).drag_to(tile(page, 23))
    page.keyboard.press("1")
    tile(page, 25).click()
    tile(page, 27).click(modifiers=["Shift"])
    page.keyboard.press("2")
    for fruit in (41, 43):
        tile(page, fruit).tap()
    page.locator("#pn-grid .pn-level", has_text="Minor").tap()
    fixed = dict.fromkeys((2, 25, 26, 27, 41, 43), "1") | dict.fromkeys((21, 22, 23), "0")
    wait_until_saved(page)
    assert current(project, "occlusion") == fixed

    page.keyboard.press("Enter")
    wait_for_page(page, 12, holding=49)
    wait_until_saved(page)
    confirmed = {n: level for n, level in (suggested | fixed).items() if n not in (3, 4)}
    assert current(project, "occlusion") == confirmed
    accepted = [entry for entry in entries(project) if entry.source == "accepted"]
    assert (len(accepted), len({entry.batch_id for entry in accepted})) == (31, 1)

    page.reload()
    wait_for_page(page, 18, holding=42)
    page.keyboard.press("z")
    wait_for_page(page, 48, holding=1)
    expect(tile(page, 3)).to_have_text("Not a fruit")
    wait_until_saved(page)
    assert current(project, "occlusion") == fixed
    page.keyboard.press("Shift+Z")
    wait_for_page(page, 12, holding=49)
    page.keyboard.press("Enter")
    expect(page.locator("#pn-grid")).to_contain_text("Only the 18 you left for later remain")
    wait_until_saved(page)
    assert current(project, "occlusion") == confirmed


def test_a_crop_that_cannot_be_seen_is_not_confirmed(tmp_path, visit):
    project = squares_project(tmp_path, 2)
    suggest(project, "ripeness", dict.fromkeys(range(1, 41), ("ripe", 0.9)))
    grade(project, "Bo", range(1, 41), "0")
    page = visit(project, "grid")
    expect(page.locator("#pn-grid")).to_contain_text("No fruit is waiting")
    page.route("**/photos/2/crop?*", lambda route: route.abort())
    page.keyboard.press("q")
    wait_for_page(page, 40, holding=1)
    page.keyboard.press("Enter")
    expect(page.locator("#pn-grid")).to_contain_text("Only the 20 you left for later remain")
    wait_until_saved(page)
    assert set(current(project, "ripeness")) == set(range(1, 21))


def test_checking_answers_saves_only_corrections(tmp_path, visit):
    project = squares_project(tmp_path, 3)
    grade(project, "<b>Bo", range(1, 56), "0")
    grade(project, "Cy", (56, 57), "2")
    save(project, "Cy", SetState(fruit=60, value="rejected"))
    page = visit(project, "grid")
    expect(page.locator("#pn-grid .pn-level[data-level='2'] img")).to_have_count(2)
    page.get_by_role("button", name="Check answers").click()
    page.get_by_label("Annotator", exact=True).select_option(label="<b>Bo")
    expect(page.locator(".grid-place")).to_have_text("1–48 of 55")
    wait_for_page(page, 48, holding=1)
    for fruit, key in ((5, "1"), (6, "3")):
        tile(page, fruit).hover()
        page.keyboard.press(key)
    page.keyboard.press("Enter")
    wait_for_page(page, 7, holding=49)
    page.keyboard.press("Backspace")
    expect(page.locator(".grid-sheet h3")).to_have_text(["Clear47", "Severe1"])
    assert [(entry.fruit_id, entry.level) for entry in entries(project)] == [(6, "2")]

    tile(page, 7).hover()
    page.keyboard.press("c")
    expect(tile(page, 7)).to_have_text("Not counted")
    expect(page.locator(".pn-notice")).to_contain_text("leaves another person's grade standing")

    page.get_by_label("Photo", exact=True).press_sequentially("SQUARES-3")
    wait_for_page(page, 15, holding=41)
    page.reload()  # The address has the filters.
    wait_for_page(page, 15, holding=41)
    expect(page.get_by_label("Annotator", exact=True).locator(":checked")).to_have_text("<b>Bo")
    page.get_by_label("Photo", exact=True).fill("")
    wait_for_page(page, 48, holding=1)
    tile(page, 8).hover()
    page.keyboard.press("2")  # It goes to the crop, and not into the search.
    expect(tile(page, 8)).to_have_text("Minor")

    page.get_by_label("Annotator", exact=True).select_option("")
    page.locator("#pn-grid").get_by_label("Grade").select_option(label="Not a fruit")
    wait_for_page(page, 1, holding=60)
    page.keyboard.press("a")
    page.keyboard.press("2")
    wait_until_saved(page)
    assert current(project, "occlusion")[60] == "1"

    tile(page, 60).click()
    page.locator("#pn-grid").get_by_role("button", name="Open in editor").click()
    expect(page.locator(".ed-name")).to_have_text("squares-3.jpg")
    page.go_back()
    expect(page.locator("#pn-grid")).to_contain_text("No answers match")


def test_by_keyboard_alone_enter_confirms_only_a_page_that_was_seen(tmp_path, visit):
    project = squares_project(tmp_path, 3)
    suggest(project, "occlusion", dict.fromkeys(range(1, 61), ("0", 0.9)))
    page = visit(project, "grid?attribute=ripeness")
    question = page.locator("#pn-grid [data-question=occlusion]")
    wait_for_page(page, 48, holding=1)
    while not question.evaluate("button => button === document.activeElement"):
        page.keyboard.press("Tab")
    for key in ("Space", "Enter"):  # Both belong to the button.
        page.keyboard.press(key)
        expect(page.locator(".grid-sheet h3")).to_have_text(["Clear48 suggested"])
        wait_for_page(page, 48, holding=1)
    wait_until_saved(page)
    assert entries(project) == []

    for key in ("ArrowRight", "3"):
        page.keyboard.press(key)
    page.evaluate(ENTER_AS_THE_NEXT_PAGE_LOADS)
    page.keyboard.press("Enter")
    expect(page.locator(".pn-notice")).to_contain_text("not been in sight")
    wait_for_page(page, 12, holding=49)
    wait_until_saved(page)
    assert current(project, "occlusion") == dict.fromkeys(range(1, 49), "0") | {1: "2"}

    # One fruit that is gone gets the page refused, and trying again saves the others.
    save(project, "Cy", SetState(fruit=50, value="deleted"))
    page.keyboard.press("Enter")
    page.get_by_role("button", name="1 not saved").press("Enter")
    with page.expect_response(
        lambda r: "/api/edits" in r.url and '"fruit":60' in r.request.post_data
    ):
        page.get_by_role("button", name="Try again").press("Enter")
    expect(page.locator("#pn-saved")).to_have_text("1 not saved")
    assert set(current(project, "occlusion")) == set(range(1, 61)) - {50}


def test_on_a_phone_a_slip_is_amended_and_crops_out_of_view_are_not_confirmed(tmp_path, visit):
    project = squares_project(tmp_path, 2, settings="[team]\nsecond_opinions = 0.5")
    with project.space.db.write() as db:  # Only fruit 1 is graded twice.
        db.execute(update(fruit_table).values(lot=case((fruit_table.c.id == 1, 0), else_=0.9)))
    grade(project, "Bo", [1], "1")
    suggest(project, "occlusion", dict.fromkeys(range(1, 41), ("0", 0.9)))
    page = visit(project, "grid", has_touch=True, viewport=PHONE)
    screen = page.locator("#pn-grid")
    wait_for_page(page, 40, holding=2)
    expect(screen.locator("h3")).to_have_text(["Clear39 suggested", re.compile("Answered blind")])
    expect(tile(page, 40)).not_to_be_in_viewport()
    screen.get_by_role("button", name="Confirm 39").tap()
    expect(tile(page, 40)).to_be_in_viewport()
    wait_until_saved(page)
    assert entries(project) == []

    wait_for_page(page, 40, holding=1)
    for level in "21":
        tile(page, 1).tap()
        screen.locator(f".pn-level[data-level='{level}']").tap()
    screen.get_by_role("button", name="Confirm 39").tap()
    expect(screen).to_contain_text("No fruit is waiting")
    wait_until_saved(page)
    assert current(project, "occlusion") == dict.fromkeys(range(2, 41), "0") | {1: "1"}


@pytest.fixture(scope="module")
def answered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answered")
    project = squares_project(folder, 2, names=["Row_1.jpg", "Row-2 SU\u0308D.jpg"], held_out=1)
    grade(project, "Bo", (1, 2, 3, 21), "0")
    grade(project, "Cy", (3, 4), "1")
    grade(project, "Cy", (5,), "cant-tell")
    save(project, "Cy", SetState(fruit=6, value="rejected"))
    suggest(project, "occlusion", {1: ("0", 0.5), 2: ("1", 0.9), 7: ("0", 0.4)})
    return project


@pytest.mark.parametrize(
    ("wanted", "ids"),
    [
        ({}, [1, 2, 3, 4, 5, 21]),
        ({"answer": "0"}, [1, 2, 21]),
        ({"answer": "cant-tell"}, [5]),
        ({"answer": DISPUTED}, [3]),
        ({"answer": REJECTED}, [6]),
        ({"split": "test"}, [21]),
        ({"photo": "row_"}, [1, 2, 3, 4, 5]),
        ({"photo": "süd"}, [21]),
        ({"confidence_below": 0.6}, [1]),
        ({"model_disagrees": True}, [2]),
    ],
)
def test_filters(answered, wanted, ids):
    page = answered.crops.find("Ann", CropFilter("occlusion", **wanted))
    assert [crop.fruit.id for crop in page.crops] == ids


def test_examples_are_settled_and_never_held_out(answered):
    examples = answered.crops.examples("occlusion")
    photos = {level: [one.photo for one in crops] for level, crops in examples.items()}
    assert photos == {"0": [1, 1], "1": [1], "2": []}


def test_a_search_gives_away_no_first_opinion(tmp_path):
    project = squares_project(tmp_path, 1, settings="[team]\nsecond_opinions = 1.0")
    grade(project, "Bo", (1, 2), "0")
    grade(project, "Cy", (2,), "0")
    totals = [project.crops.find(name, CropFilter("occlusion")).total for name in ("Ann", "Bo")]
    assert totals == [1, 2]
