"""Interleaves everyday work through `Project`, and checks it against a small reference model.

The photos are rows of coloured cells, which the hand-built models read exactly.
"""

import itertools
import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from punnet import AddFruit, Grade, Policy, SetComplete, SetState, Target
from punnet.core.settings.gate import Gate
from punnet.db.imports import ImportBatch
from punnet.platform.scores import pick_list
from tests.exact_models import CELL, colour_grader
from tests.judged_project import CELLS, draw_photos, judged_project, use
from tests.projects import save

pytestmark = pytest.mark.slow

LAYOUT = ("clear", "partly", "hidden")
BOXES = [(x, y, x + CELL, y + CELL) for x, y in ((0, 0), (64, 0), (0, 64))]
SPLITS = {"p0001x.png": "train", "p0002x.png": "train", "p0003x.png": "val"}
# Fruit ids count from 1, photo by photo.
FRUIT = dict(enumerate(itertools.product(SPLITS, BOXES), 1))
SEEN_BY_MODEL = {one: CELLS[LAYOUT[(one - 1) % 3]][1] for one in FRUIT}
SAFE = {"safety-first": {"0"}, "efficiency-first": {"0", "slight", "1"}}
HELD_OUT_SHARE = 0.15

fruit_ids, places = st.sampled_from(list(FRUIT)), st.integers(0, 11)


@dataclass
class Answer:
    author: object
    level: str
    ruling: bool = False


@dataclass
class Reference:
    """Each fruit's occlusion by the rules in docs/architecture.md, with no database."""

    answers: dict = field(default_factory=lambda: {one: [] for one in FRUIT})
    heirs: dict = field(default_factory=dict)
    rejected: set = field(default_factory=set)

    def standing(self, fruit):
        """Each author's latest answer, from the last ruling on. Two levels are a dispute."""
        latest = {}
        for answer in self.answers[fruit]:
            if answer.ruling:
                latest.clear()
            latest[answer.author] = self.heirs.get(answer.level, answer.level)
        return set(latest.values())

    def value(self, fruit):
        levels = self.standing(fruit)
        return levels.pop() if len(levels) == 1 else None

    def import_answer(self, fruit, author, level):
        own = [one.level for one in self.answers[fruit] if one.author == author]
        if [self.heirs.get(one, one) for one in own[-1:]] != [level]:
            self.answers[fruit].append(Answer(author, level))

    def revert(self, author):
        for answers in self.answers.values():
            answers[:] = [one for one in answers if one.author != author]


