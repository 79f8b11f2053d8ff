"""The private folder that holds Gradio's uploads and downloads while the server runs."""

import atexit
import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

_PREFIX = "punnet-web-"
_LOCK = "in-use.lock"


@cache
def scratch_folder() -> Path:
    """Made once, since Gradio keeps one for the process, and deleted when the process ends."""
    _remove_abandoned()
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    lock = FileLock(folder / _LOCK, thread_local=False)
    lock.acquire()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    atexit.register(lock.release)
    os.environ["GRADIO_TEMP_DIR"] = str(folder)
    return folder


def _remove_abandoned() -> None:
    """A killed server leaves its folder behind, but not its hold on the lock."""
    for lock in list(Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_LOCK}")):
        with suppress(OSError), FileLock(lock, blocking=False):
            shutil.rmtree(lock.parent, ignore_errors=True)
