"""Which pool photos end in val and test depends on nothing that a model or a person picks."""

import shutil

import pytest
from PIL import Image

from punnet import Project
from punnet.core.edits import AddFruit, Edit, SetComplete
from punnet.db.photos import draw_splits, form_scene, kept_photo, reserved_scenes
from punnet.platform.thinning import Choice
from tests.exact_models import fixed_detector
from tests.projects import save, scene_project, write_scenes

POOL = range(1, 21)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A pool of 20 photos, and a detector that is unsure of every one."""
    folder = tmp_path_factory.mktemp("pool")
    with scene_project(folder, 0) as project:
        write_scenes(folder / "pool", POOL, width=160, height=128)
        project.import_(folder / "pool")
        faint = fixed_detector(folder / "detector", [[10, 10, 20, 20, 0.3]])
        project.models.add(faint, None, None, "chosen", "")
    return folder


@pytest.fixture
def project(built, tmp_path):
    with Project(shutil.copytree(built / "project", tmp_path / "project")) as opened:
        yield opened


def reserve(project):
    with project.space.db.read() as db:
        scenes = reserved_scenes(db, project.settings.splits)
        return {one for one in POOL if kept_photo(db, one).scene in scenes}


def in_splits(project, *splits):
    return {one for one in POOL if project.photo(one).split in splits}


def label_the_rest(project):
    while tasks := project.work.take_photos("Ana", 1):
        save(project, "Ana", SetComplete(photo=tasks[0].photo))


@pytest.mark.parametrize("groups", [[], [range(1, 4), range(4, 8), range(8, 11)]])
def test_scoring_queues_every_photo_but_the_reserve(project, built, groups):
    with project.space.db.write() as db:
        for group in groups:
            form_scene(db, group)
    before = reserve(project)
    assert 6 <= len(before) <= 12
    assert project.score(built / "pool").queued == len(POOL) - len(before)
    assert in_splits(project, None) == reserve(project) == before
    label_the_rest(project)
    assert in_splits(project, "val", "test") == before


def test_a_scored_copy_does_not_draw_a_reserved_photo_into_train(project, built, tmp_path):
    before = reserve(project)
    Image.open(built / "pool" / f"scene-{min(before):03}.jpg").save(tmp_path / "copy.jpg")
    assert project.score(tmp_path / "copy.jpg").queued == 0
    assert (reserve(project), project.status().photos) == (before, len(POOL))


def test_thinning_and_accepting_suggestions_spare_the_reserve(project, built):
    before = reserve(project)
    project.thin(built / "pool", sam=False)
    photo = min(before)
    (box,) = project.photo(photo).suggestions
    accept = AddFruit(fruit="f", photo=photo, xyxy=box.xyxy, prediction=box.prediction)
    assert "held out" in project.save("Ana", [Edit(changes=[accept])])[0].message
    choice = Choice(prediction=box.prediction, aspect="remove", value=True)
    project.thinning.choose("Ana", photo, [choice])
    assert before == reserve(project) <= in_splits(project, None)
    assert project.worksheets.open("Ana", photo).photo.fruit == []


@pytest.mark.parametrize("order", [POOL, POOL[::-1]])
def test_the_order_in_which_photos_are_opened_makes_no_difference(project, order):
    before = reserve(project)
    for photo in order:
        project.worksheets.open("Ana", photo)
    assert in_splits(project, "val", "test") == before
    assert project.status().splits == {"train": 14, "val": 3, "test": 3}


def test_labels_that_are_imported_after_scoring_keep_to_the_reserve(project, built):
    before = reserve(project)
    project.score(built / "pool")
    with project.space.db.write() as db:
        draw_splits(db, POOL, project.settings.splits)
    assert in_splits(project, "val", "test") == before


def test_a_projects_only_scene_is_not_reserved(project):
    with project.space.db.write() as db:
        form_scene(db, POOL)
    assert reserve(project) == set()
