"""Writes out of sight, so that a file or folder appears whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from punnet.core.errors import PunnetError

# What a killed run leaves under this name is hidden, and does not block the next run.
_SCRATCH = ".partial-"


@contextmanager
def staged_file(out: Path) -> Iterator[Path]:
    """A path to write, which then replaces `out`."""
    with _scratch(out.parent, out) as scratch:
        yield scratch / out.name
        (scratch / out.name).replace(out)


@contextmanager
def staged_folder(out: Path) -> Iterator[Path]:
    """A folder to fill, which then becomes `out`. That must be new or empty."""
    if not out.exists():
        with staged_file(out) as folder:
            folder.mkdir()
            yield folder
        return
    if not out.is_dir() or any(not path.name.startswith(_SCRATCH) for path in out.iterdir()):
        raise PunnetError(f"{out} is already there and not empty. Name a new or empty folder.")
    # An empty folder is kept, as it may be a mount point or somebody's working directory.
    with _scratch(out, out) as scratch:
        yield scratch
        for child in sorted(scratch.iterdir(), key=Path.is_file):
            child.rename(out / child.name)


@contextmanager
def _scratch(parent: Path, out: Path) -> Iterator[Path]:
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=parent) as scratch:
            yield Path(scratch)
    except OSError as error:
        raise PunnetError(
            f"{out} can't be written: {error.strerror or error}. Make room or choose another place."
        ) from None
