"""Reads the VGG Image Annotator: the projects and exports of versions 1 to 3, and its CSV."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, FiniteFloat, TypeAdapter

from punnet.formats.attributes import SCORE_NAMES, as_text
from punnet.formats.bad_labels import BadLabel, NoArea, validating
from punnet.formats.files.source import Source
from punnet.formats.files.splits import split_of_file
from punnet.formats.incoming import IncomingPhoto
from punnet.formats.shapes.drawing import Drawing, Shape, read_drawing
from punnet.formats.shapes.geometry import ellipse, number, polygon
from punnet.formats.shapes.placement import Placement
from punnet.formats.sheets.cells import read_sheets, text_of
from punnet.formats.sheets.headings import key_of, names_class

# The numbers that each of version 2's shapes has, in the order in which version 3 lists them.
_FIELDS = {
    "point": ("cx", "cy"),
    "rect": ("x", "y", "width", "height"),
    "circle": ("cx", "cy", "r"),
    "ellipse": ("cx", "cy", "rx", "ry"),
}
_KINDS_OF_VERSION_3 = dict(
    enumerate([*_FIELDS, "line", "polyline", "polygon", "extreme box", "extreme circle"], 1)
)
_CHECKBOX = 2
_CSV_SHAPE = "regionshapeattributes"
_NO_CLASS = "none"
_MAX_CLASSES = 100
_TICKS = ("true", "false", "yes", "no")
# People trace fruit with the polyline tool. Its ends are then this near, as a share of its length.
_CLOSED = 0.25

_OBJECT: TypeAdapter[dict[str, Any]] = TypeAdapter(dict[str, Any])
# Scripts write an empty object as [] or null, and version 1 keeps its regions by number.
_Values = Annotated[dict[str, Any], BeforeValidator(lambda values: values or {})]
_Listed = BeforeValidator(lambda rows: [*rows.values()] if isinstance(rows, dict) else rows or [])


class _Region(BaseModel):
    shape_attributes: _Values = {}
    region_attributes: _Values = {}


class _Entry(BaseModel):
    filename: str
    regions: Annotated[list[_Region | None], _Listed] = []
    file_attributes: _Values = {}


class _Attribute(BaseModel):
    aname: str = ""
    type: int | str = ""
    options: _Values = {}


class _File(BaseModel):
    fname: str


class _View(BaseModel, coerce_numbers_to_str=True):
    fid_list: list[str]


class _Mark(BaseModel, coerce_numbers_to_str=True):
    vid: str
    z: list[float] = []
    xy: list[FiniteFloat] = []
    av: dict[str, str] = {}


class _Version3(BaseModel):
    attribute: dict[str, _Attribute] = {}
    file: dict[str, _File]
    view: dict[str, _View]
    metadata: dict[str, _Mark]


def recognises(document: Any) -> bool:
    if isinstance(document, dict) and document.keys() >= {"file", "view", "metadata"}:
        return True
    first = next(iter(_rows(document)), None)
    return isinstance(first, dict) and first.keys() >= {"filename", "regions"}


def read(source: Source, name: str, document: Any) -> Iterator[IncomingPhoto]:
    if isinstance(document, dict) and "view" in document:
        with validating():
            entries = _of_version_3(source, name, _Version3.model_validate(document))
        return _photos(source, name, entries)
    entries = []
    for index, row in enumerate(_rows(document), 1):
        try:
            with validating():
                entries.append(_Entry.model_validate(row))
        except BadLabel as error:
            source.report(name, f"entry {index}: {error}")
    declared = document.get("_via_attributes") if isinstance(document, dict) else None
    if isinstance(declared, dict):
        with validating():
            asked = TypeAdapter(dict[str, _Attribute]).validate_python(declared.get("region") or {})
        for values in _all_values(entries):
            values |= {key: _worded(values[key], asked[key]) for key in values.keys() & asked}
    return _photos(source, name, entries)


def read_csv(source: Source) -> Iterator[IncomingPhoto]:
    for name in source.label_files(".csv"):
        entries: dict[str, _Entry] = {}
        is_ours = False
        try:
            for sheet in read_sheets(source.path(name), _is_header):
                is_ours, keys = True, list(map(key_of, sheet.header))
                for _, cells in sheet.rows:
                    _add_row(entries, dict(zip(keys, map(text_of, cells), strict=False)))
        except BadLabel as error:
            entries.clear()
            if is_ours:
                source.report(name, error)
        if is_ours:
            source.unread.remove(name)
            yield from _photos(source, name, list(entries.values()))


def _is_header(cells: Sequence[str]) -> bool:
    return _CSV_SHAPE in map(key_of, cells)


def _add_row(entries: dict[str, _Entry], row: dict[str, str]) -> None:
    with validating():
        shape, values = (
            _OBJECT.validate_json(row.get(key) or "{}") for key in (_CSV_SHAPE, "regionattributes")
        )
    photo = row.get("filename", "")
    entry = entries.setdefault(photo, _Entry(filename=photo))
    if shape:
        entry.regions.append(_Region(shape_attributes=shape, region_attributes=values))


def _rows(document: Any) -> Iterable[Any]:
    if isinstance(document, dict):
        if "regions" in document:  # One photo's entry, saved as a file of its own.
            return [document]
        document = document.get("_via_img_metadata", document)
    if isinstance(document, dict):
        return document.values()
    return document if isinstance(document, list) else ()


def _of_version_3(source: Source, name: str, project: _Version3) -> list[_Entry]:
    entries = {
        view_id: _Entry(filename=project.file[view.fid_list[0]].fname)
        for view_id, view in project.view.items()
        if len(view.fid_list) == 1 and view.fid_list[0] in project.file
    }
    for mark in project.metadata.values():
        if mark.z or mark.vid not in entries:
            source.tally(name, "VIA's labels on videos and on pairs of photos are not read")
            source.left_out += 1
            entries.pop(mark.vid, None)
            continue
        values = {}
        for key, value in mark.av.items():
            asked = project.attribute.get(key, _Attribute(aname=key))
            ticked = dict.fromkeys(filter(None, value.split(",")), True)
            values[asked.aname] = _worded(ticked if asked.type == _CHECKBOX else value, asked)
        if mark.xy:
            shape = {"name": _KINDS_OF_VERSION_3.get(int(mark.xy[0])), "numbers": mark.xy[1:]}
            entries[mark.vid].regions.append(
                _Region(shape_attributes=shape, region_attributes=values)
            )
        else:
            entries[mark.vid].file_attributes |= values
    return list(entries.values())


def _worded(value: Any, asked: _Attribute) -> Any:
    """An option's id is often a number or a letter, and then its description is its name."""
    if isinstance(value, dict):
        return {_worded(key, asked): ticked for key, ticked in value.items()}
    is_code = isinstance(value, str) and (value.isdigit() or len(value) == 1)
    return (is_code and str(asked.options.get(value) or "")) or value


