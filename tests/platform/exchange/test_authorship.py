"""Nobody's labels are replaced, dropped or reassigned on their way in or out."""

import json
import shutil

import pandas as pd
import pytest
from PIL import Image

from punnet import PunnetError
from punnet.core.edits import AddFruit, Grade, SetBox, SetComplete, SetState
from punnet.core.masks import Polygons
from punnet.core.progress import quietly
from punnet.db.datasets import grade_authors
from punnet.db.photo_history import histories
from punnet.formats.registry import WRITERS
from punnet.platform.exchange.exporting import export_labels
from punnet.platform.upkeep.reverts import Target
from tests.platform.exchange.test_importing import added, coco
from tests.projects import save, scene_project, write_scenes


@pytest.fixture
def project(tmp_path):
    return scene_project(tmp_path, 0)


@pytest.fixture
def other(tmp_path):
    return scene_project(tmp_path / "other", 0)


def graded(folder, *levels, left=10):
    """A ripe fruit for each occlusion level, always in the same places."""
    boxes = ([left + 100 * at, 10, 50, 50] for at in range(len(levels)))
    return coco(
        folder, *(("red", box, {"occlusion": one}) for box, one in zip(boxes, levels, strict=True))
    )


def occlusions(project):
    """From left to right, and None where it is disputed."""
    fruit = sorted(project.labels().photos[0].fruit, key=lambda one: one.xyxy)
    return [one.grades.get("occlusion") for one in fruit]


def credits(project):
    """Who gave each label of the first photo."""
    with project.space.db.read() as db:
        history, givers = histories(db, [1])[1], grade_authors(db, [1])
    shapes = {key: history.author(*key).credit for key in history.past if key[1] != "state"}
    return shapes | {key: [one.credit for one in own] for key, own in givers.items()}


def compared(project):
    return project.agreement.report().questions["occlusion"].fruit


def edit(path, change):
    document = json.loads(path.read_text())
    change(document["annotations"])
    path.write_text(json.dumps(document))


@pytest.fixture
def mixed(project, tmp_path):
    """A model's labels, and a fruit that Ana drew and two people graded."""
    project.import_(graded(tmp_path / "in", 0, 1), author="Net", model_labelled=True, split="train")
    outline = Polygons(polygons=[(301.123456, 301, 340, 302, 340, 340)])
    save(
        project,
        "Ana",
        AddFruit(fruit="a", photo=1, xyxy=(300.123456, 300, 350, 350), mask=outline),
        Grade(fruit="a", attribute="occlusion", level="2"),
        Grade(fruit="a", attribute="call", level="skip"),
    )
    save(project, "Zoë", Grade(fruit=3, attribute="occlusion", level="2"))
    return project


def test_two_sources_without_a_name_are_two_authors(project, tmp_path):
    first, second = graded(tmp_path / "a", 0, 0, 0), graded(tmp_path / "b", 0, 2, 0, left=12)
    project.import_(first)
    report = project.import_(second)
    assert (added(report), report.differing) == ((0, 0, 6), 1)
    assert (occlusions(project), compared(project)) == (["0", None, "0"], 3)
    assert [one.xyxy[0] for one in project.photo(1).fruit] == [10, 110, 210]
    assert "3 boxes or outlines differ" in report.problems[0].cause
    zipped = shutil.make_archive(tmp_path / "again", "zip", first)
    for again in (first, second / "labels.json", zipped):
        assert project.import_(again).batch is None


def test_a_changed_file_without_a_name_disputes_only_what_changed(project, tmp_path):
    first = project.import_(graded(tmp_path / "in", 0, 0))
    report = project.import_(graded(tmp_path / "in", 0, 2, 1))
    assert (added(report), occlusions(project), compared(project)) == (
        (0, 1, 3),
        ["0", None, "1"],
        0,
    )
    assert project.import_(shutil.copytree(tmp_path / "in", tmp_path / "moved")).batch is None
    assert added(project.import_(graded(tmp_path / "in", 0, 2, 1, 1))) == (0, 1, 2)
    project.reverts.revert(Target(batch=first.batch), "Ana")
    project.import_(tmp_path / "in")
    assert occlusions(project) == ["0", "2", "1", "1"]


def test_a_folder_repeats_nothing_of_a_file_that_came_from_it(project, tmp_path):
    folder = graded(tmp_path / "in", 0)
    coco(folder / "more", ("red", [10, 10, 50, 50], {}), seed=1)
    project.import_(folder / "labels.json")
    assert added(project.import_(folder)) == (1, 1, 1)


