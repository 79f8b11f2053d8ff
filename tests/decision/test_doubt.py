import numpy as np
import pytest

from punnet.core.boxes import as_boxes
from punnet.core.settings.review import Review
from punnet.decision.doubt import audit_draw, box_doubts, doubts_about, within_budget


@pytest.mark.parametrize(
    ("confidence", "sure", "harvest", "expected"),
    [
        (0.4, 0.6, True, {}),
        (0.9, 0.55, False, {"occlusion": 0.45}),
        (0.9, 0.55, True, {"occlusion": 1.45}),
        (0.3, 0.9, False, {"detector": 0.5}),
    ],
)
def test_doubts(confidence, sure, harvest, expected):
    odds = {"occlusion": {"0": sure, "1": 1 - sure}}
    assert doubts_about(confidence, odds, harvest, Review()) == pytest.approx(expected)


def test_audits_are_a_steady_share_and_a_larger_share_keeps_them():
    few, many = audit_draw("photo", 5_000, 0.02), audit_draw("photo", 5_000, 0.5)
    assert 70 < len(few) < 130
    assert sorted(many, key=many.get)[-len(few) :] == sorted(few, key=few.get)
    assert few.keys() != audit_draw("another", 5_000, 0.02).keys()


def test_unsure_fruit_take_the_room_that_audits_and_photos_leave():
    weights = {
        "audit": {1: 2.0, 2: 2.1},
        "unfamiliar": {},
        "uncertain": {3: 0.5, 4: 1.5, 5: 0.6, 6: 0.7},
    }
    assert within_budget(weights, 4) == {"audit": {2}, "unfamiliar": set(), "uncertain": {4, 5, 6}}


@pytest.mark.parametrize(
    ("lefts", "confidence", "known", "expected"),
    [
        ([0], 0.9, [], ([0], {})),
        ([0], 0.5, [], ([], {})),
        ([1], 0.9, [0], ([], {})),
        ([4], 0.9, [0], ([], {0: 0})),  # IoU 6/14
        ([4, 0], 0.9, [0], ([], {})),  # Another detection bears the box out.
        ([8], 0.9, [0], ([0], {})),
        ([], 0.9, [0], ([], {})),
    ],
)
def test_missed_and_misplaced_boxes(lefts, confidence, known, expected):
    found, boxed = (as_boxes([(x, 0, x + 10, 10) for x in side]) for side in (lefts, known))
    assert box_doubts(found, np.full(len(lefts), confidence), boxed) == expected
