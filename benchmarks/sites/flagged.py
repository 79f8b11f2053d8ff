"""The share of photos that scoring calls unfamiliar: of other farms, other crops and home."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.data import DATA
from benchmarks.figures import Figure
from benchmarks.sites.data import SITES, copy_of, home_photos, site_photos

_MOST_PHOTOS = 40


def measure(arguments: Namespace, scratch: Path) -> Iterator[Figure]:
    split = arguments.split
    with copy_of(arguments.project, scratch) as project:

        def flagged(paths: Sequence[Path]) -> float:
            # The zoom is held, so that no search makes up for a photo's being strange.
            answers = [project.scores.decide(path.read_bytes(), zoom=1) for path in paths]
            return 100 * sum(bool(answer.unfamiliar) for answer in answers) / len(paths)

        for site in arguments.sites:
            share = flagged([photo.path for photo in site_photos(site, split)])
            yield Figure(f"Flagged: {SITES[site].title}", share, "%", at_least=90)
        yield Figure("Flagged: melon", flagged(_melon(split)), "%", at_least=90)
        home = flagged([photo.path for photo in home_photos(split)])
        yield Figure("Flagged: tomato's own held-out photos", home, "%", at_most=3)
        orchards = {crop: DATA / crop / "images" / split for crop in ("apple", "pear")}
        for crop, folder in (orchards | {"cherry": DATA / "cherry" / "images"}).items():
            yield Figure(f"Flagged: {crop}", flagged(_spread(sorted(folder.iterdir()))), "%")


def _melon(split: str) -> list[Path]:
    """Its own `test` has six photos, so `valid` joins it. `train` gives one copy of each frame."""
    parts = ("valid", "test") if split == "test" else ("train",)
    files = sorted(file for part in parts for file in (DATA / "melon" / part / "images").iterdir())
    return _spread(list({file.name.split(".rf.")[0]: file for file in files}.values()))


def _spread(paths: list[Path]) -> list[Path]:
    return paths[:: -(-len(paths) // _MOST_PHOTOS)]
