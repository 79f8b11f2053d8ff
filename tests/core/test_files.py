import fcntl
import subprocess
import sys
from types import SimpleNamespace

import pytest

from punnet import PunnetError
from punnet.core import files
from punnet.core.files import scratch_folder, staged_file, sync

_KILLED_WRITER = """
import os, sys, pathlib, punnet.core.files as files
with files.staged_file(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    os._exit(9)
"""


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    out = tmp_path / "plan.csv"
    out.write_text("old")
    with pytest.raises(PunnetError, match="No space"), staged_file(out) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "old")


def test_the_next_write_clears_a_killed_writers_draft_and_spares_a_live_one(tmp_path):
    out = tmp_path / "plan.csv"
    with scratch_folder(tmp_path) as in_use:
        subprocess.run([sys.executable, "-c", _KILLED_WRITER, out])
        assert (len(list(tmp_path.iterdir())), out.exists()) == (2, False)
        with staged_file(out) as draft:
            draft.write_text("whole")
        assert set(tmp_path.iterdir()) == {out, in_use}


def test_on_a_mac_the_drives_own_cache_is_flushed_once(tmp_path, monkeypatch):
    """macOS is a stand-in here."""
    asked = []
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: asked.append(command))
    (tmp_path / "a").touch()
    sync(tmp_path / "a", tmp_path)
    assert asked == [51]