class Season(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.names = (self.folder / str(number) for number in itertools.count())
        doubt_all = "[review]\ngrade_below = 1\naudit_share = 0"
        self.project = judged_project(self.folder, settings=doubt_all)
        self.field = self.folder / "field"
        self.field.mkdir()
        for photo, split in enumerate(SPLITS.values(), 1):
            self.add_photos([LAYOUT], photo, split)
        boxes = [
            AddFruit(fruit=f"f{one}", photo=(one + 2) // 3, xyxy=box)
            for one, (_, box) in FRUIT.items()
        ]
        save(self.project, "Boxer", *boxes, *(SetComplete(photo=one) for one in (1, 2, 3)))
        self.model, self.reach_only = Reference(), True
        self.levels, self.splits, self.entries = ["0", "1", "2"], dict(SPLITS), []

    def teardown(self):
        assert self.project.upkeep.check().problems == []
        self.project.close()
        shutil.rmtree(self.folder)

    def add_photos(self, layouts, first, split=None):
        source = draw_photos(next(self.names), layouts, first)
        self.project.import_(source, split=split)
        shutil.copytree(source, self.field, dirs_exist_ok=True)

    def level(self, place):
        return self.levels[place % len(self.levels)]

    def kept(self):
        return {one: where for one, where in FRUIT.items() if one not in self.model.rejected}

    @rule(person=st.sampled_from(["Ana", "Ben"]), fruit=fruit_ids, place=places)
    def grade(self, person, fruit, place):
        if fruit in self.kept():
            level = self.level(place)
            save(self.project, person, Grade(fruit=fruit, attribute="occlusion", level=level))
            self.model.answers[fruit].append(Answer(person, level))

    @rule(fruit=fruit_ids, place=places)
    def rule_on(self, fruit, place):
        if fruit in self.kept():
            level, seen = self.level(place), [entry[0] for entry in self.entries]
            ruling = Grade(fruit=fruit, attribute="occlusion", level=level, seen=seen)
            save(self.project, "Rita", ruling, ruling=True)
            self.model.answers[fruit].append(Answer("Rita", level, ruling=True))

    @rule(fruit=st.sampled_from([1, 5]))
    def reject(self, fruit):
        if fruit in self.kept():
            save(self.project, "Rita", SetState(fruit=fruit, value="rejected"), ruling=True)
            self.model.rejected.add(fruit)

    @rule(
        author=st.sampled_from([None, "Cy"]),
        photo=st.sampled_from(list(SPLITS)),
        levels=st.tuples(*[st.sampled_from("012")] * 3),
    )
    def import_labels(self, author, photo, levels):
        source = next(self.names)
        source.mkdir()
        shutil.copy(self.field / photo, source)
        shapes = [
            {"id": at, "image_id": 1, "category_id": 1, "bbox": [x, y, CELL, CELL]}
            | {"attributes": {"occlusion": level}}
            for at, ((x, y, *_), level) in enumerate(zip(BOXES, levels, strict=True), 1)
        ]
        coco = {"images": [{"id": 1, "file_name": photo, "width": 128, "height": 128}]}
        coco |= {"categories": [{"id": 1, "name": "tomato"}], "annotations": shapes}
        (source / "labels.json").write_text(json.dumps(coco))
        self.project.import_(source, author=author)
        own = [one for one, (name, _) in FRUIT.items() if name == photo]
        for fruit, level in zip(own, levels, strict=True):
            # A source with no name is an author of its own, known again by what it says.
            self.model.import_answer(fruit, author or (photo, levels), level)

    @precondition(lambda self: len(self.splits) < 20)
    @rule()
    def import_unlabelled_photos(self):
        self.add_photos([LAYOUT[1:]] * 11, 100 + len(self.splits))

    @rule(author=st.sampled_from(["Ana", "Ben", "Cy"]))
    def revert(self, author):
        if any(one.author == author for own in self.model.answers.values() for one in own):
            self.project.reverts.revert(Target(author=author), "Rita")
            self.model.revert(author)

    @rule()
    def add_or_retire_a_level(self):
        if "slight" in self.levels:
            self.project.levels.retire("occlusion", "slight", "1")
            self.levels, self.model.heirs = ["0", "1", "2"], {"slight": "1"}
        else:
            self.project.levels.add("occlusion", "Slight", after="0")
            self.levels, self.model.heirs = ["0", "slight", "1", "2"], {}
        # The new level reads Clear's colour, and loses the tie.
        channels = [0 if level == "slight" else int(level) for level in self.levels]
        grader = colour_grader(next(self.names), "occlusion", tuple(self.levels), channels)
        known = self.project.models.find(grader)
        self.project.models.use(known.id) if known else use(self.project, grader)

    @rule(waived=st.booleans())
    def say_whether_ripeness_counts(self, waived):
        self.project.policies.set_reach_only(waived)
        self.reach_only = waived

    @rule(policy=st.sampled_from(list(SAFE)))
    def score(self, policy):
        table = self.project.score(self.field, policy).table
        rows = {(row.photo, (row.x1, row.y1, row.x2, row.y2)): row for row in table.itertuples()}
        for fruit in self.model.rejected:
            row = rows[FRUIT[fruit]]
            assert (row.decision, row.source) == ("skip", "person"), "people outrank models"
        for fruit, where in self.kept().items():
            answered = bool(self.model.standing(fruit))
            level = self.model.value(fruit) if answered else SEEN_BY_MODEL[fruit]
            row = rows[where]
            listed = row.decision, None if pd.isna(row.occlusion) else row.occlusion, row.source
            assert listed == (self.decision(level, policy), level, "person"), (
                "people outrank models"
            )
        held_out = {name for name, split in SPLITS.items() if split == "val"}
        queue = self.project.review.table()
        assert not queue[queue.photo.isin(held_out)].reason.str.contains("uncertain").any()

    def decision(self, level, policy):
        return "harvest" if self.reach_only and level in SAFE[policy] else "skip"

    @rule()
    def evaluate(self):
        truth = {one: self.model.value(one) for one in (7, 8, 9)}
        if None not in truth.values():
            report = self.project.evaluate("val", ["efficiency-first"])
            figures = report["policies"]["efficiency-first"]["proxy"]["figures"]
            unsafe = [one for one, level in truth.items() if level == "2"]
            taken = [one for one in unsafe if SEEN_BY_MODEL[one] in SAFE["efficiency-first"]]
            fpr = pytest.approx(len(taken) / len(unsafe)) if unsafe else None
            assert figures["fpr"]["value"] == fpr, "error rates judge the models alone, by level id"

    @rule(format=st.sampled_from(["coco", "cvat", "csv"]))
    def export_and_import_again(self, format):
        out = next(self.names)
        self.project.export(out, format)
        self.project.import_(out)
        assert self.label_entries() == self.entries, "a returning export adds nothing"

    def label_entries(self):
        with closing(sqlite3.connect(self.project.folder / "punnet.db")) as db:
            return db.execute("SELECT * FROM labels ORDER BY id").fetchall()

    @invariant()
    def check(self):
        self.labels_are_only_appended()
        self.values_follow_the_reference()
        self.decisions_follow_the_values()
        self.splits_stay_put_and_the_reserve_stays()

    def labels_are_only_appended(self):
        before, self.entries = self.entries, self.label_entries()
        assert self.entries[: len(before)] == before

    def values_follow_the_reference(self):
        stored = {
            one.id: (photo.name, one.xyxy, one.grades.get("occlusion"))
            for photo in self.project.labels().photos
            for one in photo.fruit
        }
        expected = {one: (*where, self.model.value(one)) for one, where in self.kept().items()}
        assert stored == expected, "no label is replaced, and no prediction becomes one"

    def decisions_follow_the_values(self):
        table = self.project.decide("efficiency-first")
        assert dict(zip(table.fruit_id, table.decision, strict=True)) == {
            one: self.decision(self.model.value(one), "efficiency-first") for one in self.kept()
        }

    def splits_stay_put_and_the_reserve_stays(self):
        now = {photo.name: photo.split for photo in self.project.labels().photos}
        assert all(split in (None, now[name]) for name, split in self.splits.items())
        self.splits = now
        if len(now) > len(SPLITS):
            spared = sum(split != "train" for split in now.values())
            assert spared >= 2 * int(len(now) * HELD_OUT_SHARE), "val and test keep their reserve"


def run_seasons():
    chosen = settings(max_examples=20, stateful_step_count=25, phases=[Phase.generate])
    run_state_machine_as_test(Season, settings=settings(chosen, report_multiple_bugs=False))


def test_the_rules_hold_through_any_season():
    run_seasons()


def ignore_people(patch):
    known_photos = pick_list.known_photos
    patch.setattr(
        pick_list, "known_photos", lambda db, ids: dict.fromkeys(ids, known_photos(db, [0])[0])
    )


def give_unnamed_sources_one_author(patch):
    patch.setattr(ImportBatch, "identify", lambda *_: None)


def reserve_nothing(patch):
    for module in "punnet.db.photos", "punnet.platform.review.doubts":
        patch.setattr(f"{module}.reserved_scenes", lambda *_: {})


def take_the_proxy_by_position(patch):
    patch.setattr(Gate, "proxy", lambda _, occlusion: Policy(max_occlusion=occlusion.ids[1]))


@pytest.mark.parametrize(
    ("fault", "rule_broken"),
    [
        (ignore_people, "people outrank models"),
        (give_unnamed_sources_one_author, "no label is replaced"),
        (reserve_nothing, "keep their reserve"),
        (take_the_proxy_by_position, "by level id"),
    ],
)
def test_a_rule_that_is_taken_out_is_missed(monkeypatch, fault, rule_broken):
    fault(monkeypatch)
    with pytest.raises(AssertionError, match=rule_broken):
        run_seasons()
