"""YOLO, from Ultralytics, Darknet and Roboflow: one text file for each photo.

Grades, outlines and "not complete" have no place in a row, so they travel in a sidecar beside it.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import yaml
from pydantic import BaseModel, FiniteFloat, PositiveInt

from punnet.core.images import Frame
from punnet.core.labelled import LabelledFruit, LabelledPhoto
from punnet.core.masks import Mask, Polygons
from punnet.formats.attributes import as_text
from punnet.formats.incoming import IncomingFruit, IncomingPhoto
from punnet.formats.outgoing import Outgoing
from punnet.formats.placement import Placement, check_fruit_count, place
from punnet.formats.source import BadLabel, Source, suffix, validating
from punnet.formats.splits import UNASSIGNED
from punnet.formats.yolo_layout import NUMBER_ROW, ClassList, Layout

SIDECAR = ".punnet.json"

_IMAGES_FOLDER = re.compile(r"^(.*/)?(?:jpeg)?images/", re.I)
# Tools let a shape hang over the edge; far beyond that, the numbers are pixels.
_OVERHANG = 0.5

_Row = tuple[float, ...]


class _Extra(BaseModel):
    """What belongs to one row. It names the row by its numbers, so edits can't misplace it."""

    row: tuple[FiniteFloat, ...]
    attributes: dict[str, Any] = {}
    mask: Mask | None = None


class _Sidecar(BaseModel):
    width: PositiveInt
    height: PositiveInt
    complete: bool
    fruit: list[_Extra]


def read(source: Source) -> Iterator[IncomingPhoto]:
    if source.chosen and suffix(source.chosen) not in (".yaml", ".yml"):
        return
    layout = Layout(source)
    if source.chosen in source.unread:
        return
    label_files = _pair(source)
    if label_files or layout.described:
        for photo in source.photos:
            if frame := source.frame(photo):
                found = IncomingPhoto(source.root / photo, photo, split=layout.split(photo))
                if name := label_files.get(photo):
                    with source.reporting(name):
                        found = _labelled(source, found, frame, name, layout.classes(name))
                yield found
    _report_orphans(source)


def _pair(source: Source) -> dict[str, str]:
    """Each photo's label file: under `labels` in place of `images`, or else nearby."""
    claims = defaultdict(list)
    for photo in source.photos:
        text = f"{posixpath.splitext(photo)[0]}.txt"
        folder, file = posixpath.split(text)
        places = (
            _IMAGES_FOLDER.sub(r"\1labels/", text),
            text,
            posixpath.join(folder, "labels", file),
            posixpath.join("labels", text),
        )
        if name := next((found for at in places if (found := source.find(at))), None):
            claims[name].append(photo)
    pairs = {}
    for name, photos in claims.items():
        source.unread.discard(name)
        source.unread.discard(name[:-4] + SIDECAR)
        usable = [photo for photo in photos if source.frame(photo)]
        if len(usable) > 1:
            source.report(name, f"it could belong to {usable[0]} or {usable[1]}; rename one")
        elif usable:
            pairs[usable[0]] = name
    return pairs


def _report_orphans(source: Source) -> None:
    for name in sorted(source.unread):
        if suffix(name) == ".txt":
            with source.reporting(name):
                if NUMBER_ROW.search(source.text(name)):
                    raise BadLabel(
                        "YOLO labels with no photo of that name beside them or in images/"
                    )


def _labelled(
    source: Source, photo: IncomingPhoto, frame: Frame, name: str, classes: ClassList
) -> IncomingPhoto:
    numbered = enumerate(source.text(name).splitlines(), 1)
    lines = [(number, line) for number, line in numbered if line.strip() and line[0] != "#"]
    check_fruit_count(photo.name, len(lines))
    rows, fruit = [], []
    for number, line in lines:
        try:
            row = _numbers(line)
            fruit.append(_fruit(row, Placement(frame, 1, 1), classes))
            rows.append(row)
        except BadLabel as error:
            source.report(name, f"line {number}: {error}")
    complete = len(fruit) == len(lines)
    if sidecar_file := source.find(name[:-4] + SIDECAR):
        try:
            with validating():
                sidecar = _Sidecar.model_validate(source.json(sidecar_file))
            placement = place(source, photo.name, frame, sidecar.width, sidecar.height)
            fruit, unused = _with_extras(rows, fruit, sidecar.fruit, placement)
            if unused:
                source.report(
                    sidecar_file, f"{unused} rows have changed; their grades are left out"
                )
            complete &= sidecar.complete
        except BadLabel as error:
            source.report(sidecar_file, error)
            complete = False
    return replace(photo, fruit=tuple(fruit), complete=complete)


