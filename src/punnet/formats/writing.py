"""Exports a dataset as a folder that stands alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath

from punnet.core.errors import BadPhoto, Problem, PunnetError
from punnet.core.files import staged_folder
from punnet.core.images import PHOTO_SUFFIXES, content_hash, portable
from punnet.core.labelled import Dataset, LabelledPhoto
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.formats.files.photo_index import loosely
from punnet.formats.files.splits import exported_split
from punnet.formats.outgoing import INCOMPLETE, Classes, Outgoing
from punnet.formats.pictures.crops_export import Crops
from punnet.formats.registry import WRITERS, Writer
from punnet.formats.site_list import write_site_list

CROPS = "crops"
FORMATS = (*WRITERS, CROPS)

_UNSAFE_IN_NAMES = re.compile(r'[<>:"|?*\x00-\x1f]|^\.|^__MACOSX|[\ufffe\uffff]')
_MAX_STEM_BYTES = 200
# Trainers pass over files with these names, and decoders go by a file's content.
_RARE_SUFFIXES = frozenset({".jfif", ".mpo", ".heic", ".heif", ".hif", ".avif"})


def write_dataset(
    dataset: Dataset,
    out: Path,
    format: str,
    on_progress: OnProgress = quietly,
    on_written: Callable[[LabelledPhoto], None] = lambda _: None,
) -> list[Problem]:
    """Write photos and labels into the new or empty folder `out`; name the photos left out.

    A trainer takes whatever has no box for background, so photos that are not complete form a
    second dataset in `incomplete/`.
    """
    if format not in FORMATS:
        raise PunnetError(f"There is no format '{format}'. Use one of {', '.join(FORMATS)}.")
    if not dataset.photos:
        raise PunnetError("There are no photos to export. Import some first.")
    if format == CROPS and not any(photo.fruit for photo in dataset.photos):
        raise PunnetError("There are no fruit to crop. Draw or import some boxes first.")
    dataset, problems = _without_unfit_crops(dataset, format)
    written, stems = [], _Stems(dataset)
    sites = {}
    with staged_folder(out) as folder:
        export = (
            Crops(folder, dataset) if format == CROPS else _Copies(folder, dataset, WRITERS[format])
        )
        for done, photo in enumerate(dataset.photos, 1):
            try:
                export.add(photo, _intact(photo), stem := stems.new(photo.name))
                sites[stem] = photo.site
                written.append(photo)
                on_written(photo)
            except BadPhoto as error:
                cause = f"its file can't be read: {error}; {len(photo.fruit)} fruit are left out"
                problems.append(Problem(photo.name, cause))
            on_progress(Progress("Exporting", done, len(dataset.photos)))
        export.finish()
        write_site_list(folder, sites)
        if continued := sorted(path.name for path in folder.glob("*-2.json")):
            cause = "its split is too large for one file, and goes on here; use all its files"
            problems += [Problem(name, cause) for name in continued]
    fruit = sum(len(photo.fruit) for photo in written)
    on_progress(Progress(f"Exported {fruit:,} fruit of {len(written):,} photos."))
    if format != CROPS and (count := sum(not photo.complete for photo in written)):
        on_progress(Progress(f"Photos not marked complete are in {out / INCOMPLETE}: {count}."))
    return problems


def can_hold(format: str, photo: LabelledPhoto) -> bool:
    """In a detector's format, a crop would pass for a photo that one fruit fills."""
    return not photo.crop or format == CROPS or WRITERS[format].takes_crops


def _without_unfit_crops(dataset: Dataset, format: str) -> tuple[Dataset, list[Problem]]:
    whole = tuple(photo for photo in dataset.photos if can_hold(format, photo))
    if len(whole) == len(dataset.photos):
        return dataset, []
    remedy = f"{format} is for whole photos; export them as {CROPS} or as a table"
    if not whole:
        raise PunnetError(f"All the pictures are crops of single fruit, and {remedy}.")
    cause = f"{len(dataset.photos) - len(whole):,} crops of single fruit are left out: {remedy}"
    return replace(dataset, photos=whole), [Problem(CROPS, cause)]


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

    def __init__(self, folder: Path, dataset: Dataset, writer: Writer) -> None:
        classes, self._writer = Classes.of(dataset), writer
        self._whole, self._partial = (
            Outgoing(place, classes, defaultdict(dict), dataset.attributes)
            for place in (folder, folder / INCOMPLETE)
        )

    def add(self, photo: LabelledPhoto, data: bytes, stem: str) -> None:
        data, new_suffix = portable(data)
        given = PurePosixPath(photo.name).suffix
        is_usual = given.lower() in PHOTO_SUFFIXES - _RARE_SUFFIXES
        name = stem + (new_suffix or (given if is_usual else ".jpg"))
        outgoing, split = self._whole if photo.complete else self._partial, exported_split(photo)
        folder = outgoing.folder / self._writer.photo_folder.format(split=split)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
        outgoing.splits[split][name] = photo

    def finish(self) -> None:
        for part in (self._whole, self._partial):
            if part.splits:
                self._writer.write(part)


class _Stems:
    """Hands out file stems that any system accepts, each only once.

    A numbered one is never another photo's own, whose labels it would get on coming back.
    """

    def __init__(self, dataset: Dataset) -> None:
        self._uses: Counter[str] = Counter()
        self._own = {loosely(_safe_stem(photo.name)) for photo in dataset.photos}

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
