"""Gives each scored file its row and its date."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path, PurePosixPath

from punnet.db.photos import storable
from punnet.decision.visits import Visit, visit_of
from punnet.platform.workspace import Workspace, cache

_DATED_BY = {
    "name": "Photos with no capture time, dated by the name of their file or folder",
    "file": "Photos with no capture time, dated by when their file was last saved, which may be"
    " later",
    "": "Photos with no date",
}


class Visits:
    def __init__(self, space: Workspace) -> None:
        self._uploads = cache.TRANSFERS.folder(space).resolve()
        self._store = space.folder.resolve() / "photos"

    def of(self, path: Path, name: str, captured: str | None) -> Visit:
        """The folders that the project keeps photos and uploads in say nothing of a row.

        A video stands for the folder of its frames.
        """
        path = path.absolute()
        stored, modified = path.is_relative_to(self._store), None
        if not (captured or stored):
            with suppress(OSError, ValueError, OverflowError):
                modified = date.fromtimestamp(
                    (path if path.parent.is_dir() else path.parent).stat().st_mtime
                )
        ours = stored or path.is_relative_to(self._uploads)
        above = () if ours else path.parts[1 : -len(PurePosixPath(name).parts)]
        return visit_of([storable(folder) for folder in above], name, captured, modified)


def how_dated(photos: Mapping[str, int]) -> list[str]:
    """What stood in for capture times, given the number of photos by each `dated_by`."""
    return [f"{words}: {photos[by]:,}." for by, words in _DATED_BY.items() if photos.get(by)]
