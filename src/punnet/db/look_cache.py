"""Keeps a large project's index of looks in a file, since building it takes seconds."""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np
from sqlalchemy import Connection, select

from punnet.core.files import scratch_folder, sync
from punnet.db.tables import looks, photos
from punnet.decision.copies.look_index import LookIndex


def cached_index(db: Connection, folder: Path) -> tuple[LookIndex, int]:
    """An index, and the id of the last look in it."""
    for file in folder.glob("*.index"):
        with suppress(OSError, ValueError):
            last = int(file.name.split("-")[0])
            if file.name == _name(db, last, file.stat().st_size):
                return LookIndex(np.asarray(np.memmap(file, np.uint8, "r"))), last
    return LookIndex(), 0


def keep_index(db: Connection, folder: Path, index: LookIndex, last: int) -> None:
    with suppress(OSError):  # A full disk, or a file that is in use on Windows, costs only time.
        older = list(folder.glob("*.index"))
        with scratch_folder(folder) as scratch:
            draft = scratch / "index"
            with draft.open("wb") as out:
                size = sum(out.write(part.data) for part in index.pack())
            sync(draft)
            kept = draft.replace(folder / _name(db, last, size))
        for file in set(older) - {kept}:
            file.unlink()


def _name(db: Connection, last: int, size: int) -> str:
    """It differs for a file cut short, and for a database that has gone another way."""
    query = select(photos.c.hash, photos.c.created, looks.c.codes).join_from(looks, photos)
    mark = repr([*(db.execute(query.where(looks.c.id == last)).first() or ()), size])
    return f"{last}-{hashlib.sha256(mark.encode()).hexdigest()[:16]}.index"
