import json

import pytest

from punnet.core.settings.gate import Policy
from punnet.decision.harvest.cues import Cues
from punnet.decision.harvest.gate import HarvestGate
from tests.projects import settings_with_limit

MELON = settings_with_limit(0.05)  # The paper's thresholds.
REACH_ONLY = MELON.model_copy(update={"gate": MELON.gate.model_copy(update={"reach_only": True})})
BOX = (0, 0, 50, 40)
# Inside BOX, so their IoU with it is their share of it: 4%, 5% and 20%.
NEIGHBOURS = {0: (0, 0, 2, 40), 1: (0, 0, 2.5, 40), 2: (0, 0, 10, 40)}


def judge(grades, boxes=(BOX,), policy="safety-first", settings=REACH_ONLY):
    gate = HarvestGate(settings, settings.gate.named(policy))
    return gate.judge(boxes, [grades] * len(boxes), 200, 100)


@pytest.mark.parametrize(
    ("policy", "picked"),
    [("safety-first", {"00", "01"}), ("efficiency-first", {"00", "01", "10", "11"})],
)
def test_the_published_policies(policy, picked):
    for occlusion in "012":
        for overlap, neighbour in NEIGHBOURS.items():
            verdict = judge({"occlusion": occlusion}, [BOX, neighbour], policy)[0]
            safe = f"{occlusion}{overlap}" in picked
            assert (verdict.overlap, verdict.scale, verdict.safe) == (overlap, 0.1, safe)
            assert verdict.decision == ("harvest" if safe else "skip")


@pytest.mark.parametrize(("occlusion", "safe"), [("0", None), ("2", False)])
def test_a_crop_shows_neither_size_nor_neighbours_so_it_is_never_picked(occlusion, safe):
    gate = HarvestGate(MELON, MELON.gate.named("safety-first"))
    grades = [{"occlusion": occlusion, "ripeness": "ripe"}]
    (verdict,) = gate.judge([BOX], grades, 50, 40, crop=True)
    assert (verdict.overlap, verdict.scale, verdict.safe) == (None, None, safe)
    assert set(verdict.reasons) - {"occluded"} == {"surroundings-unknown"}
    cues = Cues.of_photo(MELON, [BOX], grades, None)
    assert not gate.accepts(cues).any()
    assert [one.name for one in gate.conditions(cues)[0] if one.passed is None] == [
        "overlap",
        "scale",
    ]


@pytest.mark.parametrize(("bottom", "reasons"), [(20, ()), (19.99, ("too-small",))])
def test_a_twentieth_of_the_photo_is_large_enough(bottom, reasons):
    assert judge({"occlusion": "0"}, [(0, 0, 50, bottom)])[0].reasons == reasons


@pytest.mark.parametrize(
    ("grades", "safe", "reasons"),
    [
        ({"occlusion": "0", "ripeness": "ripe"}, True, ()),
        ({"occlusion": "0", "ripeness": "half"}, True, ("not-ripe",)),
        ({"occlusion": "0"}, True, ("ripeness-unknown",)),
        ({"ripeness": "ripe"}, None, ("occlusion-unknown",)),
        ({"occlusion": "cant-tell", "ripeness": "ripe"}, None, ("occlusion-unknown",)),
        ({"occlusion": "2", "ripeness": "unripe"}, False, ("occluded", "not-ripe")),
    ],
)
def test_ripeness_and_unknown_grades(grades, safe, reasons):
    (verdict,) = judge(grades, settings=MELON)
    assert (verdict.safe, verdict.reasons) == (safe, reasons)
    assert verdict.decision == ("skip" if reasons else "harvest")


def test_only_the_projects_word_waives_ripeness():
    without = MELON.model_copy(update={"attributes": {"occlusion": MELON.attributes["occlusion"]}})
    assert judge({"occlusion": "0"}, settings=without)[0].reasons == ("ripeness-unknown",)
    assert judge({"occlusion": "0", "ripeness": "unripe"})[0].decision == "harvest"
    for settings, decision in ((MELON, "skip"), (REACH_ONLY, "harvest")):
        stored = HarvestGate(settings, settings.gate.named(None)).to_json()
        (verdict,) = HarvestGate.from_json(stored).judge([BOX], [{"occlusion": "0"}], 200, 100)
        assert verdict.decision == decision


def test_a_known_hazard_makes_ungraded_fruit_unsafe():
    verdict = judge({}, [(0, 0, 5, 5)] * 2)[0]
    assert verdict.safe is False
    assert verdict.reasons == ("overlapping", "too-small", "occlusion-unknown")


def test_a_photo_without_fruit():
    assert judge({}, []) == []


ODDS = {
    "occlusion": {"0": 0.1, "1": 0.7, "2": 0.2},
    "ripeness": {"unripe": 0.1, "half": 0.3, "ripe": 0.6},
}


@pytest.mark.parametrize(
    ("thresholds", "label", "reasons"),
    [
        ({}, {}, ()),
        ({"max_occlusion": 0}, {}, ("occluded",)),
        ({"min_clear": 0.8}, {}, ()),
        ({"min_clear": 0.81}, {}, ("occluded",)),
        ({"min_clear": 0.99}, {"occlusion": "1"}, ()),
        ({"min_clear": 0.01}, {"occlusion": "2"}, ("occluded",)),
        ({"min_ripe": 0.61}, {}, ("not-ripe",)),
        ({"iou_below": 0.05}, {}, ("overlapping",)),
        ({"iou_below": 0.06, "max_overlap": 0}, {}, ()),
        ({"min_scale": 0.11, "min_confidence": 0.6}, {}, ("too-small", "low-confidence")),
    ],
)
def test_a_policy_of_its_own_thresholds(thresholds, label, reasons):
    gate = HarvestGate(MELON, Policy(**{"max_occlusion": 1} | thresholds))
    gate = HarvestGate.from_json(json.loads(json.dumps(gate.to_json())))
    cues = Cues.of_photo(MELON, [BOX, NEIGHBOURS[1]], [label, {}], 20_000, [ODDS, {}], [0.5, None])
    verdicts = gate.verdicts(cues)
    assert verdicts[0].reasons == reasons
    assert gate.accepts(cues).tolist() == [one.safe is True for one in verdicts]
    first, second = gate.conditions(cues)
    assert sum(not condition.passed for condition in first) == len(reasons)
    assert (second[0].name, second[0].value, second[0].passed) == ("occlusion", None, None)
