from playwright.sync_api import expect

from punnet.core.edits import Grade
from tests.annotate.driving import wait_until_saved
from tests.annotate.grading import (
    PHONE,
    current,
    entries,
    press_on,
    squares_project,
    stage,
    suggest,
    wait_for_fruit,
)
from tests.projects import save

HOSTILE_NAME = "<b>${6*7}.jpg"
TWO_KEYS_IN_ONE_FRAME = """() => ["1", "2"]
  .map((key) => new KeyboardEvent("keydown", { key, bubbles: true }))
  .forEach((event) => document.body.dispatchEvent(event))"""


def test_one_key_answers_and_undo_survives_a_reload(tmp_path, visit):
    project = squares_project(tmp_path, 1, names=[HOSTILE_NAME], zoom=3)
    suggest(project, "occlusion", {2: ("1", 0.8), 3: ("1", 0.7)})
    project.live.notice = "Suggestions are paused: <b>"
    page = visit(project, "grade")
    screen = page.locator("#pn-grade")
    expect(screen.get_by_text(project.live.notice)).to_be_visible()
    expect(screen.locator(".pn-caption span")).to_have_text([HOSTILE_NAME, "Next in order"])
    expect(screen).to_contain_text("Under 5% hidden")
    expect(stage(page)).to_have_attribute("data-sharp", "true")

    press_on(page, 1, "Space")  # There is nothing to accept.
    press_on(page, 1, "1")
    expect(screen.locator(".pn-level[aria-pressed=true]")).to_contain_text("MinorSuggested, 80%")
    for fruit, key in ((2, "Space"), (3, "3"), (4, "c"), (5, "x"), (6, "ArrowRight")):
        press_on(page, fruit, key)
    press_on(page, 7, "ArrowLeft")
    wait_for_fruit(page, 6)
    screen.locator(".pn-level", has_text="Minor").focus()
    for _ in range(3):  # held down
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    wait_until_saved(page)
    assert [(e.fruit_id, e.level, e.source, e.suggested) for e in entries(project)] == [
        (1, "0", "typed", None),
        (2, "1", "accepted", "1"),
        (3, "2", "typed", "1"),
        (4, "cant-tell", "typed", None),
        (6, "1", "typed", None),
    ]
    assert project.photo(1).fruit[4].state == "rejected"
    expect(screen.locator("[data-question=occlusion]")).to_contain_text("14 left")

    page.keyboard.press("q")
    expect(screen).to_contain_text("How ripe is it?")
    assert page.url.endswith("#grade?attribute=ripeness")
    page.reload()
    press_on(page, 1, "z")  # Undo returns to the question that was answered.
    expect(screen).to_contain_text("How much of the fruit is hidden?")
    press_on(page, 6, "z")
    press_on(page, 5, "Shift+Z")
    press_on(page, 6, "z")
    press_on(page, 5, "3")
    wait_until_saved(page)
    assert current(project, "occlusion") == {1: "0", 2: "1", 3: "2", 5: "2"}

    wait_for_fruit(page, 6)
    page.evaluate(TWO_KEYS_IN_ONE_FRAME)
    expect(page.locator(".pn-notice")).to_contain_text("not used")
    wait_until_saved(page)
    assert list(current(project, "occlusion")) == [1, 2, 3, 5, 6]

    save(project, "Annotator A", Grade(fruit=6, attribute="occlusion", level="2"))  # another tab
    page.keyboard.press("z")
    expect(screen.locator(".grade-last")).to_contain_text("has been changed since")
    assert current(project, "occlusion")[6] == "2"

    with page.expect_response(lambda r: "take" in r.url and '"keep":[]' in r.request.post_data):
        press_on(page, 6, "e")
    expect(page.locator("#tab-editor")).to_be_visible()
    assert project.work.take_fruit("B", "occlusion", 1)[0].fruit.id == 7  # Leaving gave it back.


def test_calls_and_second_opinions_are_blind(tmp_path, visit):
    project = squares_project(tmp_path, 1, settings="[team]\nsecond_opinions = 1.0")
    save(project, "B", *(Grade(fruit=n, attribute="occlusion", level="2") for n in range(1, 21)))
    save(project, "B", Grade(fruit=1, attribute="ripeness", level="ripe"))
    suggest(project, "occlusion", {1: ("2", 0.9)})
    page = visit(project, "grade", has_touch=True, viewport=PHONE)
    screen = page.locator("#pn-grade")
    expect(screen.locator(".pn-caption")).to_contain_text("Graded twice, blind")
    assert stage(page).bounding_box()["height"] > PHONE["height"] / 3
    for name in ("Severe", "Not a fruit", "Skip for now", "Undo"):
        expect(screen.get_by_role("button", name=name)).to_be_in_viewport(ratio=1)
    expect(screen.locator(".pn-level[aria-pressed=true], .pn-samples")).to_have_count(0)
    press_on(page, 1, "1")
    with page.expect_response(lambda r: "take" in r.url and '"call"' in r.request.post_data) as got:
        screen.locator("[data-question=call]").tap()
    assert {(len(t["fruit"]["grades"]), t["suggestion"]) for t in got.value.json()} == {(0, None)}
    wait_for_fruit(page, 2)
    screen.locator(".pn-level[data-level=harvest]").tap()
    for fruit in (1, *range(3, 21)):
        press_on(page, fruit, "s")
    expect(screen).to_contain_text("No fruit is waiting for a harvest call")
    wait_until_saved(page)
    first, second = project.photo(1).fruit[:2]
    assert first.grades["occlusion"].disputed
    assert (first.grades["call"].level, second.grades["call"].level) == ("skip", "harvest")