def test_a_named_author_can_correct_a_file_and_go_back(project, tmp_path):
    for level, left in ((0, 10), (2, 14), (0, 10)):
        project.import_(graded(tmp_path / f"{left}", level, left=left), author="Ana")
        assert (occlusions(project), project.photo(1).fruit[0].xyxy[0]) == ([str(level)], left)


def test_an_import_leaves_its_own_authors_ruling_and_rejection(project, tmp_path):
    project.import_(graded(tmp_path / "a", 0, 0))
    seen = project.photo(1).fruit[0].grades["occlusion"].seen
    ruling = Grade(fruit=1, attribute="occlusion", level="2", seen=seen)
    save(project, "Ana", ruling, ruling=True)
    save(project, "Ana", SetState(fruit=2, value="rejected"))
    report = project.import_(graded(tmp_path / "b", 1, 1), author="Ana")
    assert occlusions(project) == ["2"]
    assert [one.cause[:21] for one in report.problems] == [
        "1 fruit were deleted ",
        "1 grades differ from ",
    ]


def test_two_files_in_one_folder_that_differ_give_a_dispute(project, tmp_path):
    folder = graded(tmp_path / "in", 0, 0)
    shutil.copy(graded(tmp_path / "b", 0, 2) / "labels.json", folder / "bo.json")
    (problem,) = project.import_(folder).problems
    assert problem.cause.startswith("bo.json and labels.json label it differently")
    assert occlusions(project) == ["0", None]
    assert project.import_(folder).batch is None


def test_predictions_never_become_a_persons_labels(project, other, tmp_path):
    folder = graded(tmp_path / "in", 0)
    scored = shutil.copy(graded(tmp_path / "b", 2, 2, 2) / "labels.json", folder / "found.json")
    edit(
        scored, lambda rows: [r.update(score=s) for r, s in zip(rows, (1, 0.9, 0.01), strict=True)]
    )
    report = project.import_(folder, author="Ana")
    assert (occlusions(project), project.photo(1).complete, report.left_out) == (["0"], True, 3)
    assert [(one.source, "predictions" in one.cause) for one in report.problems] == [
        ("found.json", True)
    ]
    assert added(other.import_(scored)) == (1, 0, 0)
    assert not other.photo(1).complete
    assert added(other.import_(scored, model_labelled=True)) == (0, 3, 6)
    assert credits(other)[1, "box"].startswith("model-labelled: found.json")


@pytest.mark.parametrize(("score", "taken"), [(0.8, 0), ("0,8", 0), (3, 1), (1.0, 1), ("high", 1)])
def test_a_whole_number_is_no_models_score(project, tmp_path, score, taken):
    source = coco(tmp_path / "in", ("red", [10, 10, 50, 50], {"Confidence": score}))
    assert project.import_(source, author="Ana").new_fruit == taken


@pytest.mark.parametrize("format", WRITERS)
def test_an_export_keeps_its_authors_at_home_and_elsewhere(mixed, other, tmp_path, format):
    assert mixed.export(tmp_path / "out", format) == []
    assert mixed.import_(tmp_path / "out", author="Cy").batch is None
    report = other.import_(tmp_path / "out", author="Cy")
    assert report.authors == {"model-labelled: Net": 4, "person: Ana": 2, "person: Zoë": 1}
    assert (report.problems, credits(other), compared(other)) == ([], credits(mixed), 0)
    assert other.import_(tmp_path / "out").batch is None
    other.reverts.revert(Target(batch=report.batch), "Cy")
    assert other.status().fruit == 0
    assert added(other.import_(tmp_path / "out")) == (1, 3, 7)
    assert other.upkeep.check().problems == []


def test_the_table_of_crops_keeps_its_authors_too(mixed, other, tmp_path):
    mixed.export(tmp_path / "out", "crops")
    assert mixed.import_(tmp_path / "out/crops.csv", author="Cy").batch is None
    whole = mixed.import_(tmp_path / "out", author="Cy")
    assert (whole.batch, whole.left_out) == (None, 3)
    other.import_(coco(tmp_path / "bare", ("tomato", [10, 10, 50, 50], {})))
    assert other.import_(tmp_path / "out/crops.csv").authors == {"model-labelled: Net": 2}


def test_exporting_does_not_turn_a_second_opinion_into_a_repeat(project, tmp_path):
    project.import_(graded(tmp_path / "a", 0, 1, 2), author="Ana")
    for format in ("crops", "coco"):
        project.export(tmp_path / format, format)
    assert project.import_(graded(tmp_path / "b", 0, 1, 1), author="Bo").new_grades == 6
    assert compared(project) == 3


