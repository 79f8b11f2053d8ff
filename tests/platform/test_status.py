"""The next step at every stage, and what is being waited for."""

import sys
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest
from sqlalchemy import update

from punnet.core.edits import AddFruit, Grade, SetComplete, Undo
from punnet.core.scored import ModelCard
from punnet.db.photos import form_scene
from punnet.db.tables import batches
from punnet.db.tallies import PhotoCounts
from punnet.decision.selection import Pick
from punnet.decision.worth import BoxRecord, GradeRecord
from punnet.platform.jobs import runner
from punnet.platform.jobs.auto_training import Shortfall, start_due_training
from punnet.platform.jobs.tasks import CertifyTask
from punnet.platform.status.facts import Facts, Grading, HeldOut
from punnet.platform.status.offers import enough_of
from punnet.platform.status.recent import Recent
from punnet.platform.status.steps import useful_steps
from punnet.platform.status.waiting import waiting_for
from tests.exact_models import colour_grader
from tests.judged_project import ORDINARY, add_photos, call, judged_project, use
from tests.projects import save, scene_project

ALL = ("detector", "occlusion", "ripeness")
FOR_VAL = "Box photos for the val set"
STALL = "import threading; threading.Event().wait(600)"


def photos(total, complete, teaching=None, crops=0):
    teaching = complete if teaching is None else teaching
    splits = {"train": complete + crops, "pool": total - complete - crops}
    cropped = Counter(train=crops)
    sound = Counter(splits) - cropped
    return {"photos": PhotoCounts(total, complete, 0, teaching, splits, cropped, sound)}


def grades(occlusion, ripeness=None, left=0, **added):
    each = {"occlusion": occlusion, "ripeness": occlusion if ripeness is None else ripeness} | added
    return {
        "grading": {k: Grading(Counter(dict(enumerate(v))), left, left) for k, v in each.items()}
    }


def model(name):
    levels = () if name == "detector" else ("a", "b")
    return SimpleNamespace(id=1, why="", card=ModelCard.model_construct(levels=levels))


def trained(*names, held_back=()):
    tried = {name: model(name) for name in (*names, *held_back)}
    return {"in_use": {name: tried[name] for name in names}, "tried": tried}


def job(state):
    return SimpleNamespace(id=1, state=state)


def attempt(outcome, queued=0):
    return {"attempt": {"outcome": outcome, "queued": queued}}


UNBOXED = {"shortfall": Shortfall(3, 5)} | grades(())
QUICK = {"in_use": {"detector": model("detector")}}
LABELLED = photos(60, 60) | grades((40, 40))
TRAINED = LABELLED | trained(*ALL)
SCORED = TRAINED | {"scored": True}
ALL_IN_VAL = {"photos": PhotoCounts(9, 9, 0, 0, {"val": 9}, Counter(), Counter(val=9))}
CROPS = photos(200, 0, crops=200) | {"shortfall": Shortfall(3, 5)}
# Four suggested boxes in five are right, and 300 fruit are boxed.
BOXING = SCORED | photos(900, 60) | {"taught_fruit": 300}
BOXES = BoxRecord(10, 48, 12, 12)


def lately(boxes=BOXES, **by_attribute):
    return {"recent": Recent(boxes, {k: GradeRecord(*v) for k, v in by_attribute.items()})}


