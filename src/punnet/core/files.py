"""The one way to write a file or folder: whole or not at all, and with no litter after a kill."""

import os
import shutil
import socket
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from punnet.core.errors import PunnetError

DRAFT = ".partial-"
# A draft's name holds its computer and process, since a folder may be shared between computers.
_OWN_DRAFT = f"{DRAFT}{zlib.crc32(socket.gethostname().encode()):08x}-"


@contextmanager
def scratch_folder(parent: Path, *, sweep: bool = True) -> Iterator[Path]:
    """A hidden folder in `parent`, deleted afterwards. It first sweeps up after killed writers."""
    parent.mkdir(parents=True, exist_ok=True)
    if sweep:
        sweep_drafts(parent)
    with tempfile.TemporaryDirectory(prefix=f"{_OWN_DRAFT}{os.getpid()}-", dir=parent) as scratch:
        yield Path(scratch)


def sweep_drafts(folder: Path) -> None:
    """Delete the drafts in `folder` whose writers have died."""
    for draft in folder.glob(f"{_OWN_DRAFT}[0-9]*-*"):
        if _has_died(int(draft.name.split("-")[2])):
            shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def staged_file(out: Path, *, disposable: bool = False) -> Iterator[Path]:
    """A path to write, which then replaces `out` and is on disk.

    A `disposable` file, such as one of thousands in a cache, is whole too. It is spared the wait
    for the disk and the look through its folder for old drafts.
    """
    with _explained(out), scratch_folder(out.parent, sweep=not disposable) as scratch:
        draft = scratch / out.name
        yield draft
        if not disposable:
            sync(draft)
        draft.replace(out)
        if not disposable:
            sync(out.parent)


@contextmanager
def staged_folder(out: Path) -> Iterator[Path]:
    """A folder to fill, which then becomes `out`. That must be new or empty.

    Files that must outlast a power cut are the caller's to `sync`.
    """
    if not out.exists():
        with staged_file(out) as folder:
            folder.mkdir()
            yield folder
        return
    if not out.is_dir() or any(not path.name.startswith(DRAFT) for path in out.iterdir()):
        raise PunnetError(f"{out} is already there and not empty. Name a new or empty folder.")
    # An empty folder is kept, as it may be a mount point or somebody's working directory.
    with _explained(out), scratch_folder(out) as scratch:
        yield scratch
        for child in sorted(scratch.iterdir(), key=Path.is_file):
            child.rename(out / child.name)


def sync(*paths: Path) -> None:
    """Wait until these files, or these folders' lists of names, are on disk."""
    for path in paths:
        if path.is_dir() and sys.platform == "win32":
            continue  # Windows can't open a folder.
        descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
        try:
            os.fsync(descriptor)
            if sys.platform == "darwin" and path == paths[-1]:
                import fcntl

                # On a Mac, fsync leaves the data in the drive's own cache. One full flush empties
                # it for every file before. Shared and some external drives don't offer it.
                with suppress(OSError):
                    fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        finally:
            os.close(descriptor)


def _has_died(pid: int) -> bool:
    try:  # A zombie is a dead process whose parent has not asked after it yet.
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


@contextmanager
def _explained(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PunnetError(
            f"{out} can't be written: {error.strerror or error}. Make room or choose another place."
        ) from None
