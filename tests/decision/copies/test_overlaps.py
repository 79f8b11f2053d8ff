import cv2
import numpy as np
import pytest

from punnet.decision.copies.likeness import look_of
from punnet.decision.copies.look_index import LookIndex
from punnet.decision.copies.overlaps import overlap


def foliage(seed, width=320, height=320):
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 6, width // 6, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


WALL = foliage(0, 720, 720)


def overlapping(first, second):
    return overlap(look_of(first), look_of(second))


def tile(x, y):
    return WALL[y : y + 320, x : x + 320]


@pytest.mark.parametrize(
    ("x", "y", "shared"), [(256, 0, True), (0, 160, True), (256, 256, True), (320, 0, False)]
)
def test_tiles_overlap_down_to_a_corner(x, y, shared):
    assert overlapping(tile(0, 0), tile(x, y)) == overlapping(tile(x, y), tile(0, 0)) == shared


def test_frames_overlap_though_near_leaves_move_further_and_the_light_changes():
    def frame(step):
        return np.vstack([tile(40 * step, 0)[:160], tile(130 * step, 400)[:160]])

    assert overlapping(frame(0), (frame(1) * 0.6).astype(np.uint8))


@pytest.mark.parametrize(
    ("card", "moved"),
    [(foliage(9, 320, 110), 0), (foliage(9, 100, 100), 150)],
    ids=["part of the vehicle", "a colour card"],
)
def test_what_travels_with_the_camera_joins_nothing(card, moved):
    first, second = foliage(1), foliage(2)
    height, width = card.shape[:2]
    first[:height, :width] = second[moved : moved + height, moved : moved + width] = card
    assert not overlapping(first, second)


@pytest.mark.parametrize("shape", [(1, 1), (10, 3000), (17, 17), (300, 300)])
def test_plain_and_tiny_pictures_overlap_nothing(shape):
    plain = np.full((*shape, 3), 200, np.uint8)
    assert not (overlapping(plain, plain) or overlapping(WALL, plain))


def test_the_index_suggests_the_earlier_neighbour_first_also_once_packed():
    looks = {number: look_of(foliage(number)) for number in range(1, 30)}
    looks[7], index = look_of(tile(0, 0)), LookIndex()
    for number, look in looks.items():
        index.add({number: look})
    asked = dict.fromkeys((5, 30), look_of(tile(256, 0)))
    for one in (index, LookIndex(np.concatenate(index.pack()))):
        likely = one.suggest(asked, 1)
        assert likely[30][0] == 7
        assert 7 not in likely[5]
