"""Imports photos with their labels, a few in each transaction."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cachetools import LRUCache
from more_itertools import chunked
from sqlalchemy import func, select

from punnet.core.authors import Author
from punnet.core.errors import Problem
from punnet.core.labelled import Split
from punnet.core.progress import OnProgress, Progress
from punnet.db.imports import ImportBatch
from punnet.db.photos import draw_splits
from punnet.db.tables import photos
from punnet.formats.classes import map_attributes, map_class
from punnet.formats.incoming import Incoming, IncomingFruit, IncomingPhoto
from punnet.formats.stamps import Stamp, own_stamps
from punnet.platform.exchange.merge import Merge
from punnet.platform.exchange.offers import Answer, Offer, answers, exported_grades, offer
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
        self._rivals: dict[str, Author] = {}
        self._unmapped: Counter[str] = Counter()
        self._questions = space.settings.questions
        self._mapped: LRUCache[tuple[object, ...], tuple[dict[str, str], list[str]]]
        self._mapped = LRUCache(_REMEMBERED_MAPPINGS)
        self._first_labelled: dict[str, IncomingPhoto] = {}

    def run(
        self, incoming: Incoming, class_map: Mapping[str, str], on_progress: OnProgress
    ) -> None:
        report, settings = self._report, self._space.settings
        report.problems, report.left_out = list(incoming.problems), incoming.left_out
        found = Counter(one.class_name for photo in incoming.photos for one in photo.fruit or ())
        self._class_map = class_map
        report.map_classes(found, class_map, settings.questions)
        report.ungraded = dict.fromkeys(settings.attributes, 0)
        with self._space.db.read() as db:
            self._batch.identify(db, incoming.digest)
            for name, digest in incoming.rival_digests.items():
                self._rivals[name] = self._batch.author_of_file(db, name, digest)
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
            cause = "matches no level" if "=" in text else "is not an attribute"
            cause = f"it {cause} of this project, so {count:,} fruit came in without it"
            report.problems.append(Problem(text, cause))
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
            merge = Merge(db, self._batch, [one.id for _, one in labelled if one.id], report)
            for photo, arrived in labelled:
                fruit = photo.fruit or ()
                stamps = own_stamps([(one.xyxy, one.stamp) for one in fruit])
                causes = merge.add(arrived, list(map(self._offer, fruit, stamps)), photo.complete)
                report.problems += [Problem(photo.name, cause) for cause in causes]
            if not report.dry_run:
                waiting = [one.id for _, one in labelled if one.id and one.split is None]
                draw_splits(db, waiting, self._space.settings.splits)
                merge.write()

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
            if first.fruit != photo.fruit:
                cause += "; if they are another person's, import them by themselves"
            report.problems.append(Problem(photo.name, cause))
            report.left_out += boxes
        return first is photo

    def _offer(self, one: IncomingFruit, stamp: Stamp | None) -> Offer:
        report, author = self._report, self._batch.author
        grades, unmapped = self._grades(one)
        self._unmapped.update(unmapped)
        for attribute in report.ungraded:
            report.ungraded[attribute] += attribute not in grades
        report.fruit += 1
        report.grades += len(grades)
        report.outlines += one.mask is not None
        made = offer(author, one.xyxy, one.mask, stamp)
        exported = exported_grades(stamp, self._questions, one.class_name, self._class_map)
        made.answers = answers(author, grades, exported)
        for name, rival in one.rivals:
            # Only where it differs, so it is no sample for the agreement figures.
            made.answers += [
                Answer(self._rivals[name], attribute, level, grades.get(attribute))
                for attribute, level in self._grades(rival)[0].items()
                if level not in (grades.get(attribute), exported.get(attribute, [None])[0])
            ]
        return made

    def _grades(self, one: IncomingFruit) -> tuple[dict[str, str], list[str]]:
        """Its grades, and the attributes that give none."""
        key = (one.class_name, *one.attributes.items())
        if key not in self._mapped:
            own, unmapped = map_attributes(one.attributes, self._questions)
            by_class = map_class(one.class_name, self._questions, self._class_map)
            self._mapped[key] = by_class | own, unmapped
        return self._mapped[key]

    def _leaked(self) -> int:
        with self._space.db.read() as db:
            return db.execute(select(func.count()).where(photos.c.leaked)).scalar_one()
