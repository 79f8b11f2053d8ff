"""Photos in, graded fruit out (RGHD sections 2.3 and 2.4), on exported models."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from punnet.core.boxes import Boxes, as_boxes
from punnet.core.errors import BadPhoto, Problem
from punnet.core.images import Pixels, content_hash
from punnet.core.labelled import whole_picture
from punnet.core.schema import RIPENESS
from punnet.core.scored import DETECTOR, Grades, ScoredPhoto, Trust
from punnet.core.settings import Detection
from punnet.decision.familiarity import Familiar, appearance
from punnet.scoring.detection import Detector
from punnet.scoring.familiar_file import read_familiar
from punnet.scoring.parallel import on_all_cores
from punnet.scoring.photo import OpenPhoto
from punnet.scoring.runtime import Forward, Runtime, openvino_runtime, read_card
from punnet.scoring.zoom import ZoomSearch, sample_of

_CROPS_AT_ONCE = 32

# A photo in memory: its file's bytes, or a camera's (H, W, 3) RGB frame.
Held = bytes | Pixels


class Scorer:
    """The models in `folders`, keyed by "detector" or the attribute graded. Safe for threads.

    Without a detector, each picture is taken for a crop of one fruit. A detector that gives
    ripeness takes that grader's place in `score`, and one with shortcuts spares the graders some
    fruit. They run on OpenVINO, which keeps compiled models in `cache`, or on another `runtime`.
    Where a `zoom` is None, that of `detection` or 1 is used.
    """

    def __init__(
        self,
        folders: Mapping[str, Path],
        detection: Detection,
        cache: Path | None = None,
        runtime: Runtime | None = None,
    ) -> None:
        runtime = runtime or openvino_runtime(cache)
        self.cards = {name: read_card(folder) for name, folder in folders.items()}

        def load(name: str) -> Forward:
            size = self.cards[name].input_size
            shape = None if name == DETECTOR else (1, size, size, 3)
            return runtime(folders[name], shape)

        self._graders = dict(zip(folders, on_all_cores(load, folders), strict=True))
        self._detector: Detector | None = None
        self._ripeness: tuple[str, ...] = ()
        self._familiar: Familiar | None = None
        self._zoom = detection.zoom or 1.0
        self.zoom_search: ZoomSearch | None = None
        if network := self._graders.pop(DETECTOR, None):
            self._detector = Detector(network, self.cards[DETECTOR], detection)
            self._ripeness = self.cards[DETECTOR].levels
            self._familiar = read_familiar(folders[DETECTOR])
            self.zoom_search = ZoomSearch(self.cards[DETECTOR], detection, self._familiar)

    def score(
        self, paths: Iterable[Path], zoom: float | None = None
    ) -> Iterator[ScoredPhoto | Problem]:
        """One result for each path, in order. Each core takes a photo from file to grades."""
        return on_all_cores(partial(self.score_one, zoom=zoom), paths)

    def find_zoom(self, photos: Sequence[Path | Held]) -> float:
        """The zoom that suits these photos, judged on a few of them."""
        if not self.zoom_search or self.zoom_search.fixed:
            return self._zoom
        sample = [
            (one, None) if isinstance(one, Path) else (Path(), one) for one in sample_of(photos)
        ]

        def detect(zoom: float) -> Iterator[ScoredPhoto | Problem]:
            return on_all_cores(lambda one: self._score(one[0], one[1], zoom, ()), sample)

        return self.zoom_search.best(detect(1.0), detect)[0]

    def score_alone(self, path: Path, data: Held | None = None) -> ScoredPhoto | Problem:
        """`score_one` at the zoom that suits this photo, for one that comes with no others."""
        usual = self.score_one(path, data)
        if not self.zoom_search or self.zoom_search.fixed:
            return usual
        return self.zoom_search.best([usual], lambda zoom: [self.score_one(path, data, zoom)])[1][0]

    def grade(self, path: Path, xyxy: ArrayLike) -> dict[str, Grades]:
        """Every grader's view of the (N, 4) boxes, given in the photo's full frame."""
        return self._grade(OpenPhoto(path), as_boxes(xyxy), self._graders, {})

    def score_one(
        self, path: Path, data: Held | None = None, zoom: float | None = None
    ) -> ScoredPhoto | Problem:
        """Given the photo's `data`, `path` is only a name."""
        return self._score(path, data, zoom or self._zoom, self._graders)

    def _score(
        self, path: Path, data: Held | None, zoom: float, graders: Iterable[str]
    ) -> ScoredPhoto | Problem:
        try:
            photo = OpenPhoto(path if data is None else data)
            whole = whole_picture(photo.frame.width, photo.frame.height)
            rows = self._detector(photo, zoom) if self._detector else np.array([[*whole, 1]])
            xyxy, confidence = rows[:, :4].copy(), rows[:, 4].astype(np.float32)
            grades = {}
            if self._ripeness:
                grades[RIPENESS] = Grades(self._ripeness, rows[:, 5:].astype(np.float32))
            settled = {}
            if card := self.cards.get(DETECTOR):
                estimates = card.split(rows[:, 5:]).items()
                settled = {name: card.shortcuts[name].settle(own) for name, own in estimates}
            grades |= self._grade(photo, xyxy, [g for g in graders if g not in grades], settled)
        except BadPhoto as error:
            return Problem(str(path), str(error))
        known_by, preview = content_hash(photo.data), photo.preview()
        trust = Trust(float(zoom) if self._detector else 1.0)
        if familiar := self._familiar:
            strangeness = round(float(familiar.strangeness(appearance(preview))), 2)
            barren = familiar.expects_fruit and not len(xyxy)
            trust = Trust(trust.zoom, strangeness, strangeness > 1 or barren)
        return ScoredPhoto(path, known_by, photo.frame, xyxy, confidence, grades, preview, *trust)

    def _grade(
        self,
        photo: OpenPhoto,
        xyxy: Boxes,
        names: Collection[str],
        settled: Mapping[str, NDArray[np.float32]],
    ) -> dict[str, Grades]:
        """Each grader sees the fruit for which `settled` has nothing."""
        cards, grades = {name: self.cards[name] for name in names}, {}
        if cards and len(xyxy):  # Decode once for all batches, not again for each smaller fruit.
            photo.pixels(photo.long_side_for_crops(xyxy, max(c.input_size for c in cards.values())))
        for name, card in cards.items():
            odds = settled.get(name, np.zeros((len(xyxy), len(card.levels)), np.float32))
            in_doubt = np.flatnonzero(~odds.any(axis=1))
            for start in range(0, len(in_doubt), _CROPS_AT_ONCE):
                rows = in_doubt[start : start + _CROPS_AT_ONCE]
                odds[rows] = self._graders[name](photo.crops(xyxy[rows], card.input_size))
            grades[name] = Grades(card.levels, odds)
        return grades
