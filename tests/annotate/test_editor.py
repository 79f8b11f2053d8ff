"""The editor in Chromium, a whole flow per test."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from punnet.core.boxes import iou
from punnet.core.edits import AddFruit, Grade, SetState
from punnet.core.masks import Bitmap
from punnet.db.tables import labels
from tests.annotate.driving import go, wait_until_saved
from tests.annotate.editor_driving import Editor
from tests.annotate.grading import PHONE
from tests.ball_project import BALLS, FIRST_NAME, SIZE, ball_project, predict
from tests.projects import save, write_scenes


@pytest.fixture
def edit(visit):
    def _edit(project, name="Annotator A", **context):
        return Editor(visit(project, "editor", name, **context), SIZE).wait_for_photo()

    return _edit


def saved(editor, project, photo=1):
    wait_until_saved(editor.page)
    return project.photo(photo).fruit


def near(box):
    return pytest.approx(box, abs=2)


def levels(fruit):
    return {attribute: grade.level for attribute, grade in fruit.grades.items()}


def assert_nothing_stale_is_painted(editor):
    """Edits repaint a strip, which must look the same as painting the whole view again."""
    marks = """async () => {
      await new Promise(requestAnimationFrame);
      return document.querySelector(".ed-stage canvas + canvas").toDataURL();
    }"""
    patched = editor.page.evaluate(marks)
    editor.press("w")
    assert editor.page.evaluate(marks) == patched


def test_boxes_and_grades_are_edited_and_undone_across_reloads_and_outages(edit, tmp_path):
    project = ball_project(tmp_path)
    editor = edit(project)
    page = editor.page
    expect(page.locator(".ed-name")).to_have_text(FIRST_NAME)
    editor.press("Enter")
    editor.says("This photo has no boxes")
    editor.press("Escape")

    editor.drag(*BALLS[0])
    editor.drag(180, 180, 200, 190)  # moves it
    editor.drag(280, 270, 320, 300)  # pulls its lower right corner
    editor.drag(*BALLS[1])
    assert_nothing_stale_is_painted(editor)
    editor.press("Escape", "1", "2", "3", "q", "1")  # The first key only selects.
    editor.says("2 fruit")
    expect(page.locator("[data-question=ripeness]")).to_contain_text("1 left")
    assert_nothing_stale_is_painted(editor)
    first, second = saved(editor, project)
    assert (first.xyxy, second.xyxy) == (near((120, 110, 320, 300)), near(BALLS[1]))
    assert levels(second) == {"occlusion": "1"}  # It lies higher, so it came first.
    assert levels(first) == {"occlusion": "2", "ripeness": "unripe"}

    editor.hold_edits(True)
    editor.press("Delete")
    page.reload()
    editor.wait_for_photo(1).says("1 fruit")
    assert len(project.photo(1).fruit) == 2
    page.context.set_offline(True)
    editor.press("z")
    editor.says("2 fruit")
    editor.press(*"zzzzzzz")
    editor.says("0 fruit")
    page.context.set_offline(False)
    editor.hold_edits(False)
    assert saved(editor, project) == []

    page.reload()
    editor.wait_for_photo(1).press("Shift+Z")
    editor.says("1 fruit")
    editor.drag(180, 180, 180, 230)  # A box brought back moves without a conflict with itself.
    assert [one.xyxy for one in saved(editor, project)] == [near((100, 150, 260, 310))]

    editor.press("m")
    editor.says("there is no such file")
    editor.press("Shift+P", "Enter")
    expect(page.locator(".pn-notice")).to_contain_text("Job 1 is masking every box")
    assert [job.task.kind for job in project.jobs.all()] == ["mask"]
    editor.press("?")
    expect(page.locator(".pn-help")).to_contain_text("Mask every box of the photo")


def test_suggestions_are_decided_before_a_photo_is_complete(edit, tmp_path):
    project = ball_project(tmp_path, ("train", "val", "train"))
    predict(project, 2, BALLS)
    editor = edit(project)
    predict(project, 1, [*BALLS, (600, 400, 700, 500)])
    editor.says("4 suggested")
    editor.wait_for_photo()

    editor.click(650, 450)
    editor.press("x")
    wait_until_saved(editor.page)
    theirs = (102, 100, 262, 260)
    save(project, "Cy", AddFruit(fruit="ball", photo=1, xyxy=theirs))
    editor.press("Space")
    editor.says("Cy changed this box")
    editor.press("Shift+B", "w", "Enter")
    editor.says("2 suggested boxes are undecided")
    assert [one.state for one in saved(editor, project)] == ["rejected", "confirmed"]
    assert project.photo(1).fruit[1].xyxy == BALLS[0]
    assert not project.photo(1).complete
    editor.press("Shift+A")
    editor.wait_for_photo(2).says("Held out")
    assert [one.state for one in saved(editor, project)] == ["rejected", *["confirmed"] * 3]
    assert project.photo(1).complete
    assert not any(one.grades for one in project.photo(1).fruit)
    expect(editor.page.locator(".ed-undecided")).to_be_empty()

    editor.press("z")
    editor.wait_for_photo(1).says("2 suggested")
    editor.press("Shift+Z", "q")
    editor.click(180, 180)
    editor.press("2", "Shift+G")
    wait_until_saved(editor.page)
    with project.space.db.read() as db:
        entries = db.execute(select(labels.c.level, labels.c.suggested, labels.c.source)).all()
    assert entries == [("half", "ripe", "typed"), *[("ripe", "ripe", "accepted")] * 2]

    editor.press("Enter")
    editor.wait_for_photo(2).press("n")
    editor.wait_for_photo(3).press("Shift+E")
    editor.wait_for_photo(2).says("You skipped it")
    editor.press(",")
    editor.wait_for_photo(3).says("Empty")
    assert saved(editor, project, 3) == []
    assert [project.photo(photo).complete for photo in (1, 2, 3)] == [True, False, True]


def test_a_photo_that_cannot_be_seen_is_not_marked_empty(edit, tmp_path):
    project = ball_project(tmp_path, ("train", "train"))
    editor = edit(project)
    editor.page.route("**/photos/*/picture?*", lambda route: route.abort())
    editor.page.reload()
    editor.page.locator(".ed-stage[data-picture=failed]").wait_for()
    editor.press("Shift+E")
    expect(editor.page.locator(".pn-notice")).to_contain_text("not in sight")
    wait_until_saved(editor.page)
    assert not project.photo(1).complete


def test_an_empty_project_says_what_to_do_and_opens_the_first_photo_added(visit, tmp_path):
    project = ball_project(tmp_path, ())
    editor = Editor(visit(project, "editor"), SIZE)
    editor.says("No photos yet")
    write_scenes(tmp_path / "new", [0])
    project.import_(tmp_path / "new")
    editor.wait_for_photo(1).says("Drawn at random")


def test_two_people_see_each_other_and_choose_between_conflicting_boxes(edit, tmp_path):
    project = ball_project(tmp_path, ("train",))
    save(project, "Cy", AddFruit(fruit="ball", photo=1, xyxy=BALLS[0]))
    save(project, "Cy", Grade(fruit="ball", attribute="occlusion", level="0"))
    ana = edit(project, "Ana")
    bo = edit(project, "Bo")
    bo.says("Ana is working on this photo")
    for editor in ana, bo:
        editor.click(180, 180)
        editor.press("2")  # Editing stops a photo from following the other's edits.
        wait_until_saved(editor.page)

    ana.drag(180, 180, 220, 180)
    wait_until_saved(ana.page)
    bo.drag(180, 180, 180, 220)
    bo.says("Ana changed this box")
    expect(bo.page.locator("#pn-saved")).to_have_text("1 not saved")
    (fruit,) = saved(ana, project)
    assert (fruit.xyxy, levels(fruit)) == (near((140, 100, 300, 260)), {"occlusion": "1"})
    bo.page.reload()
    bo.root.get_by_role("button", name="Keep mine").click()
    assert saved(bo, project)[0].xyxy == near((100, 140, 260, 300))

    ana.press("Delete")
    ana.says("Bo changed this box")
    ana.press("Shift+N")
    expect(ana.page.locator(".ed-question")).to_be_hidden()
    assert saved(ana, project)[0].xyxy == near((100, 140, 260, 300))

    bo.press("w")
    bo.click(180, 220)
    save(project, "Cy", SetState(fruit="ball", value="deleted"))
    bo.hold_edits(True)
    bo.drag(180, 220, 280, 220)
    bo.page.evaluate("addEventListener('pagehide', () => sessionStorage.removeItem('held'))")
    bo.page.reload()  # The conflict comes to light while the editor is still starting.
    bo.says("Cy deleted this box")
    bo.press("Shift+B")
    assert saved(bo, project)[0].xyxy == near((200, 140, 360, 300))


def test_fingers_draw_and_pinch_and_a_zoomed_part_is_fetched_sharp(edit, tmp_path):
    project = ball_project(tmp_path, ("train",))
    editor = edit(project, viewport=PHONE, has_touch=True)
    assert editor.stage.bounding_box()["width"] > 0.9 * PHONE["width"]
    expect(editor.root.get_by_role("button", name="Mark complete")).to_be_in_viewport(ratio=1)
    touch = editor.page.context.new_cdp_session(editor.page)

    def swipe(*paths):
        starts, ends = ([editor.spot(*path[i : i + 2]) for path in paths] for i in (0, 2))
        for kind, spots in ("touchStart", starts), ("touchMove", ends), ("touchEnd", []):
            points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(spots)]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    swipe(BALLS[0])
    with editor.page.expect_response(lambda response: "box=" in response.url) as sharp:
        swipe((350, 300, 250, 300), (450, 300, 550, 300))
    assert sharp.value.ok
    swipe((400, 300, 550, 450))  # Three times closer, about the middle.
    boxes = [one.xyxy for one in saved(editor, project)]
    assert boxes == [near(BALLS[0]), near((400, 300, 450, 350))]


def test_each_photo_has_an_address(edit, tmp_path):
    project = ball_project(tmp_path)
    save(project, "Cy", AddFruit(fruit="ball", photo=3, xyxy=BALLS[0]))
    editor = edit(project)
    page = editor.page
    editor.press(".")
    expect(page).to_have_url(re.compile("#editor.photo=2$"))
    go(page, "editor?photo=3&fruit=1")
    editor.wait_for_photo(3).press("3")
    assert levels(saved(editor, project, 3)[0]) == {"occlusion": "2"}
    editor.root.get_by_role("button", name="Hide").focus()
    editor.press("Enter")  # It belongs to the button, and completes nothing.
    expect(editor.root.get_by_role("button", name="Hide")).to_have_attribute("aria-pressed", "true")
    page.go_back()
    editor.wait_for_photo(2)
    go(page, "editor?photo=99")
    expect(page.locator(".pn-notice")).to_contain_text("There is no photo 99")
    expect(page).to_have_url(re.compile("#editor.photo=2$"))

    editor.hold_edits(True)
    editor.drag(*BALLS[1])
    project.gallery.remove([2], "Cy")
    editor.hold_edits(False)
    expect(page.locator("#pn-saved")).to_have_text("1 not saved")
    expect(page.locator(".pn-notices")).to_contain_text("can no longer be edited")
    editor.wait_for_photo(1)
    assert not project.photo(3).complete


def test_sam_outlines_become_labels_only_when_accepted(edit, tmp_path):
    project = ball_project(tmp_path, ("train",), sam=True)
    editor = edit(project)
    editor.says("SAM is ready")
    editor.press("m")
    editor.click(180, 180)
    editor.wait_for_outline()
    with editor.page.expect_request("**/segment") as second_click:
        editor.click(330, 180, button="right")
    assert [point[2] for point in second_click.value.post_data_json["points"]] == [True, False]
    assert saved(editor, project) == []
    editor.wait_for_outline()
    editor.press("Space")
    editor.says("1 fruit")
    (fruit,) = saved(editor, project)
    assert iou(fruit.xyxy, BALLS[0]) > 0.93
    assert Bitmap(**fruit.mask).array().mean() == pytest.approx(np.pi / 4, abs=0.03)

    editor.press("e")
    editor.drag(180, 90, 180, 270)
    editor.press("p")
    editor.drag(240, 180, 300, 180)
    (fruit,) = saved(editor, project)
    mask = Bitmap(**fruit.mask)
    row = mask.array()[180 - mask.y]
    assert [row[x - mask.x] for x in (130, 180, 230, 300)] == [True, False, True, True]
    assert fruit.xyxy == mask.xyxy

    editor.press("m")
    editor.drag(390, 110, 550, 270)
    editor.wait_for_outline()
    editor.press("n")
    editor.says("The outline is not accepted yet")
    editor.press("Escape", "1")  # Accepts the outline with a grade.
    editor.says("2 fruit")
    prompted = saved(editor, project)[1]
    assert iou(prompted.xyxy, BALLS[1]) > 0.9
    assert levels(prompted) == {"occlusion": "0"}

    editor.press("b")
    editor.drag(*BALLS[2])
    editor.press("Shift+M")
    editor.says("Accept 1")
    assert saved(editor, project)[2].mask is None
    editor.press("Shift+K")
    first, _, third = saved(editor, project)
    assert iou(Bitmap(**third.mask).xyxy, BALLS[2]) > 0.93
    assert first.mask == fruit.mask

    editor.click(180, 180)
    editor.drag(*first.xyxy[2:], 220, 200)  # Its lower right corner, inwards.
    trimmed = saved(editor, project)[0]
    assert trimmed.xyxy[2:] == near((220, 200))
    assert Bitmap(**trimmed.mask).xyxy == near(trimmed.xyxy)
    editor.press("z")
    assert saved(editor, project)[0].mask == first.mask
