"""The certificate, a calibrated policy, suspect labels and the policy lab, on tomato.

Tomato's occlusion grades are model-labelled, and so is the proxy that is the truth here.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import review_suspects
from benchmarks.data import DATA
from benchmarks.figures import Figure
from benchmarks.review_lab import lab_figures
from benchmarks.review_policies import calibration_figures, certificate_figures
from punnet.platform.project import Project

_ON_A_PROJECT = {
    "certificate": certificate_figures,
    "calibration": calibration_figures,
    "lab": lab_figures,
}
PARTS = (*_ON_A_PROJECT, "suspects")


def run(options: list[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks review")
    parser.add_argument("--project", type=Path, help="tomato, imported and trained; it is copied")
    parser.add_argument("--minutes", type=float, default=30, help="to train for, with no --project")
    parser.add_argument("--only", choices=PARTS, action="append")
    asked = parser.parse_args(options)
    parts = asked.only or PARTS
    if chosen := [part for part in _ON_A_PROJECT if part in parts]:
        with (
            tempfile.TemporaryDirectory() as scratch,
            _tomato(Path(scratch, "tomato"), asked.project, asked.minutes) as project,
        ):
            for part in chosen:
                yield from _ON_A_PROJECT[part](project)
    if "suspects" in parts:
        yield from review_suspects.run(["--project", str(asked.project)] if asked.project else [])


def _tomato(folder: Path, trained: Path | None, minutes: float) -> Project:
    if trained:
        return Project(shutil.copytree(trained, folder))
    project = Project.create(folder, "tomato")
    project.import_(DATA / "tomato")
    project.train(["detector", "occlusion"], minutes)
    return project
