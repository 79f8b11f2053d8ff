"""Choosing a batch and taking a snapshot, each in a process of its own to show its memory."""

import multiprocessing
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from benchmarks.figures import Figure
from benchmarks.scale_project import ANNOTATORS, LEVELS
from punnet import Project
from punnet.core.edits import Edit, Grade
from punnet.core.schema import OCCLUSION

_ROUNDS = 5


def selection(folder: Path) -> Iterator[Figure]:
    """The features are generated, as describing crops goes on in the background between batches."""
    (choosing, moving, reach), memory = _apart(_select, folder)
    yield Figure(f"choosing a batch, slowest of {_ROUNDS}", choosing, "s", at_most=5)
    yield Figure("  moving the window of candidates, each 500 answers", moving, "s")
    yield Figure("  how far through the ungraded fruit its picks reach", 100 * reach, "%")
    yield Figure("  peak memory", memory, "MB")


def snapshot(folder: Path) -> Iterator[Figure]:
    (seconds, waited, compared), memory = _apart(_freeze, folder)
    yield Figure("snapshot", seconds, "s")
    yield Figure("  slowest save meanwhile", waited, "s")
    yield Figure("  comparing it with the one before", compared, "s")
    yield Figure("  peak memory", memory, "MB")


def _select(project: Project) -> tuple[float, ...]:
    from punnet.decision.selection import strategy_named
    from punnet.models.features.describer import FRUIT_WIDTH
    from punnet.platform.live.features import Described, FruitFeatures
    from punnet.platform.live.graders import LiveGraders

    space, random = project.space, np.random.default_rng(0)
    known = FruitFeatures(space)
    start = time.perf_counter()
    with space.db.read() as db:
        known.notice_edits(db)
    moving = time.perf_counter() - start
    for photo_id in known.stale:
        if photo := known._photo(photo_id):
            features = random.standard_normal((len(photo.fruit), FRUIT_WIDTH), np.float32)
            features[:, ::20] += 0.3 * np.array([[(one.id or 0) % 3] for one in photo.fruit])
            known.fruit[photo_id] = Described(photo, features)
    times, picked = [], []
    for _ in range(_ROUNDS):
        start = time.perf_counter()
        with space.db.read() as db:
            lesson = LiveGraders(db, known.fruit.values(), space.gate(db))
        picks = list(lesson.advise(OCCLUSION, strategy_named(None)).picks)
        times.append(time.perf_counter() - start)
        picked += picks
        del lesson
        _grade(project, picks[0])
    return max(times), moving, min(1, np.ptp(picked) / project.work.fruit_left()[OCCLUSION])


def _freeze(project: Project) -> tuple[float, ...]:
    def keep_saving() -> None:
        while not done.wait(0.1):
            start = time.perf_counter()
            _grade(project, len(waits) + 1)
            waits.append(time.perf_counter() - start)

    (task,) = project.work.take_fruit(ANNOTATORS[0], OCCLUSION, 1)
    _grade(project, task.fruit.id)  # or there would be nothing new to freeze
    done, waits, before = threading.Event(), [0.0], project.snapshots.all()[0].id
    saver = threading.Thread(target=keep_saving)
    start = time.perf_counter()
    saver.start()
    made = project.snapshots.freeze()
    frozen = time.perf_counter()
    done.set()
    saver.join()
    project.snapshots.compare(before, made)
    return frozen - start, max(waits), time.perf_counter() - frozen


def _grade(project: Project, fruit: int) -> None:
    grade = Grade(fruit=fruit, attribute=OCCLUSION, level=LEVELS[OCCLUSION][fruit % 3])
    project.save(ANNOTATORS[1], [Edit(changes=[grade])])


_Work = Callable[[Project], tuple[float, ...]]


def _apart(work: _Work, folder: Path) -> tuple[tuple[float, ...], float]:
    """What `work` returns, and its process's peak memory in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        result, peak = pool.submit(_on_project, work, folder), 0
        process = psutil.Process(next(iter(pool._processes)))
        while not result.done():
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        return result.result(), peak / 1e6


def _on_project(work: _Work, folder: Path) -> tuple[float, ...]:
    with Project(folder) as project:
        return work(project)
