"""People outrank models, in every form that a pick list takes."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from punnet import Target
from punnet.core.edits import AddFruit, Grade, SetBox, SetComplete, SetState, Undo
from punnet.platform.scores.summary import Search
from tests.exact_models import colour_grader, fixed_detector
from tests.judged_project import use
from tests.projects import save, scene_project

# The models call every fruit clear and ripe. The third box is a double of the second.
BOXES = [(2, 2, 12, 12), (20, 20, 32, 32), (20, 25, 32, 37)]
LONE, TWIN, DOUBLE = 1, 2, 3
AS_SCORED = [("", "model"), ("overlapping", "model"), ("overlapping", "model")]


class Scored:
    """One red photo, whose three boxes were queued and so have the ids above."""

    def __init__(self, folder, review="audit_share = 0\ndetection_below = 1"):
        self.project = project = scene_project(folder, 0, settings=f"[review]\n{review}")
        rows = [[*box, 0.9 - 0.1 * place] for place, box in enumerate(BOXES)]
        use(project, fixed_detector(folder / "detector", rows))
        use(project, colour_grader(folder / "occlusion", "occlusion", ("0", "1", "2")))
        use(project, colour_grader(folder / "r", "ripeness", ("unripe", "half", "ripe"), (2, 1, 0)))
        self.file = folder / "new/red.png"
        self.file.parent.mkdir()
        Image.new("RGB", (64, 64), (255, 0, 0)).save(self.file)
        project.import_(self.file.parent, split="train")
        self.ids = [None, *map(int, project.score(self.file).table.fruit_id.dropna())]

    def say(self, author, fruit, ruling=False, **answers):
        grades = [Grade(fruit=self.ids[fruit], attribute=k, level=v) for k, v in answers.items()]
        return save(self.project, author, *grades, ruling=ruling)

    def listed(self):
        """Each fruit's reasons and source, on which the table, counts and robots' answer agree."""
        scores = self.project.scores
        total, table = scores.summary(1).total, scores.table(1)
        rows = list(zip(table.reasons, table.source, strict=True))
        answer = scores.decide(self.file.read_bytes()).fruit
        assert [(";".join(one.reasons), one.source) for one in answer] == rows
        assert (
            total["harvest"] == (table.decision == "harvest").sum() == (table.reasons == "").sum()
        )
        assert total["fruit"] == (table.reasons != "not-a-fruit").sum()
        assert total["ripeness_ripe"] == (table.ripeness == "ripe").sum()
        return rows


@pytest.fixture
def scored(tmp_path):
    found = Scored(tmp_path)
    assert found.listed() == AS_SCORED
    return found


@pytest.mark.parametrize(
    ("fruit", "answers", "reasons"),
    [
        (LONE, {"ripeness": "unripe"}, "not-ripe"),
        (
            LONE,
            {"occlusion": "2", "ripeness": "unripe", "call": "skip"},
            "occluded;not-ripe;called-skip",
        ),
        (LONE, {"call": "skip"}, "called-skip"),
        (TWIN, {"call": "harvest"}, ""),
        (TWIN, {"call": "harvest", "ripeness": "half"}, "not-ripe"),
    ],
)
def test_a_grade_or_call_decides_until_it_is_undone(scored, fruit, answers, reasons):
    key = scored.say("Ana", fruit, ruling=True, **answers)
    assert scored.listed()[fruit - 1] == (reasons, "person")
    assert scored.project.score(scored.file).table.reasons[fruit - 1] == reasons
    save(scored.project, "Ana", Undo(of=key))
    assert scored.listed() == AS_SCORED


def test_cant_tell_abstains_and_a_dispute_skips_until_it_is_ruled_on_or_reverted(scored):
    project = scored.project
    scored.say("Cai", LONE, ripeness="cant-tell")
    assert scored.listed() == AS_SCORED
    scored.say("Ana", LONE, ripeness="ripe", call="harvest")
    scored.say("Ben", LONE, ripeness="half")
    assert scored.listed()[0] == ("ripeness-unknown;disputed", "person")
    project.reverts.revert(Target(author="Ben"), "Admin")
    assert scored.listed()[0] == ("", "person")
    scored.say("Dan", LONE, call="skip")
    assert scored.listed()[0] == ("disputed", "person")
    with project.space.db.read() as db:
        seen = tuple(db.exec_driver_sql("SELECT id FROM labels WHERE attribute = 'call'").scalars())
    ruling = Grade(fruit=scored.ids[LONE], attribute="call", level="harvest", seen=seen)
    save(project, "Eve", ruling, ruling=True)
    assert scored.listed()[0] == ("", "person")


def test_a_rejected_double_frees_its_neighbour_and_an_added_fruit_blocks_its_own(scored, tmp_path):
    project = scored.project
    project.score(scored.file, overlays=tmp_path / "before")
    save(project, "Ana", SetState(fruit=scored.ids[DOUBLE], value="rejected"))
    save(project, "Ana", AddFruit(fruit="missed", photo=1, xyxy=(2, 7, 12, 17)))
    assert scored.listed() == [
        *(("overlapping", "model"), ("", "model"), ("not-a-fruit", "person")),
        ("overlapping;occlusion-unknown;ripeness-unknown", "person"),
    ]
    project.score(scored.file, overlays=tmp_path / "after")
    before, after = (Image.open(tmp_path / when / "red.png.jpg") for when in ("before", "after"))
    is_blue = [np.asarray(one)[26, 32, 2] > 150 for one in (before, after)]
    assert is_blue == [False, True]
    project.reverts.revert(Target(author="Ana"), "Admin")
    assert scored.listed() == AS_SCORED


def test_a_box_that_was_moved_far_leaves_no_ghost(scored):
    project, double = scored.project, scored.ids[DOUBLE]
    parent = next(one.box_parent for one in project.photo(1).fruit if one.id == double)
    save(project, "Ana", SetBox(fruit=double, value=(45, 45, 60, 60), parent=parent))
    table = project.score(scored.file).table
    assert scored.listed() == [("", "model"), ("", "model"), ("", "person")]
    assert (table.x1[2], table.fruit_id[2], len(project.photo(1).fruit)) == (45, double, 3)


def test_a_complete_photo_lists_what_decide_does(scored):
    scored.say("Ana", TWIN, occlusion="0", ripeness="ripe")
    save(scored.project, "Ana", SetComplete(photo=1))
    assert scored.listed() == [("", "person")]
    decided = scored.project.decide()
    assert scored.project.scores.table()[list(decided)].equals(decided)


def test_a_merged_level_counts_as_its_heir(scored):
    scored.say("Ana", LONE, ripeness="half")
    scored.project.levels.retire("ripeness", "half", into="unripe")
    table = scored.project.scores.table(1)
    assert table.ripeness.fillna("").tolist() == ["unripe", "", ""]
    assert table.reasons[:2].tolist() == ["not-ripe", "overlapping;ripeness-unknown"]
    assert table.warning[0].startswith("Out of date")


def test_model_labelled_imports_are_nobodys_word_and_dispute_no_person(scored, tmp_path):
    coco = {
        "images": [{"id": 1, "file_name": "red.png", "width": 64, "height": 64}],
        "categories": [{"id": 1, "name": "unripe"}],
        "annotations": [
            {"id": n, "image_id": 1, "category_id": 1, "bbox": box}
            for n, box in enumerate([[2, 2, 10, 10], [45, 45, 10, 10]], 1)
        ],
    }
    (scored.file.parent / "labels.json").write_text(json.dumps(coco))
    report = scored.project.import_(scored.file.parent, author="other", model_labelled=True)
    assert (report.new_grades, scored.listed()) == (2, AS_SCORED)
    scored.say("Ana", LONE, ripeness="ripe")
    assert scored.listed() == [("", "person"), *AS_SCORED[1:]]


def test_a_viewer_gets_no_hint_of_a_fruit_until_its_audit_is_answered(tmp_path):
    scored = Scored(tmp_path, "audit_share = 1")
    seen = scored.project.scores.seen_by("Ana")
    assert scored.listed() == AS_SCORED

    def shown():
        table = pd.read_csv(seen.download(tmp_path, 1, None, ".csv"), keep_default_na=False)
        photos = seen.browse(1, None, Search(having="harvest"), 0, 9)
        return table, seen.summary(1).total, photos

    table, total, photos = shown()
    assert (set(table.reasons), total["withheld"], total["ripeness_ripe"]) == ({"withheld"}, 3, 0)
    assert set(table[["confidence", "occlusion", "ripeness", "overlap"]].values.flat) == {""}
    assert (photos, "judged blind: 3" in table.warning[0]) == ([], True)
    scored.say("Ben", LONE, call="harvest")
    table, total, (photo,) = shown()
    assert (table.reasons.tolist(), total["harvest"]) == (["", "withheld", "withheld"], 1)
    assert [bool(one.probabilities) for one in photo.fruit] == [True, False, False]
    shutil.rmtree(scored.project.folder / "cache")
    assert shown()[1] == total