def test_an_edited_export_credits_only_its_edits_to_the_editor(mixed, other, tmp_path):
    def change(rows):
        rows[0]["attributes"]["occlusion"] = "2"
        rows[1]["bbox"][1] = 200
        rows.append(rows[2] | {"id": 9, "bbox": [400, 400, 50, 50], "segmentation": []})

    mixed.export(tmp_path / "out", "coco")
    alone = (tmp_path / "out/train.json").rename(tmp_path / "edited.json")
    edit(alone, change)
    other.import_(tmp_path / "out")
    for project in (mixed, other):
        assert project.import_(alone, author="Cy").authors["person: Cy"] == 3
        assert occlusions(project) == [None, "1", "2", "2"]
        found = credits(project)
        assert found[1, "occlusion"] == ["person: Cy", "model-labelled: Net"]
        assert (found[2, "box"], found[2, "occlusion"]) == ("person: Cy", ["model-labelled: Net"])
        assert found[4, "occlusion"] == ["person: Cy"]
        assert project.import_(alone, author="Cy").batch is None


@pytest.mark.parametrize(("editor", "left"), [("Ana", 305), ("Cy", 300.123456)])
def test_only_its_author_moves_a_box_through_an_export(mixed, tmp_path, editor, left):
    mixed.export(tmp_path / "out", "coco")
    edit(tmp_path / "out/train.json", lambda rows: rows[2].update(bbox=[305, 300, 50, 50]))
    mixed.import_(tmp_path / "out", author=editor)
    assert mixed.photo(1).fruit[2].xyxy[0] == left


def test_yolo_rows_that_a_tool_rounded_keep_their_authors(mixed, other, tmp_path):
    mixed.export(tmp_path / "out", "yolo")
    (file,) = (tmp_path / "out/labels").rglob("*.txt")
    rows = [[float(word) for word in line.split()] for line in file.read_text().splitlines()]
    rows[0][0] = 0
    file.write_text("".join("{:.0f} {:.6f} {:.6f} {:.6f} {:.6f}\n".format(*row) for row in rows))
    assert mixed.import_(tmp_path / "out", author="Cy").authors == {"person: Cy": 1}
    assert other.import_(tmp_path / "out", author="Cy").authors["model-labelled: Net"] == 4


def test_an_old_export_brings_back_nothing_that_was_changed_or_reverted(mixed, tmp_path):
    save(mixed, "Bo", AddFruit(fruit="b", photo=1, xyxy=(400, 300, 450, 350)))
    save(mixed, "Bo", Grade(fruit=3, attribute="ripeness", level="half"))
    mixed.export(tmp_path / "out", "coco")
    mixed.reverts.revert(Target(author="Bo"), "Ana")
    first = mixed.photo(1).fruit[0]
    save(
        mixed,
        "Ana",
        SetBox(fruit=1, value=(20, 90, 70, 140), parent=first.box_parent),
        Grade(fruit=1, attribute="occlusion", level="2", seen=first.grades["occlusion"].seen),
        SetComplete(photo=1, value=False),
    )
    assert mixed.import_(tmp_path / "out").batch is None


def test_a_mapped_class_stays_its_authors(mixed, other, tmp_path):
    mixed.export(tmp_path / "out", "voc")
    report = other.import_(tmp_path / "out", author="Cy", class_map={"ripe": "half"})
    assert ("person: Cy" in report.authors, report.differing) == (False, 0)
    assert other.labels().photos[0].fruit[0].grades["ripeness"] == "half"


def test_a_damaged_stamp_makes_nobody_the_author(mixed, other, tmp_path):
    mixed.export(tmp_path / "out", "coco")
    edit(tmp_path / "out/train.json", lambda rows: rows[0].update(punnet=rows[0]["punnet"][:50]))
    report = other.import_(tmp_path / "out", author="Cy")
    assert (report.new_fruit, "is damaged" in report.problems[0].cause) == (2, True)


@pytest.mark.parametrize("format", [*WRITERS, "crops"])
def test_a_leaked_photo_is_exported_into_no_split(project, other, tmp_path, format):
    (name,) = write_scenes(tmp_path / "in/val", [0], width=160, height=128)
    (tmp_path / "in/test").mkdir()
    Image.open(tmp_path / "in/val" / name).save(tmp_path / "in/test/copy.png")
    project.import_(tmp_path / "in")
    for photo in (1, 2):
        box = AddFruit(fruit=f"f{photo}", photo=photo, xyxy=(9, 9, 40, 40))
        save(project, "Ana", box, SetComplete(photo=photo))
    assert [one.source for one in project.export(tmp_path / "out", format)] == ["leaked"]
    places = {path.stem for path in (tmp_path / "out").rglob("*")}
    assert "leaked" in places and not places & {"train", "val", "test", "unassigned"}
    for table in (tmp_path / "out").glob("*.csv"):
        assert set(pd.read_csv(table)["split"]) == {"leaked"}
    for description in (tmp_path / "out").glob("data.yaml"):
        assert "leaked" not in description.read_text()
    if format != "crops":
        assert project.import_(tmp_path / "out").batch is None
        assert other.import_(tmp_path / "out").leaked_photos == 0


