"""Imports photos and labels from outside."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import select

from punnet.core.authors import Author, AuthorKind, clean_name
from punnet.core.errors import Problem, PunnetError
from punnet.core.images import is_litter
from punnet.core.labelled import Split
from punnet.core.progress import OnProgress, Progress
from punnet.db.datasets import project_id
from punnet.db.imports import ImportBatch
from punnet.db.photo_history import same_box
from punnet.db.photos import KEPT, storable
from punnet.db.tables import photos
from punnet.formats.files.archive import unpack
from punnet.formats.files.choices import Choices
from punnet.formats.files.source import Guidance, digest_of
from punnet.formats.incoming import Incoming, IncomingPhoto, KnownPhoto
from punnet.formats.reading import read_source
from punnet.formats.stamps import read_stamp
from punnet.platform.exchange.answer_table import AnswerTableImport, tables_alone
from punnet.platform.exchange.dataset import DatasetImport
from punnet.platform.exchange.meanings import Meanings
from punnet.platform.exchange.plan import COMPLETENESS, make_plan
from punnet.platform.exchange.report import ImportReport as ImportReport
from punnet.platform.exchange.samples import samples_of
from punnet.platform.photos.fruit_sizes import settle_size_limit
from punnet.platform.workspace import Workspace, cache

_MAX_PROBLEMS = 50_000


@dataclass(frozen=True, slots=True)
class Wishes:
    """What the user has said of an import. `Project.import_` describes each."""

    split: Split | None
    class_map: Mapping[str, str]
    choices: Mapping[str, str]
    skip: Sequence[str]
    photos_only: bool
    dry_run: bool
    site: str | None = None


def import_source(
    space: Workspace,
    source: Path,
    author: tuple[str, AuthorKind],
    wishes: Wishes,
    on_progress: OnProgress,
) -> ImportReport:
    if not source.exists():
        raise PunnetError(f"{source} does not exist. Check the path.")
    who = Author(clean_name(author[0]), author[1])
    if wishes.site:
        clean_name(wishes.site)
    batch = ImportBatch(who, storable(str(source.resolve())), _name_of(source.resolve(), space))
    on_progress(Progress("Reading", 0, 1))
    with unpacked(source, space) as place:
        is_whole = not (wishes.skip or wishes.photos_only)
        if is_whole and (opinions := _as_opinions(space, place, batch, on_progress)):
            if wishes.split:
                raise PunnetError("A table of answers moves no photo to a split. Leave that out.")
            if wishes.site:
                raise PunnetError("A table of answers moves no photo to a site. Leave that out.")
            if wishes.choices:
                raise PunnetError("A table of answers has nothing to choose. Leave that out.")
            on_progress(Progress("Reading", 1, 1))
            report = opinions.run(wishes.class_map, wishes.dry_run)
        else:
            report = _as_dataset(space, place, source, batch, wishes, on_progress)
    if not wishes.dry_run:
        with space.db.write() as db:
            batch.finish(db)
        settle_size_limit(space)
    report.batch = batch.id
    report.name_passed(batch.note)
    if (unnamed := len(report.problems) - _MAX_PROBLEMS) > 0:
        report.problems[_MAX_PROBLEMS:] = [Problem(batch.note, f"{unnamed:,} more problems")]
    return report


def _name_of(source: Path, space: Workspace) -> str:
    """An upload's folder has a random name, so it goes by what it holds."""
    uploaded = source.is_dir() and source.is_relative_to(space.cache)
    held = sorted(p.name for p in source.iterdir() if not is_litter(p.name)) if uploaded else []
    first, *others = held or [source.name]
    return storable(f"{first} and {len(others):,} more" if others else first)


@contextmanager
def unpacked(source: Path, space: Workspace) -> Iterator[Path]:
    with cache.scratch(space) as folder:
        is_zip = source.suffix.lower() == ".zip" and not source.is_dir()
        # As a folder's name does, that of `masks.zip` or `ripe.zip` says what it holds.
        place = folder / (source.stem.strip(". ") or "zip") if is_zip else source
        if is_zip:
            unpack(source, place)
        yield place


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


def _as_dataset(
    space: Workspace,
    place: Path,
    source: Path,
    batch: ImportBatch,
    wishes: Wishes,
    on_progress: OnProgress,
) -> ImportReport:
    """`place` is `source`, or where it is unpacked."""
    questions, choices = space.settings.questions, Choices(wishes.choices)
    meanings = Meanings(questions, space.settings.crop, wishes.class_map)
    with cache.scratch(space) as scratch:
        guidance = Guidance(
            choices, wishes.skip, questions, wishes.class_map, scratch, wishes.photos_only
        )
        incoming = _read(space, place, source, batch.given.kind == "model", guidance)
        incoming = _without_own_crops(space, incoming, batch.note)
        plan, planned = make_plan(incoming, meanings, choices, list(wishes.skip))
        on_progress(Progress("Reading", 1, 1))
        report = ImportReport(incoming.format, wishes.dry_run, left_out=incoming.left_out)
        report.problems = list(incoming.problems)
        report.follow(plan, meanings.strangers, choices.slips(optional=COMPLETENESS))
        if wishes.dry_run:
            report.samples = samples_of(incoming.photos, set(report.unclear))
        archive = None if place == source else source
        storing = DatasetImport(space, batch, report, meanings, wishes.split, archive, wishes.site)
        storing.run(replace(incoming, photos=planned), on_progress)
    return report


def _without_own_crops(space: Workspace, incoming: Incoming, name: str) -> Incoming:
    """Crops that were cut from this project's fruit would come back as second fruit."""
    with space.db.read() as db:
        project = project_id(db)

    def is_own(photo: IncomingPhoto) -> bool:
        if not (photo.crop and photo.fruit and photo.fruit[0].stamp):
            return False
        stamp = read_stamp(photo.fruit[0].stamp)
        return stamp.project == project and not same_box(stamp.xyxy, photo.fruit[0].xyxy)

    kept = [photo for photo in incoming.photos if not is_own(photo)]
    if not (own := len(incoming.photos) - len(kept)):
        return incoming
    cause = (
        f"{own:,} crops were cut from this project's own photos and are left out; to bring changed"
        " grades back, import crops.csv by itself"
    )
    problems = [Problem(name, cause), *incoming.problems]
    return replace(incoming, photos=kept, problems=problems, left_out=incoming.left_out + own)


def _read(
    space: Workspace, place: Path, source: Path, model_labelled: bool, guidance: Guidance
) -> Incoming:
    def known() -> list[KnownPhoto]:
        with space.db.read() as db:
            rows = db.execute(select(photos).where(KEPT))
            return [
                KnownPhoto(row.id, row.name, space.store.path(row.file), row.width, row.height)
                for row in rows
            ]

    incoming = read_source(place, known, model_labelled=model_labelled, guidance=guidance)
    if not (incoming.photos or incoming.videos):
        causes = "".join(f" {p.source}: {p.cause}." for p in incoming.problems[:3])
        raise PunnetError(
            f"Found no photos in {source}.{causes} Name a folder of photos, or labels for photos"
            " that the project already has."
        )
    return incoming
