"""Exports a dataset as a folder that stands alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from punnet.core.errors import BadPhoto, Problem, PunnetError
from punnet.core.files import staged_folder
from punnet.core.images import PHOTO_SUFFIXES, content_hash, portable
from punnet.core.labelled import Dataset, LabelledPhoto
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.core.schema import RIPENESS, Attribute
from punnet.formats.files.photo_index import loosely
from punnet.formats.files.splits import exported_split
from punnet.formats.outgoing import INCOMPLETE, Classes, Outgoing
from punnet.formats.pictures.crops_export import Crops
from punnet.formats.registry import WRITERS, Writer
from punnet.formats.site_list import write_site_list
from punnet.formats.spool import NamedPhotos, Spool, Spooled, spool_in

CROPS = "crops"
FORMATS = (*WRITERS, CROPS)

_UNSAFE_IN_NAMES = re.compile(r'[<>:"|?*\x00-\x1f]|^\.|^__MACOSX|[\ufffe\uffff]')
_MAX_STEM_BYTES = 200
# Trainers pass over files with these names, and decoders go by a file's content.
_RARE_SUFFIXES = frozenset({".jfif", ".mpo", ".heic", ".heif", ".hif", ".avif"})


@dataclass(frozen=True, slots=True)
class Written:
    """What an export holds. `lost_photos` could not be read, and `problems` name them."""

    photos: int
    fruit: int
    grades: int
    outlines: int
    leaked: int
    lost_photos: int
    problems: list[Problem]


def write_dataset(
    dataset: Dataset, out: Path, format: str, on_progress: OnProgress = quietly
) -> list[Problem]:
    """`write_photos` for labels that are in memory. Names the photos left out."""
    return write_photos(dataset.attributes, dataset.photos, out, format, on_progress).problems


def write_photos(
    attributes: dict[str, Attribute],
    photos: Iterable[LabelledPhoto],
    out: Path,
    format: str,
    on_progress: OnProgress,
) -> Written:
    """Write photos and labels into the new or empty folder `out`.

    All `photos` are taken before the first is copied, and only one's fruit are held at a time.
    A trainer takes whatever has no box for background, so photos that are not complete form a
    second dataset in `incomplete/`.
    """
    if format not in FORMATS:
        raise PunnetError(f"There is no format '{format}'. Use one of {', '.join(FORMATS)}.")
    written, sites = [], {}
    with staged_folder(out) as folder, spool_in(folder) as spool:
        waiting, used, problems = _spooled(photos, spool, format)
        stems = _Stems(one.photo.name for one in waiting)
        export = (
            Crops(folder, attributes)
            if format == CROPS
            else _Copies(folder, attributes, Classes.of(attributes, used), WRITERS[format])
        )
        for done, one in enumerate(waiting, 1):
            try:
                export.add(one, _intact(one.photo), stem := stems.new(one.photo.name))
                sites[stem] = one.photo.site
                written.append(one)
            except BadPhoto as error:
                cause = f"its file can't be read: {error}; {one.fruit} fruit are left out"
                problems.append(Problem(one.photo.name, cause))
            on_progress(Progress("Exporting", done, len(waiting)))
        export.finish()
        write_site_list(folder, sites)
        if continued := sorted(path.name for path in folder.glob("*-2.json")):
            cause = "its split is too large for one file, and goes on here; use all its files"
            problems += [Problem(name, cause) for name in continued]
    fruit = sum(one.fruit for one in written)
    on_progress(Progress(f"Exported {fruit:,} fruit of {len(written):,} photos."))
    if format != CROPS and (count := sum(not one.photo.complete for one in written)):
        on_progress(Progress(f"Photos not marked complete are in {out / INCOMPLETE}: {count}."))
    return Written(
        photos=len(written),
        fruit=fruit,
        grades=sum(one.grades for one in written),
        outlines=sum(one.outlines for one in written),
        leaked=sum(one.photo.leaked for one in written),
        lost_photos=len(waiting) - len(written),
        problems=problems,
    )


def _spooled(
    photos: Iterable[LabelledPhoto], spool: Spool, format: str
) -> tuple[list[Spooled], set[str | None], list[Problem]]:
    """The photos that the format can hold, the ripeness of their fruit, and what is left out."""
    # In a detector's format, a crop would pass for a photo that one fruit fills.
    takes_crops = format == CROPS or WRITERS[format].takes_crops
    held, used, unfit = [], set[str | None](), 0
    for photo in photos:
        if photo.crop and not takes_crops:
            unfit += 1
        else:
            held.append(spool.add(photo))
            used.update(one.grades.get(RIPENESS) for one in photo.fruit)
    remedy = f"{format} is for whole photos; export them as {CROPS} or as a table"
    if unfit and not held:
        raise PunnetError(f"All the pictures are crops of single fruit, and {remedy}.")
    if not held:
        raise PunnetError("There are no photos to export. Import some first.")
    if format == CROPS and not used:
        raise PunnetError("There are no fruit to crop. Draw or import some boxes first.")
    cause = f"{unfit:,} crops of single fruit are left out: {remedy}"
    return held, used, [Problem(CROPS, cause)] if unfit else []


def _intact(photo: LabelledPhoto) -> bytes:
    try:
        data = photo.path.read_bytes()
    except OSError as error:
        raise BadPhoto(error.strerror) from None
    if photo.hash and content_hash(data) != photo.hash:
        raise BadPhoto("it has changed since it was stored")
    return data


class _Copies:
    """The photos themselves, in the two datasets of an export, and then their labels."""

    def __init__(
        self, folder: Path, attributes: dict[str, Attribute], classes: Classes, writer: Writer
    ) -> None:
        self._writer = writer
        self._whole, self._partial = (
            Outgoing(place, classes, defaultdict(NamedPhotos), attributes, complete)
            for place, complete in ((folder, True), (folder / INCOMPLETE, False))
        )

    def add(self, spooled: Spooled, data: bytes, stem: str) -> None:
        photo, (data, new_suffix) = spooled.photo, portable(data)
        given = PurePosixPath(photo.name).suffix
        is_usual = given.lower() in PHOTO_SUFFIXES - _RARE_SUFFIXES
        name = stem + (new_suffix or (given if is_usual else ".jpg"))
        outgoing, split = self._whole if photo.complete else self._partial, exported_split(photo)
        folder = outgoing.folder / self._writer.photo_folder.format(split=split)
        if split not in outgoing.splits:
            folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
        outgoing.splits[split].spooled[name] = spooled

    def finish(self) -> None:
        for part in (self._whole, self._partial):
            if part.splits:
                self._writer.write(part)


class _Stems:
    """Hands out file stems that any system accepts, each only once.

    A numbered one is never another photo's own, whose labels it would get on coming back.
    """

    def __init__(self, photo_names: Iterable[str]) -> None:
        self._uses: Counter[str] = Counter()
        self._own = {loosely(_safe_stem(name)) for name in photo_names}

    def new(self, photo_name: str) -> str:
        stem = base = _safe_stem(photo_name)
        while loosely(stem) in self._uses or (stem != base and loosely(stem) in self._own):
            self._uses[loosely(base)] += 1
            stem = f"{base}-{self._uses[loosely(base)]}"
        self._uses[loosely(stem)] = 1
        return stem


def _safe_stem(photo_name: str) -> str:
    given = PurePosixPath(photo_name.replace("\\", "/")).stem
    safe = _UNSAFE_IN_NAMES.sub("_", given.strip()) or "photo"
    return safe.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
