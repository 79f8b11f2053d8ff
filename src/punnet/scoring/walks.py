"""Turns the scored frames of a walk into its fruit, each counted in the view that shows it best."""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from os import SEEK_END
from pathlib import Path
from statistics import median_high
from tempfile import TemporaryFile
from typing import IO

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from punnet.core.boxes import Box
from punnet.core.crops import crop_fruit
from punnet.core.images import Pixels
from punnet.core.schema import OCCLUSION, RIPENESS
from punnet.core.scored import ScoredPhoto
from punnet.decision.pick_list import KnownPhoto, match_known
from punnet.decision.tracking.census import (
    Followed,
    Tracked,
    Values,
    best_views,
    clarity,
    follow_up,
)
from punnet.decision.tracking.pairing import View, view_of
from punnet.decision.tracking.tracker import Tracker
from punnet.scoring.footage import sharpness
from punnet.scoring.parallel import on_all_cores

_CROP_SIDE = 64
_STRETCH = 6


class Walk:
    """Follows fruit through scored frames, which it keeps without their previews."""

    def __init__(self, photos: Iterable[ScoredPhoto], least_confidence: float, scratch: Path):
        self.photos: list[ScoredPhoto] = []
        self._clarity: list[Values] = []
        # The threads of NumPy's BLAS would only spin on the cores that the models need.
        with TemporaryFile(dir=scratch) as file, threadpool_limits(1, "blas"):
            tracker = Tracker(_OnDisk(file))
            for photo, view, sharp in on_all_cores(_viewed, photos):
                tracker.add(view)
                hidden = photo.grades.get(OCCLUSION)
                clear = 1 if hidden is None else hidden.probabilities[:, 0]
                self._clarity.append(clarity(tracker.steps[-1], photo.confidence, clear, sharp))
                self.photos.append(photo)
        self.photos = [_as_its_stretch(self.photos, at) for at in range(len(self.photos))]
        sure = [photo.confidence for photo in self.photos]
        self._tracks = follow_up(tracker.steps, tracker.tracks(), sure, least_confidence)

    def count(self, known: Mapping[int, KnownPhoto]) -> Iterator[tuple[ScoredPhoto, list[Tracked]]]:
        """Each frame with its fruit. Those counted in it have pooled ripeness and confidence.

        A fruit that the project has in a frame, which `known` gives by place, is counted in that
        one. So a ruling still holds when other models would prefer another view.
        """
        ruled = self._known_tracks(known)
        fruit = [one for one in self._tracks if one.is_fruit]
        clarities = [{at: self._clarity[at][i] for at, i in one.seen.items()} for one in fruit]
        fixed = {place: ruled[id(one)] for place, one in enumerate(fruit) if id(one) in ruled}
        best, shown = best_views(clarities, fixed), defaultdict(list)
        for place, one in enumerate(fruit):
            for at in one.boxes:
                shown[at].append(place)
        for at, photo in enumerate(self.photos):
            tracked = [
                Tracked(self._box(fruit[i], at), i + 1, len(fruit[i].seen), best[i] == at)
                for i in shown[at]
            ]
            yield self._pooled(at, photo, [fruit[i] for i in shown[at] if best[i] == at]), tracked

    def _box(self, track: Followed, at: int) -> Box:
        photo = self.photos[at]
        if at in track.seen:
            return tuple(photo.xyxy[track.seen[at]].tolist())
        return tuple(
            np.multiply(track.boxes[at], max(photo.frame.width, photo.frame.height)).tolist()
        )

    def _known_tracks(self, known: Mapping[int, KnownPhoto]) -> dict[int, int]:
        """By each track's `id`, the view in which people have said most of it."""
        claims = []
        for at, photo in known.items():
            own = [one for one in self._tracks if at in (one.boxes if one.is_fruit else one.seen)]
            for index, fruit in match_known(
                [self._box(one, at) for one in own], photo.fruit
            ).items():
                if fruit.by_person or at in own[index].seen:
                    rejected = fruit.state == "rejected"
                    own[index].is_fruit |= fruit.by_person and not rejected
                    said = fruit.by_person, rejected, len(fruit.answers), -fruit.id
                    claims.append((said, id(own[index]), at))
        return {track: at for _, track, at in sorted(claims)}

    def _pooled(self, at: int, photo: ScoredPhoto, counted: list[Followed]) -> ScoredPhoto:
        """A fruit's views each have a say, the clearer ones more."""
        sure, grades = photo.confidence.copy(), dict(photo.grades)
        if RIPENESS in grades:
            odds = grades[RIPENESS].probabilities.copy()
            grades[RIPENESS] = replace(grades[RIPENESS], probabilities=odds)
        for one in (one for one in counted if at in one.seen):
            views = [(self.photos[view], index) for view, index in one.seen.items()]
            weights = [self._clarity[view][index] for view, index in one.seen.items()]
            sure[one.seen[at]] = np.average([own.confidence[i] for own, i in views], 0, weights)
            if RIPENESS in grades:
                said = [own.grades[RIPENESS].probabilities[i] for own, i in views]
                odds[one.seen[at]] = np.average(said, 0, weights)
        return replace(photo, confidence=sure, grades=grades)


def _as_its_stretch(photos: list[ScoredPhoto], at: int) -> ScoredPhoto:
    """A frame is as familiar as most around it, since a passing leaf makes no place strange."""
    around = photos[max(0, at - _STRETCH) : at + _STRETCH + 1]
    if photos[at].strangeness is None:
        return photos[at]
    return replace(
        photos[at],
        strangeness=median_high(photo.strangeness or 0 for photo in around),
        unfamiliar=median_high(bool(photo.unfamiliar) for photo in around),
    )


def _viewed(photo: ScoredPhoto) -> tuple[ScoredPhoto, View, Values]:
    """The photo without its preview, what the tracker needs of it, and each fruit's sharpness."""
    pixels = photo.preview
    xyxy = photo.xyxy * (max(pixels.shape[:2]) / max(photo.frame.width, photo.frame.height))
    crops = (crop_fruit(pixels, tuple(box), _CROP_SIDE) for box in xyxy)
    sharp = [
        sharpness(np.asarray(cv2.cvtColor(one, cv2.COLOR_RGB2GRAY), np.uint8)) for one in crops
    ]
    nothing: Pixels = np.zeros((0, 0, 3), np.uint8)
    return replace(photo, preview=nothing), view_of(pixels, xyxy), np.array(sharp)


class _OnDisk:
    """Views in a temporary file, so that memory stays flat however long the row is."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._starts: list[int] = []

    def append(self, view: View) -> None:
        self._starts.append(self._file.seek(0, SEEK_END))
        pickle.dump(view, self._file)

    def __getitem__(self, at: int) -> View:
        self._file.seek(self._starts[at])
        view: View = pickle.load(self._file)
        return view
