"""Imports photos with their labels, a few in each transaction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from more_itertools import chunked
from sqlalchemy import Connection, func, select

from punnet.core.authors import Author
from punnet.core.errors import Problem
from punnet.core.labelled import Split
from punnet.core.progress import OnProgress, Progress
from punnet.db.imports import ImportBatch
from punnet.db.photos import draw_splits, mark_crops
from punnet.db.sites import move_photos
from punnet.db.tables import photos
from punnet.formats.incoming import Incoming, IncomingFruit, IncomingPhoto
from punnet.formats.stamps import Stamp, own_stamps
from punnet.platform.exchange.meanings import Meanings
from punnet.platform.exchange.merge import Merge
from punnet.platform.exchange.offers import Answer, Offer, answers, exported_grades, offer
from punnet.platform.exchange.photos import Arrivals, Arrived, Prepared
from punnet.platform.exchange.report import ImportReport
from punnet.platform.workspace import Workspace
from punnet.platform.workspace.short_writes import in_turns, transaction

_STORED_AT_ONCE = 128
_OTHER_KIND = {
    True: "the project has it as a whole photo with labels, so it is not taken as one fruit",
    False: "the project has it as a crop of one fruit, so its boxes are left out",
}

_Pair = tuple[IncomingPhoto, Prepared]


class DatasetImport:
    """Fills in `report`. `split` and `site` override the source's, and `archive` is its zip."""

    def __init__(
        self,
        space: Workspace,
        batch: ImportBatch,
        report: ImportReport,
        meanings: Meanings,
        split: Split | None,
        archive: Path | None,
        site: str | None = None,
    ) -> None:
        self._site = site
        self._space, self._batch, self._report, self._split = space, batch, report, split
        self._arrivals = Arrivals(space, batch, archive, report.dry_run)
        self._rivals: dict[str, Author] = {}
        self._meanings, self._class_map = meanings, meanings.class_map
        self._questions = space.settings.questions
        self._first_labelled: dict[str, IncomingPhoto] = {}

    def run(self, incoming: Incoming, on_progress: OnProgress) -> None:
        report = self._report
        report.ungraded = dict.fromkeys(self._space.settings.attributes, 0)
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
        report.problems = list(dict.fromkeys(report.problems + self._meanings.problems))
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
            admitted = self._arrivals.admit(db, prepared, wanted)
            arrivals = zip(turn, self._of_their_kind(db, turn, admitted), wanted, strict=True)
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
                self._place(db, turn, admitted)
                waiting = [one.id for _, one in labelled if one.id and one.split is None]
                draw_splits(db, waiting, self._space.settings.splits)
                merge.write()

    def _place(
        self, db: Connection, turn: list[IncomingPhoto], admitted: list[Arrived | str]
    ) -> None:
        """An export's sites count only for new photos, as they may have been changed since."""
        by_site = defaultdict(list)
        for photo, one in zip(turn, admitted, strict=True):
            if isinstance(one, Arrived) and one.id:
                by_site[self._site or (photo.site if one.new else None)].append(one.id)
        for site, ids in by_site.items():
            move_photos(db, ids, site)

    def _of_their_kind(
        self, db: Connection, turn: list[IncomingPhoto], admitted: list[Arrived | str]
    ) -> list[Arrived | str]:
        """Mark the crops. Labels made for a crop don't fit a whole photo, nor the reverse."""
        ids = [one.id if isinstance(one, Arrived) else None for one in admitted]
        kinds = {id: photo.crop for id, photo in zip(ids, turn, strict=True) if id}
        if self._report.dry_run:
            return admitted
        crops = mark_crops(db, kinds)
        return [
            _OTHER_KIND[photo.crop] if id and photo.fruit and photo.crop != (id in crops) else one
            for id, photo, one in zip(ids, turn, admitted, strict=True)
        ]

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
        grades = self._meanings.grades(one)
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
                for attribute, level in self._meanings.grades(rival).items()
                if level not in (grades.get(attribute), exported.get(attribute, [None])[0])
            ]
        return made

    def _leaked(self) -> int:
        with self._space.db.read() as db:
            return db.execute(select(func.count()).where(photos.c.leaked)).scalar_one()