GRADING = BOXING | grades((100, 100), left=100)
PLENTY = BOXING | grades((5000, 5000), left=9) | {"taught_fruit": 20_000}
PLENTY |= lately(occlusion=(80, 20, 9), ripeness=(90, 10, 2))
STAGES = [
    (BOXING | lately(), "Verify suggested boxes"),
    (BOXING | lately(BoxRecord(10, 10, 30, 50)), "Box the remaining photos"),
    (BOXING | lately() | {"can_teach_more": False}, "Box the remaining photos"),
    (BOXING | lately() | {"new_kinds": {7: Pick(0, "", 0.05)}}, "Box a new kind of photo"),
    (GRADING | lately(occlusion=(80, 20, 0), ripeness=(95, 5, 0)), "Verify suggested boxes"),
    (GRADING | lately(occlusion=(80, 20, 20), ripeness=(95, 5, 0)), "Grade occlusion"),
    (GRADING | lately(occlusion=(80, 20, 0), ripeness=(80, 20, 20)), "Grade ripeness"),
    (PLENTY, "Certify a policy"),
    (BOXING | {"due": ["val"], "held_out": {"val": HeldOut(0, 0, True)}}, FOR_VAL),
    (BOXING | {"due": ["val"], "held_out": {"val": HeldOut()}}, "Box the remaining photos"),
    (
        BOXING | {"due": ["val"], "held_out": {"val": HeldOut()}, "training": job("running")},
        FOR_VAL,
    ),
    (photos(0, 0) | UNBOXED, "Add photos"),
    (photos(30, 0) | UNBOXED, "Box your first photo"),
    (photos(30, 3, 2) | UNBOXED | {"shortfall": Shortfall(1, 0)}, "Box another photo"),
    (photos(3, 3) | UNBOXED, "Add photos"),  # They showed no fruit.
    (ALL_IN_VAL | grades((), left=20), "Add photos"),
    (photos(30, 3) | grades((), left=20), "Grade occlusion"),
    (photos(3, 3) | grades((1,), left=19), "Grade occlusion"),
    (photos(60, 60) | grades((40, 40), (), left=20), "Grade ripeness"),
    (photos(30, 3) | grades((10, 10)) | QUICK, "Box the remaining photos"),
    (photos(3, 3) | grades((10, 10)), "Train models"),
    (photos(90, 20) | grades((40, 40)) | QUICK | trained(*ALL[1:]), "Train models"),
    (photos(90, 10) | grades((40, 40)) | QUICK | trained(*ALL[1:]), "Train models"),
    (photos(25, 10) | grades((40, 40)) | QUICK | trained(*ALL[1:]), "Box the remaining photos"),
    (LABELLED, "Train models"),
    (LABELLED | {"training": job("running")}, "Follow the training"),
    (LABELLED | {"training": job("running"), "queued": 2}, "Rule on 2 cases in Review"),
    (LABELLED | {"training": job("killed")}, "Resume the training"),
    (LABELLED | {"training": job("cancelled")}, "Train models"),
    (
        LABELLED | trained(*ALL[1:], held_back=ALL[:1]),
        "See why the new detector model is not in use",
    ),
    (LABELLED | grades((40, 40), (80,)) | trained(*ALL[:2]), "Add photos"),  # All are green.
    (LABELLED | {"held_out": {"val": HeldOut(0, 9)}}, "Add photos of new scenes for the val set"),
    (LABELLED | {"held_out": {"test": HeldOut(2, 9, True)}}, "Box photos for the test set"),
    (LABELLED | {"held_out": {"val": HeldOut(5, 9)}}, "Train models"),
    (TRAINED, "Score new photos"),
    (TRAINED | photos(90, 8), "Box the remaining photos"),
    (SCORED | {"queued": 1200}, "Rule on 1,200 cases in Review"),
    (SCORED | {"queued": 5, "outgrown": frozenset(["occlusion"])}, "Train again"),
    (SCORED | grades((40, 40), left=5), "Grade occlusion"),
    (SCORED | photos(90, 60), "Box the remaining photos"),
    (SCORED | {"held_out": {"test": HeldOut(0)}}, "Add photos of new scenes for the test set"),
    (SCORED | photos(20, 20) | {"held_out": {"test": HeldOut(3)}}, "Score new photos"),
    (SCORED, "Certify a policy"),
    (SCORED | grades((40, 40), rot=(80,)), "Certify a policy"),  # No fruit is rotten.
    (SCORED | attempt("needs-judgements", 9) | {"judgements": 9, "queued": 12}, "Judge 9 fruit"),
    (SCORED | attempt("needs-judgements", 9), "Certify again"),
    (SCORED | attempt("needs-judgements"), "Go on with the certificate"),
    (SCORED | attempt("out-of-reach"), "Score new photos"),
    (SCORED | attempt("certified") | {"certified": True} | photos(90, 60), "Score new photos"),
    (SCORED | {"lapse": "It has lapsed."} | photos(90, 60), "Certify again"),
    (SCORED | {"reverting": True}, "Finish the revert"),
    (CROPS | grades((), left=200), "Grade occlusion"),
    (CROPS | grades((100, 100)), "Train models"),
    (CROPS | grades((100, 100)) | trained(*ALL[1:]) | {"scored": True}, "Score new photos"),
]
BEGUN = photos(30, 3) | grades(()) | {"taught_fruit": 3}
WAITS = [
    (photos(30, 0) | UNBOXED, ["Box or click one fruit"]),
    (BEGUN | {"shortfall": Shortfall(0, 2)}, []),
    (BEGUN | {"refresh": job("running")}, ["on its way"]),
    (BEGUN | {"refresh": job("done")}, ["was not good enough"]),
    (
        photos(3, 3) | grades((4, 3), (9, 1), left=9),
        ["Suggested occlusion grades start after 1 more grade.", "once two levels have 2"],
    ),
    (photos(30, 3) | grades((4, 4), left=9) | QUICK, []),
    (LABELLED | {"training": job("running")}, ["being trained"]),
]


@pytest.fixture(scope="module")
def facts_with(tmp_path_factory):
    settings = scene_project(tmp_path_factory.mktemp("bare"), 0, settings="[learning]").settings
    bare = Facts(settings, **photos(0, 0), fruit=0, shortfall=Shortfall(0, 0), grading={})
    return lambda known: replace(bare, **known)


@pytest.mark.parametrize(("known", "advice"), STAGES)
def test_the_next_step_at_each_stage(facts_with, known, advice):
    assert next(useful_steps(facts_with(known))).advice == advice


@pytest.mark.parametrize(("known", "parts"), WAITS)
def test_what_is_waited_for(facts_with, known, parts):
    for sentence, part in zip(waiting_for(facts_with(known)).values(), parts, strict=True):
        assert part in sentence


