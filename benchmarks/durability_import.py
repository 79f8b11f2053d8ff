"""How an import's time and memory grow, and what people who save meanwhile notice.

The photos are generated 640×480 JPEGs, each unlike the others, with boxes and two grades in COCO.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from sqlalchemy import func, select

from benchmarks.figures import Figure
from punnet import Project
from punnet.core.edits import Edit, Grade
from punnet.db.tables import batches, labels

BOXES = 10
_WIDTH, _HEIGHT = 640, 480
_TARGET_PHOTOS, _ANNOTATORS, _SEEDED_PHOTOS = 10_000, 8, 40
_CLASSES = ("green", "half ripe", "red")


def run(options: list[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks durability")
    parser.add_argument("--photos", type=int, default=_TARGET_PHOTOS)
    parser.add_argument("--no-tenfold", action="store_true", help="skip ten times as many photos")
    parser.add_argument("--no-saves", action="store_true", help="skip the import during saves")
    arguments = parser.parse_args(options)
    photos = arguments.photos
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source = write_source(folder / "source", photos)
        started = time.perf_counter()
        shutil.copytree(source, folder / "copy")
        yield Figure("import: baseline, only copying the files", time.perf_counter() - started, "s")
        seconds, cpu, peak = timed_import(folder / "once", source, photos)
        name = f"import: {photos:,} photos, {photos * BOXES:,} boxes"
        yield Figure(name, seconds, "s", at_most=60 if photos == _TARGET_PHOTOS else None)
        yield Figure(f"{name}, processor time", cpu, "s")
        yield Figure(f"{name}, peak memory", peak, "GB")
        if not arguments.no_saves:
            yield from _during_saves(folder, source, photos)
        if not arguments.no_tenfold:
            source = write_source(folder / "tenfold-source", 10 * photos)
            longer, _, peak = timed_import(folder / "tenfold", source, 10 * photos)
            yield Figure("import: ten times as many, time", longer / seconds, "×", at_most=11)
            yield Figure("import: ten times as many, peak memory", peak, "GB", at_most=2)


def write_source(folder: Path, photos: int, boxes: int = BOXES, seed: int = 0) -> Path:
    """A COCO folder. Different seeds give different photos."""
    (folder / "images").mkdir(parents=True)

    def one(index: int) -> tuple[str, str]:
        random = np.random.default_rng((seed, index))
        coarse = random.integers(0, 256, (12, 16, 3), np.uint8)
        pixels = cv2.resize(coarse, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_LINEAR)
        corners = (random.random((boxes, 2)) * (_WIDTH - 60, _HEIGHT - 60)).round(2).tolist()
        annotations = []
        for number, (x, y) in enumerate(corners, index * boxes):
            cv2.circle(pixels, (int(x) + 25, int(y) + 25), 25, (40, 80 * (number % 3), 200), -1)
            grades = {"category_id": number % 3, "attributes": {"occlusion": number // 3 % 3}}
            annotations.append({"id": number, "image_id": index, "bbox": [x, y, 50, 50], **grades})
        name = f"images/s{seed}p{index:06}.jpg"
        cv2.imwrite(str(folder / name), pixels, (cv2.IMWRITE_JPEG_QUALITY, 85))
        image = {"id": index, "file_name": name, "width": _WIDTH, "height": _HEIGHT}
        return json.dumps(image), json.dumps(annotations)[1:-1]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        images, annotations = (
            ",".join(part) for part in zip(*pool.map(one, range(photos)), strict=True)
        )
    classes = json.dumps([{"id": id, "name": name} for id, name in enumerate(_CLASSES)])
    document = f'{{"images": [{images}], "categories": {classes}, "annotations": [{annotations}]}}'
    (folder / "labels.json").write_text(document, encoding="utf-8")
    return folder


def timed_import(project: Path, source: Path, photos: int) -> tuple[float, float, float]:
    """The whole command's seconds, its processor seconds, and its peak memory in GB."""
    if not project.exists():
        Project.create(project, "tomato").close()
    command = [sys.executable, "-m", "punnet", "import", str(project), str(source), "--json"]
    started = time.perf_counter()
    with project.with_suffix(".json").open("wb") as output:
        child = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    seconds, answer = time.perf_counter() - started, project.with_suffix(".json").read_bytes()
    if child.returncode or json.loads(answer)["new_fruit"] != photos * BOXES:
        raise RuntimeError(f"The import did not bring everything in: {answer[:500]!r}")
    peak = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    return seconds, usage.ru_utime + usage.ru_stime, peak


def _during_saves(folder: Path, source: Path, photos: int) -> Iterator[Figure]:
    with Project.create(folder / "shared", "tomato") as project:
        project.import_(write_source(folder / "seeded", _SEEDED_PHOTOS, seed=1))
        stop = threading.Event()
        with ThreadPoolExecutor(_ANNOTATORS) as pool:
            people = [pool.submit(_annotate, project, f"P{n}", stop) for n in range(_ANNOTATORS)]
            try:
                time.sleep(3)
                began = time.perf_counter()
                timed_import(project.folder, source, photos)
            finally:
                stop.set()
        saves = [save for person in people for save in person.result()]
        with project.space.db.read() as db:
            kept = set(
                db.scalars(select(batches.c.key).join(labels).where(labels.c.source != "import"))
            )
            imported = db.scalar(select(func.count()).where(labels.c.source == "import")) or 0
    lost = sum(key not in kept for key, _, _ in saves)
    yield Figure(f"import during saves: of {len(saves):,} saves, lost", lost, at_most=0)
    owed = 2 * BOXES * (photos + _SEEDED_PHOTOS)
    yield Figure("import during saves: imported grades lost", owed - imported, at_most=0)
    for when, during in (("before it", False), ("during it", True)):
        waits = [1000 * wait for _, at, wait in saves if (at >= began) == during]
        yield Figure(f"import during saves: a save {when}, median", float(np.median(waits)), "ms")
        slow = float(np.percentile(waits, 95))
        yield Figure(f"import during saves: a save {when}, 95th percentile", slow, "ms")


def _annotate(project: Project, name: str, stop: threading.Event) -> list[tuple[str, float, float]]:
    """Grade about twice a second. Returns each acknowledged save's key, start and duration."""
    random, saves = np.random.default_rng(list(name.encode())), []
    while not stop.wait(random.uniform(0.2, 0.8)):
        fruit = int(random.integers(1, _SEEDED_PHOTOS * BOXES))
        edit = Edit(changes=(Grade(fruit=fruit, attribute="occlusion", level=str(fruit % 3)),))
        started = time.perf_counter()
        (outcome,) = project.save(name, [edit])
        if outcome.status != "saved":
            raise RuntimeError(f"A save was refused: {outcome.message}")
        saves.append((outcome.key, started, time.perf_counter() - started))
    return saves
