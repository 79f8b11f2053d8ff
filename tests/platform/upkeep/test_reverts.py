import random
import sqlite3
import time
from contextlib import closing

import pytest

from punnet import Project, PunnetError, restore
from punnet.core.edits import AddFruit, Edit, Grade, SetBox, SetComplete, SetState, Undo
from punnet.platform.photos.gallery import PhotoFilter
from punnet.platform.upkeep.reverts import Target
from tests.platform.upkeep.test_upkeep import unpacked
from tests.projects import box_photo, save, scene_project, write_scenes

A, B, C = (10, 10, 50, 50), (60, 10, 100, 50), (12, 12, 54, 54)


def blank(folder, photos):
    project = scene_project(folder, 0)
    write_scenes(folder / "blank", range(photos), width=128, height=96)
    project.import_(folder / "blank", split="train")
    return project


@pytest.fixture
def project(tmp_path):
    return blank(tmp_path, 2)


def held(project):
    return [
        (photo.complete, [(one.xyxy, one.grades) for one in photo.fruit])
        for photo in project.labels().photos
    ]


def draw(project, author, key, xyxy, photo=1):
    return save(project, author, AddFruit(fruit=key, photo=photo, xyxy=xyxy), grade(key, "0"))


def grade(fruit, level, seen=()):
    return Grade(fruit=fruit, attribute="occlusion", level=level, seen=seen)


def revert(project, **target):
    """Also holds every revert to its preview, and to the check."""
    preview = project.reverts.preview(Target(**target))
    done = project.reverts.revert(Target(**target), "Admin")
    assert (preview.changes, preview.kept) == (done.changes, done.kept)
    assert project.upkeep.check().problems == []
    return done


def test_reverting_the_last_ripeness_label_does_not_waive_ripeness(project):
    draw(project, "Ana", "a", A)
    save(project, "Vic", Grade(fruit="a", attribute="ripeness", level="unripe"))
    assert project.status().warnings == []
    revert(project, author="Vic")
    assert project.decide()["reasons"].tolist() == ["ripeness-unknown"]
    assert "ripeness-unknown" in project.status().warnings[0]
    project.policies.set_reach_only(True)
    assert project.decide()["decision"].tolist() == ["harvest"]
    assert project.status().warnings == []


def test_a_persons_work_goes_but_not_what_others_built_on_it(project):
    first = draw(project, "Ana", "old", A, photo=2)
    draw(project, "Vic", "alone", A)
    draw(project, "Vic", "shared", B)
    moved = SetBox(fruit="old", value=C, parent=first)
    save(project, "Vic", moved, grade("old", "2", seen=[1]), SetComplete(photo=1))
    save(project, "Ana", Grade(fruit="shared", attribute="ripeness", level="ripe"))
    before = held(project)
    done = revert(project, author="vic")
    assert held(project) == [
        (False, [(B, {"ripeness": "ripe"})]),
        (False, [(A, {"occlusion": "0"})]),
    ]
    assert done.changes == {
        "answers restored": 1,
        "answers taken back": 3,
        "boxes moved": 1,
        "fruit removed": 1,
        "photos reopened": 1,
    }
    assert done.kept == {"fruit that others have worked on": 1}
    assert revert(project, author="Vic").changes == {}
    undoing = revert(project, batch=done.batch)
    assert held(project) == before
    with pytest.raises(PunnetError, match="undid a revert"):
        project.reverts.revert(Target(undoing.batch), "Admin")


@pytest.mark.parametrize("order", [("Ana", "Ben"), ("Ben", "Ana")])
def test_two_reverts_give_the_same_in_either_order(project, order):
    save(project, "Ben", SetBox(fruit="f", value=C, parent=draw(project, "Ana", "f", A)))
    done = {name: revert(project, author=name).batch for name in order}
    assert held(project)[0] == (False, [])
    revert(project, batch=done["Ana"])
    assert held(project)[0] == (False, [(A, {"occlusion": "0"})])


def test_a_complete_photo_never_loses_a_fruit_or_gains_a_twin(project):
    draw(project, "Vic", "vouched", A)
    draw(project, "Ana", "deleted", A, photo=2)
    save(project, "Vic", SetState(fruit="deleted", value="deleted"))
    save(project, "Ben", SetComplete(photo=1))
    draw(project, "Ben", "redrawn", C, photo=2)
    revert(project, author="Vic")
    assert held(project) == [(True, [(A, {})]), (False, [(C, {"occlusion": "0"})])]


def test_since_takes_back_only_later_work_including_an_undo(project):
    early = draw(project, "Vic", "early", A)
    since = time.time()
    save(project, "Vic", Undo(of=early))
    draw(project, "Vic", "late", B)
    revert(project, author="Vic", since=since)
    assert held(project)[0] == (False, [(A, {"occlusion": "0"})])