def _all_values(entries: Sequence[_Entry]) -> Iterator[dict[str, Any]]:
    return (region.region_attributes for entry in entries for region in entry.regions if region)


def _photos(source: Source, name: str, entries: Sequence[_Entry]) -> Iterator[IncomingPhoto]:
    split = split_of_file(name) or source.split(name)
    shape_of = partial(_shape, source, _class_key(source, name, entries))
    for entry in entries:
        rows = list(enumerate(filter(None, entry.regions), 1))
        try:
            photo = source.locate(entry.filename, name, split)
        except BadLabel as error:
            source.report(name, f"{error}; {len(rows)} regions left out", len(rows))
            continue
        said = sum(map(bool, entry.file_attributes.values()))
        source.tally(name, "attributes of whole photos are left out", said)
        drawing = Drawing(name, photo, (0, 0), split=split, noun="region")
        yield from read_drawing(source, drawing, rows, shape_of)


def _class_key(source: Source, name: str, entries: Sequence[_Entry]) -> str | None:
    """VIA has no classes, only attributes that people name as they like. One of them may be it."""
    seen: dict[str, set[str]] = defaultdict(set)
    for values in _all_values(entries):
        for key, text in as_text({key: _text(value) for key, value in values.items()}).items():
            seen[key].add(text)
    keys = [key for key in seen if not source.names_attribute(key) and key not in SCORE_NAMES]
    named = [key for key in keys if names_class(key)]
    # Serial numbers and ticks say nothing of what a thing is.
    worded = [
        key
        for key in keys
        if len(seen[key]) <= _MAX_CLASSES
        and not all(text.isdigit() or text.lower() in _TICKS for text in seen[key])
    ]
    graded = [key for key in worded if any(map(source.names_level, seen[key]))]
    keys = list(dict.fromkeys(named + graded + worded))
    if len(keys) < 2:
        return next(iter(keys), None)
    options = {key: f"it holds {', '.join(sorted(seen[key])[:4])}" for key in keys}
    options[_NO_CLASS] = "every region is a fruit"
    question = f"Which attribute in {name} says what a region is?"
    usual = keys[0] if len(named or graded) == 1 else None
    return source.choose("class", question, options, usual, name) or keys[0]


