"""Hides part of a clear fruit behind another fruit or a leaf, which gives an exact grade.

These pictures exist only inside a training step. They never become labels.
"""

import bisect
import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.training.samples.grader_crops import Patch, with_outline

_MOST_HIDDEN = 0.7
_TRIES = 8
_LEAF_SHARE = 0.4


def is_clear(patch: Patch) -> bool:
    """Whether the whole fruit is in view and outlined, so that it can hide or be hidden."""
    return patch.grade == 0 and patch.outline is not None and not patch.at_edge


def hide(
    patch: Patch, other: Patch, grade: int, bounds: Sequence[float], random: np.random.Generator
) -> Patch:
    """`patch` behind the fruit of `other` or a leaf cut from its surroundings; both are clear.

    `bounds` are the hidden shares at which each next grade starts. The result has about the
    share that `grade` asks for, and the grade of the share it really has.
    """
    assert patch.outline is not None and other.outline is not None
    side = (patch.xyxy[2:] - patch.xyxy[:2]).mean()
    cover = _leaf(other, random) if random.random() < _LEAF_SHARE else other
    assert cover.outline is not None
    zoom = random.uniform(0.8, 1.4) * side / (cover.xyxy[2:] - cover.xyxy[:2]).mean()
    start = _centre(patch) - _centre(cover) * zoom
    angle = random.uniform(0, 2 * math.pi)
    away = 1.5 * side * np.array([math.cos(angle), math.sin(angle)])
    edges = (0, *bounds, max(_MOST_HIDDEN, bounds[-1]))
    wanted = random.uniform(edges[grade], edges[grade + 1])
    shape, whole = patch.outline.shape[::-1], max(cv2.sumElems(patch.outline)[0], 1)
    # Outlines are drawn a little wide, and a rim of background would give the paste away.
    inner = cv2.erode(cover.outline, np.ones((5, 5), np.uint8))
    near, far = 0.0, 1.0
    for _ in range(_TRIES):
        distance = (near + far) / 2
        matrix = np.column_stack([np.eye(2) * zoom, start + distance * away])
        alpha = cv2.warpAffine(inner, matrix, shape)
        visible = np.asarray(cv2.subtract(patch.outline, alpha), np.uint8)
        hidden = 1 - cv2.sumElems(visible)[0] / whole
        near, far = (distance, far) if hidden > wanted else (near, distance)
    weight = cv2.GaussianBlur(alpha, (3, 3), 0).astype(np.float32) / 255
    front = cv2.warpAffine(cover.pixels, matrix, shape, borderMode=cv2.BORDER_REPLICATE)
    pixels = np.asarray(cv2.blendLinear(front, patch.pixels, weight, 1 - weight), np.uint8)
    return with_outline(replace(patch, pixels=pixels, grade=bisect.bisect(bounds, hidden)), visible)


def _centre(patch: Patch) -> NDArray[np.float64]:
    return (patch.xyxy[:2] + patch.xyxy[2:]) / 2


def _leaf(source: Patch, random: np.random.Generator) -> Patch:
    """A pointed, toothed shape from stem-thin to broad, filled with what lies beside a fruit."""
    side = 160
    along = np.linspace(-1, 1, 24)
    half = random.uniform(0.1, 0.6) * (1 - along**2) ** 0.7 * random.uniform(0.8, 1, (2, 24))
    bend = random.uniform(-0.3, 0.3) * along**2
    points = np.r_[along + 1j * (bend + half[0]), (along + 1j * (bend - half[1]))[::-1]]
    points *= np.exp(1j * random.uniform(0, 2 * math.pi)) * side * 0.47
    outline = np.zeros((side, side), np.uint8)
    polygon = (np.column_stack([points.real, points.imag]) + side / 2).astype(np.int32)
    cv2.fillPoly(outline, [polygon], 255, cv2.LINE_AA)
    x, y = (source.xyxy[:2] * 1.2).astype(int)
    beside = source.pixels[: y + 1, : x + 1]
    pixels = np.asarray(cv2.resize(beside, (side, side), interpolation=cv2.INTER_CUBIC), np.uint8)
    return Patch(pixels, np.array([0.2, 0.2, 0.8, 0.8]) * side, outline, 0)
