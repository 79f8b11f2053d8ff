from playwright.sync_api import expect

from punnet.core.masks import Bitmap
from punnet.core.scored import Trust
from punnet.db.batches import author_id, open_batch
from punnet.db.predictions import add_predictions
from punnet.db.revisions import Reviser
from punnet.db.scorings import add_run
from punnet.platform.live.boxes import BoxSuggester
from punnet.platform.views.fruit import SuggestedBox
from tests.annotate.driving import wait_until_saved
from tests.annotate.editor_driving import spot_on
from tests.projects import scene_project, write_scenes


def suggest_boxes(project, counts):
    """Boxes in a row in each photo, the surest first. Box n, counted over all, is at x = 50 n.

    They are doubtful from the fourth on.
    """
    owners = [photo for photo, count in counts.items() for _ in range(count)]
    with project.space.db.write() as db:
        run = add_run(db, {}, "safety-first", {})
        rows = [
            (
                n,
                run,
                photo,
                None,
                50 * n,
                20,
                50 * n + 40,
                60,
                1 - n / 10 - 0.2 * (n > 3),
                "{}",
                "[]",
            )
            for n, photo in enumerate(owners, 1)
        ]
        add_predictions(db, run, dict.fromkeys(counts, Trust()), rows)


def labels(project, photo):
    view = project.photo(photo)
    return view.complete, {round(one.xyxy[0], -1): one.state for one in view.fruit}


def test_boxes_are_verified_by_the_page_and_photos_checked_for_misses(tmp_path, visit):
    project = scene_project(tmp_path, 2, boxed=False)
    write_scenes(tmp_path / "held", [9])
    project.import_(tmp_path / "held", split="val")
    suggest_boxes(project, {1: 5, 2: 1, 3: 1})
    with project.space.db.write() as db:  # Review has queued a likely box and a doubtful one.
        queue = Reviser(
            db, open_batch(db, "edit", author_id(db, "Detector", "model")), 1, "predicted"
        )
        for x in (50, 250):
            queue.add_fruit((x, 20, x + 40, 60), "unconfirmed")
    queued = {50: "unconfirmed", 250: "unconfirmed"}
    page = visit(project, "verify", viewport={"width": 1366, "height": 650})
    root = page.locator("#pn-verify")

    def press_on_photo(photo, key, drag=()):
        root.locator(f".verify-photo[data-photo='{photo}'][data-seen=true]").wait_for()
        frame, view = root.locator(".verify-frame").bounding_box(), project.photo(photo)
        for corner, then in zip(drag, (page.mouse.down, page.mouse.up), strict=False):
            page.mouse.move(*spot_on(frame, (view.width, view.height), *corner))
            then()
        page.keyboard.press(key)
        wait_until_saved(page)

    def confirm_page():
        root.locator(".grid-sheet[data-seen=true] .grid-tile").first.wait_for()
        page.keyboard.press("Enter")
        wait_until_saved(page)

    expect(root.locator(".grid-tile")).to_have_count(6)  # None is of the held-out photo.
    for box, key in ((1, "x"), (1, "f"), (2, "x"), (3, "b"), (4, "f"), (6, "f")):
        root.locator(f".grid-tile[data-fruit='{box}']").hover()
        page.keyboard.press(key)
    expect(root.get_by_role("button", name="Confirm 3 boxes")).to_be_in_viewport(ratio=1)
    assert labels(project, 1) == (False, queued)
    confirm_page()
    verified = {50: "confirmed", 100: "rejected", 200: "confirmed"}
    assert labels(project, 1) == (False, queued | verified)
    page.keyboard.press("z")
    wait_until_saved(page)
    assert labels(project, 1) == (False, queued)
    confirm_page()

    expect(root.locator(".verify-box.loose")).to_have_count(1)
    root.locator(".verify-box.confirmed").first.hover()
    root.get_by_role("button", name="Remove this box").first.click()
    del verified[50]
    press_on_photo(1, "Enter")
    expect(page.get_by_text("A fruit in yellow dashes has no box yet")).to_be_visible()
    assert not project.photo(1).complete
    press_on_photo(1, "Enter", drag=[(150, 30), (190, 70)])
    assert labels(project, 1) == (True, verified | {150: "confirmed"})
    press_on_photo(2, "s")
    expect(root).to_contain_text("No photo is waiting")
    assert labels(project, 2) == (False, {300: "confirmed"})


def test_a_photo_fetched_too_early_gets_its_suggestions_and_shows_their_outlines(
    tmp_path, visit, monkeypatch
):
    project = scene_project(tmp_path, 6, boxed=False)
    square = Bitmap(x=50, y=20, width=40, height=40, runs=(0, 1600))
    alike = [SuggestedBox(None, square.xyxy, 0.9, {}, square)]
    monkeypatch.setattr(
        BoxSuggester, "current", lambda _, __: alike if project.photo(1).complete else []
    )
    page = visit(project, "verify")
    root = page.locator("#pn-verify")
    root.locator(".verify-photo[data-photo='1'][data-seen=true]").wait_for()
    page.keyboard.press("Enter")
    expect(root).to_contain_text("Is there no fruit in it?")
    assert not project.photo(1).complete
    root.get_by_role("button", name="Mark empty").click()

    root.locator(".grid-sheet[data-seen=true] .grid-tile").first.wait_for()
    expect(root.locator(".grid-tile").first.locator("canvas")).to_be_visible()
    page.keyboard.press("Enter")
    wait_until_saved(page)
    assert [one.mask["runs"] for one in project.photo(2).fruit] == [[0, 1600]]
