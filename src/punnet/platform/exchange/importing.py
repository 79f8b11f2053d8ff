"""Imports photos and labels from outside."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import select

from punnet.core.authors import Author, AuthorKind, clean_name
from punnet.core.errors import Problem, PunnetError
from punnet.core.labelled import Split
from punnet.core.progress import OnProgress, Progress
from punnet.db.imports import ImportBatch
from punnet.db.photos import KEPT, storable
from punnet.db.tables import photos
from punnet.formats.files.archive import unpack
from punnet.formats.files.source import digest_of
from punnet.formats.incoming import Incoming, KnownPhoto
from punnet.formats.reading import read_source
from punnet.platform.exchange.answer_table import AnswerTableImport, tables_alone
from punnet.platform.exchange.dataset import DatasetImport
from punnet.platform.exchange.report import ImportReport as ImportReport
from punnet.platform.workspace import Workspace, cache

_MAX_PROBLEMS = 50_000


def import_source(
    space: Workspace,
    source: Path,
    author: tuple[str, AuthorKind],
    split: Split | None,
    class_map: Mapping[str, str],
    on_progress: OnProgress,
    dry_run: bool = False,
) -> ImportReport:
    if not source.exists():
        raise PunnetError(f"{source} does not exist. Check the path.")
    who = Author(clean_name(author[0]), author[1])
    batch = ImportBatch(who, storable(str(source.resolve())), _name_of(source.resolve(), space))
    on_progress(Progress("Reading", 0, 1))
    with _unpacked(source, space) as place:
        if opinions := _as_opinions(space, place, batch, on_progress):
            if split:
                raise PunnetError("A table of answers moves no photo to a split. Leave that out.")
            on_progress(Progress("Reading", 1, 1))
            report = opinions.run(class_map, dry_run)
        else:
            incoming = _read(space, place, source, who.kind == "model")
            on_progress(Progress("Reading", 1, 1))
            archive = None if place == source else source
            report = ImportReport(incoming.format, dry_run)
            DatasetImport(space, batch, report, split, archive).run(
                incoming, class_map, on_progress
            )
    if not dry_run:
        with space.db.write() as db:
            batch.finish(db)
    report.batch = batch.id
    report.name_passed(batch.note)
    if (unnamed := len(report.problems) - _MAX_PROBLEMS) > 0:
        report.problems[_MAX_PROBLEMS:] = [Problem(batch.note, f"{unnamed:,} more problems")]
    return report


def _name_of(source: Path, space: Workspace) -> str:
    """An upload's folder has a random name, so it goes by what it holds."""
    uploaded = source.is_dir() and source.is_relative_to(space.cache)
    first, *others = (uploaded and sorted(p.name for p in source.iterdir())) or [source.name]
    return storable(f"{first} and {len(others):,} more" if others else first)


@contextmanager
def _unpacked(source: Path, space: Workspace) -> Iterator[Path]:
    with cache.scratch(space) as folder:
        is_zip = source.suffix.lower() == ".zip" and not source.is_dir()
        if is_zip:
            unpack(source, folder)
        yield folder if is_zip else source


def _as_opinions(
    space: Workspace, place: Path, batch: ImportBatch, on_progress: OnProgress
) -> AnswerTableImport | None:
    tables = tables_alone(place)
    if not tables:
        return None
    with space.db.read() as db:
        batch.identify(db, digest_of(tables))
    opinions = AnswerTableImport(space, list(tables.values()), batch, on_progress)
    return None if opinions.are_a_dataset() else opinions


def _read(space: Workspace, place: Path, source: Path, model_labelled: bool) -> Incoming:
    def known() -> list[KnownPhoto]:
        with space.db.read() as db:
            rows = db.execute(select(photos).where(KEPT))
            return [
                KnownPhoto(row.id, row.name, space.store.path(row.file), row.width, row.height)
                for row in rows
            ]

    incoming = read_source(place, known, model_labelled=model_labelled)
    if not (incoming.photos or incoming.videos):
        causes = "".join(f" {p.source}: {p.cause}." for p in incoming.problems[:3])
        raise PunnetError(
            f"Found no photos in {source}.{causes} Name a folder of photos, or labels for photos"
            " that the project already has."
        )
    return incoming
