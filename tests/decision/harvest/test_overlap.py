import pytest

from punnet.decision.harvest.overlap import overlap_level, overlap_risk


@pytest.mark.parametrize(
    ("boxes", "risks"),
    [
        ([], []),
        ([(0, 0, 10, 10)], [0]),
        ([(0, 0, 10, 10)] * 2, [1, 1]),
        ([(0, 0, 10, 10), (10, 0, 20, 10)], [0, 0]),
        ([(0, 0, 10, 10), (5, 0, 15, 10), (13, 0, 23, 10)], [1 / 3, 1 / 3, 1 / 9]),
    ],
)
def test_risk_is_the_highest_iou_with_another_box(boxes, risks):
    assert overlap_risk(boxes).tolist() == pytest.approx(risks)


def test_a_threshold_belongs_to_the_higher_level():
    risks = [0, 0.0499, 0.05, 0.1999, 0.20, 1]
    assert overlap_level(risks, (0.05, 0.20)).tolist() == [0, 0, 1, 1, 2, 2]
    assert overlap_level([], (0.05, 0.20)).tolist() == []
