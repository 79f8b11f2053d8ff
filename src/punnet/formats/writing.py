"""Exports a dataset as a folder that stands alone."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

from punnet.core.errors import Problem, PunnetError
from punnet.core.images import PHOTO_SUFFIXES
from punnet.core.labelled import Dataset, LabelledPhoto
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.formats.outgoing import Classes, Outgoing
from punnet.formats.registry import REGISTRY
from punnet.formats.source import loosely
from punnet.formats.splits import UNASSIGNED
from punnet.formats.staging import staged_folder

FORMATS = tuple(sorted(REGISTRY))
INCOMPLETE = "incomplete"

_UNSAFE_IN_NAMES = re.compile(r'[<>:"|?*\x00-\x1f]|^\.|^__MACOSX')
_MAX_STEM_BYTES = 200


def write_dataset(
    dataset: Dataset, out: Path, format: str, on_progress: OnProgress = quietly
) -> list[Problem]:
    """Write photos and labels into the new or empty folder `out`; name the photos left out.

    A trainer takes whatever has no box for background, so photos that are not complete form a
    second dataset in `incomplete/`.
    """
    if format not in REGISTRY:
        raise PunnetError(f"There is no format '{format}'. Use {' or '.join(FORMATS)}.")
    if not dataset.photos:
        raise PunnetError("There are no photos to export. Import some first.")
    classes, problems = Classes.of(dataset), []
    with staged_folder(out) as folder:
        whole = Outgoing(folder, classes, defaultdict(dict))
        partial = Outgoing(folder / INCOMPLETE, classes, defaultdict(dict))
        stems: set[str] = set()
        for done, photo in enumerate(dataset.photos, 1):
            try:
                data = photo.path.read_bytes()
            except OSError as error:
                problems.append(Problem(photo.name, f"its file can't be read: {error.strerror}"))
            else:
                _add(whole if photo.complete else partial, photo, _file_name(photo, stems), data)
            on_progress(Progress("Exporting", done, len(dataset.photos)))
        for part in (whole, partial):
            if part.splits:
                REGISTRY[format].write(part)
    if count := sum(map(len, partial.splits.values())):
        on_progress(Progress(f"Photos not marked complete are in {out / INCOMPLETE}: {count}."))
    return problems


def _add(outgoing: Outgoing, photo: LabelledPhoto, name: str, data: bytes) -> None:
    split = photo.split or UNASSIGNED
    folder = outgoing.folder / "images" / split
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(data)
    outgoing.splits[split][name] = photo


def _file_name(photo: LabelledPhoto, stems: set[str]) -> str:
    """A name that any system accepts, with a stem that is not yet in `stems` and is added."""
    given = PurePosixPath(photo.name.replace("\\", "/"))
    safe = _UNSAFE_IN_NAMES.sub("_", given.stem.strip()) or "photo"
    stem = base = safe.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    copy = 1
    while loosely(stem) in stems:
        copy += 1
        stem = f"{base}-{copy}"
    stems.add(loosely(stem))
    # Trainers pass over .jfif files, and decoders go by a file's content.
    return stem + (given.suffix if given.suffix.lower() in PHOTO_SUFFIXES - {".jfif"} else ".jpg")
