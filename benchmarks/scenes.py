"""Whether overlapping photos are grouped once their names say nothing, and what that costs.

The rules were tuned on half of the tiles' source photos, on melon's first 40 frames and on tomato's
train. The targets are held against the rest. All five sets go into one project, in two imports.
"""

import argparse
import random
import shutil
import tempfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from sqlalchemy import select

from benchmarks.data import DATA, tomato
from benchmarks.durability_import import timed_import, write_source
from benchmarks.figures import Figure
from benchmarks.scenes_truth import frame_of, frame_pairs, share_a_view, source_of, tile_pairs
from punnet import Project
from punnet.core.images import find_photos
from punnet.db.tables import photos

_TILED = ("apple", "pear", "cherry")
_TUNED_FRAMES, _TIMED_PHOTOS = 40, 10_000

Scenes = dict[Path, int]


def run(options: list[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks scenes")
    parser.add_argument("--seed", type=int, default=0, help="of the new names")
    parser.add_argument("--no-timing", action="store_true", help="skip importing 10,000 photos")
    arguments = parser.parse_args(options)
    sets = {name: find_photos(DATA / name) for name in (*_TILED, "melon", "tomato")}
    everything = [path for paths in sets.values() for path in paths]
    scenes = _grouped(everything, arguments.seed)
    with patch("punnet.db.scenes.overlap", lambda *_: False):
        baseline = _grouped(everything, arguments.seed)
    for name in (*_TILED, "melon"):
        pairs = (frame_pairs if name == "melon" else tile_pairs)(sets[name])
        fresh = [pair for pair in pairs if not any(map(_tuned_on, pair))]
        for which, own, found, target in (
            (f"{len(fresh):,} not tuned on", fresh, scenes, 90),
            ("the same, baseline of copies only", fresh, baseline, None),
            (f"all {len(pairs):,}", pairs, scenes, None),
        ):
            joined = 100 * sum(found[a] == found[b] for a, b in own) / len(own)
            yield Figure(f"{name}: pairs joined, {which}", joined, "%", at_least=target)
    yield from _wrong_joins(sets, scenes)
    if not arguments.no_timing:
        with tempfile.TemporaryDirectory() as scratch:
            source = write_source(Path(scratch, "source"), _TIMED_PHOTOS)
            seconds, cpu, _ = timed_import(Path(scratch, "project"), source, _TIMED_PHOTOS)
            with Project(Path(scratch, "project")) as project:
                joined = project.duplicates.report(0, 0).grouped_photos
        yield Figure(f"import: {_TIMED_PHOTOS:,} generated photos", seconds, "s", at_most=60)
        yield Figure("import: processor time", cpu, "s")
        yield Figure("import: photos joined, all wrongly", joined)


def _grouped(paths: list[Path], seed: int) -> Scenes:
    shuffled = random.Random(seed).sample(paths, len(paths))
    with tempfile.TemporaryDirectory() as scratch:
        halves = [Path(scratch, "first"), Path(scratch, "second")]
        for number, path in enumerate(shuffled):
            halves[number % 2].mkdir(exist_ok=True)
            shutil.copyfile(path, halves[number % 2] / f"{number}.jpg")
        with Project.create(Path(scratch, "project"), "tomato") as project:
            for half in halves:
                project.import_(half)
            with project.space.db.read() as db:
                rows = db.execute(select(*photos.c["name", "scene"])).all()
    return {shuffled[int(Path(name).stem)]: scene for name, scene in rows}


def _tuned_on(path: Path) -> bool:
    if "_mp4-" in path.name:
        return frame_of(path) < _TUNED_FRAMES
    return zlib.crc32(source_of(path).encode()) % 2 == 0


def _wrong_joins(sets: dict[str, list[Path]], scenes: Scenes) -> Iterator[Figure]:
    members = defaultdict(list)
    for path, scene in scenes.items():
        members[scene].append(path)
    joined = [path for path in sets["tomato"] if len(members[scenes[path]]) > 1]
    wrong = {
        path
        for path in joined
        if not all(share_a_view(path, other) for other in members[scenes[path]] if other != path)
    }
    fresh = {photo.path for photo in tomato().photos if photo.split != "train"}
    for which, among in ((f"{len(fresh)} not tuned on", fresh), ("all", set(sets["tomato"]))):
        share = 100 * len(wrong & among) / len(among)
        yield Figure(f"tomato: photos joined wrongly, of {which}", share, "%", at_most=1)
    yield Figure("tomato: photos joined to another shot of their plant", len(joined) - len(wrong))
    for name in _TILED:
        sources = Counter(scene for scene, _ in {(scenes[p], source_of(p)) for p in sets[name]})
        yield Figure(f"{name}: most source photos in one group", max(sources.values()))
    kinds = Counter(scene for paths in sets.values() for scene in {scenes[p] for p in paths})
    yield Figure("groups that span two sets", sum(n > 1 for n in kinds.values()), at_most=0)