def _numbers(line: str) -> _Row:
    try:
        row = tuple(map(float, line.split()))
    except ValueError:
        raise BadLabel("a row must be numbers with decimal points, parted by spaces") from None
    if not (row[0] >= 0 and row[0].is_integer()):
        raise BadLabel("a row must start with a class number")
    return row


def _fruit(row: _Row, placement: Placement, classes: ClassList) -> IncomingFruit:
    number, shape = int(row[0]), row[1:5] if classes.has_keypoints else row[1:]
    if len(shape) == 5:
        raise BadLabel("a sixth number marks a model's prediction; remove it to import a label")
    if len(shape) < 4 or len(shape) % 2:
        raise BadLabel(f"{len(shape)} numbers after the class are neither a box nor a polygon")
    if not all(-_OVERHANG <= value <= 1 + _OVERHANG for value in shape):
        raise BadLabel("coordinates must be fractions of the photo, from 0 to 1")
    name = classes.names.get(number) or str(number)
    if len(shape) > 4:
        outline = Polygons(polygons=(shape,))
        return IncomingFruit(placement.box(*outline.xyxy), name, mask=placement.mask(outline))
    x, y, width, height = shape
    box = placement.box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    return IncomingFruit(box, name)


def _with_extras(
    rows: list[_Row], fruit: list[IncomingFruit], extras: list[_Extra], placement: Placement
) -> tuple[list[IncomingFruit], int]:
    """The fruit with their grades and outlines, and how many extras found no row."""
    waiting = defaultdict(list)
    for extra in extras:
        waiting[extra.row].append(extra)
    joined = []
    for row, bare in zip(rows, fruit, strict=True):
        extra = waiting[row].pop(0) if waiting[row] else _Extra(row=row)
        mask = placement.mask(extra.mask) if extra.mask else bare.mask
        joined.append(replace(bare, attributes=as_text(extra.attributes), mask=mask))
    return joined, sum(map(len, waiting.values()))


def write(outgoing: Outgoing) -> None:
    """`data.yaml`, and `labels/SPLIT/` with a box for each fruit."""
    for split, photos in outgoing.splits.items():
        folder = outgoing.folder / "labels" / split
        folder.mkdir(parents=True)
        for name, photo in photos.items():
            if not (photo.complete or photo.fruit):
                continue
            stem = posixpath.splitext(name)[0]
            lines = [_line(outgoing.classes.index(fruit), fruit, photo) for fruit in photo.fruit]
            (folder / f"{stem}.txt").write_text("".join(lines), encoding="ascii")
            extras = [
                _Extra(row=_numbers(line), attributes=fruit.grades, mask=fruit.mask)
                for line, fruit in zip(lines, photo.fruit, strict=True)
            ]
            sidecar = _Sidecar(
                width=photo.width, height=photo.height, complete=photo.complete, fruit=extras
            )
            (folder / f"{stem}{SIDECAR}").write_text(sidecar.model_dump_json(), encoding="utf-8")
    (outgoing.folder / "data.yaml").write_text(_description(outgoing), encoding="utf-8")


def _line(class_index: int, fruit: LabelledFruit, photo: LabelledPhoto) -> str:
    x1, y1, x2, y2 = fruit.xyxy
    centre = (x1 + x2) / 2 / photo.width, (y1 + y2) / 2 / photo.height
    size = (x2 - x1) / photo.width, (y2 - y1) / photo.height
    return f"{class_index} {' '.join(f'{share:.10f}' for share in (*centre, *size))}\n"


def _description(outgoing: Outgoing) -> str:
    """No `path` key, so that the folder can move. Ultralytics insists on `train` and `val`."""
    folders = {split: f"images/{split}" for split in outgoing.splits}
    trained_on = [folders[split] for split in ("train", UNASSIGNED) if split in folders]
    train = trained_on if len(trained_on) > 1 else next(iter(trained_on), None)
    document = {
        "train": train,
        "val": folders.get("val", train),
        "test": folders.get("test"),
        "names": dict(enumerate(outgoing.classes.names)),
    }
    warning = "" if "val" in folders else "# No photo is held out for val, so val repeats train.\n"
    return warning + yaml.safe_dump(document, sort_keys=False, allow_unicode=True)
