"""YOLO, from Ultralytics, Darknet and Roboflow: one text file for each photo.

Grades, outlines and "not complete" have no place in a row, so they travel in a sidecar beside it.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import yaml

from punnet.core.labelled import LabelledFruit, LabelledPhoto
from punnet.formats.bad_labels import BadLabel
from punnet.formats.files.source import Source, suffix
from punnet.formats.files.splits import UNASSIGNED, across_splits
from punnet.formats.incoming import IncomingPhoto
from punnet.formats.outgoing import Outgoing
from punnet.formats.shapes.drawing import Drawing, Shape, read_drawing
from punnet.formats.shapes.placement import Placement
from punnet.formats.sidecar import Extra, Sidecar, write_sidecar
from punnet.formats.yolo_layout import ClassList, Layout
from punnet.formats.yolo_rows import WORDED_ROW, YOLO_ROW, Columns, columns_of, numbers

_IMAGES_FOLDER = re.compile(r"^(.*/)?(?:jpeg)?images/", re.I)
_MAX_LINES = 1_000_000

_Lines = list[tuple[int, str]]


def read(source: Source) -> Iterator[IncomingPhoto]:
    if source.chosen and suffix(source.chosen) not in (".yaml", ".yml", ".txt"):
        return
    layout = Layout(source)
    if source.chosen and suffix(source.chosen) == ".txt":
        names = source.label_files(".txt")
    elif source.chosen not in source.unread:
        names = sorted(name for name in source.unread if suffix(name) == ".txt")
    else:
        return
    files = _label_files(source, names)
    pairs = _pair(source, files)
    by_folder = defaultdict(list)
    for name in sorted(pairs):
        by_folder[posixpath.dirname(name)].append(name)
    here = set(source.photos)
    datasets: dict[tuple[str, ClassList], list[str]] = defaultdict(list)
    for folder, own in by_folder.items():
        datasets[across_splits(folder), layout.classes(folder, by_folder)] += own
    for (folder, classes), own in datasets.items():
        lines = (line for name in own for _, line in files[name])
        columns = Columns(True) if classes.has_keypoints else columns_of(source, folder, lines)
        for name in own:
            own_split = layout.split(pairs[name]) if pairs[name] in here else None
            drawing = Drawing(
                name, pairs[name], (0, 0), split=own_split or source.split(name), noun="line"
            )
            yield from _labelled(source, drawing, files.pop(name), classes, columns)
    if (pairs or layout.described) and source.chosen not in names:
        for photo in sorted(here - set(pairs.values())):
            if source.frame(photo):
                yield source.incoming(photo, split=layout.split(photo))


def _label_files(source: Source, names: list[str]) -> dict[str, _Lines]:
    """The numbered lines of those text files that are empty or hold a YOLO row."""
    files = {}
    for name in names:
        try:
            text = source.text(name)
            if text.count("\n") > _MAX_LINES:
                raise BadLabel(f"over the limit of {_MAX_LINES:,} lines")
        except BadLabel as error:
            source.unread.remove(name)
            source.report(name, error)
            continue
        numbered = enumerate(text.splitlines(), 1)
        lines = [(number, line) for number, line in numbered if line.strip() and line[0] != "#"]
        if not lines or any(YOLO_ROW.match(line) or WORDED_ROW.match(line) for _, line in lines):
            files[name] = lines
    return files


def _pair(source: Source, files: dict[str, _Lines]) -> dict[str, str]:
    """Each label file's photo: the one in a usual place for it, or else one of its name."""
    claims = defaultdict(list)
    for photo in source.photos if files else ():
        text = f"{posixpath.splitext(photo)[0]}.txt"
        folder, file = posixpath.split(text)
        places = (
            _IMAGES_FOLDER.sub(r"\1labels/", text),
            text,
            posixpath.join(folder, "labels", file),
            posixpath.join("labels", text),
        )
        if name := next((found for at in places if (found := source.find(at)) in files), None):
            claims[name].append(photo)
            source.located.add(photo)
    pairs = {}
    # An empty file far from any rows, such as a blank note, says nothing of a photo of its name.
    with_rows = {across_splits(posixpath.dirname(name)) for name in files if files[name]}
    for name, lines in files.items():
        is_among_rows = across_splits(posixpath.dirname(name)) in with_rows
        if not (name in claims or is_among_rows or source.came_alone):
            continue
        try:
            usable = [photo for photo in claims[name] if source.frame(photo)] or claims[name][:1]
            if len(usable) > 1:
                raise BadLabel(f"it could belong to {usable[0]} or {usable[1]}; rename one")
            stem, split = name[:-4], source.split(name)
            pairs[name] = usable[0] if usable else source.locate(stem, name, split, is_stem=True)
        except BadLabel as error:
            if not lines:
                continue
            source.report(name, error, len(lines))
        source.unread.remove(name)
    return pairs


def _labelled(
    source: Source, drawing: Drawing, lines: _Lines, classes: ClassList, columns: Columns
) -> Iterable[IncomingPhoto]:
    def shape_of(line: str, placement: Placement) -> Shape:
        worded = WORDED_ROW.match(line)
        row = numbers(worded[1] if worded else line)
        drawn = columns.shape(classes.name_of(int(row[0]), source), row, placement)
        if worded:
            drawn.attributes["extra"] = worded[2]
        if extra := sidecar.take(row):
            drawn.attributes, drawn.mask = extra.texts(), extra.mask or drawn.mask
        return drawn

    sidecar, scored = Sidecar(source, drawing.label_file), columns.extra.startswith("score")
    drawing = replace(drawing, size=sidecar.size, complete=sidecar.complete, scored=scored)
    return sidecar.follow_edits(read_drawing(source, drawing, lines, shape_of))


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
                    row=numbers(line),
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
