"""The processes that do jobs, on Linux, macOS and Windows."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from punnet.db.jobs import Owner

_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_TO_DIE = 5


def spawn(command: Sequence[str], log: Path) -> psutil.Process:
    """Start a process that outlives this one, and that Ctrl-C in this terminal doesn't reach."""
    if sys.platform == "win32":
        # It gets a hidden console of its own, so closing this one's window spares it too.
        flags, group = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW, None
    else:
        flags, group = 0, 0  # A new session, not just a group, would make Linux ignore niceness.
    # Output to a file is otherwise in the system's own encoding, which on Windows isn't UTF-8.
    environment = os.environ | {"PYTHONIOENCODING": "utf-8:backslashreplace"}
    with log.open("ab") as file:
        child = psutil.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            env=environment,
            creationflags=flags,
            process_group=group,
        )
    threading.Thread(target=child.wait, daemon=True).start()
    return child


def owner_of(process: psutil.Process) -> Owner:
    return {"pid": process.pid, "process_started": process.create_time()}


def living(pid: int, started: float) -> psutil.Process | None:
    """The process that was recorded so, unless it has ended."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if abs(process.create_time() - started) < 2 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def terminate(process: psutil.Process) -> None:
    """End a process and all that it started, and wait until it is gone."""
    with suppress(psutil.NoSuchProcess):
        started = process.create_time()
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.terminate()
        if not wait_for(lambda: living(process.pid, started) is None, _SECONDS_TO_DIE):
            process.kill()


def wait_for(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    return met


@contextmanager
def stop_requests(file: Path) -> Iterator[threading.Event]:
    """An event that is set once `file` exists. Windows has no signal that a job could catch."""
    stop = threading.Event()

    def look() -> None:
        while not stop.wait(_SECONDS_BETWEEN_LOOKS):
            if file.exists():
                stop.set()

    threading.Thread(target=look, daemon=True).start()
    try:
        yield stop
    finally:
        stop.set()
