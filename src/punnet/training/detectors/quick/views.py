"""Frozen features of each photo as seen in several ways, kept in a bounded cache.

A view doesn't depend on the labels, so it serves every later refresh.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from time import monotonic

import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Boxes, as_boxes
from punnet.core.crops import resize
from punnet.core.errors import BadPhoto
from punnet.core.files import staged_file
from punnet.core.images import decode
from punnet.core.labelled import LabelledPhoto
from punnet.core.progress import OnProgress, Progress
from punnet.models.features.backbone import NAME, PATCH, FrozenBackbone
from punnet.training.samples.lighting import relight

CACHE_BYTES = 1_000_000_000
MEMORY_BYTES = 400_000_000
# Attention's cost grows with the fourth power of the side.
MAX_SIDE = 896


@dataclass(frozen=True, slots=True)
class Augmentation:
    """One way of looking at a photo."""

    zoom: float
    mirrored: bool = False
    transposed: bool = False
    relit: bool = False


# The most useful first, as time may run out.
AUGMENTATIONS = (
    Augmentation(1),
    Augmentation(0.75, mirrored=True),
    Augmentation(0.5, relit=True),
    Augmentation(0.62, transposed=True, relit=True),
    Augmentation(1, mirrored=True, transposed=True, relit=True),
    Augmentation(1.25, mirrored=True),
    Augmentation(0.41, mirrored=True, transposed=True),
    Augmentation(0.88, relit=True),
)


@dataclass(frozen=True, slots=True)
class View:
    """(H, W, C) patch `features`, and the (N, 4) boxes of all fruit, counted in patches."""

    features: NDArray[np.float16]
    xyxy: Boxes


@dataclass(slots=True)
class Views:
    """The views gathered, how many photos they show, and the photos that can't be read, by hash."""

    views: list[View] = field(default_factory=list)
    photos: int = 0
    unreadable: dict[str, str] = field(default_factory=dict)


class ViewCache:
    """Views of photos for a detector that is shown them at `size` pixels on the longer side."""

    def __init__(
        self, backbone: FrozenBackbone, cache: Path, size: int, max_bytes: int = CACHE_BYTES
    ) -> None:
        self._backbone, self._size, self._max_bytes = backbone, size, max_bytes
        self._folder = cache / f"{NAME}-views"

    def gather(
        self, photos: Sequence[LabelledPhoto], deadline: float, on_progress: OnProgress
    ) -> Views:
        """What is cached or can be computed by `deadline` and fits in memory; at least one view.

        Every photo gets its first view before any gets a second.
        """
        found, room = Views(), MEMORY_BYTES
        # Hash order is as good as random, and the same at each refresh. Fruit has to come first.
        ordered = sorted(photos, key=lambda photo: photo.hash)
        ordered.insert(0, ordered.pop(next((i for i, p in enumerate(ordered) if p.fruit), 0)))
        shown: set[str] = set()
        for done, (way, photo) in enumerate(product(AUGMENTATIONS, ordered), 1):
            if room < 0:
                break
            if photo.hash in found.unreadable:
                continue
            try:
                view = self._view(photo, way, compute=not shown or monotonic() < deadline)
            except BadPhoto as error:
                found.unreadable[photo.hash] = f"{photo.name} ({error})"
                continue
            if view:
                found.views.append(view)
                shown.add(photo.hash)
                room -= view.features.nbytes
                on_progress(Progress("Reading photos", done, len(AUGMENTATIONS) * len(photos)))
        found.photos = len(shown)
        self._trim()
        return found

    def _view(self, photo: LabelledPhoto, way: Augmentation, compute: bool) -> View | None:
        frame = np.array([photo.width, photo.height])
        side = min(self._size * way.zoom, MAX_SIDE)
        patches = np.maximum(np.rint(frame / frame.max() * side / PATCH), 1).astype(int)
        file = self._folder / f"{photo.hash}-{self._size}-{AUGMENTATIONS.index(way)}.npy"
        try:
            features = np.load(file)
            os.utime(file)
        except (OSError, ValueError, EOFError):
            if not compute:
                return None
            features = self._compute(photo, way, *(patches * PATCH).tolist())
            with staged_file(file, disposable=True) as draft:
                np.save(draft, features)
        corners = as_boxes([f.xyxy for f in photo.fruit]).reshape(-1, 2, 2) * patches / frame
        if way.mirrored:
            corners[..., 0] = patches[0] - corners[:, ::-1, 0]
        return View(features, as_boxes(corners[..., ::-1] if way.transposed else corners))

    def _compute(
        self, photo: LabelledPhoto, way: Augmentation, width: int, height: int
    ) -> NDArray[np.float16]:
        pixels = resize(decode(photo.path, max(width, height)), width, height)
        if way.relit:
            random = np.random.default_rng([AUGMENTATIONS.index(way), *photo.hash.encode()])
            pixels = relight(pixels, random, keep_hue=False)
        if way.mirrored:
            pixels = pixels[:, ::-1]
        if way.transposed:
            pixels = pixels.transpose(1, 0, 2)
        return np.asarray(self._backbone(np.ascontiguousarray(pixels)[None])[0], np.float16)

    def _trim(self) -> None:
        """Drop the views used longest ago."""
        with suppress(FileNotFoundError):  # The cache may be trimmed or deleted by others.
            files = [(file.stat(), file) for file in self._folder.glob("*.npy")]
            room = self._max_bytes
            for status, file in sorted(files, key=lambda entry: -entry[0].st_mtime_ns):
                room -= status.st_size
                if room < 0:
                    file.unlink()
