from playwright.sync_api import expect
from sqlalchemy import insert, select

from punnet.core.edits import Grade, SetComplete
from punnet.db.batches import author_id, open_batch
from punnet.db.labels import NewLabel, append_labels
from punnet.db.revisions import Reviser
from punnet.db.tables import batches, doubts, photo_doubts, predictions, run_photos, runs
from tests.annotate.driving import go, wait_until_saved
from tests.annotate.grading import (
    current,
    entries,
    press_on,
    squares_project,
    stage,
    wait_for_fruit,
)
from tests.projects import save


def answer(project, author, fruit, **levels):
    save(project, author, *(Grade(fruit=fruit, attribute=a, level=v) for a, v in levels.items()))


def add_model_opinions(project):
    """A model's grade of fruit 3, and two doubtful detections, which become fruit 21 and 22."""
    with project.space.db.write() as db:
        batch = open_batch(db, "import", author_id(db, "Second pass", "model"))
        append_labels(db, batch, [NewLabel(3, "ripeness", "ripe", "import")])
        run = db.execute(insert(runs), {"models": {}, "policy": "", "settings": {}}).lastrowid
        scored = {"photo_id": 1, "run_id": run}
        db.execute(insert(run_photos), scored)
        for x in (82, 182):
            box = {"x1": x, "y1": 82, "x2": x + 30, "y2": 112}
            odds = {"occlusion": {"0": 0.5, "1": 0.4, "2": 0.1}}
            found = {"confidence": 0.3, "probabilities": odds, "reasons": []}
            db.execute(insert(predictions), scored | box | found)
            fruit = Reviser(db, batch, 1, "predicted").add_fruit(tuple(box.values()), "unconfirmed")
            doubt = {"fruit_id": fruit, "reason": "uncertain", "weight": 1}
            db.execute(insert(doubts), [doubt | {"subject": s} for s in ("occlusion", "detector")])


def findings(project):
    with project.space.db.read() as db:
        return db.scalars(select(batches.c.finding).where(batches.c.kind == "ruling")).all()


def test_rulings_empty_the_queue(tmp_path, visit):
    project = squares_project(tmp_path, 1)
    for fruit in (1, 2):
        answer(project, "<i>Ana</i>", fruit, occlusion="0", call="skip")
    answer(project, "<i>Ana</i>", 3, occlusion="0", ripeness="half")
    answer(project, "Bo", 3, occlusion="2")
    add_model_opinions(project)
    page = visit(project, "review", "Rita")
    screen = page.locator("#pn-review")

    def rule(fruit, key, shown):
        expect(screen).to_contain_text(shown)
        press_on(page, fruit, key, "review")

    expect(screen).to_contain_text("5 open")
    expect(screen.locator("tr.asked")).to_have_text("Harvest callNot reachable<i>Ana</i>")
    # A 60 px square is 1.8% of a 500 × 400 photo.
    expect(screen.locator("tr.met")).to_have_text(
        [
            "OcclusionClearat most Clear✓ met",
            "Overlap0%under 20%✓ met",
            "Size in photo1.8%at least 0.5%✓ met",
        ]
    )
    rule(1, "n", "not reachable, but the policy would reach for it.")
    page.keyboard.type("wire across 1 side\n")
    rule(1, "s", "Is it safe to reach?")
    rule(2, "3", "The occlusion grade was wrong.")
    expect(screen).to_contain_text("Second pass (a model, imported)")
    rule(3, "2", "Question 1 of 2")
    rule(3, "z", "Question 2 of 2")
    rule(3, "3", "Question 1 of 2")
    rule(3, "1", "How ripe is it?")
    expect(screen).to_contain_text("Clear 50% Minor 40% Severe 10%")
    expect(screen.locator("tr.fails")).to_have_text("Size in photo0.45%at least 0.5%✗ fails")
    rule(21, "x", "The model is only 30% sure that this is a fruit.")
    rule(22, "f", "Is this a fruit?")
    rule(22, "2", "How much of the fruit is hidden?")
    expect(screen).to_contain_text("Nothing to review")
    wait_until_saved(page)

    assert project.review.count() == 0
    assert current(project, "occlusion") == {1: "0", 2: "2", 3: "2", 22: "1"}
    assert current(project, "ripeness") == {3: "unripe"}
    assert [fruit.state for fruit in project.photo(1).fruit[20:]] == ["rejected", "confirmed"]
    call = entries(project, "Rita")[0]
    assert (call.source, call.suggested, call.note) == ("ruling", "harvest", "wire across 1 side")
    assert [entry.note for entry in entries(project, "Rita")[1:]] == [""] * 6
    assert findings(project) == ["rule", *["grade"] * 4, "box", None, None]
    (exception,) = project.review.exceptions().itertuples()
    assert (exception.fruit_id, exception.call, exception.gate) == (1, "skip", "harvest")

    page.keyboard.press("z")
    expect(stage(page, "review")).to_have_attribute("data-fruit", "22")
    wait_until_saved(page)
    assert project.review.count() == 1


