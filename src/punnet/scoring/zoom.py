"""Finds the zoom at which a detector sees a folder's fruit best, from a few of its photos.

Other zooms are tried only when what the usual one finds is of the wrong size, or is next to nothing
in photos that don't look familiar.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import areas
from punnet.core.errors import Problem
from punnet.core.scored import DETECTOR, ModelCard, ScoredPhoto
from punnet.core.settings.detection import MAX_ZOOM, MIN_ZOOM, Detection
from punnet.decision.familiarity import Familiar
from punnet.scoring.detection import side_seen

Source = TypeVar("Source")
Result = ScoredPhoto | Problem

SAMPLE = 6
_SMALL_FRUIT = 32  # COCO's bound on the side of a small object, in the detector's pixels
# Fruit are of the wrong size from this many times smaller or larger than the training fruit.
_SMALLER, _LARGER = 1.6, 2.5
# The evidence in a photo of one fruit that is as likely as not.
_ONE_FRUIT = 0.25
# A larger view always finds a little more, and costs four times as much.
_GAIN_IN, _GAIN_OUT = 1.25, 1.05
_LEAST_STEP = 1.3
_SURER = 0.005
# Among strange photos, one that is this near the edge of the familiar is from the same place.
_NEARLY_STRANGE = 0.75


def sample_of(photos: Sequence[Source]) -> list[Source]:
    """Spread evenly, so that the same photos always give the same zoom."""
    count = min(SAMPLE, len(photos))
    return [photos[(2 * step + 1) * len(photos) // (2 * count)] for step in range(count)]


def fixed_zoom(detection: Detection) -> float | None:
    """A user who has set a zoom or a tile has chosen the scale."""
    return detection.zoom or (None if detection.tile is None else 1.0)


def find_zoom(detector: Path, detection: Detection, paths: Sequence[Path]) -> float:
    """The zoom for these photos, of the detector in that folder."""
    from punnet.scoring.scorer import Scorer

    return Scorer({DETECTOR: detector}, detection).find_zoom(paths)


class ZoomSearch:
    """One detector's way to choose."""

    def __init__(self, card: ModelCard, detection: Detection, familiar: Familiar | None) -> None:
        self._card, self._tile = card, card.in_force(detection).tile
        self.fixed = fixed_zoom(detection)
        trained = familiar.fruit_side if familiar else 0
        self._small = min(_SMALL_FRUIT, trained / _SMALLER or _SMALL_FRUIT)
        self._large = trained * _LARGER or card.input_size / 3

    def best(
        self, usual: Iterable[Result], score_at: Callable[[float], Iterable[Result]]
    ) -> tuple[float, list[Result]]:
        """From a sample's results at zoom 1: the zoom to keep, and the results there."""
        zoom, kept = 1.0, list(usual)
        if not (step := self._step(kept, zoom)):
            return zoom, kept
        tried = zoom
        while MIN_ZOOM <= (trying := min(tried * step, self._sharpest(kept))) <= MAX_ZOOM:
            if step > 1 and trying < _LEAST_STEP * tried:
                break
            results = list(score_at(trying))
            if self._is_better(results, kept, step):
                zoom, kept = trying, results
                if self._step(kept, zoom) != step:
                    break
            elif not self._is_bare(kept):
                break
            tried = trying
        return zoom, kept

    def _sharpest(self, results: list[Result]) -> float:
        """The zoom beyond which these photos have no more pixels to give."""
        gains = np.divide(self._sides(results, MAX_ZOOM * 2), self._sides(results, 1))
        return round(float(gains.max()), 1)

    def _step(self, results: list[Result], zoom: float) -> float | None:
        """What to multiply the zoom by next, if these results call for another."""
        photos = _readable(results)
        if not photos:
            return None
        sides = np.concatenate(
            [
                np.sqrt(areas(photo.xyxy[self._sure(photo)])) * seen / _long_side(photo)
                for photo, seen in zip(photos, self._sides(results, zoom), strict=True)
            ]
        )
        if len(sides) and np.median(sides) > self._large:
            return 0.5
        familiar = _strangeness(results, unknown=np.inf) <= 1
        # To a detector that learnt a site at a zoom, its photos look familiar at any.
        if self._is_bare(results) and (not familiar or self._card.recipe.get("zooms")):
            return 2
        # At a strange place, the larger boxes of a first look may be on anything.
        share = 0.5 if familiar or zoom != 1 else 0.3
        return 2 if len(sides) and np.quantile(sides, share) < self._small else None

    def _is_better(self, results: list[Result], kept: list[Result], step: float) -> bool:
        """It takes more evidence, and surer boxes: more tiles alone bring more chance ones."""
        had = self._evidence(kept)
        needed = max(_GAIN_IN * had, had + _ONE_FRUIT) if step > 1 else _GAIN_OUT * had
        surer = self._sureness(results) > self._sureness(kept) + _SURER
        return self._evidence(results) >= needed and bool(surer.any())

    def _sureness(self, results: list[Result]) -> NDArray[np.float64]:
        """The confidence of the mean box, and of the mean photo's surest."""
        found = [photo.confidence[self._sure(photo)] for photo in _readable(results)]
        if not (found := [own for own in found if len(own)]):
            return np.zeros(2)
        return np.array([np.concatenate(found).mean(), np.mean([own.max() for own in found])])

    def _is_bare(self, results: list[Result]) -> bool:
        return self._evidence(results) < _ONE_FRUIT

    def _evidence(self, results: list[Result]) -> float:
        """For the mean photo. Squared, so that many faint boxes count for little."""
        photos = _readable(results)
        total = sum(np.square(photo.confidence[self._sure(photo)]).sum() for photo in photos)
        return float(total) / max(len(photos), 1)

    def _sure(self, photo: ScoredPhoto) -> NDArray[np.bool_]:
        """By the card, so that a scorer which keeps fainter boxes chooses alike."""
        return photo.confidence >= self._card.confidence

    def _sides(self, results: list[Result], zoom: float) -> list[int]:
        size = self._card.input_size
        return [side_seen(_long_side(one), size, self._tile, zoom) for one in _readable(results)]


