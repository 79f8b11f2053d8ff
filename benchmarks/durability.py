"""Kills Punnet at random moments and fills its disk, then counts what was lost.

After each, every acknowledged save must be there, `check` must pass, and asking for the same work
again must give what an undisturbed run gave. Needs `fork`, so not Windows.
"""

import argparse
import importlib
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from sqlalchemy import select

from benchmarks.durability_child import Attempt, Heard, in_child
from benchmarks.durability_work import WORK, build
from benchmarks.figures import Figure
from punnet import Project, PunnetError
from punnet.db.tables import batches, labels

PARTS = ("kills", "disk", "import")
# Training takes far longer than the rest, so it gets a tenth of the kills.
_SHARES = dict.fromkeys(WORK, 0.18) | {"training": 0.1}
_SLOW_TO_LOAD = ("pandas", "sklearn.metrics", "punnet.scoring.scorer", "punnet.training.promotion")
_FOR_TRAINING = (
    "timm",
    "torch._dynamo",
    "punnet.training.graders.plan",
    "openvino.frontend.pytorch",
)
_DISK_BYTES = 64 * 2**20
# About how much each kind of work writes, so that the disk fills somewhere inside it.
_MOST_FREE_BYTES = dict.fromkeys(WORK, 2**19) | {"training": 2**24, "promotion": 2**17}
_LOST, _FAULTS, _DIFFERENT, _CRASHES = OUTCOMES = (
    "acknowledged saves lost",
    "faults found by check",
    "reruns with another result",
    "failures without a plain message",
)


def run(options: list[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks durability")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--kills", type=int, default=200, help="shared among all kinds of work")
    parser.add_argument("--fills", type=int, default=3, help="full disks for each kind of work")
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args(options)
    if {"kills", "disk"} & set(asked.parts):
        with tempfile.TemporaryDirectory() as scratch:
            trials = Trials(Path(scratch), asked.work, random.Random(asked.seed))
            if "kills" in asked.parts:
                yield from trials.kills(asked.kills)
            if "disk" in asked.parts:
                yield from trials.full_disks(asked.fills)
    if "import" in asked.parts:
        yield from importlib.import_module("benchmarks.durability_import").run([])


class Trials:
    def __init__(self, inputs: Path, work: list[str], chance: random.Random) -> None:
        self.inputs, self.work, self.chance = inputs, work, chance
        # Loaded and not run: a child could not use the threads of a library that has started them.
        for module in (*_SLOW_TO_LOAD, *(_FOR_TRAINING if "training" in work else ())):
            importlib.import_module(module)
        _must_work(in_child(lambda _: build(inputs)))
        self.undisturbed = {
            part: _must_work(in_child(replace(self._fresh(part, inputs), describe=True)))
            for part in work
        }

    def kills(self, total: int) -> Iterator[Figure]:
        found: Counter[str] = Counter()
        for part in self.work:
            wanted, landed = max(1, round(total * _SHARES[part])), 0
            for _ in range(10 * wanted):
                attempt = self._fresh(part, self.inputs)
                heard = self._killed(attempt)
                if heard.seconds is None:
                    found += self._judge(attempt, heard)
                    if (landed := landed + 1) == wanted:
                        break
            yield Figure(f"Kills that landed inside {part}", landed, at_least=wanted)
        yield from _figures("Kills", found)
        caught = 0
        for _ in range(10 if "saving" in self.work else 0):
            careless = replace(self._fresh("saving", self.inputs), careless=True)
            caught += _lost(careless.folder, self._killed(careless))
        if "saving" in self.work:
            yield Figure(
                "Control: saves lost by acknowledging before the commit", caught, at_least=1
            )

    def full_disks(self, each: int) -> Iterator[Figure]:
        found: Counter[str] = Counter()
        with _small_disk(self.inputs / "disk") as mounted:
            how = "Full tmpfs" if mounted else "RLIMIT_FSIZE"
            for part in self.work:
                refused = 0
                for _ in range(5 * each):
                    attempt = self._fresh(part, self.inputs / "disk")
                    heard = self._starved(attempt, mounted)
                    found += self._judge(attempt, heard)
                    if (refused := refused + (heard.seconds is None)) == each:
                        break
                yield Figure(f"{how}: times that it stopped {part}", refused, at_least=each)
        yield from _figures(how, found)

    def _fresh(self, part: str, parent: Path) -> Attempt:
        shutil.rmtree(parent / "trial", ignore_errors=True)
        return Attempt(
            part, shutil.copytree(self.inputs / "project", parent / "trial"), self.inputs
        )

    def _killed(self, attempt: Attempt) -> Heard:
        return in_child(
            attempt, self.chance.uniform(0, self.undisturbed[attempt.part].seconds or 0)
        )

    def _starved(self, attempt: Attempt, mounted: bool) -> Heard:
        room = self.chance.randrange(_MOST_FREE_BYTES[attempt.part])
        if not mounted:
            return in_child(replace(attempt, largest_file=room))
        ballast = attempt.folder.with_name("ballast")
        with ballast.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(ballast.parent).free - room)
        heard = in_child(attempt)
        ballast.unlink()
        return heard

    def _judge(self, attempt: Attempt, heard: Heard) -> Counter[str]:
        found = Counter({"saves": len(heard.acknowledged), _LOST: _lost(attempt.folder, heard)})
        faults = _faults(attempt.folder)
        again = in_child(replace(attempt, describe=True))
        faults += _faults(attempt.folder)
        differs = again.result != self.undisturbed[attempt.part].result
        for trouble in filter(None, (*faults, heard.crash, again.crash, again.refusal)):
            print(f"{attempt.part}: {trouble}", file=sys.stderr)
        found.update({_FAULTS: len(faults), _DIFFERENT: int(differs), _CRASHES: bool(heard.crash)})
        if differs:
            print(f"{attempt.part}: the rerun gave another result", file=sys.stderr)
        return found


def _figures(title: str, found: Counter[str]) -> Iterator[Figure]:
    yield Figure(f"{title}: saves acknowledged first", found["saves"])
    for outcome in OUTCOMES:
        yield Figure(f"{title}: {outcome}", found[outcome], at_most=0)


def _lost(folder: Path, heard: Heard) -> int:
    with Project(folder) as project, project.space.db.read() as db:
        return len({*heard.acknowledged} - {*db.scalars(select(batches.c.key).join(labels))})


def _faults(folder: Path) -> list[str]:
    with Project(folder) as project:
        for job in project.jobs.all():
            job.report()  # A journal that was cut short must still read.
        return [f"{one.source}: {one.cause}" for one in project.upkeep.check().problems]


def _must_work(heard: Heard) -> Heard:
    if trouble := heard.crash or heard.refusal:
        raise PunnetError(f"An undisturbed run failed: {trouble}")
    return heard


@contextmanager
def _small_disk(folder: Path) -> Iterator[bool]:
    """Mounts a tmpfs where this user may, and says whether it did."""
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", f"size={_DISK_BYTES}", "tmpfs", str(folder)]
    mounted = os.geteuid() == 0 and not subprocess.run(command, check=False).returncode
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", str(folder)], check=True)
