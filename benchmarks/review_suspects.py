"""How many flipped grades the search for wrong labels ranks near the top, on tomato.

Tomato's occlusion grades are model-labelled. Only `train` is searched, as in any project.
"""

import argparse
import random
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean, pstdev

from benchmarks.data import DATA
from benchmarks.figures import Figure
from punnet import Project
from punnet.core.edits import Edit, Grade, Undo
from punnet.core.progress import quietly
from punnet.platform.review.suspects import rank_grades
from punnet.platform.views.fruit import fruit_views

FLIPPED, LOOKED_AT, TARGET = 0.05, 0.10, 0.70


def run(options: Sequence[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.review_suspects")
    parser.add_argument("--project", type=Path, help="one with tomato imported; a copy is used")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args(options)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")
        if arguments.project:
            shutil.copytree(arguments.project, folder)
        else:
            with Project.create(folder, "tomato") as project:
                project.import_(DATA / "tomato")
        with Project(folder) as project:
            yield from figures(project, range(arguments.seeds))


def figures(project: Project, seeds: Sequence[int]) -> Iterator[Figure]:
    """Flips are saved as corrections, and undone after each seed."""
    trials = [_trial(project, seed) for seed in seeds]
    for name in trials[0]:
        shares = [trial[name] for trial in trials]
        target = TARGET if name in project.settings.attributes else None
        label = f"{name}: flips in the most suspect tenth" if target else name
        yield Figure(label, mean(shares), at_least=target, spread=pstdev(shares))


def _trial(project: Project, seed: int) -> dict[str, float]:
    chance, attributes = random.Random(seed), project.settings.attributes
    train = [one for photo in project.labels().split("train") for one in photo.fruit]
    flips: dict[str, set[int]] = {}
    changes = []
    for name, attribute in attributes.items():
        graded = [one.id for one in train if one.id and name in one.grades]
        flips[name] = set(chance.sample(graded, round(FLIPPED * len(graded))))
        with project.space.db.read() as db:
            views = fruit_views(db, sorted(flips[name]), None)
        for view in views:
            own = view.grades[name]
            level = chance.choice([level for level in attribute.ids if level != own.level])
            changes.append(Grade(fruit=view.id, attribute=name, level=level, seen=own.seen))
    flipping = Edit(changes=tuple(changes))
    project.save("flipper", [flipping])
    ranked, _ = rank_grades(project.space, quietly)
    project.save("flipper", [Edit(changes=(Undo(of=flipping.key),))])

    shares = {}
    for name, flipped in flips.items():
        own = [one for one in ranked if one.subject == name]
        tenth = int(LOOKED_AT * len(own))
        queued = [one for one in own if one.doubted]
        for figure, chosen in (
            (name, own[:tenth]),
            (f"{name}: flips in a random tenth (baseline)", chance.sample(own, tenth)),
            (f"{name}: flips among those doubted", queued),
        ):
            shares[figure] = len(flipped & {one.fruit_id for one in chosen}) / len(flipped)
        shares[f"{name}: share of grades doubted"] = len(queued) / len(own)
    return shares
