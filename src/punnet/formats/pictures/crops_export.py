"""Pictures of single fruit, in a folder for each grade, as image classifiers load them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from punnet.core.crops import crop_fruit
from punnet.core.images import decode, encode_jpeg
from punnet.core.labelled import LabelledPhoto
from punnet.core.schema import Attribute
from punnet.formats.files.splits import exported_split
from punnet.formats.spool import Spooled
from punnet.formats.stamps import STAMP
from punnet.formats.table import table_writer

UNGRADED = "ungraded"
_QUALITY = 95
_EDGES = ("x1", "y1", "x2", "y2")


class Crops:
    """Fills `folder` with `ATTRIBUTE/SPLIT/LEVEL/` and `ungraded/SPLIT/`, and lists each crop."""

    def __init__(self, folder: Path, attributes: dict[str, Attribute]) -> None:
        self._folder = folder
        self._levels = {name: _folder_names(each.ids) for name, each in attributes.items()}
        self._cut: list[tuple[Spooled, str]] = []
        self._edges: dict[str, type] = dict.fromkeys(_EDGES, int)  # until one has decimals

    def add(self, spooled: Spooled, original: bytes, stem: str) -> None:
        photo = spooled.whole()
        if not photo.fruit:
            return
        pixels, split = decode(original), exported_split(photo)
        for number, fruit in enumerate(photo.fruit, 1):
            name = _file_name(stem, number)
            data = encode_jpeg(crop_fruit(pixels, fruit.xyxy), _QUALITY)
            places = [f"{a}/{split}/{self._levels[a][level]}" for a, level in fruit.grades.items()]
            for place in places or [f"{UNGRADED}/{split}"]:
                (self._folder / place).mkdir(parents=True, exist_ok=True)
                (self._folder / place / name).write_bytes(data)
            edges = zip(_EDGES, fruit.xyxy, strict=True)
            self._edges |= {edge: float for edge, at in edges if at % 1}
        self._cut.append((spooled, stem))

    def finish(self) -> None:
        columns: dict[str, type] = {"photo": str, **self._edges, "fruit_id": int}
        columns |= dict.fromkeys(("crop", "split", *self._levels, STAMP), str)
        with table_writer(self._folder / "crops.csv", columns) as write:
            for spooled, stem in self._cut:
                write(_rows(spooled.whole(), stem))


def _file_name(stem: str, number: int) -> str:
    return f"{stem}_{number}.jpg"


def _rows(photo: LabelledPhoto, stem: str) -> Iterator[dict[str, Any]]:
    about = {"photo": photo.name, "split": photo.split and exported_split(photo)}
    for number, fruit in enumerate(photo.fruit, 1):
        own = {"fruit_id": fruit.id, "crop": _file_name(stem, number), STAMP: fruit.stamp}
        yield fruit.grades | about | dict(zip(_EDGES, fruit.xyxy, strict=True)) | own


def _folder_names(levels: tuple[str, ...]) -> dict[str, str]:
    """Loaders number classes by sorting the folders, so names that sort wrongly get their rank."""
    if list(levels) == sorted(levels):
        return {level: level for level in levels}
    return {level: f"{rank}_{level}" for rank, level in enumerate(levels)}
