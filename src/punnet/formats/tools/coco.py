"""COCO instances: one JSON file for many photos."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import count
from typing import Annotated, Any, TextIO

from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, NonNegativeInt

from punnet.core.boxes import Box
from punnet.core.images import MAX_PIXELS
from punnet.core.labelled import LabelledFruit, LabelledPhoto, Split
from punnet.core.masks import Bitmap, Mask, Polygons
from punnet.formats.attributes import SCORE_NAMES, as_text, is_score, take_rotation
from punnet.formats.bad_labels import BadLabel, validating
from punnet.formats.files.source import Source
from punnet.formats.files.splits import split_of_file
from punnet.formats.incoming import IncomingPhoto
from punnet.formats.outgoing import Classes, Outgoing
from punnet.formats.shapes.drawing import Drawing, Shape, read_drawing
from punnet.formats.shapes.geometry import check_outline_size, turned_box
from punnet.formats.shapes.placement import Placement
from punnet.formats.shapes.rle import decode_rle, encode_rle
from punnet.formats.stamps import STAMP

MAX_IMAGES = 500_000
# Small enough to be read back, whether it holds boxes or outlines.
FILE_BYTES = 180 * 2**20

_Side = Annotated[float, Field(ge=0, le=MAX_PIXELS)]
_Rows = list[tuple[int, dict[str, Any]]]


class _Image(BaseModel):
    id: int | str
    file_name: str = Field(validation_alias=AliasChoices("file_name", "filename"))
    width: _Side | None = None
    height: _Side | None = None
    complete: bool = True  # Punnet's own addition


class _Annotation(BaseModel):
    category_id: int | str | None = None
    bbox: list[FiniteFloat] | None = None
    segmentation: Any = None
    iscrowd: bool | None = None
    attributes: dict[str, Any] | None = None


class _Rle(BaseModel):
    size: tuple[NonNegativeInt, NonNegativeInt]
    counts: str | list[int]


_NOT_ATTRIBUTES = {*_Annotation.model_fields, "id", "image_id", "area", "ignore"}


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("images"), list)


def read(source: Source, name: str, document: Any) -> Iterator[IncomingPhoto]:
    return _CocoFile(source, name, document).photos()


class _CocoFile:
    def __init__(self, source: Source, name: str, document: dict[str, Any]) -> None:
        self.source, self.name, self.document = source, name, document
        self.split: Split | None = split_of_file(name) or source.split(name)
        self.classes = {
            _key(row.get("id")): str(row["name"]).strip()
            for _, row in self._rows("categories")
            if row.get("name") not in (None, "")
        }

    def photos(self) -> Iterator[IncomingPhoto]:
        source, has_labels = self.source, self.document.get("annotations") is not None
        rows_of: dict[str, _Rows] = defaultdict(list)
        for number, row in self._rows("annotations"):
            rows_of[_key(row.get("image_id"))].append((number, row))
        images = list(self._rows("images"))
        scored = any(_has_score(row) for rows in rows_of.values() for _, row in rows)
        # That a model found nothing in a photo is a prediction too.
        vouches = source.model_labelled or not scored
        self.document.clear()  # From here on, a photo's rows are freed as its fruit are made.
        uses = Counter(_key(row.get("id")) for _, row in images)
        for key in sorted(rows_of.keys() - uses.keys()):
            lost = len(rows_of.pop(key))
            self._report(f"{lost} annotations have image_id {key}, which no image has", lost)
        for number, row in images:
            key = _key(row.get("id"))
            rows = rows_of.pop(key, [])
            try:
                with validating():
                    image = _Image.model_validate(row)
                photo = source.locate(image.file_name, self.name, self.split)
            except BadLabel as error:
                self._report(
                    f"image {number}: {error}; {len(rows)} annotations left out", len(rows)
                )
                continue
            if has_labels and uses[key] == 1:
                size = (image.width or 0, image.height or 0)
                complete = image.complete and vouches
                drawing = Drawing(
                    self.name, photo, size, complete, self.split, "annotation", scored
                )
                yield from read_drawing(source, drawing, rows, self._shape)
                continue
            if has_labels:
                cause = f"{photo} shares its id, {image.id}, with another image"
                self._report(f"{cause}; its labels are left out", len(rows))
            if source.frame(photo):
                yield source.incoming(photo, split=self.split)

    def _shape(self, row: dict[str, Any], placement: Placement) -> Shape:
        with validating():
            annotation = _Annotation.model_validate(row)
        if annotation.iscrowd:
            raise BadLabel("a crowd region; if it is one fruit, set iscrowd to 0")
        category = "" if annotation.category_id is None else _key(annotation.category_id)
        values = {key: value for key, value in row.items() if key not in _NOT_ATTRIBUTES}
        attributes = as_text(values | (annotation.attributes or {}))
        degrees = take_rotation(attributes) if "occluded" in attributes else 0  # CVAT's mark
        if attributes.get("occluded") == "false":
            del attributes["occluded"]
        shape = Shape(self.classes.get(category, category), attributes)
        try:
            shape.mask = _outline(annotation.segmentation, placement)
        except BadLabel as error:
            shape.remark = f"the outline is left out: {error}"
        if annotation.bbox and any(annotation.bbox):
            shape.box = _corners(annotation.bbox, degrees)
        elif not shape.mask:
            raise BadLabel(shape.remark or "it has neither a box nor an outline")
        return shape

    def _rows(self, section: str) -> Iterator[tuple[int, dict[str, Any]]]:
        """A section's objects, numbered from 1."""
        rows = self.document.get(section)
        if not isinstance(rows, list | None):
            raise BadLabel(f"'{section}' must be a list")
        if section == "images" and len(rows or ()) > MAX_IMAGES:
            raise BadLabel(f"over the limit of {MAX_IMAGES:,} images; split it into smaller files")
        if strays := sum(not isinstance(row, dict) for row in rows or ()):
            self._report(f"{strays} entries of '{section}' are not objects")
        return ((number, row) for number, row in enumerate(rows or (), 1) if isinstance(row, dict))

    def _report(self, cause: str, left_out: int = 0) -> None:
        self.source.report(self.name, cause, left_out)