def test_an_import_takes_its_photos_along_and_can_be_made_again(project, tmp_path):
    with scene_project(tmp_path / "other", 0) as other:
        scenes = write_scenes(tmp_path / "scenes", [7, 8], width=128, height=96)
        other.import_(tmp_path / "scenes")
        for photo, fruit in enumerate(scenes.values(), 1):
            box_photo(other, photo, fruit[:2], ["occlusion"])
        other.export(tmp_path / "coco", "coco")
    project.import_(tmp_path / "coco")
    imported = held(project)
    batch = project.reverts.batches()[0].id
    done = revert(project, batch=batch)
    assert (done.changes["photos removed"], done.changes["fruit removed"]) == (2, 4)
    assert project.status().photos == 2
    project.import_(tmp_path / "coco")
    assert held(project) == imported
    draw(project, "Ana", "own", (0, 0, 5, 5), photo=3)
    again = revert(project, batch=project.reverts.batches()[0].id)
    assert again.kept == {"photos that others have worked on": 1}
    assert held(project)[2:] == [(False, [((0, 0, 5, 5), {"occlusion": "0"})])]


def test_an_import_by_several_authors_is_listed_and_reverted_as_one(project, tmp_path):
    other = blank(tmp_path / "other", 2)
    draw(other, "Ana", "a", A)
    draw(other, "Ben", "b", B, photo=2)
    other.export(tmp_path / "coco", "coco")
    project.import_(tmp_path / "coco")
    imported, _ = project.reverts.batches()
    assert {one.name for one in project.reverts.authors()} == {"Ana", "Ben"}
    revert(project, author="Ana")
    assert not project.reverts.batches()[1].reverted
    revert(project, batch=imported.id)
    assert (project.status().fruit, project.reverts.authors()) == (0, [])
    assert project.reverts.batches()[2].reverted


def interrupt(project, target):
    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        project.reverts.revert(target, "Admin", stop)


def half_reverted(folder):
    """Vic boxed 22 photos, and the revert of that stopped after 20."""
    project = blank(folder, 22)
    for photo in range(1, 23):
        draw(project, "Vic", str(photo), A, photo)
    project.policies.set_reach_only(True)
    interrupt(project, Target(author="Vic"))
    return project


@pytest.mark.parametrize("way", ["asking again", "its id", "undoing"])
def test_an_interrupted_revert_says_so_and_is_offered_again(tmp_path, way):
    project = half_reverted(tmp_path)
    status, (begun, _) = project.status(), project.reverts.batches()
    assert (status.fruit, status.next_step.advice) == (2, "Finish the revert")
    assert [problem.cause for problem in project.upkeep.check().problems] == status.warnings
    assert f"Finish revert {begun.id}" in status.warnings[0]
    assert (begun.unfinished, [one.name for one in project.reverts.authors()]) == (True, ["Vic"])
    if way != "undoing":
        target = {"author": "Vic"} if way == "asking again" else {"batch": begun.id, "finish": True}
        assert revert(project, **target).batch == begun.id
        assert (project.status().fruit, project.reverts.authors()) == (0, [])
        interrupt(project, Target(begun.id))
        undoing, undone, _ = project.reverts.batches()
        assert (undoing.unfinished, undoing.undoing, undone.reverted) == (True, True, False)
    revert(project, batch=begun.id)
    assert (project.status().levels["occlusion"]["0"], project.status().warnings) == (22, [])
    assert [one.unfinished for one in project.reverts.batches()] == [False, False]
    with pytest.raises(PunnetError, match="not an unfinished revert"):
        project.reverts.revert(Target(begun.id, finish=True), "Admin")


def test_a_backup_made_during_a_revert_is_restored_with_it_unfinished(tmp_path):
    project, made = blank(tmp_path, 22), []
    (imported,) = project.reverts.batches()

    def back_up(_):
        assert project.upkeep.check().problems == project.status().warnings == []
        made.append(project.upkeep.backup(tmp_path / f"{len(made)}.zip"))

    done = project.reverts.revert(Target(imported.id), "Admin", back_up)
    (problem,) = restore(made[0].out, tmp_path / "restored").problems
    assert "stopped part of the way" in problem.cause
    with Project(tmp_path / "restored") as restored:
        assert (restored.status().photos, restored.reverts.batches()[1].reverted) == (2, False)
        assert revert(restored, batch=imported.id).batch == done.batch
        assert (restored.status().photos, restored.reverts.batches()[1].reverted) == (0, True)


@pytest.mark.slow
@pytest.mark.parametrize("finished", [True, False])
def test_upgrading_finds_the_reverts_that_were_left_unfinished(tmp_path, finished):
    folder = unpacked("0004", tmp_path / "old")
    with closing(sqlite3.connect(folder / "punnet.db")) as db, db:
        given = db.execute("SELECT id, batch_id, fruit_id, attribute FROM labels").fetchall()
        chosen = [row for row in given if row[1] == given[0][1]]
        columns = "key, kind, author_id, note, created"
        begun = db.execute(f"INSERT INTO batches ({columns}) VALUES ('r', 'revert', 1, 'x', 0)")
        db.execute("INSERT INTO reverted VALUES (?, ?)", (given[0][1], begun.lastrowid))
        db.executemany(
            "INSERT INTO labels (undoes, batch_id, fruit_id, attribute, source, seen)"
            " VALUES (?, ?, ?, ?, 'undo', '[]')",
            [(row[0], begun.lastrowid, *row[2:]) for row in chosen[: None if finished else -1]],
        )
    with Project(folder) as project:
        assert project.reverts.batches()[0].unfinished != finished


