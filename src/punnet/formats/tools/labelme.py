"""LabelMe and X-AnyLabeling: one JSON file for each photo."""

import base64
import io
import json
import math
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel, Field, FiniteFloat

from punnet.core.errors import BadPhoto
from punnet.core.images import MAX_PIXELS, PHOTO_SUFFIXES
from punnet.core.labelled import LabelledFruit
from punnet.core.masks import Bitmap
from punnet.formats.attributes import as_text
from punnet.formats.bad_labels import BadLabel, NoArea, NoSuchPhoto, validating
from punnet.formats.files.pairing import own_photo
from punnet.formats.files.source import Source, suffix
from punnet.formats.incoming import IncomingPhoto
from punnet.formats.outgoing import INCOMPLETE, Outgoing
from punnet.formats.pictures.copies import is_same_picture
from punnet.formats.shapes.drawing import Drawing, Shape, read_drawing
from punnet.formats.shapes.geometry import MAX_OUTLINE_NUMBERS, ellipse, polygon, window
from punnet.formats.shapes.placement import Placement
from punnet.formats.stamps import STAMP

_VERSION = "5.5.0"
_BOXES = ("rectangle", "rotation", "oriented_rectangle")
_MARKERS = ("point", "points", "line", "linestrip")
_VALUED_FLAG = re.compile(r"(.+?)(?:\s*[=:]\s*|[ _-](?=\d+$))(.+)")


class _File(BaseModel):
    imagePath: str | None = None
    imageData: str | None = None
    imageWidth: FiniteFloat | None = None
    imageHeight: FiniteFloat | None = None
    flags: dict[str, Any] | None = None


class _Shape(BaseModel, coerce_numbers_to_str=True):
    label: str | None = None
    points: list[tuple[FiniteFloat, FiniteFloat]] = Field(
        max_length=MAX_OUTLINE_NUMBERS // 2, fail_fast=True
    )
    shape_type: str | None = None
    group_id: str | None = None
    description: str | None = None
    difficult: bool | None = None
    flags: dict[str, Any] | None = None
    attributes: dict[str, Any] | None = None
    mask: str | None = None
    score: Any = None
    punnet: str | None = None


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("shapes"), list)


def read(source: Source, name: str, document: Any) -> Iterable[IncomingPhoto]:
    rows = list(enumerate(document["shapes"], 1))
    try:
        with validating():
            file = _File.model_validate(document)
        photo = _photo(source, name, file)
    except BadLabel as error:
        source.report(name, f"{error}; {len(rows)} shapes left out", len(rows))
        return ()
    flags = {flag for flag, is_set in (file.flags or {}).items() if is_set}
    source.tally(name, "flags on whole photos are left out", len(flags - {INCOMPLETE}))
    size = (file.imageWidth or 0, file.imageHeight or 0)
    scored = any(isinstance(row, dict) and row.get("score") for _, row in rows)
    drawing = Drawing(name, photo, size, INCOMPLETE not in flags, source.split(name), scored=scored)
    return read_drawing(source, drawing, rows, _shape)


def _photo(source: Source, name: str, file: _File) -> str:
    """The photo beside the file, or the project's own, or else the copy within the file."""
    try:
        photo = own_photo(source, name, file.imagePath or "")
    except NoSuchPhoto:
        if not file.imageData:
            raise
        photo = None
    if photo and not (file.imageData and source.incoming(photo).known_id is not None):
        return photo
    try:
        content = base64.b64decode(file.imageData or "")
        if photo and is_same_picture(source.path(photo), content):
            return photo
    except (ValueError, BadPhoto) as error:
        raise BadLabel(f"the photo within it can't be read: {error}") from None
    ending = given if (given := suffix(file.imagePath or "")) in PHOTO_SUFFIXES else ".jpg"
    stem = posixpath.splitext(name)[0]
    return source.supply(f"{stem} (embedded){ending}" if photo else stem + ending, content)