def test_an_export_can_spare_the_answers_that_await_a_blind_one(tmp_path):
    project = scene_project(tmp_path, 0, settings="[team]\nsecond_opinions = 1.0")
    project.import_(graded(tmp_path / "in", 2), author="Ana", split="train")
    save(project, "Bo", Grade(fruit=1, attribute="ripeness", level="ripe"))
    report = export_labels(project.space, tmp_path / "out", "coco", quietly, spare_blind=True)
    assert (report.grades, report.left_behind) == (1, {"grades that wait for a blind answer": 1})
    assert "occlusion" not in (tmp_path / "out/train.json").read_text()


def test_a_table_with_a_models_scores_is_no_persons(project, tmp_path):
    project.import_(graded(tmp_path / "in", 0))
    (tmp_path / "found.csv").write_text("fruit_id,occlusion,score\n1,2,0.93")
    with pytest.raises(PunnetError, match="model's predictions"):
        project.import_(tmp_path / "found.csv", author="Ana")


def test_a_models_fruit_stay_out_of_a_photo_that_a_person_completed(project, tmp_path):
    project.import_(graded(tmp_path / "a", 0), author="Ana")
    report = project.import_(graded(tmp_path / "b", 0, 1), model_labelled=True)
    assert (report.new_fruit, report.left_out, occlusions(project)) == (0, 1, ["0"])


def test_a_fruit_deleted_from_an_export_stays_and_is_named(mixed, tmp_path):
    mixed.export(tmp_path / "out", "coco")
    edit(tmp_path / "out/train.json", list.pop)
    report = mixed.import_(tmp_path / "out", author="Cy")
    assert report.problems[0].cause.startswith("1 fruit of the project are not in these labels")
    assert mixed.status().fruit == 3


@pytest.mark.parametrize(("ruled", "level"), [(False, None), (True, "2")])
def test_label_studios_annotators_dispute_unless_one_is_right(project, tmp_path, ruled, level):
    def annotation(occlusion, **more):
        box = {"x": 5, "y": 5, "width": 10, "height": 10, "rectanglelabels": ["red"]}
        grade = {"id": "a", "from_name": "occlusion", "value": {"choices": [occlusion]}}
        return {"result": [{"id": "a", "type": "rectanglelabels", "value": box}, grade], **more}

    (name,) = write_scenes(tmp_path / "in", [0], width=160, height=128)
    both = [annotation("0"), annotation("2", ground_truth=ruled)]
    tasks = [{"data": {"image": name}, "annotations": both}]
    (tmp_path / "in/tasks.json").write_text(json.dumps(tasks))
    project.import_(tmp_path / "in")
    assert occlusions(project) == [level]


def test_what_an_older_project_imported_without_a_name_is_known_again(project, tmp_path):
    with pytest.MonkeyPatch.context() as older:
        older.setattr("punnet.db.imports.ImportBatch.identify", lambda *_: None)
        project.import_(graded(tmp_path / "in", 0, 1))
    assert credits(project)[1, "occlusion"] == ["unknown: unknown"]
    moved = shutil.copytree(tmp_path / "in", tmp_path / "elsewhere/in")
    assert [project.import_(source).batch for source in (tmp_path / "in", moved)] == [None, None]


def test_a_snapshot_is_exported_with_the_labels_and_authors_of_its_time(project, other, tmp_path):
    project.import_(graded(tmp_path / "first", 0, 1), author="a grader", model_labelled=True)
    frozen, then = project.snapshots.freeze(), credits(project)
    seen = project.photo(1).fruit[0]
    standing = seen.grades["occlusion"].seen
    change = Grade(fruit=seen.id, attribute="occlusion", level="2", seen=standing)
    save(
        project,
        "Ana",
        change,
        SetBox(fruit=seen.id, value=(12, 12, 70, 70), parent=seen.box_parent),
    )
    assert occlusions(project) == ["2", "1"]

    assert project.export(tmp_path / "out", "coco", snapshot=frozen) == []
    other.import_(tmp_path / "out")
    assert occlusions(other) == ["0", "1"]
    assert other.labels().photos[0].fruit[0].xyxy == (10, 10, 60, 60)
    assert credits(other) == then
    assert then[1, "occlusion"] == ["model-labelled: a grader"]
    with pytest.raises(PunnetError, match="no snapshot 9"):
        project.export(tmp_path / "none", "coco", snapshot=9)
