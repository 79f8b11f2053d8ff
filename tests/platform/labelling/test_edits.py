import pytest
from sqlalchemy import select, update

from punnet.core.edits import AddFruit, Edit, Grade, SetBox, SetComplete, SetMask, SetState, Undo
from punnet.core.masks import Bitmap, Polygons
from punnet.db.batches import author_id, open_batch
from punnet.db.revisions import Reviser
from punnet.db.tables import labels, photos
from tests.ball_project import predict
from tests.projects import save, scene_project

BOX, MOVED = (10, 10, 60, 60), (20, 10, 70, 60)
MASK = Bitmap(x=10, y=10, width=2, height=2, runs=(1, 3))


@pytest.fixture
def project(tmp_path):
    project = scene_project(tmp_path, 1, boxed=False)
    save(project, "A", AddFruit(fruit="f", photo=1, xyxy=BOX), key="drawn")
    return project


def only(project):
    (fruit,) = project.photo(1).fruit
    return fruit


def attempt(project, author, *changes):
    return project.save(author, [Edit(changes=changes)])[0]


def test_a_retried_edit_is_saved_once_with_its_provenance(project):
    edit = Edit(changes=[Grade(fruit="f", attribute="occlusion", level="1", suggested="1")])
    assert [outcome.status for outcome in project.save("A", [edit, edit])] == ["saved", "saved"]
    with project.space.db.read() as db:
        rows = db.execute(select(labels.c["level", "source", "suggested"])).all()
    assert rows == [("1", "accepted", "1")]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (Grade(fruit="f", attribute="occlusion", level="7"), "not a level"),
        (Grade(fruit=99, attribute="occlusion", level="1"), "no fruit 99"),
        (AddFruit(fruit="g", photo=1, xyxy=(700, 0, 800, 50)), "at least a pixel"),
        (AddFruit(fruit="g", photo=9, xyxy=BOX), "no photo 9"),
        (AddFruit(fruit="f", photo=1, xyxy=BOX), "already added"),
        (AddFruit(fruit="g", photo=1, xyxy=BOX, prediction=5), "no suggestion"),
        (SetMask(fruit="f", value=MASK.model_copy(update={"x": 900})), "inside its photo"),
        (Undo(of="drawn"), "not one of yours"),
    ],
)
def test_a_bad_edit_leaves_no_trace_and_the_next_goes_in(project, change, cause):
    bad = Edit(changes=[SetComplete(photo=1), change])
    good = Edit(changes=[Grade(fruit="f", attribute="ripeness", level="ripe")])
    refused, saved = project.save("B", [bad, good])
    assert (refused.status, saved.status) == ("refused", "saved")
    assert cause in refused.message
    assert not project.photo(1).complete
    assert list(only(project).grades) == ["ripeness"]


def test_a_box_moved_by_another_is_shown_and_not_overwritten(project):
    theirs = save(project, "B", SetBox(fruit="f", value=MOVED, parent="drawn"))
    for change in (
        SetBox(fruit="f", value=(0, 0, 9, 9), parent="drawn"),
        SetState(fruit="f", value="deleted", parent="drawn"),
    ):
        conflict = attempt(project, "A", change).conflict
        assert (conflict.author, tuple(conflict.value), conflict.parent) == ("B", MOVED, theirs)
    assert only(project).xyxy == MOVED
    save(project, "A", SetBox(fruit="f", value=BOX, parent=theirs))
    assert only(project).xyxy == BOX
    assert attempt(project, "B", Undo(of=theirs)).status == "conflict"


def test_undo_walks_back_every_kind_of_change_and_redo_forward(project):
    def state():
        photo = project.photo(1)
        fruit = [(f.xyxy, f.mask, {k: g.level for k, g in f.grades.items()}) for f in photo.fruit]
        return photo.complete, fruit

    states, keys = [state()], []
    for change in (
        SetBox(fruit="f", value=MOVED, parent="drawn"),
        SetMask(fruit="f", value=MASK),
        Grade(fruit="f", attribute="occlusion", level="2"),
        AddFruit(fruit="g", photo=1, xyxy=(100, 100, 150, 150), mask=MASK),
        SetState(fruit="f", value="deleted"),
        SetComplete(photo=1),
    ):
        keys.append(save(project, "A", change))
        assert state() != states[-1]
        states.append(state())
    undos = []
    for key, before in zip(keys[::-1], states[-2::-1], strict=True):
        undos.append(save(project, "a", Undo(of=key)))
        assert state() == before
    for key, after in zip(undos[::-1], states[1:], strict=True):
        save(project, "A", Undo(of=key))
        assert state() == after


def test_an_undo_never_takes_away_a_fruit_that_another_has_graded(project):
    with project.space.db.write() as db:
        batch = open_batch(db, "score", author_id(db, "model 1", "model"))
        queued = Reviser(db, batch, 1, "predicted").add_fruit((200, 10, 260, 60), "unconfirmed")
    save(project, "C", Grade(fruit=queued, attribute="occlusion", level="cant-tell"))
    confirming = save(project, "A", Grade(fruit=queued, attribute="occlusion", level="0"))
    save(project, "A", Undo(of=confirming))
    assert project.photo(1).fruit[1].state == "unconfirmed"
    confirming = save(project, "A", Grade(fruit=queued, attribute="occlusion", level="0"))
    save(project, "B", *(Grade(fruit=f, attribute="ripeness", level="ripe") for f in ("f", queued)))
    save(project, "A", Undo(of=confirming))
    assert "graded" in attempt(project, "A", Undo(of="drawn")).message
    assert [one.grades for one in project.labels().photos[0].fruit] == [{"ripeness": "ripe"}] * 2