def test_labels_that_no_longer_pay_are_named_and_still_offered(facts_with):
    assert set(enough_of(facts_with(PLENTY))) == set(ALL)
    assert "grid" in [step.tab for step in useful_steps(facts_with(PLENTY))]
    assert enough_of(facts_with(PLENTY | {"recent": Recent()})) == {}  # Nothing shows it.


def test_the_last_ten_minutes_are_set_against_those_before(tmp_path):
    project = scene_project(tmp_path, 3, boxed=False)

    def label(photo, right, wrong, drawn, slips):
        for n in range(right + wrong + drawn):
            key, state = f"{photo}-{n}", "rejected" if n < wrong else "confirmed"
            box = {"xyxy": (9 * n, 0, 9 * n + 8, 8), "suggested": n < right + wrong}
            changes = [AddFruit(fruit=key, photo=photo, state=state, **box)]
            if n >= wrong:
                said = {"level": "ripe", "suggested": "half" if n < wrong + slips else "ripe"}
                changes.append(Grade(fruit=key, attribute="ripeness", **said))
            last = save(project, "Ana", *changes)
        return last, save(project, "Ana", SetComplete(photo=photo))

    label(1, right=10, wrong=0, drawn=10, slips=5)
    with project.space.db.write() as db:
        db.exec_driver_sql("DROP TRIGGER batches_no_update")
        db.execute(update(batches).values(created=batches.c.created - 700))
    label(2, right=18, wrong=3, drawn=2, slips=2)
    save(project, "Ana", *(Undo(of=key) for key in label(3, right=1, wrong=0, drawn=0, slips=0)))
    assert project.status().gained == [
        "The models got 1 complete photo with 20 fruit and 20 grades to learn from.",
        "Suggested boxes found 90% of the fruit, against 50% in the ten minutes before.",
        "Suggested ripeness was right for 90%, against 75% in the ten minutes before.",
    ]


def test_a_first_detector_says_what_it_waits_for_and_is_retried_if_killed(tmp_path, monkeypatch):
    project = scene_project(tmp_path, 0, settings="[learning]\nquick_detector_after = 3")
    add_photos(project, "train", [ORDINARY] * 3)
    add_photos(project, "val", [ORDINARY])
    save(project, "Ana", SetComplete(photo=3, value=False))
    assert start_due_training(project.space, project.jobs) is None
    assert "detector" not in project.status().waiting  # Look-alikes are suggested meanwhile.

    add_photos(project, "train", [ORDINARY])
    monkeypatch.setattr(runner, "spawn", lambda *_: psutil.Popen([sys.executable, "-c", STALL]))
    for _ in range(3):
        assert "on its way" in project.status().waiting["detector"]
        started = start_due_training(project.space, project.jobs)
        process = psutil.Process(project.jobs._row(started.id).pid)
        process.kill()
        process.wait()
    assert start_due_training(project.space, project.jobs) is None
    assert "was not finished" in project.status().waiting["detector"]


@pytest.mark.slow
def test_a_real_project_from_its_first_models_to_a_lapsed_certificate(tmp_path):
    agreed = ("clear", "clear", "hidden", "hidden")  # No call goes against the gate.
    project = judged_project(tmp_path, [agreed] * 10, [agreed] * 15, "[review]\nbudget = 0")

    def advice():
        return project.status().next_step.advice

    assert advice() == "Score new photos"
    project.score(tmp_path / "from-1")
    assert advice() == "Certify a policy"
    for _ in ("val", "test"):
        queued = project.jobs.run(CertifyTask(risk=0.2, confidence=0.9, truth="calls"))["queued"]
        assert advice() == f"Judge {queued} fruit"
        call(project, project.review.table()["fruit_id"].tolist())
        assert advice() == "Certify again"
    project.jobs.run(CertifyTask(risk=0.2, confidence=0.9, truth="calls"))
    assert "certified policy is in force" in project.status().next_step.why

    add_photos(project, "train", [ORDINARY] * 9)
    assert advice() == "Score new photos"
    more = [Grade(fruit=one, attribute="occlusion", level="0") for one in range(101, 121)]
    save(project, "Ana", *more)
    assert advice() == "Train again"
    use(project, colour_grader(tmp_path / "other", "occlusion", ("0", "1", "2"), (1, 0, 2)))
    assert advice() == "Certify again"

    with project.space.db.write() as db:
        form_scene(db, [*range(1, 8), 34])
    step = project.status().next_step
    assert step.advice == "Add photos of new scenes for the val set"
    assert "it has 3 labelled scenes and needs 5. It lost 7 photos" in step.why


def test_look_alikes_are_not_promised_once_sam_has_failed(tmp_path):
    project = scene_project(tmp_path, 1, boxed=False, settings="[learning]")
    assert "look-alikes" in project.status().waiting["detector"]
    project.masks.failure = "SAM's weights are missing."
    assert "detector" not in project.status().waiting
