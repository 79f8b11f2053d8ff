"""Finds the photos to score and names them for the table, and says what it has to leave out."""

import os
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from punnet.core.errors import Problem, PunnetError
from punnet.core.images import PHOTO_SUFFIXES, is_litter
from punnet.core.video import VIDEO_SUFFIXES
from punnet.db.photos import storable

# Marks a folder of overlays, so that scoring the folder above it doesn't score them too.
OVERLAY_MARK = ".punnet-overlays"
_SOURCES_NAMED = 3
_VIDEO = "a video, which only scoring takes; import it to use its frames"
_LIVE_PHOTO = "the moving part of a Live Photo, whose still is scored"
_LIVE_PHOTO_BYTES = 15 << 20
_CAUSES = dict.fromkeys(VIDEO_SUFFIXES, _VIDEO) | dict.fromkeys(
    (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"), "an archive; unpack it and name the folder"
)
_UNKNOWN_KIND = "not a kind of photo that is read; if it is a picture, save it as JPEG"
# Labels, tables and notes lie beside photos as a matter of course, and hold no picture.
_NO_PICTURE = frozenset(
    (
        *(".txt", ".json", ".xml", ".yaml", ".yml", ".toml", ".csv", ".tsv", ".xlsx", ".parquet"),
        *(".html", ".md", ".log", ".ini", ".xmp", ".aae", ".lock", ".db", ".db-wal", ".db-shm"),
    )
)


class Inputs(NamedTuple):
    """`names` has each photo's path relative to its source, or its whole path if two share that."""

    names: dict[Path, str]
    problems: list[Problem]


def find_inputs(sources: Sequence[Path], project: Path, videos: bool = False) -> Inputs:
    """Refuses sources that hold no photo, nor any video if `videos` are wanted."""
    check_sources(sources)
    found = inputs_now_in(sources, project, videos)
    if not found.names:
        causes = "".join(f" {p.source}: {p.cause}." for p in found.problems[:_SOURCES_NAMED])
        raise PunnetError(f"Found no photos in {', '.join(map(str, sources))}.{causes}")
    return found


def check_sources(sources: Sequence[Path]) -> None:
    for source in sources:
        if not source.exists():
            raise PunnetError(f"{source} does not exist. Check the path.")


def inputs_now_in(sources: Sequence[Path], project: Path, videos: bool) -> Inputs:
    """`find_inputs`, for sources that may be empty or gone."""
    names: dict[Path, str] = {}
    problems = []
    for source in (Path(os.path.realpath(source)) for source in sources):
        found, depth = [], len(source.parts)
        if os.path.isfile(source):  # noqa: PTH113 (Path's own checks raise where access is denied)
            # A file that is named is tried, whatever it ends in.
            found = [(source, _CAUSES.get(source.suffix.lower()))]
        found = found or sorted(_walk(source, project), key=lambda one: one[0].parts)
        for path, cause in _with_videos(found) if videos else found:
            name = "/".join(path.parts[depth:]) or source.name
            if cause:
                problems.append(Problem(storable(name), cause))
            else:
                names.setdefault(path, name)
    uses = Counter(names.values())
    unique = {
        path: storable(name if uses[name] == 1 else path.relative_to(path.anchor).as_posix())
        for path, name in names.items()
    }
    return Inputs(unique, problems)


def in_words(sources: Sequence[Path]) -> str:
    """What a list of runs calls these, without saying where on the server they are."""
    names = ", ".join(source.resolve().name for source in sources[:_SOURCES_NAMED])
    more = len(sources) - _SOURCES_NAMED
    return storable(f"{names} and {more:,} more" if more > 0 else names)


def _with_videos(found: list[tuple[Path, str | None]]) -> Iterator[tuple[Path, str | None]]:
    """An iPhone saves a short video beside a still, and its fruit must not count twice."""
    any_video = any(cause == _VIDEO for _, cause in found)
    stills = {path.with_suffix("") for path, cause in found if any_video and not cause}
    for path, cause in found:
        if cause == _VIDEO:
            twin = path.suffix.lower() == ".mov" and path.with_suffix("") in stills
            cause = (
                _LIVE_PHOTO
                if twin and path.is_file() and path.stat().st_size < _LIVE_PHOTO_BYTES
                else None
            )
        yield path, cause


def _walk(source: Path, project: Path) -> Iterator[tuple[Path, str | None]]:
    """Each photo with None, and whatever else may hold pictures with why it can't be used."""
    ours = {project / name for name in ("photos", "cache", "jobs", "models")} - {source}
    waiting, entered = deque([source]), set[Path]()
    while waiting:
        folder = waiting.popleft()
        real = Path(os.path.realpath(folder))
        if real in entered or real in source.parents:
            yield folder, "a link to a folder that is read already, or that holds this one"
            continue
        entered.add(real)
        try:
            entries = list(os.scandir(folder))
        except FileNotFoundError:
            yield folder, "the folder has been moved, renamed or deleted"
            continue
        except OSError as error:
            yield folder, f"the folder can't be read: {error.strerror}"
            continue
        if real in ours or any(entry.name == OVERLAY_MARK for entry in entries):
            continue
        for entry in (entry for entry in entries if not is_litter(entry.name)):
            path = folder / entry.name
            ending = path.suffix.lower()
            if entry.is_dir(follow_symlinks=False):
                waiting.appendleft(path)
            elif entry.is_symlink() and os.path.isdir(path):  # noqa: PTH112
                waiting.append(path)  # Last, so that a folder goes by its own name if it can.
            elif ending in PHOTO_SUFFIXES:
                yield path, None
            elif entry.is_symlink() and not os.path.exists(path):  # noqa: PTH110
                yield path, "a link that leads nowhere; is its disk connected?"
            elif ending not in _NO_PICTURE:
                yield path, _CAUSES.get(ending, _UNKNOWN_KIND)
