"""Writes results where a user asks for them, without losing anything that the user put there."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from punnet.core.errors import PunnetError
from punnet.core.files import staged_file
from punnet.core.images import PHOTO_SUFFIXES, content_hash
from punnet.core.progress import OnProgress, Progress
from punnet.platform.scores.sources import OVERLAY_MARK
from punnet.platform.workspace import Workspace, cache


@contextmanager
def sparing(space: Workspace, out: Path, on_progress: OnProgress) -> Iterator[None]:
    """Write `out` inside this. A file there that is not as Punnet left it is copied aside first."""
    place = content_hash(os.fsencode(os.path.realpath(out)))
    last = cache.WRITTEN.read(space, place)
    if out.is_file() and out.stat().st_size and _digest(out).encode() != last:
        kept = _copy_aside(out)
        on_progress(Progress(f"{out.name} may hold your own work, so it is kept as {kept.name}."))
    yield
    cache.WRITTEN.keep(space, place, _digest(out).encode())


def overlays_beside(table: Path) -> Path:
    return table.with_name(f"{table.stem}-overlays")


class OverlayFolder:
    """Holds the overlays of one run. Its mark lists their hashes, which tells them from others."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._mark = folder, folder / OVERLAY_MARK

    def claim(self) -> None:
        if self._folder.exists() and not self._mark.exists() and any(self._folder.iterdir()):
            raise PunnetError(
                f"{self._folder} holds other files. Choose an empty folder for the overlays."
            )
        self.clear()
        with staged_file(self._mark) as draft:
            draft.write_bytes(b"\n")

    def add(self, name: str, jpeg: bytes) -> None:
        """Safe for threads."""
        target = self._folder / f"{name}.jpg"
        if target.exists():  # Somebody has drawn on it, or it would have been cleared.
            _copy_aside(target)
        with self._mark.open("ab") as mark:
            mark.write(f"{content_hash(jpeg)}\n".encode())
        with staged_file(target, disposable=True) as draft:
            draft.write_bytes(jpeg)

    def clear(self) -> None:
        """Delete the overlays of earlier runs, and the folder if nothing else is in it."""
        if not self._mark.exists():
            return
        listed = self._mark.read_text(encoding="ascii", errors="replace")
        drawn = set(listed.split())
        for path in sorted(self._folder.rglob("*"), reverse=True):
            if path.is_dir():
                with suppress(OSError):
                    path.rmdir()
            elif path.suffix == ".jpg" and (
                # Marks used to be empty, and an overlay is then known by its name, as in a.png.jpg.
                _digest(path) in drawn
                if listed
                else Path(path.stem.lower()).suffix in PHOTO_SUFFIXES
            ):
                path.unlink()
        if list(self._folder.iterdir()) == [self._mark]:
            self._mark.unlink()
            with suppress(OSError):
                self._folder.rmdir()


def _digest(file: Path) -> str:
    with suppress(OSError), file.open("rb") as data:
        return hashlib.file_digest(data, "sha256").hexdigest()
    return ""


def _copy_aside(file: Path) -> Path:
    names = (file.with_stem(f"{file.stem}-kept-{number}") for number in count(1))
    kept = next(name for name in names if not os.path.lexists(name))
    with staged_file(kept) as draft:
        shutil.copyfile(file, draft)
    return kept
