"""Has slow, strong models box unlabelled photos, for the fast models to learn from.

The quick detector finds the fruit, and SAM fits their boxes. These boxes never become labels.
"""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic

import numpy as np
from pydantic import BaseModel

from punnet.core.boxes import Box, areas, as_boxes
from punnet.core.errors import BadPhoto, Problem, PunnetError
from punnet.core.files import staged_file
from punnet.core.labelled import LabelledFruit, LabelledPhoto
from punnet.core.progress import OnProgress, Progress
from punnet.core.scored import DETECTOR, QUICK_DETECTOR
from punnet.core.settings import Detection, Settings
from punnet.models.features.backbone import PATCH
from punnet.models.sam.loading import load_segmenter
from punnet.models.sam.photo_segmenter import PhotoSegmenter
from punnet.scoring.detection import Detector
from punnet.scoring.parallel import on_all_cores
from punnet.scoring.photo import OpenPhoto
from punnet.scoring.runtime import openvino_runtime, read_card
from punnet.training.detectors.lessons import QUICK_SCALE, YOLO_SCALE, agreed, boxed
from punnet.training.detectors.quick.train import train_quick_detector
from punnet.training.detectors.quick.views import MAX_SIDE
from punnet.training.examples.tightening import learn_box_style
from punnet.training.loop import fit

POOL_FILE = "pool.json"
# Where in their time the teachers' training, and then their boxing, must have ended.
_TRAINED_BY, _BOXED_BY = 0.3, 0.65
_CLOSER = 1.5
# The say of the usual look against the closer one, on fruit of so many patches across.
_PATCHES, _USUAL_SAY = (2.5, 7.5), (0.1, 0.9)
_WORTH_FITTING = 0.3
_LIKELY = 0.5


class _Record(BaseModel):
    """What the teachers have done so far. `fruit` is by hash, and `fitted` counts photos."""

    fruit: dict[str, tuple[LabelledFruit, ...]] = {}
    fitted: int = 0
    notes: tuple[str, ...] = ()
    finished: bool = False


@dataclass(frozen=True, slots=True)
class Boxed:
    """Unlabelled `photos` with the teachers' boxes, and `notes` on what went wrong."""

    photos: Sequence[LabelledPhoto] = ()
    notes: tuple[str, ...] = ()

    def likely(self) -> list[LabelledPhoto]:
        """With only the boxes that are more likely than not to be fruit."""
        return [
            replace(photo, fruit=tuple(one for one in photo.fruit if one.sureness >= _LIKELY))
            for photo in self.photos
        ]

    def write(self, folder: Path) -> None:
        """Keep beside a model which photos taught it, and each box with its sureness."""
        rows = [
            {"photo": photo.name, "hash": photo.hash}
            | {"boxes": [np.round([*one.xyxy, one.sureness], 2).tolist() for one in photo.fruit]}
            for photo in self.photos
        ]
        (folder / POOL_FILE).write_text(json.dumps(rows), encoding="utf-8")


