"""Imports photos with their labels, a few in each transaction."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from more_itertools import chunked
from sqlalchemy import func, select

from punnet.core.errors import Problem
from punnet.core.labelled import LabelledFruit, Split
from punnet.core.progress import OnProgress, Progress
from punnet.db.imports import ImportBatch
from punnet.db.photos import draw_splits
from punnet.db.tables import photos
from punnet.formats.classes import map_attributes
from punnet.formats.incoming import Incoming, IncomingFruit, IncomingPhoto
from punnet.platform.exchange.merge import Merge
from punnet.platform.exchange.photos import Arrivals, Arrived, Prepared
from punnet.platform.exchange.report import ImportReport
from punnet.platform.workspace import Workspace
from punnet.platform.workspace.short_writes import in_turns, transaction

_STORED_AT_ONCE = 128
_REMEMBERED_MAPPINGS = 10_000

_Pair = tuple[IncomingPhoto, Prepared]


class DatasetImport:
    """Fills in `report`. `split` overrides the source's own, and `archive` is its zip, if any."""

    def __init__(
        self,
        space: Workspace,
        batch: ImportBatch,
        report: ImportReport,
        split: Split | None,
        archive: Path | None,
    ) -> None:
        self._space, self._batch, self._report, self._split = space, batch, report, split
        self._arrivals = Arrivals(space, batch, archive, report.dry_run)
        self._repeated = 0
        self._unmapped: Counter[str] = Counter()
        self._mapped: dict[tuple[object, ...], tuple[dict[str, str], list[str]]] = {}
        self._first_labelled: dict[str, IncomingPhoto] = {}

    def run(
        self, incoming: Incoming, class_map: Mapping[str, str], on_progress: OnProgress
    ) -> None:
        report, settings = self._report, self._space.settings
        report.problems, report.left_out = list(incoming.problems), incoming.left_out
        found = Counter(one.class_name for photo in incoming.photos for one in photo.fruit or ())
        report.map_classes(found, class_map, settings.questions)
        report.ungraded = dict.fromkeys(settings.attributes, 0)
        self._arrivals.start(on_progress)
        leaked_before, done, total = self._leaked(), 0, len(incoming.photos) + len(incoming.videos)
        stage = "Counting" if report.dry_run else "Importing"
        for turn in in_turns(self._prepared(incoming.photos), lambda p: len(p[0].fruit or ())):
            self._commit(turn)
            on_progress(Progress(stage, done := done + len(turn), total))
        for video in incoming.videos:
            frames = self._arrivals.frames_of(video)
            report.videos += not any(isinstance(one, Problem) for one in frames)
            for some in in_turns(frames, lambda _: 0):
                self._commit([(video, frame) for frame in some])
            on_progress(Progress(stage, done := done + 1, total))
        for text, count in self._unmapped.items():
            cause = f"no level in punnet.toml matches it, so it was left off {count} fruit"
            report.problems.append(Problem(text, cause))
        if self._repeated:
            cause = (
                f"{self._repeated:,} grades only repeat what this project exported. If they were"
                " given blind, import them as a table of photos, boxes and answers"
            )
            report.problems.append(Problem(self._batch.note, cause))
        report.problems = list(dict.fromkeys(report.problems))
        report.leaked_photos = max(0, self._leaked() - leaked_before)

    def _prepared(self, incoming: list[IncomingPhoto]) -> Iterator[_Pair]:
        """The next files are copied while the labels of these are written."""
        chunks = list(chunked(incoming, _STORED_AT_ONCE))
        with ThreadPoolExecutor(1) as ahead:
            coming = [ahead.submit(self._arrivals.prepare, chunk) for chunk in chunks[:1]]
            for at, chunk in enumerate(chunks, 1):
                coming += [ahead.submit(self._arrivals.prepare, one) for one in chunks[at : at + 1]]
                yield from zip(chunk, coming.pop(0).result(), strict=True)

    def _commit(self, pairs: Sequence[_Pair]) -> None:
        turn, prepared = [photo for photo, _ in pairs], [one for _, one in pairs]
        report, wanted = self._report, [self._split or photo.split for photo in turn]
        with transaction(self._space, report.dry_run) as db:
            arrivals = zip(turn, self._arrivals.admit(db, prepared, wanted), wanted, strict=True)
            labelled = [
                (photo, arrived)
                for photo, arrived, split in arrivals
                if self._count(photo, arrived, split) and isinstance(arrived, Arrived)
            ]
            merge = Merge(db, self._batch, [one.id for _, one in labelled if one.id])
            for photo, arrived in labelled:
                fruit = [self._graded(one) for one in photo.fruit or ()]
                causes = merge.add(arrived.id, fruit, photo.complete)
                report.problems += [Problem(photo.name, cause) for cause in causes]
            if not report.dry_run:
                waiting = [one.id for _, one in labelled if one.id and one.split is None]
                draw_splits(db, waiting, self._space.settings.splits)
                merge.write()
        self._repeated += merge.repeated
        report.left_out += merge.left_out
        report.new_fruit += merge.new_fruit
        report.new_grades += merge.new_grades

    def _count(self, photo: IncomingPhoto, arrived: Arrived | str, wanted: Split | None) -> bool:
        """Enter a photo in the report, and say whether it has labels to merge."""
        report, boxes = self._report, len(photo.fruit or ())
        if isinstance(arrived, str):
            report.problems.append(Problem(photo.name, arrived))
            report.left_out += boxes
            return False
        report.photos += 1
        report.new_photos += arrived.new
        report.copies += arrived.copy
        if wanted and arrived.split != wanted:
            cause = f"it is already in {arrived.split} and stays there, not in {wanted}"
            report.problems.append(Problem(photo.name, cause))
        if photo.fruit is None:
            return False
        first = self._first_labelled.setdefault(arrived.hash, photo)
        if first is not photo:
            labels = "the same labels" if first.fruit == photo.fruit else "other labels"
            cause = f"it is the same photo as {first.name} with {labels}, which were left out"
            report.problems.append(Problem(photo.name, cause))
            report.left_out += boxes
        return first is photo

    def _graded(self, one: IncomingFruit) -> LabelledFruit:
        report, key = self._report, (one.class_name, *one.attributes.items())
        if key not in self._mapped:
            if len(self._mapped) > _REMEMBERED_MAPPINGS:  # An attribute may differ on every fruit.
                self._mapped.clear()
            own, unmapped = map_attributes(one.attributes, self._space.settings.questions)
            self._mapped[key] = report.classes[one.class_name] | own, unmapped
        grades, unmapped = self._mapped[key]
        for text in unmapped:
            self._unmapped[text] += 1
        for attribute in report.ungraded:
            report.ungraded[attribute] += attribute not in grades
        report.fruit += 1
        report.grades += len(grades)
        report.outlines += one.mask is not None
        return LabelledFruit(one.xyxy, grades, one.mask)

    def _leaked(self) -> int:
        with self._space.db.read() as db:
            return db.execute(select(func.count()).where(photos.c.leaked)).scalar_one()
