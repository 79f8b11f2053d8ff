"""Adapting to a site from five labelled photos, with the rest of its `train` unlabelled."""

from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from time import process_time

import numpy as np

from benchmarks.figures import Figure
from benchmarks.learning.trials import cycle, figures_of, over_seeds
from benchmarks.sites.data import SITES, copy_of, home_photos, site_photos
from punnet.core.labelled import LabelledPhoto
from punnet.core.schema import RIPENESS
from punnet.core.scored import DETECTOR
from punnet.core.settings import Detection
from punnet.scoring.runtime import read_card
from punnet.scoring.scorer import Scorer

PHOTOS = 5
TARGETS = {"open-field": 0.68, "purple": 0.82}
LOST_AT_HOME, RED_AS_UNRIPE = 0.01, 0.04


def measure(arguments: Namespace, scratch: Path) -> Iterator[Figure]:
    with copy_of(arguments.project, scratch) as project:
        labels, settings = project.labels(), project.settings
        before = project.models.current_folders()
    # The cycle would spend its time on figures that are measured below.
    learnt, home = labels.split("train"), home_photos(arguments.split)
    at_home = figures_of(before[DETECTOR], home)["ap50"]
    steps = {name: int(count) for name, count in (one.split("=") for one in arguments.steps)}
    given = ", ".join(arguments.steps) or f"{arguments.minutes:g} minutes"
    only = [name for name in steps if name != "pool"]
    for site in arguments.sites:
        train, test = (
            [replace(photo, site=site) for photo in site_photos(site, split)]
            for split in ("train", "test")
        )
        runs = []
        for seed in range(arguments.seeds):
            drawn = [train[at] for at in np.random.default_rng(seed).permutation(len(train))]
            pool = [replace(one, fruit=(), complete=False, split=None) for one in drawn[PHOTOS:]]
            dataset = replace(labels, photos=(*learnt, *drawn[:PHOTOS]))
            work, started = scratch / f"{site}-{seed}", process_time()
            more = {"seed": seed, "previous": before, "pool": pool, "site": site, "steps": steps}
            after = before | dict(cycle(dataset, settings, work, arguments.minutes, only, **more))
            held = test if arguments.split == "test" else drawn[PHOTOS:]
            runs.append(
                {
                    "core-minutes": (process_time() - started) / 60,
                    "the detector's steps": read_card(after[DETECTOR]).recipe["steps"],
                    "AP50 before": figures_of(before[DETECTOR], held)["ap50"],
                    "AP50": figures_of(after[DETECTOR], held)["ap50"],
                    "AP50 lost at home": at_home - figures_of(after[DETECTOR], home)["ap50"],
                }
            )
            if site == "purple":
                runs[-1]["red graded unripe before"] = _red_as_unripe(before, held)
                runs[-1]["red graded unripe"] = _red_as_unripe(after, held)
        least = {"AP50": TARGETS[site]}
        most = {"AP50 lost at home": LOST_AT_HOME, "red graded unripe": RED_AS_UNRIPE}
        for name in runs[0]:
            title = f"Adapted to {SITES[site].title}, {given}: {name}"
            values = [run[name] for run in runs]
            yield over_seeds(title, values, at_least=least.get(name), at_most=most.get(name))


def _red_as_unripe(models: Mapping[str, Path], photos: Sequence[LabelledPhoto]) -> float:
    scorer, said = Scorer({RIPENESS: models[RIPENESS]}, Detection()), []
    for photo in photos:
        red = [fruit.xyxy for fruit in photo.fruit if fruit.grades[RIPENESS] != "unripe"]
        said += scorer.grade(photo.path, red)[RIPENESS].likeliest
    return said.count("unripe") / len(said)