class Teachers:
    """They keep their progress in the folder `work`, and take it up there after a kill."""

    def __init__(
        self, settings: Settings, work: Path, cache: Path, seed: int, on_progress: OnProgress
    ) -> None:
        self._settings, self._cache, self._seed, self._say = settings, cache, seed, on_progress
        self._file, self._quick = work / POOL_FILE, work / "pool.teacher"
        self._record, self._saved_at = _Record(), monotonic()
        if self._file.exists():
            self._record = _Record.model_validate_json(self._file.read_bytes())

    def box(
        self,
        labelled: Sequence[LabelledPhoto],
        pool: Sequence[LabelledPhoto],
        seconds: float,
        detector: Path | None = None,
    ) -> Boxed:
        """Box as much of the `pool` as `seconds` allow, the way that people boxed `labelled`.

        A ready `detector` takes the place of both teachers. What can't be done is only noted,
        since a cycle can go on without it.
        """
        record, started = self._record, monotonic()
        if not record.finished:
            lacking = "Unlabelled photos teach nothing in this cycle."
            try:
                finder = detector or self._trained(labelled, seconds * _TRAINED_BY)
                self._find(finder, pool, started + seconds * _BOXED_BY)
                lacking = "The boxes on unlabelled photos are left loose."
                if not detector and monotonic() < started + seconds:
                    self._fit(labelled, list(self._photos(pool)), started + seconds)
            except PunnetError as error:
                record.notes += (f"{lacking} {error}",)
            record.finished = True
            self._save(now=True)
        return Boxed(list(self._photos(pool)), record.notes)

    def _trained(self, labelled: Sequence[LabelledPhoto], seconds: float) -> Path:
        def say(progress: Progress) -> None:
            self._say(replace(progress, stage=progress.stage.replace(DETECTOR, "the teacher")))

        if not self._quick.exists():
            draft = self._quick.with_suffix(".part")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            train_quick_detector(
                labelled,
                draft,
                cache=self._cache,
                seconds=seconds,
                seed=self._seed,
                on_progress=say,
            )
            draft.rename(self._quick)
        return self._quick

    def _find(self, detector: Path, pool: Sequence[LabelledPhoto], until: float) -> None:
        found, look = self._record.fruit, looking(detector)

        def attempt(photo: LabelledPhoto) -> LabelledPhoto | Problem:
            try:
                return look(photo)
            except BadPhoto as error:
                return Problem(photo.name, str(error))

        for seen in on_all_cores(attempt, [photo for photo in pool if photo.hash not in found]):
            if isinstance(seen, Problem):
                self._say(Progress(f"Left out the unlabelled photo {seen.source}: {seen.cause}"))
            else:
                found[seen.hash] = seen.fruit
            self._say(Progress("Boxing unlabelled photos", len(found), len(pool)))
            self._save()
            if monotonic() > until:
                break

    def _fit(
        self, labelled: Sequence[LabelledPhoto], photos: Sequence[LabelledPhoto], until: float
    ) -> None:
        record, settings = self._record, self._settings
        sam = PhotoSegmenter(load_segmenter(settings.sam.model, settings.device), capacity=2)
        style = learn_box_style(sam, labelled)
        # SAM's cost is for each photo, so those with the most fruit go first.
        ordered = sorted(photos, key=lambda photo: -sum(one.sureness for one in photo.fruit))
        for photo in ordered[record.fitted :]:
            if not style.fits or monotonic() > until:
                break
            fruit = list(photo.fruit)
            rows = [i for i, f in enumerate(fruit) if f.id is None and f.sureness >= _WORTH_FITTING]
            xyxy, masks = style.tighten(sam, photo, as_boxes([fruit[row].xyxy for row in rows]))
            for row, box, mask in zip(rows, xyxy.tolist(), masks, strict=True):
                fruit[row] = replace(fruit[row], xyxy=tuple(box), mask=mask)
            record.fruit[photo.hash] = tuple(fruit)
            record.fitted += 1
            self._say(Progress("Fitting their boxes", record.fitted, len(photos)))
            self._save()

    def _photos(self, pool: Sequence[LabelledPhoto]) -> Iterator[LabelledPhoto]:
        for photo in pool:
            if (fruit := self._record.fruit.get(photo.hash)) is not None:
                yield replace(photo, fruit=fruit, split="train")

    def _save(self, *, now: bool = False) -> None:
        if now or monotonic() - self._saved_at >= fit.CHECKPOINT_SECONDS:
            with staged_file(self._file) as draft:
                draft.write_text(self._record.model_dump_json(), encoding="utf-8")
            self._saved_at = monotonic()


def looking(folder: Path) -> Callable[[LabelledPhoto], LabelledPhoto]:
    """How the detector in `folder` boxes a photo. Safe for threads.

    The quick detector misses fruit of a patch or two, so it takes a second, closer look for those.
    """
    card, network = read_card(folder), openvino_runtime()(folder, None)
    is_quick, size = card.architecture == QUICK_DETECTOR, card.input_size
    scale = QUICK_SCALE if is_quick else YOLO_SCALE
    closer = min(round(size * _CLOSER), MAX_SIDE) if is_quick else size

    def look_at(photo: LabelledPhoto, opened: OpenPhoto, side: int) -> LabelledPhoto:
        sized = card.model_copy(update={"input_size": side})
        detector = Detector(network, sized, Detection(confidence=scale.faint, tile=0))
        return boxed(photo, detector(opened), scale)

    def look(photo: LabelledPhoto) -> LabelledPhoto:
        opened, patch = OpenPhoto(photo.path), PATCH * max(photo.width, photo.height) / size
        usual = look_at(photo, opened, size)
        if closer <= size:
            return usual

        def say(box: Box) -> float:
            return float(np.interp(np.sqrt(areas(box)[0]) / patch, _PATCHES, _USUAL_SAY))

        return agreed(usual, look_at(photo, opened, closer), say)

    return look
