"""The workbench on 12 MP photos: a real `punnet serve`, default settings, and Chromium."""

import argparse
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.etree import ElementTree

import psutil
from playwright.sync_api import Browser, sync_playwright

from benchmarks import workbench_editor, workbench_keys, workbench_team
from benchmarks.data import DATA
from benchmarks.figures import Figure
from punnet import Project
from punnet.core.edits import AddFruit, Edit, SetComplete
from punnet.core.images import find_photos
from punnet.platform.jobs.tasks import TrainTask
from tests.annotate.driving import launch_chromium, server_process

_VAL_PHOTOS = 2
_SETTLE_SECONDS = 180
_IDLE_CORES = 0.1


def run(options: list[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks workbench", description=__doc__)
    parser.add_argument("--skip-sam", action="store_true", help="leave out embedding and mIoU")
    parser.add_argument("--while-training", action="store_true", help="time keys again, training")
    arguments = parser.parse_args(options)
    with (
        tempfile.TemporaryDirectory() as scratch,
        _boxed_project(Path(scratch, "project")) as project,
        server_process(project.folder) as (process, url),
    ):
        server = psutil.Process(process.pid)
        with _sampling_memory(server) as samples:
            with sync_playwright() as playwright:
                browser = launch_chromium(playwright)
                yield from _in_browser(browser, url, project, server, arguments.while_training)
            workbench_team.add_work(project)
            _wait_until_idle(server)
            yield from workbench_team.figures(url, project)
        yield from _memory_figures(samples)
        process.terminate()
        process.wait()
    if not arguments.skip_sam:
        from benchmarks import sam

        yield from sam.figures()


def _in_browser(
    browser: Browser, url: str, project: Project, server: psutil.Process, while_training: bool
) -> Iterator[Figure]:
    _wait_until_idle(server)
    yield from workbench_keys.figures(browser, url, project, "occlusion")
    _wait_until_idle(server)
    yield from workbench_editor.figures(browser, url, project)
    if while_training:
        _wait_until_idle(server)
        with _training(project):
            yield from workbench_keys.figures(browser, url, project, "ripeness", ", while training")


def _boxed_project(folder: Path) -> Project:
    """The photos with the boxes of their VOC files, and no grades."""
    project = Project.create(folder, "tomato")
    paths = find_photos(DATA / "tomato-12mp")
    for photo, path in enumerate(paths, 1):
        project.import_(path, split="val" if photo > len(paths) - _VAL_PHOTOS else "train")
        voc = ElementTree.parse(DATA / "tomato-12mp" / "annotations" / f"{path.stem}.xml")
        boxes = [
            [float(box.findtext(edge)) for edge in ("xmin", "ymin", "xmax", "ymax")]
            for box in voc.iter("bndbox")
        ]
        adds = [AddFruit(fruit=f"{photo}-{n}", photo=photo, xyxy=b) for n, b in enumerate(boxes)]
        project.save("VOC", [Edit(changes=adds)])
    return project


@contextmanager
def _training(project: Project) -> Iterator[None]:
    """A train job that is past its preparations when the block starts, and outlasts it."""
    photos = range(1, project.status().photos + 1)
    project.save("VOC", [Edit(changes=[SetComplete(photo=photo) for photo in photos])])
    job = project.jobs.start(TrainTask())

    def stage() -> str:
        now = project.jobs.get(job.id)
        if now.state != "running":
            raise RuntimeError(f"The train job is {now.state}: {now.error or now.result}")
        return now.report().stage

    try:
        while not stage().startswith("Training"):
            time.sleep(0.5)
        yield
        stage()
    finally:
        if project.jobs.get(job.id).state == "running":
            project.jobs.cancel(job.id)


def _family(server: psutil.Process) -> list[psutil.Process]:
    return [server, *server.children(recursive=True)]


def _wait_until_idle(server: psutil.Process) -> None:
    """Let one-off work end, such as describing new fruit. Learning from each key is timed."""

    def cpu_seconds() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in _family(server))

    for _ in range(_SETTLE_SECONDS // 2):
        with suppress(psutil.NoSuchProcess):
            before = cpu_seconds()
            time.sleep(2)
            if cpu_seconds() - before < 2 * _IDLE_CORES:
                return


@contextmanager
def _sampling_memory(server: psutil.Process) -> Iterator[list[list[float]]]:
    """Each process's resident GB, server first. Pages that they share count once for each."""
    samples: list[list[float]] = []
    done = threading.Event()

    def sample() -> None:
        while not done.wait(0.2):
            with suppress(psutil.NoSuchProcess):
                samples.append([process.memory_info().rss / 1e9 for process in _family(server)])

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        done.set()
        sampler.join()


def _memory_figures(samples: list[list[float]]) -> Iterator[Figure]:
    peak = max(samples, key=sum)
    yield Figure("Memory, server and its children: peak", sum(peak), "GB", at_most=3)
    yield Figure("Memory: the server's own part of that peak", peak[0], "GB")
    yield Figure("Memory, server and its children: at the end", sum(samples[-1]), "GB")
