"""Masks for many boxes on a CPU, from a small picture of each fruit in place of the whole photo.

SAM 2.1 answers badly at any size but its own, unless the small picture is given the positions of
a piece of a full-sized one. The bottom right corner does best: attention's windows leave it over,
so it was seen apart from the rest in training too.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from punnet.core.boxes import Box, clip
from punnet.core.crops import PAD_GREY, resize
from punnet.core.images import Frame, Pixels, decode
from punnet.core.masks import Bitmap
from punnet.models.conversion import converted
from punnet.models.sam.fruit_mask import tidied, to_bitmap
from punnet.models.sam.sam2_openvino import MASK_GRAPH, PROMPT_GRAPH
from punnet.models.sam.segmenter import BOTTOM_RIGHT, INPUT_SIZE, TOP_LEFT, Prompt
from punnet.models.sam.windows import Window
from punnet.scoring.engine import Network
from punnet.scoring.runtime import usable_cores

CLOSE_UP_SIZE = 128
# Added to the logits. With little around it to compare, SAM stops further short of a fruit's rim.
_LEEWAY = 1.0
_CORNERS = np.array([TOP_LEFT, BOTTOM_RIGHT], np.int64)


class CloseUps:
    """Safe for threads. A fruit costs about a hundredth of a photo's embedding."""

    def __init__(self, model: str) -> None:
        folder = converted("punnet.models.sam.sam2_convert:convert_close_ups", model)
        self._prompt = Network(folder / PROMPT_GRAPH, exact=True)
        self._mask = Network(folder / MASK_GRAPH, calls=usable_cores(), cache=folder / "compiled")

    def segment_boxes(
        self, path: Path, key: str, frame: Frame, xyxy: ArrayLike
    ) -> list[Bitmap | None]:
        """As `PhotoSegmenter`'s."""
        boxes = [tuple(box) for box in clip(xyxy, frame.width, frame.height).tolist()]
        windows = {b: Window.close_up(b) for b in boxes if b[0] < b[2] and b[1] < b[3]}
        if not windows:
            return [None] * len(boxes)
        # Decoding costs as much as several fruit, so the smallest makes do with half the detail.
        zoom = CLOSE_UP_SIZE / 2 / min(window.width for window in windows.values())
        pixels = decode(path, math.ceil(max(frame.width, frame.height) * zoom))
        views = [_view(pixels, frame, window) for window in windows.values()]
        with ThreadPoolExecutor(usable_cores()) as pool:
            made = pool.map(self._segment, views, windows.values(), windows)
            masks = dict(zip(windows, made, strict=True))
        return [masks.get(box) for box in boxes]

    def _segment(self, view: Pixels, window: Window, box: Box) -> Bitmap | None:
        prompt = Prompt(window.shares(box), _CORNERS)
        in_corner = 1 - (1 - prompt.xy) * (CLOSE_UP_SIZE / INPUT_SIZE)
        [tokens] = self._prompt.run(in_corner, prompt.kinds)
        [logits] = self._mask.run(view[None], tokens)
        # The four candidates' mean follows people's outlines better than the best-rated one does.
        return to_bitmap(tidied(logits.mean(axis=0) + _LEEWAY, prompt), window, box)


def _view(pixels: Pixels, frame: Frame, window: Window) -> Pixels:
    """Grey beyond the photo, since SAM frays a fruit that touches its picture's edge."""
    seen = window.within(frame)
    corners = (seen.x, seen.y, seen.x + seen.width, seen.y + seen.height)
    low, high = (window.shares(corners) * CLOSE_UP_SIZE).round().astype(int)
    (x1, y1), (x2, y2) = low.tolist(), np.maximum(high, low + 1).tolist()
    view = np.full((CLOSE_UP_SIZE, CLOSE_UP_SIZE, 3), PAD_GREY, np.uint8)
    view[y1:y2, x1:x2] = resize(seen.cut(pixels, frame), x2 - x1, y2 - y1)
    return view
