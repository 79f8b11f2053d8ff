"""YOLO, from Ultralytics, Darknet and Roboflow: one text file for each photo.

Grades, outlines and "not complete" have no place in a row, so they travel in a sidecar beside it.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import cycle
from operator import mul

import yaml

from punnet.core.labelled import LabelledFruit, LabelledPhoto, Split
from punnet.core.masks import Polygons
from punnet.formats.bad_labels import BadLabel
from punnet.formats.files.source import Source, suffix
from punnet.formats.files.splits import UNASSIGNED
from punnet.formats.incoming import IncomingPhoto
from punnet.formats.outgoing import Outgoing
from punnet.formats.shapes.drawing import Drawing, Shape, read_drawing
from punnet.formats.shapes.geometry import MAX_OUTLINE_NUMBERS, check_outline_size
from punnet.formats.shapes.placement import Placement
from punnet.formats.sidecar import Extra, Row, Sidecar, write_sidecar
from punnet.formats.yolo_layout import NUMBER_ROW, ClassList, Layout

_IMAGES_FOLDER = re.compile(r"^(.*/)?(?:jpeg)?images/", re.I)
# Tools let a shape hang over the edge; far beyond that, the numbers are pixels.
_OVERHANG = 0.5
_MAX_LINES = 1_000_000


def read(source: Source) -> Iterator[IncomingPhoto]:
    if source.chosen and suffix(source.chosen) not in (".yaml", ".yml", ".txt"):
        return
    layout = Layout(source)
    if source.chosen and suffix(source.chosen) == ".txt":
        yield from _unpaired(source, layout, source.label_files(".txt"))
    elif source.chosen not in source.unread:
        label_files = _pair(source)
        for photo in source.photos if label_files or layout.described else ():
            if name := label_files.get(photo):
                yield from _labelled(source, photo, name, layout.classes(name), layout.split(photo))
            elif source.frame(photo):
                yield source.incoming(photo, split=layout.split(photo))
        texts = sorted(name for name in source.unread if suffix(name) == ".txt")
        yield from _unpaired(source, layout, texts)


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
        usable = [photo for photo in photos if source.frame(photo)]
        if len(usable) > 1:
            cause = f"it could belong to {usable[0]} or {usable[1]}; rename one"
            with source.reporting(name):
                source.report(name, cause, len(_lines(source, name)))
        else:
            pairs[(usable or photos)[0]] = name
    return pairs


def _unpaired(source: Source, layout: Layout, names: list[str]) -> Iterator[IncomingPhoto]:
    """Label files with no photo in the usual places. If they came alone, it may be elsewhere."""
    for name in names:
        with source.reporting(name):
            lines = _lines(source, name)
            if lines and not any(NUMBER_ROW.match(line) for _, line in lines):
                continue
            source.unread.remove(name)
            try:
                if source.photos and source.chosen != name:
                    raise BadLabel("YOLO labels with no photo of that name beside or in images/")
                photo = source.locate(name[:-4], name, source.split(name), is_stem=True)
            except BadLabel as error:
                if lines:
                    source.report(name, error, len(lines))
            else:
                yield from _labelled(source, photo, name, layout.classes(name), source.split(name))


def _lines(source: Source, name: str) -> list[tuple[int, str]]:
    text = source.text(name)
    if text.count("\n") > _MAX_LINES:
        raise BadLabel(f"over the limit of {_MAX_LINES:,} lines")
    numbered = enumerate(text.splitlines(), 1)
    return [(number, line) for number, line in numbered if line.strip() and line[0] != "#"]


def _labelled(
    source: Source, photo: str, name: str, classes: ClassList, split: Split | None
) -> Iterable[IncomingPhoto]:
    try:
        lines = _lines(source, name)
    except BadLabel as error:
        source.report(name, error)
        return [source.incoming(photo, split=split)] if source.frame(photo) else ()
    sidecar = Sidecar(source, name)
    drawing = Drawing(name, photo, sidecar.size, sidecar.complete, split, "line")
    found = read_drawing(source, drawing, lines, partial(_shape, classes, sidecar))
    return sidecar.follow_edits(found)


def _numbers(line: str) -> Row:
    words = line.split(maxsplit=MAX_OUTLINE_NUMBERS)
    check_outline_size(len(words))
    try:
        row = tuple(map(float, words))
    except ValueError:
        raise BadLabel("a row must be numbers with decimal points, parted by spaces") from None
    if not (row[0] >= 0 and row[0].is_integer()):
        raise BadLabel("a row must start with a class number")
    return row


def _shape(classes: ClassList, sidecar: Sidecar, line: str, placement: Placement) -> Shape:
    row = _numbers(line)
    number, shape = int(row[0]), row[1:5] if classes.has_keypoints else row[1:]
    if len(shape) == 5:
        raise BadLabel("a sixth number marks a model's prediction; remove it to import a label")
    if len(shape) < 4 or len(shape) % 2:
        raise BadLabel(f"{len(shape)} numbers after the class are neither a box nor a polygon")
    if not all(-_OVERHANG <= value <= 1 + _OVERHANG for value in shape):
        raise BadLabel("coordinates must be fractions of the photo, from 0 to 1")
    drawn = Shape(classes.names.get(number) or str(number))
    pixels = tuple(map(mul, shape, cycle((placement.width, placement.height))))
    if len(pixels) > 4:
        drawn.mask = Polygons(polygons=(pixels,))
    else:
        x, y, width, height = pixels
        drawn.box = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    if extra := sidecar.take(row):
        drawn.attributes, drawn.mask = extra.texts(), extra.mask or drawn.mask
    return drawn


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
                Extra(
                    row=_numbers(line),
                    attributes=fruit.grades,
                    mask=fruit.mask,
                    stamp=fruit.stamp or None,
                )
                for line, fruit in zip(lines, photo.fruit, strict=True)
            ]
            write_sidecar(folder / f"{stem}.txt", photo, extras)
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