def _text(value: Any) -> Any:
    if isinstance(value, dict):
        return ", ".join(key for key, ticked in value.items() if ticked)
    return value


def _shape(source: Source, class_key: str | None, region: _Region, _: Placement) -> Shape:
    values: dict[str, Any] = {}
    for key, value in region.region_attributes.items():
        if isinstance(value, dict) and key != class_key and not source.names_attribute(key):
            values |= {flag: True for flag, ticked in value.items() if ticked}
        else:
            values[key] = _text(value)
    attributes = as_text(values)
    shape = Shape(attributes.pop(class_key or "", ""), attributes)
    drawn = region.shape_attributes
    kind = str(drawn.get("name") or "").strip().lower()
    numbers = _numbers(kind, drawn)
    points = list(zip(numbers[::2], numbers[1::2], strict=False))
    if kind in _FIELDS and len(numbers) != len(_FIELDS[kind]):
        raise BadLabel(f"a {kind} has {len(_FIELDS[kind])} numbers, not {len(numbers)}")
    if kind == "rect":
        x, y, width, height = numbers
        shape.box = x, y, x + width, y + height
    elif kind in ("circle", "ellipse"):
        degrees = math.degrees(number(drawn.get("theta") or 0, "theta"))
        shape.mask = ellipse(numbers[0], numbers[1], numbers[2], numbers[-1], degrees)
    elif kind == "polygon" or (kind == "polyline" and _is_closed(points)):
        shape.mask = polygon(numbers)
    elif kind == "extreme box" and points:
        xs, ys = zip(*points, strict=True)
        shape.box = min(xs), min(ys), max(xs), max(ys)
    elif kind == "extreme circle" and len(points) == 3:
        centre = _centre(*(complex(*point) for point in points))
        radius = math.dist((centre.real, centre.imag), points[0])
        shape.mask = ellipse(centre.real, centre.imag, radius, radius)
    elif kind not in ("point", "line", "polyline"):
        raise BadLabel(f"a region of the kind '{kind[:40]}' is not read; draw a box or an outline")
    return shape


def _numbers(kind: str, drawn: dict[str, Any]) -> list[float]:
    if isinstance(listed := drawn.get("numbers"), list):
        return [number(value, "a point") for value in listed]
    if fields := _FIELDS.get(kind):
        return [number(drawn.get(field), field) for field in fields]
    xs, ys = drawn.get("all_points_x", []), drawn.get("all_points_y", [])
    if not (isinstance(xs, list) and isinstance(ys, list) and len(xs) == len(ys)):
        raise BadLabel("its points are not pairs of x and y")
    return [number(value, "a point") for value in chain(*zip(xs, ys, strict=True))]


def _is_closed(points: list[tuple[float, float]]) -> bool:
    length = sum(math.dist(*pair) for pair in pairwise(points))
    return len(points) > 3 and math.dist(points[0], points[-1]) <= _CLOSED * length


def _centre(a: complex, b: complex, c: complex) -> complex:
    """Of the circle through three points."""
    ratio = (c - a) / (b - a) if a != b else 0j
    if not ratio.imag:
        raise NoArea("its three points lie on one line")
    return a + (b - a) * (ratio - ratio * ratio.conjugate()) / (2j * ratio.imag)
