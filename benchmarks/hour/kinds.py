"""Which photos to box in a pool of three tomato sites, none of which is named."""

import math
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.data import tomato
from benchmarks.figures import Figure
from benchmarks.hour.annotator import NAME, unlabelled_project
from benchmarks.hour.cheap import CheapTrainer
from benchmarks.sites.data import SITES, site_photos
from punnet import Project
from punnet.core.edits import Edit, SetComplete

COUNTS = (5, 10, 15, 20, 30, 40)
# Chance decides whether a small site is drawn at all, so one draw would say little.
_DRAWS = 4
# The open field's fruit are too small to see in a whole photo. Both arms get this zoom.
_OPEN_FIELD_TILES = 4


def measure(arguments: Namespace, scratch: Path) -> Iterator[Figure]:
    """The small sites have no `val`, so they are always tested on `test`."""
    home = tomato()
    pools = {"home": home.split("train")} | {site: site_photos(site, "train") for site in SITES}
    tests = {"home": home.split(arguments.split)} | {s: site_photos(s, "test") for s in SITES}
    truth = {photo.hash: photo for own in pools.values() for photo in own}
    tiles = {one.hash: _OPEN_FIELD_TILES for one in (*pools["open-field"], *tests["open-field"])}
    trainer = CheapTrainer((arguments.keep or scratch) / "features", tiles)

    def worst_site(arm: str, hashes: Sequence[str], seed: int) -> float:
        head = trainer.detector([truth[one] for one in hashes], seed)
        ap50 = {site: trainer.ap50(head, own) for site, own in tests.items()}
        taken = {site: sum(one.hash in hashes for one in own) for site, own in pools.items()}
        sites = ", ".join(f"{site} {ap50[site]:.3f} from {taken[site]}" for site in tests)
        print(f"{arm}, {len(hashes)} photos: {sites}", flush=True)
        return min(ap50.values())

    by_chance, picked = [], []
    for seed in range(arguments.seeds):
        with unlabelled_project(scratch / str(seed), list(truth.values()), seed, {}) as project:
            pool = sorted(photo.hash for photo in project.labels().photos)
            picked.append(list(_picks(project, COUNTS[-1])))
        random = np.random.default_rng(seed)
        for _ in range(_DRAWS):
            by_chance.append(worst_site("random", random.permutation(pool)[: COUNTS[-1]], seed))
    bar = float(np.mean(by_chance))
    title = "Three sites, cheap trainer"
    yield Figure(f"{title}: worst AP50, {COUNTS[-1]} at random", bar, spread=np.std(by_chance))
    needed = math.inf
    for count in COUNTS:
        worst = np.mean([worst_site("Punnet", own[:count], n) for n, own in enumerate(picked)])
        yield Figure(f"{title}: worst AP50, {count} of Punnet's picks", float(worst))
        if worst >= bar:
            needed = count
            break
    yield Figure(f"{title}: Punnet's picks to reach random's {COUNTS[-1]}", needed, at_most=20)


def _picks(project: Project, count: int) -> Iterator[str]:
    """Hashes, in the order in which the editor hands them out. Boxes have no say in that."""
    for _ in range(count):
        project.live.refresh()
        (task,) = project.worksheets.take(NAME, 1).tasks
        project.save(NAME, [Edit(changes=[SetComplete(photo=task.photo)])])
        yield project.photo(task.photo).hash