def _shape(row: Any, placement: Placement) -> Shape:
    with validating():
        drawn = _Shape.model_validate(row)
    shape = Shape((drawn.label or "").strip(), _attributes(drawn), group=drawn.group_id)
    kind, points = (drawn.shape_type or "polygon").strip().lower(), drawn.points
    if shape.class_name in ("__ignore__", "_background_"):
        raise BadLabel(f"a region marked {shape.class_name} is not a fruit")
    if kind in _MARKERS:
        return shape
    if len(points) < 2:
        raise NoArea(f"a {kind} needs more than {len(points)} points")
    xs, ys = zip(*points, strict=True)
    if kind in _BOXES:
        shape.box = min(xs), min(ys), max(xs), max(ys)
    elif kind in ("polygon", "quadrilateral"):
        shape.mask = polygon(value for point in points for value in point)
    elif kind == "circle":
        radius = math.dist(points[0], points[1])
        shape.mask = ellipse(xs[0], ys[0], radius, radius)
    elif kind == "mask":
        shape.mask = window(_decoded(drawn.mask or ""), int(min(xs)), int(min(ys)), placement)
    else:
        raise BadLabel(f"a {kind} is not read; draw a box or an outline")
    return shape


def _attributes(drawn: _Shape) -> dict[str, str]:
    """A ticked flag such as `occlusion=1` or `occlusion_1` gives a value; an unticked one, none."""
    values: dict[str, Any] = {
        "description": drawn.description,
        "difficult": drawn.difficult or None,
        "score": drawn.score or None,
        STAMP: drawn.punnet,
    }
    for flag, state in (drawn.flags or {}).items():
        if state is True and (valued := _VALUED_FLAG.fullmatch(flag[:200])):
            name, value = valued.groups()
            values[name] = f"{values[name]} and {value}" if values.get(name) else value
        elif state is not False:
            values[flag] = state
    return as_text(values) | as_text(drawn.attributes or {})


def _decoded(png: str) -> NDArray[np.bool_]:
    try:
        with Image.open(io.BytesIO(base64.b64decode(png)), formats=["PNG"]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise BadLabel("its mask is larger than any photo")
            return np.asarray(image.convert("L")) > 0
    except (OSError, ValueError, SyntaxError):
        raise BadLabel("its mask is not a PNG picture") from None


def write(outgoing: Outgoing) -> None:
    """A JSON file beside each photo, and `labels.txt`."""
    outgoing.write_class_list("labels.txt")
    for split, photos in outgoing.splits.items():
        for name, photo in photos.items():
            if not (photo.complete or photo.fruit):
                continue
            numbered = enumerate(photo.fruit, 1)
            document = {
                "version": _VERSION,
                "flags": {} if photo.complete else {INCOMPLETE: True},
                "shapes": [shape for pair in numbered for shape in _shapes(outgoing, *pair)],
                "imagePath": name,
                "imageData": None,
                "imageHeight": photo.height,
                "imageWidth": photo.width,
            }
            file = (outgoing.folder / "images" / split / name).with_suffix(".json")
            file.write_text(json.dumps(document), encoding="ascii")


def _shapes(outgoing: Outgoing, group: int, fruit: LabelledFruit) -> Iterator[dict[str, Any]]:
    """The box, which carries the grades, grouped with the parts of the outline."""

    def shape(kind: str, flat: tuple[float, ...], **more: object) -> dict[str, Any]:
        return {
            "label": outgoing.classes.name(fruit),
            "points": list(zip(flat[::2], flat[1::2], strict=True)),
            "group_id": group if fruit.mask else None,
            "description": "",
            "shape_type": kind,
            "flags": {},
            **more,
        }

    stamp = {STAMP: fruit.stamp} if fruit.stamp else {}
    yield shape("rectangle", fruit.xyxy, attributes=outgoing.classes.other_grades(fruit), **stamp)
    if isinstance(mask := fruit.mask, Bitmap):
        png = io.BytesIO()
        Image.fromarray(mask.array().astype(np.uint8)).save(png, "PNG")
        x1, y1, x2, y2 = mask.xyxy  # LabelMe's second point is the last pixel inside.
        yield shape(
            "mask", (x1, y1, x2 - 1, y2 - 1), mask=base64.b64encode(png.getvalue()).decode()
        )
    elif mask:
        yield from (shape("polygon", part) for part in mask.polygons)
