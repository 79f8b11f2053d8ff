"""Files in the project's cache that appear whole, in folders that stay within a size."""

import os
from contextlib import suppress
from pathlib import Path

from punnet.core.errors import PunnetError
from punnet.core.files import staged_file


def keep(file: Path, data: bytes) -> None:
    """Nothing depends on it, so a full disk is no failure."""
    with suppress(PunnetError), staged_file(file, disposable=True) as draft:
        draft.write_bytes(data)


def trim(folder: Path, max_bytes: int) -> None:
    """Delete the oldest files until the rest fit."""
    with suppress(FileNotFoundError):  # none yet, or another process is at it too
        found = [one for one in os.scandir(folder) if one.is_file()]
        files = [(one.stat().st_mtime, one.stat().st_size, one.path) for one in found]
        for _, size, path in sorted(files, reverse=True):
            if (max_bytes := max_bytes - size) < 0:
                Path(path).unlink()
