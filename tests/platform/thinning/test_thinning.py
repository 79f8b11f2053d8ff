import csv
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from pytest import approx

from punnet import PunnetError
from punnet.cli.main import main
from punnet.core.edits import AddFruit, Grade, SetComplete, SetMask, SetState
from punnet.db.suggested_masks import suggest_masks
from punnet.platform.jobs.tasks import ThinTask
from punnet.platform.thinning import Choice
from punnet.platform.thinning.pages import photo_view, sheet_page
from punnet.platform.upkeep.reverts import Target
from tests.ball_project import BALLS, FIRST_NAME, ball_project
from tests.discs import BOXES, cluster_project, ellipse_mask
from tests.exact_models import colour_grader, fixed_detector
from tests.projects import save


def going(result):
    return result.table.index[result.table["remove"] == 1].tolist()


def queue(project):
    return project.review.table()[["fruit_id", "reason", "subject"]].values.tolist()


def use_detector(project, folder, boxes, confidences):
    """It gives these boxes in any photo that is 800 px wide."""
    project.change_settings({"detection.zoom": 1})  # It would give them in every tile too.
    rows = [[*np.divide(box, 800 / 64), sure] for box, sure in zip(boxes, confidences, strict=True)]
    project.models.add(fixed_detector(folder / "detector", rows), None, None, "provisional", "")


def test_the_command_plans_stored_labels_and_says_what_it_did_without(
    tmp_path, monkeypatch, capsys
):
    project, out = cluster_project(tmp_path), tmp_path / "plan.csv"
    words = ["thin", str(project.folder), "--method", "ranked", "--out", str(out), "--json"]
    monkeypatch.setattr(sys, "argv", ["punnet", *words])
    with pytest.raises(SystemExit, match="0"):
        main()
    said = json.loads(capsys.readouterr().out)
    assert [said[key] for key in ("clusters", "crowded", "short", "too_small")] == [2, 1, 0, 1]
    assert (said["outlines"], said["left_out"]) == ({"ellipse": 7}, {"ripeness": 2, "shape": 2})
    assert [problem["source"] for problem in said["problems"]] == ["SAM"]
    assert said["medians"]["contact"] | {"random": 0, "random_change": 0} == (
        {"before": 0.5, "after": 0, "change": -1, "random": 0, "random_change": 0}
    )
    assert 0 < said["short_at_random"] < 1
    with out.open(encoding="utf-8") as file:
        heading, *rows = (row[5:10] for row in csv.reader(file))
    assert heading == ["fruit_id", "cluster", "cluster_rank", "fruit_rank", "remove"]
    assert (rows[1], rows[6]) == (["2", "1", "2", "1", "1"], ["7", "", "", "", "0"])
    sheet = Path(said["sheet"]).read_text(encoding="utf-8")
    assert "B: remove no. 1" in sheet and "data:image/jpeg" in sheet and FIRST_NAME not in sheet
    assert "data:image/svg+xml" in Path(said["plots"]).read_text(encoding="utf-8")


def test_grades_masks_and_settings_shape_the_plan(tmp_path):
    project = cluster_project(tmp_path, ("train", "val"))
    assert going(project.thin(sam=False)) == [1, 8]
    assert going(project.thin(sam=False, contact_target=0.6, spacing_target=0.5)) == []
    grades = [Grade(fruit=f"1-{i}", attribute="ripeness", level="ripe") for i in (1, 2, 3)]
    mask = SetMask(fruit="1-2", value=ellipse_mask(100, 150, 20, 20), parent=None, suggested=True)
    save(project, "Ana", *grades, Grade(fruit="1-0", attribute="ripeness", level="unripe"), mask)
    result = project.thin(sam=False)
    assert going(result) == [0, 8]
    assert result.table.loc[2, ["terms", "outline"]].tolist() == [
        *("crowding;ripeness;shape", "sam-accepted")
    ]
    alone = project.thinning.photo(2).clusters
    assert alone.global_rank.tolist() == result.clusters.query("photo_id == 2").global_rank.tolist()
    assert project.thinning.removals([1, 2, 99]) == {1: 1, 2: 1}
    save(project, "Ben", Grade(fruit="1-0", attribute="ripeness", level="ripe"))
    assert project.thin(sam=False).table.uncertain.dropna().to_dict() == {0: "ripeness"}
    with pytest.raises(PunnetError, match=r"thinning\.method: .*'best' or 'ranked'"):
        project.thin(method="fastest")


