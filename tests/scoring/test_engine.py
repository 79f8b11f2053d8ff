"""OpenVINO's one owner: first calls that meet, the caller's locale, and damaged compiled files."""

import os
import subprocess
import sys

import numpy as np
import pytest

from punnet.scoring import engine
from punnet.scoring.engine import Network
from tests.exact_models import cell_detector, colour_grader, fixed_detector

FIRST_CALLS = """
import faulthandler, locale, sys, threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import numpy as np
from punnet.scoring.runtime import openvino_runtime

faulthandler.dump_traceback_later(100, exit=True)
assert "openvino" not in sys.modules
sys.setswitchinterval(1e-5)
folder, together, done = Path(sys.argv[1]), threading.Barrier(6), threading.Event()
before, encodings = locale.setlocale(locale.LC_ALL), set()

def watch():
    while not done.wait(0.0005):
        encodings.add(locale.getencoding())

def first_call(name):
    together.wait()
    shape = (1, 32, 32, 3) if name == "grader" else None
    network = openvino_runtime(folder / "compiled", cores=2)(folder / name, shape)
    return network(np.full((1, 32, 32, 3), (255, 0, 0), np.uint8)).ravel().round().tolist()

threading.Thread(target=watch, daemon=True).start()
with ThreadPoolExecutor(6) as pool:
    answers = list(pool.map(first_call, ["grader", "detector"] * 3))
done.set()
assert answers == [[1, 0, 0], [0, 0, 32, 32, 1]] * 3, answers
assert (locale.setlocale(locale.LC_ALL), encodings) == (before, {locale.getencoding()})
with open(folder / "fruit.txt", "w") as file:
    file.write("m\\u00fbre")
"""
PICTURE = np.zeros((1, 32, 32, 3), np.uint8)


@pytest.mark.slow
def test_first_calls_that_meet_in_a_fresh_process_all_answer_and_keep_the_locale(tmp_path):
    colour_grader(tmp_path / "grader", "colour", ("red", "green", "blue"))
    cell_detector(tmp_path / "detector")
    env = {k: v for k, v in os.environ.items() if k != "LC_ALL"} | {"LC_CTYPE": "C.UTF-8"}
    for _ in range(6):  # The first compiles, and the others find its files.
        subprocess.run([sys.executable, "-c", FIRST_CALLS, tmp_path], env=env, check=True)


def test_numbers_are_read_in_the_plain_locale_and_the_callers_comes_back(monkeypatch):
    now = {engine.locale.LC_NUMERIC: "de_DE.UTF-8"}

    def setlocale(category, name=None):
        now[category] = name or now[category]
        return now[category]

    monkeypatch.setattr(engine.locale, "setlocale", setlocale)
    with pytest.raises(ZeroDivisionError), engine.openvino():
        assert list(now.values()) == ["C"]
        raise ZeroDivisionError
    assert list(now.values()) == ["de_DE.UTF-8"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda blob: blob.replace(np.float32(24).tobytes(), np.float32(7).tobytes()),
        lambda blob: blob[: len(blob) // 2],
        lambda blob: bytes(len(blob)),
        lambda blob: b"",
    ],
)
def test_a_damaged_compiled_file_is_compiled_again(tmp_path, damage):
    graph = fixed_detector(tmp_path / "model", [(0, 0, 24, 24, 0.5)]) / "model.xml"
    right = Network(graph, exact=True, cache=tmp_path / "compiled")(PICTURE)
    [kept] = (tmp_path / "compiled").iterdir()
    damaged = damage(kept.read_bytes())
    assert damaged != kept.read_bytes()
    kept.write_bytes(damaged)
    assert (Network(graph, exact=True, cache=tmp_path / "compiled")(PICTURE) == right).all()
    assert kept.read_bytes() != damaged


def test_a_sound_compiled_file_is_used_and_few_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "_COMPILED_FILES_KEPT", 2)
    for x in range(3):
        graph = fixed_detector(tmp_path / str(x), [(x, 0, 24, 24, 0.5)]) / "model.xml"
        Network(graph, cache=tmp_path / "compiled")
        for older in (tmp_path / "compiled").iterdir():
            os.utime(older, (0, older.stat().st_mtime - 10))
    assert len(list((tmp_path / "compiled").iterdir())) == 2
    monkeypatch.setattr(type(engine._core()), "compile_model", None)
    assert Network(graph, cache=tmp_path / "compiled")(PICTURE)[0, 0, 0] == 2


def test_a_cache_that_cannot_be_written_is_no_failure(tmp_path):
    graph = fixed_detector(tmp_path / "model", [(1, 0, 24, 24, 0.5)]) / "model.xml"
    assert Network(graph, cache=graph / "compiled")(PICTURE)[0, 0, 0] == 1
