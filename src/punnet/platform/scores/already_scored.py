"""Tells which files a run's models have scored before, without decoding any."""

import hashlib
import stat
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from punnet.core.errors import Problem
from punnet.core.images import Frame
from punnet.core.scored import Trust
from punnet.db.photos import storable
from punnet.db.scorings import files_at, files_with, latest_among, sizes_seen, stored_trust
from punnet.platform.workspace import Workspace
from punnet.scoring.parallel import on_all_cores


class Stamp(NamedTuple):
    """Changes whenever a file does. Copying can keep the modification time, but not the other."""

    size: int
    times: str


class Earlier(NamedTuple):
    """A photo that `run` scored. It is `superseded` if other models have scored it since."""

    photo_id: int
    hash: str
    frame: Frame
    trust: Trust
    run: int
    superseded: bool


class File(NamedTuple):
    """`stamp` is from before the file is read, so a change during scoring shows the next time."""

    path: Path
    name: str
    stamp: Stamp
    earlier: Earlier | None


def stamp_of(path: Path) -> Stamp | str:
    """A file's stamp, or why it has none."""
    try:
        status = path.stat()
    except OSError as error:
        return error.strerror or str(error)
    if not stat.S_ISREG(status.st_mode):
        return "not an ordinary file"
    return Stamp(status.st_size, f"{status.st_mtime_ns} {status.st_ctime_ns}")


def recognise(
    space: Workspace, named: Sequence[tuple[Path, str]], runs: Collection[int]
) -> list[File | Problem]:
    """Set (path, name) pairs against what `runs` scored.

    A file with a new path or stamp is read and hashed, but only if some scored file had its size.
    """
    stamps = {path: stamp_of(path) for path, _ in named}
    present = {path: stamp for path, stamp in stamps.items() if isinstance(stamp, Stamp)}
    with space.db.read() as db:
        at = files_at(db, [storable(str(path)) for path in present])
        sizes = sizes_seen(db, {stamp.size for stamp in present.values()})
    rows = {
        path: row
        for path, stamp in present.items()
        if (row := at.get(storable(str(path)))) and (row.size, row.stamp) == stamp
    }
    maybe = [path for path, stamp in present.items() if path not in rows and stamp.size in sizes]
    hashes = dict(zip(maybe, on_all_cores(_hash, maybe), strict=True))
    with space.db.read() as db:
        copies = files_with(db, hashes.values())
        rows |= {path: copies[own] for path, own in hashes.items() if own in copies}
        scored = latest_among(db, {row.photo_id for row in rows.values()}, runs)
        trust = stored_trust(db, [(photo, run) for photo, (run, _) in scored.items()])
    earlier = {
        path: Earlier(
            row.photo_id, row.hash, Frame(row.width, row.height), trust[row.photo_id, by[0]], *by
        )
        for path, row in rows.items()
        if (by := scored.get(row.photo_id))
    }
    return [
        File(path, name, present[path], earlier.get(path))
        if path in present
        else Problem(name, str(stamps[path]))
        for path, name in named
    ]


def _hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""  # Scoring it will say what is wrong.