def test_less_urgent_clusters_wait_on_the_table_the_page_and_the_sheet(tmp_path):
    project = cluster_project(tmp_path, ("train", "train"))
    ripe = [Grade(fruit=f"1-{i}", attribute="ripeness", level="ripe") for i in range(4)]
    green = [Grade(fruit=f"2-{i}", attribute="ripeness", level="unripe") for i in range(4)]
    save(project, "Ana", *ripe, *green)
    result = project.thin(sam=False, clusters=1)
    assert going(result) == going(project.thin(sam=False, clusters="50%")) == [8]
    (waiting,) = result.clusters.query("later == 1").itertuples()
    assert (waiting.photo_id, waiting.removed, waiting.contact_after) == (1, 0, 0.5)
    said = result.summary()
    assert [said[key] for key in ("thinned", "later", "short", "ripe_removed")] == [1, 1, 0, 0]
    assert set(result.control.photo_id) == {2}
    sheet = sheet_page(result, 9)
    assert sheet.count("☐") == 1 and "Left for later: 1." in sheet
    assert project.thinning.removals([1, 2], result.rules) == {1: 0, 2: 1}
    project.thinning.choose("Ben", 1, [Choice(fruit=1, value=True)])
    chosen = project.thin(sam=False, clusters=0)
    assert (going(chosen), chosen.summary()["ripe_removed"]) == ([0], 1)


def test_an_empty_project_has_an_empty_plan(tmp_path):
    project = ball_project(tmp_path, ("train",))
    for result in (project.thin(), project.thinning.photo(1)):
        assert (len(result.table), result.summary()["medians"]["density"]["after"]) == (0, None)


def test_choices_are_kept_and_only_overrules_go_to_review(tmp_path):
    project = cluster_project(tmp_path)
    choose = project.thinning.choose
    choose("Ben", 1, [Choice(fruit=2, value=True), Choice(fruit=3, value=False)])
    assert queue(project) == []
    choose("Ben", 1, [Choice(fruit=2, value=False)], key="once")
    assert queue(project) == [[2, "manual-vs-gate", "thinning"]]
    result = project.thin(sam=False)
    assert (going(result), result.table.chosen_by[1]) == ([0], "Ben")
    choose("Ana", 1, [Choice(fruit=2, value=None)])
    choose("Ben", 1, [Choice(fruit=2, value=False)], key="once")
    assert (going(project.thinning.photo(1)), queue(project)) == ([1], [])
    choose("Ben", 1, [Choice(fruit=fruit, aspect="cluster", value="a") for fruit in (5, 6, 7)])
    assert sorted(project.thinning.photo(1).clusters.fruit) == [3, 4]
    assert queue(project) == [[5, "manual-vs-gate", "thinning"]]
    undoing = project.reverts.revert(Target(author="Ben"), "Admin")
    assert queue(project) == []
    project.reverts.revert(Target(batch=undoing.batch), "Admin")
    assert queue(project) == [[5, "manual-vs-gate", "thinning"]]
    choose("Ben", 1, [Choice(fruit=7, aspect="cluster"), Choice(fruit=7, value=True)])
    sheet = sheet_page(project.thinning.photo(1), 1)
    assert sheet.count("☐") == project.thinning.removals([1])[1] == 2
    with pytest.raises(PunnetError, match="not in"):
        choose("Ben", 1, [Choice(fruit=99, value=True)])


def test_new_photos_queue_only_the_doubts_that_decide_a_plan(tmp_path):
    project = ball_project(tmp_path, (), settings="[review]\ngrade_below = 0.9")
    double = (135, 135, 165, 165)  # A second box on the fourth fruit.
    use_detector(project, tmp_path, [*BOXES, double], [0.9, 0.89, 0.88, 0.87, 0.86, 0.85, 0.3, 0.5])
    grader = colour_grader(tmp_path / "grader", "ripeness", ("unripe", "half", "ripe"), (1, 2, 0))
    project.models.add(grader, None, None, "provisional", "")
    photo = Image.new("RGB", (800, 600), (120, 90, 90))
    ImageDraw.Draw(photo).rectangle((60, 125, 190, 190), (255, 0, 0))
    (tmp_path / "new").mkdir()
    photo.save(tmp_path / "new/branch.png")
    (tmp_path / "new/broken.jpg").write_bytes(b"no picture")
    result = project.thin(tmp_path / "new", sam=False)
    assert (result.run, going(result), result.problems[0].source) == (1, [1], "broken.jpg")
    # Were the first unripe, it would go instead. The pair and the lone fruit decide nothing.
    assert result.table.uncertain.dropna().to_dict() == {0: "ripeness"}
    assert queue(project) == [[result.table.fruit_id[0], "uncertain", "ripeness"]]

    assert len(project.thin(sam=False).table) == 0
    shown = project.thinning.photo(1).table
    project.thinning.choose("Ben", 1, [Choice(prediction=int(shown.prediction[1]), value=False)])
    assert going(project.thin(sam=False, predicted=True)) == [0]
    assert going(project.thin(tmp_path / "new", sam=False)) == [0]
    save(project, "Ana", SetState(fruit=1, value="rejected"))
    assert len(project.thin(tmp_path / "new", sam=False).table) == 6
    with pytest.raises(PunnetError, match="No photo could be read"):
        project.thin(tmp_path / "new/broken.jpg")


