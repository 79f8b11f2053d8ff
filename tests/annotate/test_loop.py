"""The whole loop as a user goes round it: grade, train, score, rule, and train on the ruling."""

import json
import subprocess
import sys

from playwright.sync_api import expect

from punnet import Project
from tests.annotate.driving import go, wait_until_saved
from tests.annotate.grading import press_on, stage
from tests.projects import box_photo, write_scenes

SIZE = {"width": 320, "height": 256}


def punnet(*words):
    command = [sys.executable, "-m", "punnet", *map(str, words), "--json"]
    return json.loads(subprocess.check_output(command))


def test_from_import_to_a_snapshot_that_holds_a_ruling(trained_project, tmp_path, visit):
    folder = trained_project.folder
    with (folder / "punnet.toml").open("a", encoding="utf-8") as toml:
        toml.write("\n[review]\nbudget = 1\ngrade_below = 1\ndetection_below = 0")
    project = Project(folder)
    (fruit,) = write_scenes(tmp_path / "more", [40], **SIZE).values()
    assert punnet("import", folder, tmp_path / "more", "--split", "train")["new_photos"] == 1
    box_photo(project, 19, fruit, graded=["ripeness"])

    page = visit(project, "grade")
    for shown, truth in zip(project.photo(19).fruit, fruit, strict=True):
        press_on(page, shown.id, str(int(truth.grades["occlusion"]) + 1))
    wait_until_saved(page)

    before = project.models.current()["occlusion"]
    cycle = punnet("train", folder, "--only", "occlusion", "--minutes", "0.2")
    taught = project.snapshots.load(cycle["snapshot"]).photos[-1]
    assert [one.grades for one in taught.fruit] == [one.grades for one in fruit]
    assert cycle["models"][0]["parent"] == before.id

    write_scenes(tmp_path / "new", [41], **SIZE)
    assert punnet("score", folder, tmp_path / "new", "--out", tmp_path / "s.csv")["queued"] == 1
    ((queued, subjects),) = project.review.table()[["fruit_id", "subject"]].to_numpy().tolist()
    go(page, "review")
    for _ in subjects.split(";"):
        press_on(page, queued, "2", "review")
    expect(stage(page, "review")).to_have_attribute("data-fruit", "")
    wait_until_saved(page)

    assert punnet("status", folder)["review_open"] == 0
    (ruled,) = project.snapshots.load(project.snapshots.freeze()).photos[-1].fruit
    second_levels = {"occlusion": "1", "ripeness": "half"}
    assert (ruled.id, ruled.grades) == (queued, {s: second_levels[s] for s in subjects.split(";")})
