"""COCO's run lengths, which go down the columns of the whole frame.

Only the columns that a fruit touches are ever laid out. pycocotools lays out the whole frame for
each fruit, and its C parser trusts the text it is given.
"""

from typing import Any

import numpy as np

from punnet.core.masks import Bitmap
from punnet.formats.bad_labels import BadLabel

_MAX_RUN_BITS = 35


def decode_rle(counts: str | list[int], width: int, height: int) -> Bitmap | None:
    """Either form of `counts` as a bitmap. None when it is empty."""
    runs = _expand(counts) if isinstance(counts, str) else counts
    if min(runs, default=0) < 0 or sum(runs) != width * height:
        raise BadLabel(f"its run lengths don't add up to {width}×{height}")
    return bitmap_of_runs(runs, height, down_columns=True)


def encode_rle(bitmap: Bitmap, width: int, height: int) -> dict[str, Any]:
    """A bitmap as a `segmentation` in the compressed form."""
    from pycocotools import mask as coco

    runs = frame_runs(bitmap, width, height, down_columns=True)
    packed = coco.frPyObjects({"size": [height, width], "counts": runs}, height, width)
    return {"size": [height, width], "counts": packed["counts"].decode()}


def bitmap_of_runs(runs: list[int], line: int, *, down_columns: bool) -> Bitmap | None:
    """From runs over a frame whose columns, or rows, are `line` long. Background comes first."""
    if len(runs) < 2:
        return None
    skipped, before = divmod(runs[0], line)
    through_last_fruit = [before, *runs[1 : len(runs) // 2 * 2]]
    strip_runs = [*through_last_fruit, -sum(through_last_fruit) % line]
    strip = np.repeat(np.arange(len(strip_runs)) % 2 == 1, strip_runs).reshape(-1, line)
    if not strip.size:
        return None
    return Bitmap.from_array(*((strip.T, skipped, 0) if down_columns else (strip, 0, skipped)))


def frame_runs(bitmap: Bitmap, width: int, height: int, *, down_columns: bool) -> list[int]:
    """A bitmap's runs over the whole frame, background first."""
    window = bitmap.array()[: height - bitmap.y, : width - bitmap.x]
    window, line = (window.T, height) if down_columns else (window, width)
    start = bitmap.x * height + bitmap.y if down_columns else bitmap.y * width + bitmap.x
    padded = np.zeros((len(window), window.shape[1] + 2), bool)
    padded[:, 1:-1] = window
    lines, places = np.nonzero(padded[:, 1:] != padded[:, :-1])
    edges = start + lines * line + places
    if window.shape[1] == line:  # A run can go on from the end of one line into the next.
        edges = np.setxor1d(edges[::2], edges[1::2], assume_unique=True)
    runs: list[int] = np.diff(np.concatenate(([0], edges, [width * height]))).tolist()
    return runs if runs[-1] else runs[:-1]


def _expand(text: str) -> list[int]:
    """Each run is signed 5-bit groups, lowest first; from the fourth on, it is a difference."""
    runs: list[int] = []
    value = bits = 0
    for letter in text:
        group = ord(letter) - ord("0")
        if not 0 <= group < 64 or bits > _MAX_RUN_BITS:
            raise BadLabel("its compressed run lengths are damaged")
        value |= (group & 31) << bits
        bits += 5
        if not group & 32:
            value -= (1 << bits) if group & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = bits = 0
    return runs
