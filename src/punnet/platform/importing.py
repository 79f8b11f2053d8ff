"""Imports photos and labels from outside."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlalchemy import func, select

from punnet.core.errors import BadPhoto, Problem, PunnetError, UnmappedClasses
from punnet.core.labelled import LabelledFruit, Split
from punnet.core.progress import OnProgress, Progress
from punnet.core.settings import Settings
from punnet.db.batches import AuthorKind, author_id, open_batch
from punnet.db.photos import assign_split, kept_photo, leave_pool, spread_split
from punnet.db.tables import photos
from punnet.formats.archive import unpack
from punnet.formats.classes import map_attributes, map_class
from punnet.formats.incoming import Incoming, IncomingFruit, IncomingPhoto
from punnet.formats.reading import read_source
from punnet.platform.intake import StoredPhoto, admit_photo, store_photo
from punnet.platform.merging import LabelMerger
from punnet.platform.workspace import Workspace

# Few enough that somebody saving a grade meanwhile hardly waits.
_PHOTOS_PER_COMMIT = 8


@dataclass
class ImportReport:
    """What a source held and what it added. `classes` shows the grades that each class gave."""

    format: str
    photos: int = 0
    fruit: int = 0
    new_photos: int = 0
    new_fruit: int = 0
    new_grades: int = 0
    leaked_photos: int = 0
    classes: dict[str, dict[str, str]] = field(default_factory=dict)
    class_counts: dict[str, int] = field(default_factory=dict)
    ungraded: dict[str, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


def import_source(
    space: Workspace,
    source: Path,
    author: tuple[str, AuthorKind],
    split: Split | None,
    class_map: Mapping[str, str],
    on_progress: OnProgress,
) -> ImportReport:
    with _opened(source, space.cache) as incoming:
        if not incoming.photos:
            causes = "".join(f" {p.source}: {p.cause}." for p in incoming.problems[:3])
            raise PunnetError(
                f"Found no photos in {source}.{causes} Name a photo folder. Labels must be in one"
                " folder with their photos, even those that the project already has."
            )
        run = _Import(space, incoming, author, split, class_map)
        with ThreadPoolExecutor() as pool:
            for start in range(0, len(incoming.photos), _PHOTOS_PER_COMMIT):
                chunk = incoming.photos[start : start + _PHOTOS_PER_COMMIT]
                stored = list(pool.map(run.store, chunk))
                run.commit(chunk, stored, source)
                on_progress(Progress("Importing", start + len(chunk), len(incoming.photos)))
    return run.finish()


@contextmanager
def _opened(source: Path, cache: Path) -> Iterator[Incoming]:
    if not source.exists():
        raise PunnetError(f"{source} does not exist. Check the path.")
    if source.suffix.lower() != ".zip":
        yield read_source(source)
        return
    cache.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as folder:
        unpack(source, Path(folder))
        yield read_source(Path(folder))


class _Import:
    def __init__(
        self,
        space: Workspace,
        incoming: Incoming,
        author: tuple[str, AuthorKind],
        split: Split | None,
        class_map: Mapping[str, str],
    ) -> None:
        self.space, self.author, self.split = space, author, split
        self.report = ImportReport(incoming.format, problems=list(incoming.problems))
        found = Counter(one.class_name for photo in incoming.photos for one in photo.fruit or ())
        self.report.class_counts = dict(found)
        self.report.classes = _map_classes(found, class_map, space.settings)
        self.report.ungraded = dict.fromkeys(space.settings.attributes, 0)
        self.unmapped: Counter[str] = Counter()
        self.first_labelled: dict[str, IncomingPhoto] = {}
        self.batch: int | None = None
        self.leaked_before = self._leaked()

    def store(self, photo: IncomingPhoto) -> StoredPhoto | Problem:
        try:
            return store_photo(self.space, photo.path, photo.name)
        except BadPhoto as error:
            return Problem(photo.name, str(error))

    def commit(
        self, chunk: list[IncomingPhoto], stored: list[StoredPhoto | Problem], source: Path
    ) -> None:
        report = self.report
        with self.space.db.write() as db:
            author = author_id(db, *self.author)
            for photo, copy in zip(chunk, stored, strict=True):
                if isinstance(copy, Problem):
                    report.problems.append(copy)
                    continue
                if source.suffix.lower() == ".zip":
                    copy = replace(copy, source=source / photo.name)
                photo_id, new = admit_photo(db, copy)
                report.photos += 1
                report.new_photos += new
                if wanted := self.split or photo.split:
                    assign_split(db, photo_id, wanted, "import")
                    if (held := kept_photo(db, photo_id).split) != wanted:
                        cause = f"it is already in {held} and stays there, not in {wanted}"
                        report.problems.append(Problem(photo.name, cause))
                spread_split(db, photo_id)
                if photo.fruit is not None and self._is_first_copy(photo, copy.hash):
                    leave_pool(db, photo_id, self.space.settings.splits)
                    self.batch = self.batch or open_batch(db, "import", author, note=copy.name)
                    self._merge(LabelMerger(db, self.batch, author, photo_id), photo)

    def finish(self) -> ImportReport:
        for text, count in self.unmapped.items():
            cause = f"no level in punnet.toml matches it, so it was left off {count} fruit"
            self.report.problems.append(Problem(text, cause))
        self.report.leaked_photos = self._leaked() - self.leaked_before
        return self.report

    def _merge(self, merger: LabelMerger, photo: IncomingPhoto) -> None:
        labelled = [self._graded(one) for one in photo.fruit or ()]
        merger.merge(labelled, photo.complete)
        self.report.fruit += len(labelled)
        self.report.new_fruit += merger.new_fruit
        self.report.new_grades += merger.new_grades
        if merger.kept:
            cause = f"{merger.kept} boxes or outlines differ from ones in the project, which stay"
            self.report.problems.append(Problem(photo.name, cause))
        if merger.dropped:
            cause = (
                f"{merger.dropped} fruit that this author imported before are not in these labels."
                " They stay until deleted in the editor"
            )
            self.report.problems.append(Problem(photo.name, cause))

    def _graded(self, one: IncomingFruit) -> LabelledFruit:
        grades, unmapped = map_attributes(one.attributes, self.space.settings.questions)
        self.unmapped.update(unmapped)
        grades = self.report.classes[one.class_name] | grades
        for attribute in self.report.ungraded:
            self.report.ungraded[attribute] += attribute not in grades
        return LabelledFruit(one.xyxy, grades, one.mask)

    def _is_first_copy(self, photo: IncomingPhoto, content_hash: str) -> bool:
        first = self.first_labelled.setdefault(content_hash, photo)
        if first.fruit != photo.fruit:
            cause = f"it is the same photo as {first.name} with other labels, which were left out"
            self.report.problems.append(Problem(photo.name, cause))
        return first is photo

    def _leaked(self) -> int:
        with self.space.db.read() as db:
            return db.execute(select(func.count()).where(photos.c.leaked)).scalar_one()


def _map_classes(
    found: Counter[str], class_map: Mapping[str, str], settings: Settings
) -> dict[str, dict[str, str]]:
    if strangers := {name.casefold() for name in class_map} - {name.casefold() for name in found}:
        raise PunnetError(
            f"The labels have no class '{min(strangers)}' to map. They have: {', '.join(found)}."
        )
    mapping = {name: map_class(name, settings.questions, class_map) for name in found}
    told = {name.casefold() for name in class_map}
    unclear = [name for name in found if not mapping[name] and name.casefold() not in told]
    if len(unclear) > 1:
        raise UnmappedClasses(
            f"These classes match no level: {', '.join(unclear)}. Say what each is with"
            " --map CLASS=LEVEL, or --map CLASS=none for fruit without a grade.",
            mapping,
        )
    return mapping
