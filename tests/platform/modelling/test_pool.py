"""Which unlabelled photos a cycle is given."""

import shutil

import pytest
from sqlalchemy import select, update
from typer.testing import CliRunner

from punnet import PunnetError
from punnet.cli.main import app
from punnet.core.edits import AddFruit, SetComplete
from punnet.db.photos import form_scene
from punnet.db.tables import looks, photos
from punnet.platform.modelling import retraining
from punnet.platform.modelling.pool import lend
from punnet.platform.photos.duplicates import Duplicates
from punnet.platform.scores.scoring import ScoreRequest
from punnet.platform.scores.sources import find_inputs
from tests.exact_models import fixed_detector
from tests.projects import box_photo, save, scene_project, write_scenes

SMALL = {"width": 160, "height": 128}


@pytest.fixture
def given(monkeypatch):
    """What each cycle is given. None of them trains anything."""
    calls = []
    monkeypatch.setattr(retraining, "train_cycle", lambda *_, **named: calls.append(named) or ())
    return calls


def add(project, folder, seeds, **how):
    scenes = write_scenes(folder, seeds, **SMALL)
    project.import_(folder, **how)
    return scenes


def pool_of(given, start):
    with pytest.raises(PunnetError, match="Nothing could be trained"):
        start()
    return {photo.name for photo in given[-1]["pool"]}


def test_photos_that_teach_are_never_held_out_and_get_no_labels(tmp_path, given):
    with scene_project(tmp_path, 2) as project:
        add(project, tmp_path / "twin", [10], split="train")
        add(project, tmp_path / "val", [11], split="val")
        add(project, tmp_path / "pool", range(20, 40))
        add(project, tmp_path / "far", [50], split="train", site="Unlabelled farm")
        with project.space.db.write() as db:
            form_scene(db, [3, 4])
        before = project.labels()
        assert pool_of(given, lambda: project.train(minutes=2)) == set()
        assert pool_of(given, lambda: project.train("ripeness")) == set()
        taught = pool_of(given, project.train)
        assert len(taught) == 14  # Three of the twenty are reserved for val, and three for test.
        assert not taught & {"scene-010.jpg", "scene-011.jpg", "scene-050.jpg"}
        assert project.labels() == before
        assert pool_of(given, project.train) == taught

        # Val and test are now owed more than the whole pool.
        project.change_settings({"splits.val": 0.45, "splits.test": 0.45})
        for photo in range(5, 25):
            save(project, "Ana", SetComplete(photo=photo))
        splits = {photo.name: photo.split for photo in project.labels().photos[4:24]}
        assert {name for name, split in splits.items() if split == "train"} == taught


def test_a_photo_that_has_taught_is_leaked_however_it_comes_to_be_held_out(tmp_path):
    with scene_project(tmp_path, 0) as project:

        def leaked():
            with project.space.db.read() as db:
                return set(db.scalars(select(photos.c.id).where(photos.c.leaked)))

        project.change_settings({"splits.val": 0, "splits.test": 0})
        for seed in (1, 2, 3):
            add(project, tmp_path / f"pool-{seed}", [seed])
        assert len(lend(project.space, list(project.labels().photos), 3)) == 3
        add(project, tmp_path / "val", [4], split="val")
        project.import_(tmp_path / "pool-1", split="test")
        project.import_(tmp_path / "pool-3", split="train")
        assert leaked() == {1}
        with project.space.db.write() as db:
            form_scene(db, [2, 4])
        assert leaked() == {1, 2, 4}
        Duplicates(project.space).separate([4])
        assert leaked() == {1, 2}
        with project.space.db.write() as db:
            db.execute(update(looks).values(rules=0))
        Duplicates(project.space).regroup()
        assert leaked() == {1, 2}


def test_a_photo_with_a_box_that_is_not_a_fruit_is_not_lent(tmp_path):
    with scene_project(tmp_path, 2, boxed=False) as project:
        for photo, state in (1, "rejected"), (2, "confirmed"):
            box = AddFruit(fruit=state, photo=photo, xyxy=(0, 0, 20, 20), state=state)
            save(project, "Ana", box)
        waiting = list(project.labels().photos)
        assert lend(project.space, waiting, 2) == waiting[1:] != []


def test_adapting_takes_a_sites_own_photos_even_if_only_scored(tmp_path, given):
    with scene_project(tmp_path, 1) as project:
        project.change_settings({"splits.val": 0, "splits.test": 0, "review.budget": 0})
        with pytest.raises(PunnetError, match="no detector to adapt"):
            project.adapt("main")
        blind = fixed_detector(tmp_path / "detector", [[0, 0, 9, 9, 0]])
        project.models.add(blind, None, None, "chosen", "")
        add(project, tmp_path / "home", [10])
        labelled = add(project, tmp_path / "few", [11, 12], split="train", site="North Farm")
        for name, refusal in ("south", "Use main, North Farm"), ("north farm", "hold 0 fruit"):
            failed = CliRunner().invoke(app, ["adapt", str(project.folder), "--site", name])
            assert refusal in str(failed.exception)
        for photo, fruit in enumerate(labelled.values(), 3):
            box_photo(project, photo, fruit, ())
        scored = write_scenes(tmp_path / "scored", range(20, 24), **SMALL)
        project.score(tmp_path / "scored", site="North Farm")
        (tmp_path / "scored" / "scene-020.jpg").unlink()
        assert pool_of(given, lambda: project.adapt("north farm")) == set(list(scored)[1:])
        assert given[-1]["site"] == "North Farm"

        # An upload is deleted once it is scored.
        dropped = write_scenes(tmp_path / "upload", range(30, 33), **SMALL)
        request = ScoreRequest(project.space, previews=True, site="North Farm")
        request.once(find_inputs([tmp_path / "upload"], project.folder), "upload")
        shutil.rmtree(tmp_path / "upload")
        assert pool_of(given, lambda: project.adapt("north farm")) > set(dropped)
