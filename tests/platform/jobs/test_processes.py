import os
import subprocess
import sys
from types import SimpleNamespace

import psutil

from punnet.platform.jobs import processes
from punnet.platform.jobs.processes import living, owner_of, spawn, terminate
from tests.platform.jobs.waiting import until

STUBBORN = """
import signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
print("m\\u00fbre \\U0001f345", flush=True)
time.sleep(300)
"""


def test_a_job_is_out_of_the_terminals_reach_logs_utf8_and_can_always_be_ended(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")  # as on Windows
    monkeypatch.setattr(processes, "_SECONDS_TO_DIE", 0.1)
    child = spawn([sys.executable, "-c", STUBBORN], log := tmp_path / "log.txt")
    owner = owner_of(child)
    try:
        assert until(log.read_bytes).decode().strip() == "mûre 🍅"
        assert os.getpgid(child.pid) == child.pid
    finally:
        terminate(child)
    until(lambda: living(*owner.values()) is None, 10)


def test_on_windows_a_job_gets_its_own_group_and_console(tmp_path, monkeypatch):
    """A stand-in: it checks what Windows is asked for, not what Windows then does."""
    asked = {}

    def popen(_, **options):
        asked.update(options)
        return SimpleNamespace(wait=lambda: 0)

    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    monkeypatch.setattr(subprocess, "CREATE_NO_WINDOW", 0x8000000, raising=False)
    monkeypatch.setattr(psutil, "Popen", popen)
    spawn(["python"], tmp_path / "log.txt")
    assert (asked["creationflags"], asked["process_group"]) == (0x8000200, None)