def _has_score(row: dict[str, Any]) -> bool:
    inner = row.get("attributes")
    places = (row, inner) if isinstance(inner, dict) else (row,)
    return any(is_score(name, at[name]) for at in places for name in SCORE_NAMES if name in at)


def _key(identifier: object) -> str:
    """The same for 7, 7.0 and "7"."""
    return str(identifier).removesuffix(".0")


def _corners(bbox: list[float], degrees: float) -> Box:
    """The upright box around a turned x, y, width, height."""
    if len(bbox) != 4:
        raise BadLabel(f"bbox has {len(bbox)} numbers, not x, y, width and height")
    x, y, width, height = bbox
    if max(bbox) < 1 and min(bbox) >= 0 and width and height:
        raise BadLabel("bbox is in fractions of the photo, and COCO's is in pixels")
    return turned_box(x + width / 2, y + height / 2, width, height, degrees)


def _outline(segmentation: Any, placement: Placement) -> Mask | None:
    if not segmentation or segmentation == [[]]:
        return None
    parts = [segmentation.get("counts")] if isinstance(segmentation, dict) else segmentation
    if isinstance(parts, list):
        check_outline_size(sum(len(part) if isinstance(part, list | str) else 1 for part in parts))
    with validating():
        if not isinstance(segmentation, dict):
            is_flat = isinstance(segmentation, list) and not isinstance(segmentation[0], list)
            return Polygons(polygons=(segmentation,) if is_flat else segmentation)
        rle = _Rle.model_validate(segmentation)
    height, width = rle.size
    if (width, height) != (placement.width, placement.height):
        raise BadLabel(f"its size, {width}×{height}, is not the image's")
    return decode_rle(rle.counts, width, height)


def write(outgoing: Outgoing) -> None:
    """One `SPLIT.json` for each split, continued in `SPLIT-2.json` and so on if it is huge."""
    for split, photos in outgoing.splits.items():
        waiting, parts = deque(enumerate(photos.items(), 1)), count(1)
        while waiting:
            name = f"{split}-{part}.json" if (part := next(parts)) > 1 else f"{split}.json"
            # ASCII only, since pycocotools opens the file in the system's encoding.
            with (outgoing.folder / name).open("w", encoding="ascii") as file:
                _fill(file, waiting, split, outgoing.classes)


def _fill(
    file: TextIO,
    waiting: deque[tuple[int, tuple[str, LabelledPhoto]]],
    split: str,
    classes: Classes,
) -> None:
    """Take photos from `waiting` until the file is full."""
    categories = [{"id": number, "name": name} for number, name in enumerate(classes.names, 1)]
    head = {"info": {"description": "Exported from Punnet"}, "licenses": []}
    file.write(json.dumps(head | {"categories": categories})[:-1] + ', "annotations": [')
    images, size, written = [], 0, 0
    while waiting and size < FILE_BYTES:
        number, (name, photo) = waiting.popleft()
        about = {"id": number, "file_name": f"images/{split}/{name}", "width": photo.width}
        images.append(json.dumps(about | {"height": photo.height, "complete": photo.complete}))
        size += len(images[-1])
        for fruit in photo.fruit:
            written += 1
            ids = {"id": written, "image_id": number, "category_id": classes.index(fruit) + 1}
            size += file.write("," * (written > 1) + json.dumps(ids | _annotation(fruit, photo)))
    file.write(f'], "images": [{",".join(images)}]}}')


def _annotation(fruit: LabelledFruit, photo: LabelledPhoto) -> dict[str, Any]:
    x1, y1, x2, y2 = map(float, fruit.xyxy)
    segmentation: object = []
    if isinstance(fruit.mask, Bitmap):
        segmentation = encode_rle(fruit.mask, photo.width, photo.height)
    elif fruit.mask:
        segmentation = fruit.mask.polygons
    bitmap = fruit.mask.bitmap() if fruit.mask else None
    return {
        "bbox": [round(side, 6) for side in (x1, y1, x2 - x1, y2 - y1)],
        "area": sum(bitmap.runs[1::2]) if bitmap else round((x2 - x1) * (y2 - y1), 6),
        "segmentation": segmentation,
        "iscrowd": 0,
        "attributes": fruit.grades,
    } | ({STAMP: fruit.stamp} if fruit.stamp else {})