def test_audits_boxes_plans_and_photos_each_take_one_key(tmp_path, visit):
    project = squares_project(tmp_path, 1)
    answer(project, "<i>Ana</i>", 1, occlusion="0")
    answer(project, "Bo", 1, occlusion="0")
    save(project, "Bo", SetComplete(photo=1, value=False))
    moved = {"labelled": [120, 20, 180, 80], "found": [130, 20, 190, 80], "iou": 0.7, "basis": "b"}
    rows = [
        (1, "call", "audit", 2.1, None),
        (2, "box", "suspect-label", 2, moved),
        (3, "thinning", "manual-vs-gate", 1.9, {"text": "<b>Bo</b> kept it."}),
    ]
    names = ("fruit_id", "subject", "reason", "weight", "evidence")
    with project.space.db.write() as db:
        db.execute(insert(doubts), [dict(zip(names, row, strict=True)) for row in rows])
        db.execute(insert(photo_doubts), {"photo_id": 1, "weight": 1, "evidence": {"text": "Odd."}})
    page = visit(project, "review", "Rita")
    screen = page.locator("#pn-review")
    expect(screen).to_contain_text("A random check")
    expect(screen.locator(".review-evidence")).to_be_empty()
    page.keyboard.press("e")
    expect(page.get_by_text("Answer first")).to_be_visible()
    for fruit, key, shown in (
        (1, "s", "4 open"),
        (2, "d", "Which box fits"),
        (3, "k", "<b>Bo</b> kept it."),
        ("", "k", "Odd."),
    ):
        expect(screen).to_contain_text(shown)
        press_on(page, fruit, key, "review")
    expect(screen).to_contain_text("not reachable, but the policy would reach for it.")
    wait_until_saved(page)
    (audit,) = entries(project, "Rita")
    assert (audit.level, audit.source, audit.suggested) == ("skip", "typed", None)
    assert project.photo(1).fruit[1].xyxy == (130, 20, 190, 80)
    press_on(page, 1, "3", "review")
    expect(screen).to_contain_text("Nothing to review")

    go(page, "team")
    expect(page.get_by_role("row", name="<i>Ana</i> and Bo 1 100%")).to_be_visible()
    expect(page.get_by_role("row", name="Ruled Severe 1 0 0")).to_have_count(2)


def test_links_and_filters_lead_to_their_fruit_on_a_phone(tmp_path, visit):
    project = squares_project(tmp_path, 1)
    answer(project, "Ana", 1, occlusion="0", ripeness="unripe", call="skip")
    for fruit in 2, 3:
        answer(project, "Ana", fruit, occlusion="0")
        answer(project, "Bo", fruit, occlusion="2")
    phone = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
    page = visit(project, "review?reason=annotators-disagree", "Rita", **phone)
    screen = page.locator("#pn-review")

    def tap(fruit, name):
        wait_for_fruit(page, fruit, "review")
        button = screen.locator(".pn-level", has=page.get_by_text(name, exact=True))
        for part in button, stage(page, "review"):
            expect(part).to_be_in_viewport(ratio=0.99)
        button.tap()

    expect(screen).to_contain_text("2 open")
    wait_for_fruit(page, 2, "review")
    # A double tap: its second half lands on a fruit that nobody has seen.
    page.evaluate("for (const _ of 'ab') document.querySelector('#pn-review .pn-level').click()")
    wait_for_fruit(page, 3, "review")
    screen.get_by_label("Reason").select_option("manual-vs-gate")
    wait_for_fruit(page, 1, "review")
    expect(screen.get_by_role("button", name="Harvest")).to_have_count(0)
    tap(1, "Not reachable")
    expect(screen).to_contain_text("None of these is left")
    page.go_back()
    tap(3, "Minor")

    screen.get_by_role("link", name="Overruled").tap()
    picture = screen.get_by_role("img", name="Fruit 1", exact=True)
    expect(picture).to_have_js_property("naturalWidth", 240)
    picture.tap()
    page.reload()
    expect(screen).to_contain_text("Nothing about this fruit waits for review")
    tap(1, "Harvest call")
    tap(1, "Reachable")
    expect(screen).to_contain_text("Nothing about this fruit waits for review")
    wait_until_saved(page)
    said = [(entry.fruit_id, entry.level) for entry in entries(project, "Rita")]
    assert said == [(2, "0"), (1, "skip"), (3, "1"), (1, "harvest")]
    assert project.review.exceptions().empty


def test_an_annotator_is_told_why_a_screen_is_closed(tmp_path, visit):
    project = squares_project(tmp_path, 0)
    page = visit(project, "review")
    expect(page.locator("#pn-review")).to_contain_text("Nothing to review")
    project.accounts.add("Ann", "a long enough password", "annotator")
    page.reload()
    page.get_by_label("Name").fill("Ann")
    page.get_by_label("Password").fill("a long enough password")
    page.keyboard.press("Enter")
    page.locator("#pn-who").wait_for()
    for screen, role in (("review", "reviewer"), ("people", "admin")):
        page.evaluate("screen => { location.hash = screen }", screen)
        expect(page.locator(".pn-refusal")).to_contain_text(f"needs the {role} role")
        expect(page.locator("#pn-tabs")).to_be_hidden()
    page.get_by_role("link", name="Go to Home").click()
    expect(page.locator(".pn-next")).to_be_visible()
    taking = page.request.post(page.url.split("#")[0] + "api/review/take", data={"count": 1})
    assert taking.status == 403
