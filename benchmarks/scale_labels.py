"""The work that goes through every label, each from the start of a process of its own."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.figures import Figure

_OPEN = "import sys, punnet; project = punnet.Project(sys.argv[1]); "
_LOAD = "project.snapshots.load(project.snapshots.freeze())"


def measure(folder: Path, match: str) -> Iterator[Figure]:
    """The page's export and training are the same jobs as the commands'."""
    punnet, project = ["-m", "punnet"], str(folder.resolve())
    jobs = {
        "punnet status, for comparison": [*punnet, "status", project],
        "punnet decide": [*punnet, "decide", project, "--out", "decided.csv"],
        "Project.decide": ["-c", f"{_OPEN}project.decide()", project],
        **{
            f"punnet export, {format}": [*punnet, "export", project, "out", "--format", format]
            for format in ("coco", "yolo", "csv")
        },
        "freezing and loading a snapshot to train on": ["-c", _OPEN + _LOAD, project],
    }
    for name, arguments in jobs.items():
        if match in name:
            seconds, memory = _cost(arguments)
            yield Figure(f"{name}: CPU time", seconds, "s")
            yield Figure("  peak memory", memory, "MB")


def _cost(arguments: list[str]) -> tuple[float, float]:
    """The CPU seconds and the peak MB of Python with these arguments, run in an empty folder."""
    before, peak = os.times(), 0
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as said:
        command = [sys.executable, *arguments]
        process = psutil.Popen(command, cwd=scratch, stdout=said, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        if process.returncode:
            said.seek(0)
            raise ChildProcessError(said.read().decode())
    after = os.times()
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system, peak / 1e6
