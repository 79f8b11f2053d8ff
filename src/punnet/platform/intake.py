"""Copies photo files into the project, for imports and for scored photos that get queued."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from punnet.core.errors import BadPhoto
from punnet.core.images import Frame, content_hash, decode, read_frame
from punnet.db.photos import keep_photo, note_photo, photo_by_hash, storable
from punnet.decision.scenes import look_clue, name_clue
from punnet.platform.workspace import Workspace

MAX_PHOTO_BYTES = 1024**3
_LOOK_SIDE = 64


@dataclass(frozen=True, slots=True)
class StoredPhoto:
    """A photo whose file is in the store. `clues` is empty when the project already has it."""

    source: Path
    name: str
    hash: str
    file: str
    frame: Frame
    clues: tuple[str, ...]


def store_photo(space: Workspace, path: Path, name: str, look: str | None = None) -> StoredPhoto:
    """Check and copy a photo. This is the slow half, done outside any write transaction.

    A caller that has decoded the photo passes its `look_clue`, which saves decoding it again.
    """
    try:
        if path.stat().st_size > MAX_PHOTO_BYTES:
            raise BadPhoto("the file is over the limit of 1 GB")
        data = path.read_bytes()
    except OSError as error:
        raise BadPhoto(error.strerror) from None
    digest, frame, name = content_hash(data), read_frame(data), storable(name)
    with space.db.read() as db:
        known = photo_by_hash(db, digest)
    if known and known.file:
        space.store.put(data, digest, Path(known.file).suffix)  # mends a lost file
        return StoredPhoto(path, name, digest, known.file, frame, ())
    # Decoding reads the whole file, so a truncated one stops here.
    clues = tuple(filter(None, (look or look_clue(decode(data, _LOOK_SIDE)), name_clue(name))))
    return StoredPhoto(path, name, digest, space.store.put(data, digest, path.suffix), frame, clues)


def admit_photo(db: Connection, photo: StoredPhoto) -> tuple[int, bool]:
    """Record a stored photo. Returns its id, and whether it is new to the project."""
    known = photo_by_hash(db, photo.hash)
    photo_id = note_photo(db, photo.hash, photo.name, photo.frame, photo.source)
    new = not (known and known.file)
    if new:
        keep_photo(db, photo_id, photo.file, photo.clues, photo.frame)
    return photo_id, new
