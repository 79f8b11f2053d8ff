"""Finds the single fruit in a mask that marks them all alike."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.labelled import MAX_FRUIT_PER_PHOTO
from punnet.core.masks import Bitmap
from punnet.formats.bad_labels import BadLabel

SPECK_PIXELS = 9

# Two fruit meet in a neck that is narrower than this share of the smaller one's width. Of the
# shares tried from 0.7 to 0.95 on tomato outlines, the largest found the most and the fewest false.
_NECK = 0.95
# A bulge under this share of the largest fruit's width, or this many pixels deep, is no fruit.
_SMALLEST, _MIN_DEPTH = 0.3, 3
_STEPS = 32
# A notch is this share of a patch's radius deep. Chosen on tomato outlines, among which most
# patches with two notches were several fruit, and most patches of several fruit had two.
_NOTCH, _MIN_NOTCH = 0.06, 2


def patches(region: Bitmap) -> tuple[list[Bitmap], int]:
    """Its connected parts, and the number of specks that are left out."""
    count, numbered, stats, _ = cv2.connectedComponentsWithStats(region.array().view(np.uint8))
    kept = [at for at in range(1, count) if stats[at, cv2.CC_STAT_AREA] >= SPECK_PIXELS]
    if len(kept) > MAX_FRUIT_PER_PHOTO:
        raise BadLabel(f"it has {len(kept):,} patches, over the limit of {MAX_FRUIT_PER_PHOTO:,}")
    found = []
    for at in kept:
        x, y, width, height = stats[at, :4].tolist()
        inside = numbered[y : y + height, x : x + width] == at
        found.append(Bitmap.from_array(inside, region.x + x, region.y + y))
    return [patch for patch in found if patch], count - 1 - len(kept)


def parted_at_necks(patch: Bitmap) -> list[Bitmap]:
    """The round fruit that touch in a patch. A pixel goes to the one whose edge is nearest."""
    inside = patch.array()
    circles = list(_circles(inside))
    if len(circles) < 2:
        return [patch]
    rows, columns = np.nonzero(inside)
    owners, nearest = np.zeros(inside.shape, np.int32), np.full(len(rows), np.inf)
    for number, (x, y, radius) in enumerate(circles, 1):
        gaps = np.hypot(columns - x, rows - y) - radius
        owners[rows[gaps < nearest], columns[gaps < nearest]] = number
        nearest = np.minimum(gaps, nearest)
    parts = (Bitmap.from_array(owners == at + 1, patch.x, patch.y) for at in range(len(circles)))
    return [part for part in parts if part]


def is_notched(patch: Bitmap) -> bool:
    """Two fruit that overlap leave two notches in their outline. A leaf in front leaves one."""
    inside = patch.array().view(np.uint8)
    outlines, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = max(outlines, key=cv2.contourArea)
    try:
        notches = cv2.convexityDefects(outline, cv2.convexHull(outline, returnPoints=False))
    except cv2.error:  # The outline touches itself, so the patch is pinched to a pixel.
        return True
    least = max(_NOTCH * np.sqrt(inside.sum() / np.pi), _MIN_NOTCH)
    return notches is not None and bool((notches[..., 3] / 256 >= least).sum() > 1)


def _circles(inside: NDArray[np.bool_]) -> Iterator[tuple[int, int, float]]:
    """The largest circle in each bulge. Bulges are the islands left when the edge is peeled off."""
    # A calyx leaves a hole in a fruit, which must not make it two.
    solid = np.pad(inside, 1).view(np.uint8)
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(solid, outlines, -1, [1], cv2.FILLED)
    depth = cv2.distanceTransform(solid, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
    deepest = float(depth.max())
    least = max(_SMALLEST * deepest, _MIN_DEPTH)
    centres: list[tuple[int, int]] = []
    for level in np.linspace(_NECK * deepest, _NECK * least, _STEPS if deepest > least else 0):
        count, islands = cv2.connectedComponents((depth >= level).view(np.uint8))
        for island in set(range(1, count)) - {int(islands[centre]) for centre in centres}:
            y, x = divmod(int(np.where(islands == island, depth, 0).argmax()), depth.shape[1])
            # The steps of a pixel grid make necks of under a pixel in any shape.
            if level <= min(_NECK * depth[y, x], depth[y, x] - 1) + 1e-3:
                centres.append((y, x))
                yield x, y, float(depth[y, x])
