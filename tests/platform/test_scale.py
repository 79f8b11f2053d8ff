"""What keeps large projects quick must give the answers that reading everything would."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from benchmarks.scale_project import ANNOTATORS, build
from punnet import Project, PunnetError
from punnet.core.edits import Edit, Grade, SetComplete, SetState, Undo
from punnet.core.images import decode, encode_jpeg
from punnet.core.schema import CANT_TELL
from punnet.db import scenes
from punnet.db.tallies import BLOCK, DISPUTED
from punnet.platform.labelling.grid import CropFilter
from punnet.platform.live import features
from punnet.platform.live.window import choose_window
from punnet.platform.upkeep.reverts import Target
from tests.projects import save, scene_project

PHOTOS, FRUIT = 400, 4000
ANA = ANNOTATORS[0]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large") / "project"
    build(folder, PHOTOS)
    return folder


@pytest.fixture
def project(built, tmp_path):
    with Project(shutil.copytree(built, tmp_path / "project")) as opened:
        yield opened


def sql(project, statement):
    with closing(sqlite3.connect(project.folder / "punnet.db", isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def change_many_things(project):
    """Fruit 80 and photo 7 are in val, and photo 330 is in the pool."""
    save(project, ANA, *(Grade(fruit=n, attribute="occlusion", level="2") for n in (80, 1500)))
    save(project, "Ben", Grade(fruit=3900, attribute="occlusion", level=CANT_TELL))
    undone = Edit(changes=[Grade(fruit=3000, attribute="occlusion", level="1")])
    project.save("Ben", [undone, Edit(changes=[Undo(of=undone.key)])])
    save(project, "Ben", SetState(fruit=1100, value="rejected"), SetComplete(photo=14, value=False))
    project.gallery.remove([3, 21, 330], ANA)
    project.worksheets.take(ANA, 5)


def test_counts_follow_every_change_and_check_finds_a_wrong_one(project):
    change_many_things(project)
    status, labels = project.status(), project.labels()
    fruit = [one for photo in labels.photos for one in photo.fruit]
    assert (status.photos, status.fruit) == (len(labels.photos), len(fruit))
    assert status.complete == sum(photo.complete for photo in labels.photos)
    for name, counts in status.levels.items():
        assert counts == {k: sum(one.grades.get(name) == k for one in fruit) for k in counts}
    assert project.upkeep.check().problems == []
    sql(project, "UPDATE fruit_tallies SET size = size + 1 WHERE block = 1")
    assert ["fruit_tallies" in one.cause for one in project.upkeep.check().problems] == [True]


@pytest.mark.parametrize("answer", [None, "1", DISPUTED, CANT_TELL])
def test_pages_by_tally_are_those_of_a_plain_search(project, answer):
    change_many_things(project)
    settings = project.folder / "punnet.toml"
    settings.write_bytes(settings.read_bytes().replace(b"opinions = 0.05", b"opinions = 0.3"))
    with Project(project.folder) as opened:
        for split, after in ((None, 0), (None, BLOCK - 9), ("val", 2 * BLOCK), ("train", FRUIT)):
            by_tally, by_name = (
                opened.crops.find(ANA, CropFilter("occlusion", answer, None, name, split), after)
                for name in ("", "IMG")
            )
            assert by_tally == by_name


def test_the_next_fruit_is_the_first_that_is_open_to_that_person(project):
    left = project.work.fruit_left()["occlusion"]
    assert [one.fruit.id for one in project.work.take_fruit(ANA, "occlusion", 1)] == [
        FRUIT - left + 1
    ]
    ((key, author, early),) = sql(
        project,
        "SELECT batches.key, name, fruit_id FROM labels JOIN batches ON batches.id = batch_id"
        " JOIN authors ON authors.id = author_id JOIN fruit ON fruit.id = fruit_id"
        " WHERE batches.kind = 'edit' AND lot < 0.05 AND attribute = 'occlusion' LIMIT 1",
    )
    save(project, author, Undo(of=key))
    assert [one.fruit.id for one in project.work.take_fruit("Ben", "occlusion", 1)] == [early]


def test_what_is_kept_in_memory_ends_as_a_fresh_reading_would(project):
    def shown(opened):
        first, second = (one.thresholds for one in opened.policies.all())
        lab = opened.policies.lab
        tries = [
            lab.refresh(),
            *(lab.compare(second, first, "proxy", s) for s in ("val", "scored")),
        ]
        return opened.agreement.report(), tries, opened.thinning.photos(limit=PHOTOS)

    before = shown(project)
    change_many_things(project)
    after = shown(project)
    with Project(project.folder) as fresh:
        assert after == shown(fresh)
    assert all(was != now for was, now in zip(before, after, strict=True))
    project.reverts.revert(Target(author=ANA), "Ben")
    with Project(project.folder) as fresh:
        assert shown(project) == shown(fresh)


def test_the_window_of_live_learning_reaches_every_train_photo_with_work_left(project, monkeypatch):
    waiting = {
        number
        for number, photo in enumerate(project.labels().photos, 1)
        if photo.split == "train" and any("occlusion" not in one.grades for one in photo.fruit)
        if number > 0.7 * 0.8 * PHOTOS + 1
    }
    sizes = dict(sql(project, "SELECT photo_id, count(*) FROM fruit GROUP BY 1"))
    reached = set()
    for turn in range(20):
        with project.space.db.read() as db:
            window = choose_window(db, ["occlusion"], 400)
        assert sum(sizes[one] for one in window) <= 400
        assert not waiting <= set(window)
        reached.update(window)
        again = range(20 * turn + 1, 20 * turn + 21)
        save(project, ANA, *(Grade(fruit=n, attribute="ripeness", level="ripe") for n in again))
    assert waiting <= reached
    monkeypatch.setattr(features, "MAX_FRUIT", 1000)
    known = features.FruitFeatures(project.space)
    with project.space.db.read() as db:
        known.notice_edits(db)
    assert 400 < sum(sizes[one] for one in known.stale) <= 1000


def test_an_unfinished_snapshot_is_hidden_and_then_taken_up(project):
    whole = project.snapshots.load(1)
    sql(project, "DELETE FROM snapshot_sizes")
    sql(project, "DROP TRIGGER snapshot_photos_no_delete")
    sql(project, "DELETE FROM snapshot_photos WHERE photo_id > 100")
    assert project.snapshots.all() == []
    with pytest.raises(PunnetError, match="no snapshot 1"):
        project.snapshots.load(1)
    assert project.snapshots.freeze() == 1
    assert project.snapshots.load(1) == whole
    assert [(one.photos, one.fruit) for one in project.snapshots.all()] == [(PHOTOS, FRUIT)]


def test_a_copy_is_found_through_the_cached_index_and_a_cut_one_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(scenes, "_WORTH_KEEPING", 3)
    project = scene_project(tmp_path, 3)
    for number, photo in enumerate(project.labels().photos):
        if number == 2:
            (index,) = project.space.cache.glob("looks/*/*.index")
            index.write_bytes(index.read_bytes()[:24])
        copy = tmp_path / f"copy{number}.jpg"
        copy.write_bytes(encode_jpeg(np.ascontiguousarray(decode(photo.path)[:, ::-1]), 80))
        project.import_(copy)
    assert project.duplicates.report().group_count == 3
