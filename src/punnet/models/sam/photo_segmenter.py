"""Masks for the fruit in photo files, with the embeddings kept between prompts."""

import math
import threading
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import ArrayLike

from punnet.core.boxes import Box, clip
from punnet.core.images import Frame, Pixels, decode
from punnet.core.masks import Bitmap
from punnet.models.sam.fruit_mask import Outline, fruit_logits, outlines_at, to_bitmap
from punnet.models.sam.segmenter import (
    BACKGROUND,
    BOTTOM_RIGHT,
    FRUIT,
    INPUT_SIZE,
    TOP_LEFT,
    Candidates,
    Prompt,
    Segmenter,
)
from punnet.models.sam.windows import Window

# x, y, and whether that spot is on the fruit.
Click = tuple[float, float, bool]
# No fruit is this many times the usual size.
_LARGEST = 8


class PhotoSegmenter:
    """Safe for threads. Coordinates are pixels of the full `frame`; `key` is the photo's hash.

    It keeps the last `capacity` embeddings, of 17 MB each with SAM 2.1.
    """

    def __init__(self, segmenter: Segmenter, capacity: int = 24) -> None:
        self._segmenter = segmenter
        self._embeddings: LRUCache[tuple[str, Window], Any] = LRUCache(capacity)
        self._cache_lock = threading.Lock()
        self._embed_lock = threading.Lock()
        self._predict_lock = threading.Lock()
        self._prepare_lock = threading.Lock()

    def prepare(self, path: Path, key: str, frame: Frame) -> None:
        """Embed a photo ahead of its first prompt."""
        if not self.is_ready(key, frame):
            # One at a time, so that a person's prompt never queues behind a row of these.
            with self._prepare_lock:
                self._embedding(path, key, frame, Window.whole(frame))

    def is_ready(self, key: str, frame: Frame) -> bool:
        """Whether the photo is embedded. Asking counts as a use, which keeps it so for longer."""
        return self._cached(key, Window.whole(frame)) is not None

    def segment(
        self, path: Path, key: str, frame: Frame, points: Sequence[Click], box: Box | None = None
    ) -> Bitmap | None:
        """The one fruit that the clicks and the box describe; None when they describe nothing.

        The mask stays within `box`, which grows to take in any click on the fruit.
        """
        points = [p for p in points if 0 <= p[0] <= frame.width and 0 <= p[1] <= frame.height]
        on_fruit = [(x, y) for x, y, is_fruit in points if is_fruit]
        if box is not None:
            x1, y1, x2, y2 = box = _hull(_grown(_hull(box, frame), on_fruit), frame)
            if not (x1 < x2 and y1 < y2):
                return None
            return self._predict(path, key, frame, Window.around(box, frame), points, box)
        if not on_fruit:
            return None
        # Only a first look at the whole photo can tell how large the clicked fruit is.
        whole = Window.whole(frame)
        rough = self._predict(path, key, frame, whole, points, None)
        closer = Window.around(
            _hull(np.append(on_fruit, rough.xyxy if rough else []), frame), frame
        )
        if closer == whole:
            return rough
        return self._predict(path, key, frame, closer, points, None) or rough

    def segment_boxes(
        self, path: Path, key: str, frame: Frame, xyxy: ArrayLike
    ) -> list[Bitmap | None]:
        """A mask for each of (N, 4) boxes, in their order."""
        boxes = [tuple(box) for box in clip(xyxy, frame.width, frame.height).tolist()]
        # Window by window, or more windows than the cache holds would be embedded many times.
        by_window = sorted(boxes, key=lambda box: astuple(Window.around(box, frame)))
        masks = {box: self.segment(path, key, frame, (), box) for box in by_window}
        return [masks[box] for box in boxes]

    def outlines_at(
        self, path: Path, key: str, frame: Frame, xy: tuple[float, float], size: float
    ) -> list[Outline]:
        """What a click may mean, where fruit are about `size` pixels across."""
        x, y = xy
        window = Window.around((x - size / 2, y - size / 2, x + size / 2, y + size / 2), frame)
        prompt = Prompt(window.shares(xy), np.array([FRUIT], np.int64))
        candidates = self._candidates(path, key, frame, window, prompt)
        return list(outlines_at(candidates, prompt, window, _LARGEST * size))

    def _predict(
        self,
        path: Path,
        key: str,
        frame: Frame,
        window: Window,
        points: Sequence[Click],
        box: Box | None,
    ) -> Bitmap | None:
        marks = [(x, y, FRUIT if is_fruit else BACKGROUND) for x, y, is_fruit in points]
        if box is not None:
            marks += [(*box[:2], TOP_LEFT), (*box[2:], BOTTOM_RIGHT)]
        xy = window.shares([mark[:2] for mark in marks])
        in_view = ((xy >= 0) & (xy <= 1)).all(axis=1)
        prompt = Prompt(xy[in_view], np.array([mark[2] for mark in marks], np.int64)[in_view])
        candidates = self._candidates(path, key, frame, window, prompt)
        return to_bitmap(fruit_logits(candidates, prompt), window, box)

    def _candidates(
        self, path: Path, key: str, frame: Frame, window: Window, prompt: Prompt
    ) -> Candidates:
        embedding = self._embedding(path, key, frame, window)
        with self._predict_lock:
            return self._segmenter.predict(embedding, prompt)

    def _cached(self, key: str, window: Window) -> Any:
        with self._cache_lock:
            return self._embeddings.get((key, window))

    def _embedding(self, path: Path, key: str, frame: Frame, window: Window) -> Any:
        if (embedding := self._cached(key, window)) is not None:
            return embedding
        with self._embed_lock:
            if (embedding := self._cached(key, window)) is None:
                embedding = self._segmenter.embed(_view(path, frame, window))
                with self._cache_lock:
                    self._embeddings[key, window] = embedding
            return embedding


def _hull(xy: ArrayLike, frame: Frame) -> Box:
    """The smallest box around x, y pairs in any shape of array, cut to the frame."""
    points = np.reshape(xy, (-1, 2)).clip(0, (frame.width, frame.height))
    (x1, y1), (x2, y2) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return (x1, y1, x2, y2)


def _grown(box: Box, on_fruit: Sequence[tuple[float, float]]) -> list[Box]:
    """`box`, and some room around each click outside it, since a click is not on the rim."""
    x1, y1, x2, y2 = box
    room = max(x2 - x1, y2 - y1) / 4
    outside = [(x, y) for x, y in on_fruit if not (x1 <= x <= x2 and y1 <= y <= y2)]
    return [box, *((x - room, y - room, x + room, y + room) for x, y in outside)]


def _view(path: Path, frame: Frame, window: Window) -> Pixels:
    """The window's pixels, decoded no finer than SAM's input needs."""
    zoom = INPUT_SIZE / min(window.width, window.height)
    return window.cut(decode(path, math.ceil(max(frame.width, frame.height) * zoom)), frame)
