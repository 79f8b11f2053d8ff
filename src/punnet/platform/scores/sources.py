"""Finds the photos to score, and names them for the table."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from punnet.core.errors import PunnetError
from punnet.core.images import find_photos
from punnet.db.photos import storable

# Marks a folder of overlays, so that scoring the folder above it doesn't score them too.
OVERLAY_MARK = ".punnet-overlays"
_SOURCES_NAMED = 3


def name_photos(sources: Sequence[Path], project: Path) -> dict[Path, str]:
    """Each photo's path relative to its source, or its whole path where two would share that."""
    check_sources(sources)
    if names := photos_now_in(sources, project):
        return names
    raise PunnetError(f"Found no photos in {', '.join(map(str, sources))}.")


def check_sources(sources: Sequence[Path]) -> None:
    for source in sources:
        if not source.exists():
            raise PunnetError(f"{source} does not exist. Check the path.")


def photos_now_in(sources: Sequence[Path], project: Path) -> dict[Path, str]:
    """`name_photos`, for sources that may be empty or gone."""
    names: dict[Path, str] = {}
    for source in (source.resolve() for source in sources):
        if source.is_file():
            names.setdefault(source, source.name)
            continue
        found, depth = find_photos(source), len(source.parts)
        folders = {path.parent for path in found}
        above = {one for folder in folders for one in (folder, *folder.parents)}
        ours = {one for one in above if one.is_relative_to(source) and _holds_overlays(one)}
        if project.is_relative_to(source):
            ours |= {project / "photos", project / "cache", project / "jobs"}
        wanted = {one for one in folders if ours.isdisjoint((one, *one.parents))}
        for path in found:
            if path.parent in wanted:
                names.setdefault(path, "/".join(path.parts[depth:]))
    uses = Counter(names.values())
    return {
        path: storable(name if uses[name] == 1 else path.relative_to(path.anchor).as_posix())
        for path, name in names.items()
    }


def in_words(sources: Sequence[Path]) -> str:
    """What a list of runs calls these, without saying where on the server they are."""
    names = ", ".join(source.resolve().name for source in sources[:_SOURCES_NAMED])
    more = len(sources) - _SOURCES_NAMED
    return storable(f"{names} and {more:,} more" if more > 0 else names)


def _holds_overlays(folder: Path) -> bool:
    return (folder / OVERLAY_MARK).exists()
