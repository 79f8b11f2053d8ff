import numpy as np
import pytest

from punnet.training.evaluation.curves import calibration, precision_recall
from punnet.training.evaluation.metrics import average_precision


def test_the_curve_is_the_one_that_ap_is_the_area_of():
    confidence, right = np.array([0.9, 0.8, 0.7, 0.6]), np.array([True, False, True, False])
    curve = dict(map(tuple, precision_recall(confidence, right, 4)))
    assert (curve[0], curve[0.25], curve[0.26], curve[0.5], max(curve)) == (
        1,
        1,
        0.6667,
        0.6667,
        0.5,
    )

    truth = [[10 * at, 0, 10 * at + 5, 5] for at in range(4)]
    found = [truth[0], [0, 50, 5, 55], truth[1], [10, 50, 15, 55]]
    ap50, _ = average_precision([found], [confidence], [truth])
    assert sum(curve.values()) / 101 == pytest.approx(ap50, abs=1e-4)
    assert precision_recall(confidence[:0], right[:0], 4) == []


def test_calibration_error_weighs_each_bin_by_its_claims():
    measured = calibration(np.array([1.0, 0.9, 0.95, 0.55]), np.array([True, True, False, True]))
    assert measured["bins"] == [[0.55, 1, 1], pytest.approx([0.95, 2 / 3, 3])]
    assert measured["error"] == pytest.approx((0.45 + 3 * (0.95 - 2 / 3)) / 4)
    assert calibration(np.zeros(0), np.zeros(0, bool)) == {"bins": [], "error": 0}
