"""Finds the file of a photo that was only scored, and keeps copies of some that are to go."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Row, select

from punnet.core.errors import BadPhoto
from punnet.core.images import content_hash, read_photo
from punnet.db.tables import scored_files
from punnet.platform.workspace import Workspace, cache


def original_of(space: Workspace, photo: Row[Any]) -> Path | None:
    """A file that is still the very photo that was scored, for a row of `photos`."""
    if photo.file:
        return space.store.path(photo.file)
    for path in _places(space, photo):
        with suppress(BadPhoto):
            if content_hash(read_photo(path)) == photo.hash:
                return path
    return None


def keep_originals(space: Workspace, photos: Iterable[Row[Any]]) -> None:
    """Where the cache lacks room for all, the last ones stay."""
    for row in photos:
        if row.file is None and (path := original_of(space, row)):
            cache.TO_CHECK.keep(space, row.hash + path.suffix, path.read_bytes())


def _places(space: Workspace, photo: Row[Any]) -> Iterator[Path]:
    with space.db.read() as db:
        seen = db.scalars(select(scored_files.c.path).filter_by(photo_id=photo.id)).all()
    yield from map(Path, seen)
    yield from cache.TO_CHECK.folder(space).glob(f"{photo.hash}.*")