def test_a_suggested_box_cannot_be_accepted_once_its_photo_is_held_out(tmp_path):
    project = scene_project(tmp_path, 1, boxed=False, split=None)
    predict(project, 1, [BOX])
    (offered,) = project.photo(1).suggestions
    project.import_(tmp_path / "scenes", split="val")
    accept = AddFruit(fruit="g", photo=1, xyxy=BOX, prediction=offered.prediction)
    assert "held out" in attempt(project, "A", accept).message
    assert project.photo(1).fruit == []


def occlusion(level, fruit="f", **extra):
    return Grade(fruit=fruit, attribute="occlusion", level=level, **extra)


def test_an_answer_that_does_not_become_the_grade_names_its_fruit(project):
    save(project, "A", AddFruit(fruit="g", photo=1, xyxy=(100, 100, 150, 150)), occlusion("1", "g"))
    save(project, "Importer", occlusion("0"))
    seen = [one.grades["occlusion"].seen for one in project.photo(1).fruit]
    unsure = [occlusion("cant-tell", ref, seen=own) for ref, own in zip("fg", seen, strict=True)]
    edit = Edit(changes=unsure)
    outcome, resent = project.save("A", [edit, edit])
    assert resent == outcome
    assert (outcome.status, outcome.overruled) == ("saved", (1,))
    assert "leaves another person's grade standing" in outcome.message
    assert [one.grades["occlusion"].level for one in project.photo(1).fruit] == ["0", None]

    ruled = project.photo(1).fruit[0].grades["occlusion"].seen
    save(project, "Rita", occlusion("1", seen=ruled), ruling=True)
    ruling = project.photo(1).fruit[0].grades["occlusion"].seen
    assert "reviewer" in attempt(project, "A", occlusion("2", seen=ruling)).message
    assert attempt(project, "Blind", occlusion("0", "g")).message == ""

    save(project, "A", SetState(fruit="g", value="rejected"))
    outcome = attempt(project, "B", occlusion("0", "g"))
    assert ("not a fruit" in outcome.message, outcome.overruled) == (True, (2,))


def test_a_deleted_fruit_and_a_removed_photo_take_no_edit(project):
    deleted = save(project, "B", SetState(fruit="f", value="deleted"))
    outcome = attempt(project, "A", occlusion("1"))
    assert (outcome.status, "deleted" in outcome.message) == ("refused", True)
    save(project, "B", Undo(of=deleted))
    project.gallery.remove([1], "B")
    changes = (occlusion("1"), AddFruit(fruit="g", photo=1, xyxy=MOVED), SetComplete(photo=1))
    waiting = [Edit(changes=[change]) for change in changes]
    for outcome in project.save("A", waiting):
        assert (outcome.status, "has been removed" in outcome.message) == ("refused", True)
    project.gallery.restore([1], "B")
    assert [outcome.status for outcome in project.save("A", waiting)] == ["saved"] * 3


def test_an_undo_after_ones_own_later_change_says_what_stands(project):
    first, second = (save(project, "A", occlusion(level)) for level in "01")
    outcome = attempt(project, "A", Undo(of=first))
    assert ("stays as it is" in outcome.message, outcome.overruled) == (True, (1,))
    assert only(project).grades["occlusion"].level == "1"
    assert attempt(project, "A", Undo(of=second)).message == ""

    moved = save(project, "A", SetBox(fruit="f", value=MOVED, parent="drawn"))
    save(project, "a", SetBox(fruit="f", value=(0, 0, 9, 9), parent=moved))
    outcome = attempt(project, "A", Undo(of=moved))
    assert (outcome.conflict.own, "You have since" in outcome.message) == (True, True)


@pytest.mark.parametrize(
    ("box", "bounds"),
    [
        ((5, 5, 70, 70), BOX),
        ((10.6, 10, 59.5, 60), BOX),
        ((20, 5, 40.5, 30), (20, 10, 41, 30)),
        ((100, 100, 150, 150), None),
        ((0, 0, 8, 8), None),
    ],
)
def test_a_mask_never_outgrows_its_moved_box(project, box, bounds):
    square = Polygons(polygons=[(10, 10, 60, 10, 60, 60, 10, 60)])
    save(project, "A", SetMask(fruit="f", value=square))
    moved = save(project, "A", SetBox(fruit="f", value=box, parent="drawn"))
    (fruit,) = project.labels().photos[0].fruit
    assert (fruit.mask and fruit.mask.xyxy) == bounds
    save(project, "A", Undo(of=moved))
    assert Polygons(**only(project).mask) == square


def test_a_crop_takes_grades_but_no_box(project):
    with project.space.db.write() as db:
        db.execute(update(photos), {"crop": True})
    for change in (SetComplete(photo=1), AddFruit(fruit="g", photo=1, xyxy=MOVED)):
        assert "crop of one fruit" in attempt(project, "A", change).message
    save(project, "A", occlusion("1"))
    hand, sheet = project.worksheets.take("A", 3), project.worksheets.read("A", 1)
    assert (hand.tasks, hand.photos, hand.browse, sheet.next) == ([], 0, None, 1)
