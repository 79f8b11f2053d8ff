import shutil

import pytest
from PIL import Image

from punnet import Project, PunnetError
from punnet.core.boxes import match
from punnet.core.edits import Grade, SetState
from tests.projects import save, scene_project, write_scenes

SIZE = {"width": 320, "height": 256}
CORNERS = ["x1", "y1", "x2", "y2"]


def with_review(project, settings):
    with (project.folder / "punnet.toml").open("a") as toml:
        toml.write(f"\n[review]\n{settings}")
    return Project(project.folder)


def test_scoring_finds_the_fruit_and_copies_nothing_it_does_not_queue(trained_project, tmp_path):
    project = with_review(trained_project, "budget = 0")
    truth = write_scenes(tmp_path / "new/row 1", range(50, 54), **SIZE)
    (tmp_path / "new/broken.jpg").write_bytes(b"no picture")
    result = project.score(tmp_path / "new", overlays=tmp_path / "new/drawn")
    table = result.table
    assert list(table) == [
        *("photo", *CORNERS, "fruit_id", "confidence", "occlusion", "ripeness"),
        *("overlap", "scale", "decision", "reasons", "source", "policy", "unfamiliar"),
    ]
    found = sum(
        len(match(table[table.photo == f"row 1/{name}"][CORNERS], [one.xyxy for one in fruit]))
        for name, fruit in truth.items()
    )
    assert found >= sum(map(len, truth.values())) / 2
    safe = (table.occlusion == "0") & (table.overlap <= 1) & (table.scale >= 0.005)
    assert ((table.decision == "harvest") == (safe & (table.ripeness == "ripe"))).all()
    assert [problem.source for problem in result.problems] == ["broken.jpg"]
    assert (project.status().photos, table.fruit_id.count()) == (18, 0)
    assert len(list((tmp_path / "new/drawn/row 1").iterdir())) == 4
    assert project.score(tmp_path / "new").photos == 4  # Overlays aren't photos to score.


def test_queued_fruit_keep_their_ids_and_train_only_once_ruled_on(trained_project, tmp_path):
    project = with_review(trained_project, "budget = 3\ngrade_below = 1")
    write_scenes(tmp_path / "new", [60, 61], **SIZE)
    fruit_before = project.status().fruit
    queued = project.score(tmp_path / "new").table.fruit_id.dropna().tolist()
    assert sorted(project.review.table().fruit_id) == sorted(queued)
    assert project.score(tmp_path / "new").table.fruit_id.dropna().tolist() == queued
    assert (len(queued), project.status().fruit) == (3, fruit_before)

    grades = [("occlusion", "2"), ("ripeness", "half")]
    rulings = [Grade(fruit=queued[0], attribute=name, level=level) for name, level in grades]
    save(project, "R", *rulings, SetState(fruit=queued[1], value="rejected"), ruling=True)
    table = project.score(tmp_path / "new").table
    assert table[table.fruit_id == queued[1]].reasons.item().startswith("not-a-fruit")
    assert not set(queued[:2]) & set(project.review.table().fruit_id)
    shutil.rmtree(tmp_path / "new")
    frozen = project.snapshots.load(project.snapshots.freeze()).split("train")[12:]
    assert [(one.id, one.grades) for photo in frozen for one in photo.fruit] == [
        (queued[0], dict(grades))
    ]
    assert all(photo.path.exists() and not photo.complete for photo in frozen)


def test_held_out_photos_and_their_copies_are_never_queued(trained_project, tmp_path):
    project = with_review(trained_project, "grade_below = 1")
    held_out = project.labels().split("test")[0].path
    Image.open(held_out).save(tmp_path / "copy.png")
    before = project.status()
    result = project.score([held_out, tmp_path / "copy.png"])
    assert (len(result.table) > 0, result.queued) == (True, 0)
    after = project.status()
    assert (after.splits, after.fruit, after.review_open) == (before.splits, before.fruit, 0)


def test_a_moved_project_scores_the_same_without_its_cache(trained_project, tmp_path):
    write_scenes(tmp_path / "new", [70], **SIZE)
    before = trained_project.score(tmp_path / "new").table
    trained_project.close()
    moved = trained_project.folder.rename(tmp_path / "moved")
    shutil.rmtree(moved / "cache")
    assert Project(moved).score(tmp_path / "new").table[CORNERS].equals(before[CORNERS])


def test_scoring_without_a_detector_says_how_to_get_one(tmp_path):
    with pytest.raises(PunnetError, match="no detector yet"):
        scene_project(tmp_path, 1).score(tmp_path / "scenes")