@pytest.mark.slow
def test_sam_outlines_detections_once_and_is_measured_against_peoples(tmp_path):
    project = ball_project(tmp_path, ("test",), sam=True)
    with pytest.raises(PunnetError, match="has an outline"):
        project.thinning.mask_quality()
    drawn = [
        ellipse_mask((a + c) / 2, (b + d) / 2, (c - a) / 2, (d - b) / 2) for a, b, c, d in BALLS
    ]
    fruit = [AddFruit(fruit=f"f{i}", photo=1, xyxy=BALLS[i], mask=drawn[i]) for i in (0, 1)]
    save(project, "Ana", *fruit)
    use_detector(project, tmp_path, BALLS[::2], [0.9, 0.3])
    found = project.thinning.mask_quality()
    assert (found["outlined"], found["matched"], found["iou"]) == (2, 1, approx(0.97, abs=0.03))
    table = project.thin(tmp_path / FIRST_NAME).table
    assert table.outline.tolist() == [
        "label",
        "sam",
        "label",
    ]  # The last is one the detector missed.
    assert table.diameter[:2].tolist() == approx([160, 160], abs=4)
    assert project.thin(tmp_path / FIRST_NAME, sam=False).table.outline[1] == "sam"
    assert (len(project.photo(1).fruit), queue(project)) == (2, [])

    save(project, "Ana", AddFruit(fruit="bare", photo=1, xyxy=BALLS[2]))
    assert project.thin().table.outline.tolist() == ["label", "label", "sam"]
    assert project.masks.suggested(1) == {}  # Only the editor's own outlines can become labels.
    with project.space.db.write() as db:
        suggest_masks(db, "any", [((3, BALLS[2]), ellipse_mask(*BALLS[2][:2], 20, 20))])
    assert project.thin().table.diameter[2] == approx(40, abs=1)


def branch(folder, name="branch.png"):
    folder.mkdir(parents=True)
    pixels = np.random.default_rng(len(name)).integers(0, 255, (12, 16, 3), np.uint8)
    Image.fromarray(pixels).resize((800, 600)).save(folder / name)
    return folder


def test_a_named_photo_is_planned_from_peoples_boxes_as_its_page_is(tmp_path):
    project = ball_project(tmp_path, ("train",), settings="[review]\nbudget = 0")
    use_detector(project, tmp_path, BOXES[:3], [0.9, 0.8, 0.7])
    moved = tuple(edge + 2 for edge in BOXES[0])
    drawn = [AddFruit(fruit=f"f{i}", photo=1, xyxy=box) for i, box in enumerate((moved, BOXES[3]))]
    save(project, "Ana", *drawn, AddFruit(fruit="no", photo=1, xyxy=BOXES[2], state="rejected"))
    columns = ["x1", "fruit_id", "source", "remove"]
    table = project.thin(tmp_path / FIRST_NAME, sam=False).table
    assert table.x1.tolist() == approx([moved[0], BOXES[1][0], BOXES[3][0]])
    assert table.source.tolist() == ["person", "model", "person"]
    assert table[columns].equals(project.thinning.photo(1).table[columns])
    save(project, "Ana", SetComplete(photo=1))
    assert project.thin(tmp_path / FIRST_NAME, sam=False).table.fruit_id.tolist() == [1, 2]


def test_dropped_photos_are_not_held_out_and_a_held_out_one_is_named(tmp_path):
    project = ball_project(tmp_path, ("test",), settings="[review]\nbudget = 0")
    use_detector(project, tmp_path, BOXES, [0.9] * len(BOXES))
    dropped = branch(tmp_path / "dropped/val").parent
    shutil.copy(tmp_path / FIRST_NAME, dropped / "held.jpg")
    seen = project.thinning.seen_by("Ana")
    plan = seen.plan([dropped], sam=False, keep=True)
    assert set(plan.table.photo) == {"val/branch.png"}
    assert going(seen.photo(2)) == going(plan) == [1]
    assert "held.jpg</b>: held out" in sheet_page(plan, 9)
    assert "held out" in photo_view(seen.photo(1))["notes"][0]
    again = seen.plan(sam=False, predicted=True)
    assert ([one.source for one in again.problems], going(again)) == ([FIRST_NAME], [1])
    assert len(project.thin(dropped, sam=False).table) == 2 * len(BOXES)


def test_a_plans_downloads_say_when_it_no_longer_holds(tmp_path):
    project = ball_project(tmp_path, ("train",), settings="[review]\ndetection_below = 1")
    use_detector(project, tmp_path, BOXES, [0.9] * len(BOXES))
    task = ThinTask(paths=(branch(tmp_path / "new"),), sam=False)
    result = project.jobs.run(task)

    def downloads():
        stored = (Path(result[key]) for key in ("out", "cluster_table", "sheet", "plots"))
        files = [task.download(project, result, one, "Ana", tmp_path) for one in stored]
        return ["Out of date" in file.read_text(encoding="utf-8") for file in files]

    save(project, "Ana", AddFruit(fruit="elsewhere", photo=1, xyxy=BOXES[0]))
    assert (result["queued"] > 0, downloads()) == (True, [False] * 4)
    crossed = int(project.thinning.photo(2).table.query("remove == 1").prediction.item())
    project.thinning.choose("Ana", 2, [Choice(prediction=crossed, value=False)])
    assert downloads() == [True] * 4
