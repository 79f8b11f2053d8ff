"""The two other farms' photos, and a copy of the project to score them in."""

import shutil
from pathlib import Path
from typing import NamedTuple

import punnet
from benchmarks.data import DATA, tomato
from punnet.core.boxes import clip
from punnet.core.images import content_hash, read_frame
from punnet.core.labelled import LabelledFruit, LabelledPhoto, Split
from punnet.core.schema import RIPENESS


class Site(NamedTuple):
    """`ripeness` has the level of each YOLO class."""

    title: str
    folder: Path
    ripeness: tuple[str, ...]


SITES = {
    "open-field": Site("open field", DATA / "tomato-open-field", ("unripe", "half", "ripe")),
    # Its second class is "red", which is half ripe or ripe.
    "purple": Site("purple light", DATA / "tomato-purple", ("unripe", "ripe")),
}


def site_folder(site: str, split: Split) -> Path:
    return SITES[site].folder / "images" / split


def site_photos(site: str, split: Split) -> list[LabelledPhoto]:
    """The complete photos of `train` or `test`, each a scene of its own, by name."""
    photos = []
    for path in sorted(site_folder(site, split).iterdir()):
        frame, known = read_frame(path), content_hash(path.read_bytes())
        size = frame.width, frame.height
        labels = SITES[site].folder / "labels" / split / f"{path.stem}.txt"
        fruit = []
        for row in labels.read_text(encoding="utf-8").splitlines():
            kind, x, y, w, h = map(float, row.split())
            shares = x - w / 2, y - h / 2, x + w / 2, y + h / 2
            box = clip([share * side for share, side in zip(shares, size * 2, strict=True)], *size)
            grades = {RIPENESS: SITES[site].ripeness[int(kind)]}
            fruit.append(LabelledFruit(tuple(box[0].tolist()), grades))
        photos.append(
            LabelledPhoto(path, path.name, *size, tuple(fruit), True, split, known, known)
        )
    return photos


def home_photos(split: Split) -> list[LabelledPhoto]:
    """Tomato's `test`, or its `val` to go with a site's `train`."""
    return tomato().split("test" if split == "test" else "val")


def copy_of(project: Path, scratch: Path) -> punnet.Project:
    return punnet.Project(shutil.copytree(project, scratch / "project"))