class FolderZooms:
    """Scores photos folder by folder, each at its own zoom. A sample is not scored twice.

    A folder keeps an unusual zoom once most of its photos with fruit, and SAMPLE at least, have had
    it. So a watch and a resumed run go on as they began, without searching again.
    Where most of the sample is strange, it takes less for a photo to be unfamiliar.
    """

    def __init__(self) -> None:
        self._used: dict[Hashable, Counter[float]] = defaultdict(Counter)

    def note(self, folder: Hashable, zoom: float) -> None:
        """Count a photo that was scored at this zoom."""
        self._used[folder][zoom] += 1

    def score(
        self,
        photos: Iterable[tuple[Hashable, Path]],
        score: Callable[[Iterable[Path], float], Iterator[Result]],
        search: ZoomSearch,
    ) -> Iterator[Result]:
        """One result for each (folder, path), in order."""
        groups = [(key, [path for _, path in own]) for key, own in groupby(photos, lambda p: p[0])]
        # One stream runs on through the folders for as long as they share a zoom, and so keeps
        # every core busy however small they are.
        ahead: Iterator[Result] = iter(())
        streaming = None
        for index, (folder, paths) in enumerate(groups):
            settled, picked = search.fixed or self._settled(folder), sample_of(range(len(paths)))
            if streaming != (zoom := settled or 1.0):
                later = (_sample_first(own) for _, own in islice(groups, index, None))
                ahead, streaming = score(chain.from_iterable(later), zoom), zoom
            sample, results = [paths[at] for at in picked], list(islice(ahead, len(picked)))
            if not settled:
                zoom, results = search.best(results, partial(score, sample))
            if zoom != streaming:
                ahead, streaming = score(_sample_first(paths)[len(picked) :], zoom), None
            done = dict(zip(picked, results, strict=True))
            elsewhere = _strangeness(results, unknown=0) > 1
            for at in range(len(paths)):
                result = done.pop(at) if at in done else next(ahead)
                if isinstance(result, ScoredPhoto) and len(result.xyxy):
                    self.note(folder, zoom)
                if isinstance(result, ScoredPhoto) and elsewhere:
                    near = (result.strangeness or 0) > _NEARLY_STRANGE
                    result = replace(result, unfamiliar=result.unfamiliar or near)
                yield result

    def _settled(self, folder: Hashable) -> float | None:
        zoom, photos = (self._used[folder].most_common(1) or [(1.0, 0)])[0]
        return zoom if zoom != 1 and photos >= SAMPLE else None


def _sample_first(paths: list[Path]) -> list[Path]:
    picked = sample_of(range(len(paths)))
    return [paths[at] for at in picked] + [one for at, one in enumerate(paths) if at not in picked]


def _strangeness(results: list[Result], unknown: float) -> float:
    """That of the middle photo."""
    known = [one.strangeness for one in _readable(results) if one.strangeness is not None]
    return float(np.median(known)) if known else unknown


def _readable(results: list[Result]) -> list[ScoredPhoto]:
    return [one for one in results if isinstance(one, ScoredPhoto)]


def _long_side(photo: ScoredPhoto) -> int:
    return max(photo.frame.width, photo.frame.height)
