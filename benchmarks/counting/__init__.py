"""Counts of fruit in videos, against the truth and against Ultralytics' `track`.

The videos are generated camera moves over real labelled photos, with shake, blur, a pause, a
reversal and passing leaves. The row is flat, so they have no parallax. Melon's real frames do.
The truth is the labelled fruit that the detector finds in at least half of the sharp, clear stills
that show them. A count is every row of the table, whether or not it lies on a labelled fruit.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import NDArray

from benchmarks.counting import melon, peer
from benchmarks.counting.clips import Row, Walk, in_row
from benchmarks.data import tomato
from benchmarks.figures import Figure
from benchmarks.score import apart
from punnet import Project
from punnet.core.boxes import iou, match
from punnet.core.images import encode_jpeg

_PARTS = ("count", "peer", "speed", "memory", "melon")
# Pictures' widths a second, and whether it goes the other way.
_WALKS = {
    "steady": (0.5, False),
    "half the pace": (0.25, False),
    "twice the pace": (1.0, False),
    "the other way": (0.5, True),
}
_EDGES = ["x1", "y1", "x2", "y2"]
_TIMED_PHOTOS, _LONGER = 12, 6


def run(options: list[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks counting", description=__doc__)
    parser.add_argument("--project", type=Path, required=True, help="trained; it is not changed")
    parser.add_argument("--part", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--photos", type=int, help="for the counts; default: the whole split")
    parser.add_argument("--height", type=int, default=1080, help="for the counts")
    parser.add_argument("--rate", type=int, default=30, help="frames a second, for the counts")
    parser.add_argument("--trackers", nargs="+", default=peer.TRACKERS, help="Ultralytics'")
    asked = parser.parse_args(options)
    photos = [photo for photo in tomato().photos if photo.split == asked.split]

    def row_of(count: int | None, height: int = 1080) -> Row:
        return Row(photos[:: len(photos) // (count or len(photos))][:count], height)

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        project = shutil.copytree(asked.project, scratch / "project")
        if {"count", "peer"} & {*asked.part}:
            yield from _counts(asked, row_of(asked.photos, asked.height), project, scratch)
        if {"speed", "memory"} & {*asked.part}:
            walk = Walk(row_of(_TIMED_PHOTOS), *_WALKS["steady"], 30, 0)
            clip, seconds = walk.write(scratch / "timed.mp4"), len(walk.cameras()) / walk.rate
            if "speed" in asked.part:
                yield from _speed(project, clip, seconds, asked.trackers[0])
            if "memory" in asked.part:
                longer = Walk(row_of(min(len(photos), _LONGER * _TIMED_PHOTOS)), 0.5, False, 30, 0)
                yield from _memory(project, clip, longer.write(scratch / "longer.mp4"))
        if "melon" in asked.part:
            yield from melon.figures(scratch)


def _counts(asked: argparse.Namespace, row: Row, folder: Path, scratch: Path) -> Iterator[Figure]:
    counts, clips = {}, {}
    with Project(folder) as project:
        visible = _visible(project, row, scratch / "stills")
        truth = int(visible.sum())
        yield Figure(f"Truth: of {len(visible)} labelled fruit, the detector sees", truth)
        for seed, (name, how) in enumerate(_WALKS.items()):
            if name != "steady" and "count" not in asked.part:
                break
            walk = Walk(row, *how, asked.rate, seed)
            clips[name], cameras = walk.write(scratch / f"{name}.mp4"), walk.cameras()
            table = project.score(clips[name]).table
            counts[name] = len(table)
            placed = zip(table[_EDGES].to_numpy(), table["time"], strict=True)
            boxes = np.vstack([in_row(box, cameras[round(at * walk.rate)]) for box, at in placed])
            yield Figure(f"{name}: count", len(table))
            yield Figure("  error", abs(len(table) / truth - 1) * 100, "%", at_most=10)
            if name != "steady":
                change = abs(len(table) / counts["steady"] - 1) * 100
                yield Figure("  change from steady", change, "%", at_most=5)
            yield from _explained(row, visible, boxes, list(table["ripeness"]))
    if "peer" in asked.part:
        own = statistics.mean(abs(count / truth - 1) for count in counts.values())
        errors = []
        for tracker in asked.trackers:
            theirs = [apart(peer.track, folder, clip, tracker)[0] for clip in clips.values()]
            for name, count in zip(clips, theirs, strict=True):
                yield Figure(f"Ultralytics with {tracker}, {name}: count", count)
            errors.append(statistics.mean(abs(count / truth - 1) for count in theirs))
        yield Figure("Mean error: Punnet", 100 * own, "%")
        yield Figure("Mean error: Ultralytics, with its best tracker", 100 * min(errors), "%")
        yield Figure("  Punnet's share of that", own / max(min(errors), 1e-9), "×", at_most=0.5)


def _visible(project: Project, row: Row, folder: Path) -> NDArray[np.bool_]:
    folder.mkdir()
    places = np.arange(0, row.pixels.shape[1], row.window / 4)
    cameras = {f"{number}.jpg": row.camera(x) for number, x in enumerate(places)}
    for name, warp in cameras.items():
        (folder / name).write_bytes(encode_jpeg(row.seen(warp), 92))
    table = project.score(folder, walk=False).table
    found, shown = np.zeros((2, len(row.xyxy)))
    for name, warp in cameras.items():
        (frame,) = in_row([0, 0, row.width, row.height], warp)
        inside = (row.xyxy[:, 0] >= frame[0]) & (row.xyxy[:, 2] <= frame[2])
        boxes = in_row(table.loc[table["photo"] == name, _EDGES].to_numpy(), warp)
        hit = list(match(boxes, row.xyxy.clip(frame[[0, 1, 0, 1]], frame[[2, 3, 2, 3]])).values())
        shown += inside
        found[hit] += inside[hit]
    return (found > 0) & (2 * found >= shown)


def _explained(row: Row, visible: NDArray, boxes: NDArray, ripeness: list[str]) -> Iterator[Figure]:
    """Misses and extras can cancel, so each is given."""
    pairs = match(boxes, row.xyxy)
    hit, extra = list(pairs.values()), [at for at in range(len(boxes)) if at not in pairs]
    doubles = int((iou(boxes[extra], boxes[list(pairs)]).max(axis=1) >= 0.5).sum())
    yield Figure("  of the truth, counted", 100 * visible[hit].sum() / visible.sum(), "%")
    yield Figure("  counted twice", doubles)
    yield Figure("  other labelled fruit", int((~visible[hit]).sum()))
    yield Figure("  on no label", len(extra) - doubles)
    right = statistics.mean(ripeness[own] == row.ripeness[label] for own, label in pairs.items())
    yield Figure("  ripeness as labelled", 100 * right, "%")


def _speed(project: Path, clip: Path, seconds: float, tracker: str) -> Iterator[Figure]:
    """Each side has its own process and has seen a video before. Loading models is not timed."""
    own, theirs = apart(_timed, project, clip), apart(peer.track, project, clip, tracker)[1:]
    yield Figure(f"{seconds:.0f} s of 1080p at 30 frames a second: Punnet", own[0], "s")
    yield Figure("  of the processor's time", own[1], "s")
    yield Figure("  times real time", seconds / own[0], "×", at_least=2)
    yield Figure(f"Ultralytics with {tracker}", theirs[0], "s")
    yield Figure("  of the processor's time", theirs[1], "s")
    yield Figure("  Punnet's speed-up", theirs[0] / own[0], "×", at_least=3)


def _timed(folder: Path, clip: Path) -> tuple[float, float]:
    first = Walk(Row(tomato().photos[:2], 1080), 2, False, 4, 0).write(clip.with_stem("first"))
    with Project(folder) as project:
        project.score(first)
        started = time.perf_counter(), time.process_time()
        project.score(clip, rescore=True)
        return time.perf_counter() - started[0], time.process_time() - started[1]


def _memory(project: Path, *clips: Path) -> Iterator[Figure]:
    peaks = []
    for clip in clips:
        command, peak = [sys.executable, "-m", "punnet", "score", project, clip, "--rescore"], 0
        with psutil.Popen([*command, "--json"], stdout=subprocess.DEVNULL) as scoring:
            while scoring.poll() is None:
                peak = max(peak, scoring.memory_info().rss)
                time.sleep(0.1)
        if scoring.returncode:
            raise subprocess.CalledProcessError(scoring.returncode, scoring.args)
        peaks.append(peak / 1e9)
    yield Figure("Peak memory of `punnet score`", peaks[0], "GB")
    yield Figure("  on a row several times as long", peaks[1] / peaks[0], "×", at_most=1.1)
