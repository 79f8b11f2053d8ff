"""How often a check's 90% intervals hold the truth, over many random draws of its photos."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from sqlalchemy import select

from benchmarks.figures import Figure
from benchmarks.sites.data import SITES, copy_of, home_photos, site_photos
from punnet import Project
from punnet.core.images import content_hash
from punnet.core.labelled import LabelledPhoto
from punnet.core.minimums import CHECK_PHOTOS
from punnet.core.schema import RIPENESS
from punnet.db import tables
from punnet.db.checks import predicted_by
from punnet.db.predictions import stored_guesses
from punnet.platform.scores.checks import FRUIT, Compared, compared, figures_of

DRAWS = 1000


def measure(arguments: argparse.Namespace, scratch: Path) -> Iterator[Figure]:
    runs = {SITES[site].title: site_photos(site, arguments.split) for site in arguments.sites}
    with copy_of(arguments.project, scratch) as project:
        levels = [f"{RIPENESS}_{one}" for one in project.settings.attributes[RIPENESS].ids]
        for title, photos in (runs | {"home": home_photos(arguments.split)}).items():
            yield from coverage(title, compared_in(project, photos, title), levels)


def compared_in(project: Project, photos: Sequence[LabelledPhoto], site: str) -> list[Compared]:
    """The labels stand in for the person who corrects the suggestions."""
    run = project.score([photo.path for photo in photos], site=site).run
    with project.space.db.read() as db:
        by = predicted_by(db, run)
        ids = {row.hash: row.id for row in db.execute(select(tables.photos))}
        scored = [ids[content_hash(photo.path.read_bytes())] for photo in photos]
        keys = [(one, by[one]) for one in scored]
        guesses = stored_guesses(db, keys)
    return [
        compared(
            guesses[key], [one.xyxy for one in photo.fruit], [one.grades for one in photo.fruit]
        )
        for key, photo in zip(keys, photos, strict=True)
    ]


def coverage(title: str, run: Sequence[Compared], levels: Sequence[str]) -> Iterator[Figure]:
    """A draw takes at most half of the run, or its intervals would have little left to hold."""
    size = min(CHECK_PHOTOS, len(run) // 2)
    found, true = (sum((one[side] for one in run), Counter[str]()) for side in (0, 1))
    matched = sum(one.matched for one in run)
    shares = {"precision": matched / found[FRUIT], "recall": matched / true[FRUIT]}
    random, held, errors, widths = np.random.default_rng(0), defaultdict(list), [], []
    for _ in range(DRAWS):
        sample = [run[one] for one in random.choice(len(run), size, replace=False)]
        figures = figures_of(sample, (), found, len(run), levels)
        for name, count in figures.counts.items():
            if true[name]:
                held[FRUIT if name == FRUIT else RIPENESS].append(
                    count.low <= true[name] <= count.high
                )
        for name, truth in shares.items():
            if share := getattr(figures, name):
                held["precision and recall"].append(share.low <= truth <= share.high)
        fruit = figures.counts[FRUIT]
        errors.append(abs(fruit.value - true[FRUIT]))
        widths.append(fruit.high - fruit.low)
    drawn = f"{title}, {size} of {len(run)} photos"
    for name, own in held.items():
        yield Figure(f"{drawn}: intervals that hold, {name}", 100 * np.mean(own), "%", at_least=85)
    of_truth = 100 / true[FRUIT]
    yield Figure(
        f"{drawn}: error of the models' count", abs(found[FRUIT] - true[FRUIT]) * of_truth, "%"
    )
    yield Figure(f"{drawn}: mean error of the corrected count", np.mean(errors) * of_truth, "%")
    yield Figure(f"{drawn}: mean width of its interval", np.mean(widths) * of_truth, "%")
