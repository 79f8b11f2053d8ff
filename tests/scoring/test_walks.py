from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from punnet.core.images import Frame
from punnet.core.scored import Grades, ScoredPhoto
from punnet.decision.pick_list import KnownFruit, KnownPhoto
from punnet.scoring.walks import Walk

WIDTH, HEIGHT = 240, 160
# Each fruit's x and y in its row, its radius, and how fast its row crosses the picture.
FAR = [(x, 40, 9, 1) for x in range(100, 800, 110)]
NEAR = [(x, 120, 18, 2) for x in range(130, 1300, 260)]
PATH = list(range(0, 601, 25))


@cache
def leaves(seed):
    noise = np.random.default_rng(seed).integers(0, 256, (HEIGHT // 5, 400, 3), np.uint8)
    return cv2.resize(noise, None, fx=5, fy=5, interpolation=cv2.INTER_CUBIC)


def frame_at(x, fruit=(*FAR, *NEAR), scene=0):
    """The lower half is a near row, which moves twice as fast. All fruit look alike."""
    pixels = leaves(scene)[:, x : x + WIDTH].copy()
    pixels[80:] = leaves(scene + 1)[80:, 2 * x : 2 * x + WIDTH]
    boxes = []
    for left, y, radius, speed in fruit:
        at = left - speed * x
        cv2.circle(pixels, (at, y), radius, (200, 40, 30), cv2.FILLED)
        if 0 < at < WIDTH:
            boxes.append((max(0, at - radius), y - radius, min(WIDTH, at + radius), y + radius))
    xyxy, sure = np.reshape(boxes, (-1, 4)).astype(float), np.full(len(boxes), 0.8, np.float32)
    return ScoredPhoto(Path(f"{x}.jpg"), str(x), Frame(WIDTH, HEIGHT), xyxy, sure, {}, pixels)


def counted(frames, tmp_path, known=None):
    """Each fruit's frame, with its place in the walk and the fruit."""
    listed = enumerate(Walk(frames, 0.25, tmp_path).count(known or {}))
    return [(at, photo, one) for at, (photo, tracked) in listed for one in tracked if one.here]


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(PATH, id="steady"),
        pytest.param(PATH[::-2], id="quickly the other way"),
        pytest.param([*PATH[:8:2], *[200] * 5, *PATH[8::2]], id="a pause"),
        pytest.param([*PATH[::2], *range(590, 0, -45)], id="there and back"),
        pytest.param([*PATH[12::2], *range(10, 400, 50)], id="a cut to an earlier place"),
    ],
)
def test_near_and_far_fruit_are_each_counted_once(tmp_path, path):
    fruit = counted(map(frame_at, path), tmp_path)
    assert sorted(one.track for *_, one in fruit) == list(range(1, 7 + 5 + 1))
    assert all(one.xyxy[0] > 0 and one.xyxy[2] < WIDTH for *_, one in fruit)


def test_a_passing_leaf_a_blurred_frame_and_a_false_box_change_nothing(tmp_path):
    frames = [frame_at(x) for x in PATH]
    for at in (5, 6):
        frames[at] = frame_at(0, [], scene=7)
    frames[12] = replace(frames[12], preview=cv2.blur(frames[12].preview, (41, 41)))
    false = frames[18]
    xyxy, sure = np.vstack([false.xyxy, (100, 65, 120, 85)]), np.append(false.confidence, 0.4)
    frames[18] = replace(false, xyxy=xyxy, confidence=sure)
    assert len(counted(frames, tmp_path)) == 12


def test_unrelated_pictures_are_never_merged_even_with_fruit_in_the_same_places(tmp_path):
    frames = [frame_at(0, scene=scene) for scene in (0, 2, 4, 6)]
    assert len(counted(frames, tmp_path)) == 4 * 3


def test_ripeness_is_pooled_and_the_clearest_view_is_kept_unless_a_person_ruled(tmp_path):
    def graded(x, ripe, clear):
        odds = {"ripeness": [[1 - ripe, ripe]], "occlusion": [[clear, 1 - clear]]}
        grades = {name: Grades(("0", "1"), np.float32(own)) for name, own in odds.items()}
        return replace(frame_at(x, [(120, 40, 16, 1)]), grades=grades)

    frames = [graded(0, 0.9, 0), graded(20, 0.2, 1), graded(40, 0.9, 0), graded(60, 0.9, 0)]
    ((at, photo, fruit),) = counted(frames, tmp_path)
    assert (at, fruit.xyxy, fruit.views) == (1, (84, 24, 116, 56), 4)
    # The clear view has the say of two others: (3 × 0.9 + 2 × 0.2) / 5.
    assert photo.grades["ripeness"].probabilities[0] == pytest.approx([0.38, 0.62], abs=1e-3)
    assert photo.grades["occlusion"].probabilities[0, 0] == 1
    box = (44, 24, 76, 56)
    ruled = {3: KnownPhoto([KnownFruit(1, box, box, "rejected", by_person=True)])}
    assert [at for at, *_ in counted(frames, tmp_path, ruled)] == [3]


def test_a_walk_of_no_readable_frame_has_no_fruit(tmp_path):
    assert counted([], tmp_path) == []