def test_a_removed_photo_is_in_no_list_until_restored(project):
    for photo in (1, 2):
        draw(project, "Ana", str(photo), A, photo)
        save(project, "Ben", grade(str(photo), "2"))

    def seen():
        frozen = project.snapshots.load(project.snapshots.freeze())
        cards = project.gallery.page(PhotoFilter()).photos
        counts = project.status()
        tables = (project.decide(), project.review.table())
        return {*map(len, (frozen.photos, cards, *tables)), counts.photos, counts.fruit}

    assert project.gallery.remove([project.gallery.named("scene-000.jpg"), 1], "Ana") == 1
    assert seen() == {1}
    assert project.history.of_photo(1, "Ana").events[-1].subject == "removed"
    report = project.import_(project.folder.parent / "blank")
    assert ["removed" in problem.cause for problem in report.problems] == [True]
    assert [card.id for card in project.gallery.page(PhotoFilter(removed=True)).photos] == [1]
    project.gallery.restore([project.gallery.named("#1")], "Ana")
    assert seen() == {2}


class Model:
    """The rules of the label history, restated as a replay of the answers that count."""

    def __init__(self):
        self.actions, self.reverts = [], {}

    def counting(self):
        dead, found = set().union(*self.reverts.values()), []
        for action in reversed(self.actions):
            if action["key"] in dead:
                continue
            if "undoes" in action:
                dead.add(action["undoes"])
            else:
                found.insert(0, action)
        return found

    def value(self, fruit):
        """Afterthoughts don't end a dispute."""
        answers = [one for one in self.counting() if one["fruit"] == fruit]
        without = self.levels([one for one in answers if not one["afterthought"]])
        return without if len(without) > 1 else self.levels(answers)

    def is_afterthought(self, fruit, author, seen):
        """An answer to a dispute, unless it is its author's first and is given blind."""
        again = any((one["fruit"], one["author"]) == (fruit, author) for one in self.counting())
        return len(self.value(fruit)) > 1 and bool(seen or again)

    def levels(self, answers):
        on_table = []
        for answer in answers:
            on_table = [
                old
                for old in on_table
                if old["author"] != answer["author"] and not self.replaces(answer, old)
            ] + [answer]
        return {answer["level"] for answer in on_table} - {"cant-tell"}

    @staticmethod
    def replaces(new, old):
        correction = new["level"] != "cant-tell" and not old["ruling"]
        return old["entry"] in new["seen"] and (new["ruling"] or correction)


@pytest.mark.parametrize("seed", range(6))
def test_any_history_of_edits_undos_rulings_and_reverts_matches_a_simple_model(project, seed):
    chance, model = random.Random(seed), Model()
    save(project, "Boxer", *(AddFruit(fruit=str(n), photo=1, xyxy=A) for n in (1, 2)))
    for _ in range(50):
        author, roll = chance.choice("ABC"), chance.random()
        own = [action["key"] for action in model.actions if action["author"] == author]
        if roll < 0.12 and own:
            batch = project.reverts.revert(Target(author=author), "Admin").batch
            model.reverts[batch] = set(own)
        elif roll < 0.22 and model.reverts:
            batch = chance.choice(list(model.reverts))
            project.reverts.revert(Target(batch), "Admin")
            del model.reverts[batch]
        elif roll < 0.42 and own:
            undoes = chance.choice(own)
            key = save(project, author, Undo(of=undoes))
            model.actions.append({"key": key, "author": author, "undoes": undoes})
        else:
            fruit, level = chance.choice((1, 2)), chance.choice(("0", "1", "2", "cant-tell"))
            given = [one["entry"] for one in model.actions if one.get("fruit") == fruit]
            seen, ruling = [one for one in given if chance.random() < 0.4], roll > 0.88
            edit = Edit(changes=[grade(fruit, level, seen)], ruling=ruling)
            project.save(author, [edit, edit])  # A retry adds nothing.
            with project.space.db.read() as db:
                entry = db.exec_driver_sql("SELECT max(id) FROM labels").scalar()
            answer = {"fruit": fruit, "level": level, "seen": seen, "ruling": ruling}
            answer["afterthought"] = not ruling and model.is_afterthought(fruit, author, seen)
            model.actions.append(answer | {"key": edit.key, "author": author, "entry": entry})
        for view in project.photo(1).fruit:
            levels, shown = model.value(view.id), view.grades.get("occlusion")
            expected = (min(levels) if len(levels) == 1 else None, len(levels) > 1)
            assert ((shown.level, shown.disputed) if shown else (None, False)) == expected
    assert project.upkeep.check().problems == []
