import pytest

from punnet.core.boxes import areas, clip, iou, match

SQUARE = (0, 0, 10, 10)


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (SQUARE, 1),
        ((5, 0, 15, 10), 1 / 3),
        ((2, 2, 7, 7), 0.25),
        ((10, 0, 20, 10), 0),
        ((20, 20, 30, 30), 0),
    ],
)
def test_iou(other, expected):
    assert iou([SQUARE], [other]).tolist() == [[pytest.approx(expected)]]


def test_empty_and_flat_boxes():
    assert iou([], [SQUARE]).shape == (0, 1)
    assert iou([(1, 1, 1, 1)], [(1, 1, 1, 1)]).tolist() == [[0]]
    assert match([], []) == {}


def test_areas_and_clipping():
    assert areas([(1, 2, 4, 7)]).tolist() == [15]
    assert clip([(-3, 5, 30, 30)], 20, 10).tolist() == [[0, 5, 20, 10]]


def test_matching_is_one_to_one_and_closest_first():
    found = [(0, 0, 10, 8), SQUARE, (50, 50, 60, 60)]
    assert match(found, [SQUARE]) == {1: 0}
    assert match(found, [SQUARE, (0, 0, 10, 6)]) == {1: 0, 0: 1}


def test_half_is_enough_to_match():
    assert match([(0, 0, 10, 5)], [SQUARE]) == {0: 0}
    assert match([(0, 0, 10, 4.9)], [SQUARE]) == {}
