"""COCO instances: one JSON file for many photos."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, NonNegativeInt

from punnet.core.boxes import Box
from punnet.core.images import MAX_PIXELS
from punnet.core.labelled import LabelledFruit, LabelledPhoto, Split
from punnet.core.masks import Bitmap, Mask, Polygons
from punnet.formats.attributes import as_text
from punnet.formats.incoming import IncomingFruit, IncomingPhoto
from punnet.formats.outgoing import Outgoing
from punnet.formats.placement import Placement, check_fruit_count, place
from punnet.formats.rle import decode_rle, encode_rle
from punnet.formats.source import BadLabel, Source, suffix, validating
from punnet.formats.splits import split_of_file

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


def read(source: Source) -> Iterator[IncomingPhoto]:
    for name in sorted(source.unread):
        if suffix(name) != ".json" or source.chosen not in (None, name):
            continue
        try:
            document = source.json(name)
        except BadLabel as error:
            source.unread.remove(name)
            source.report(name, error)
            continue
        if isinstance(document, dict) and isinstance(document.get("images"), list):
            source.unread.remove(name)
            with source.reporting(name):
                yield from _CocoFile(source, name, document).photos()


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
        rows_of: dict[str, _Rows] = defaultdict(list)
        for number, row in self._rows("annotations"):
            rows_of[_key(row.get("image_id"))].append((number, row))
        images = self._rows("images")
        uses = Counter(_key(row.get("id")) for _, row in images)
        for key in sorted(rows_of.keys() - uses.keys()):
            self._report(f"{len(rows_of[key])} annotations have image_id {key}, which no image has")
        for number, row in images:
            key = _key(row.get("id"))
            try:
                with validating():
                    image = _Image.model_validate(row)
                photo = self.source.locate(image.file_name, self.name, self.split)
            except BadLabel as error:
                self._report(f"image {number}: {error}; {len(rows_of[key])} annotations left out")
                continue
            if self.source.frame(photo):
                fruit, complete = self._labels(photo, image, rows_of[key], uses[key] > 1)
                split = self.split or self.source.split(photo)
                yield IncomingPhoto(self.source.root / photo, photo, fruit, complete, split)

    def _labels(
        self, photo: str, image: _Image, rows: _Rows, id_is_shared: bool
    ) -> tuple[tuple[IncomingFruit, ...], bool]:
        frame = self.source.frame(photo)
        if frame is None or self.document.get("annotations") is None:
            return (), False
        try:
            if id_is_shared:
                raise BadLabel(f"{photo} shares its id, {image.id}, with another image")
            check_fruit_count(photo, len(rows))
            placement = place(self.source, photo, frame, image.width or 0, image.height or 0)
        except BadLabel as error:
            self._report(f"{error}; its labels are left out")
            return (), False
        fruit = []
        for number, row in rows:
            where = f"annotation {number} ({photo})"
            try:
                fruit.append(self._fruit(row, placement, where))
            except BadLabel as error:
                self._report(f"{where}: {error}")
        return tuple(fruit), image.complete and len(fruit) == len(rows)

    def _fruit(self, row: dict[str, Any], placement: Placement, where: str) -> IncomingFruit:
        with validating():
            annotation = _Annotation.model_validate(row)
        if annotation.iscrowd:
            raise BadLabel("a crowd region; if it is one fruit, set iscrowd to 0")
        try:
            mask = _outline(annotation.segmentation, placement)
        except BadLabel as error:
            mask = None
            self._report(f"{where}: the outline is left out: {error}")
        attributes = as_text(annotation.attributes or {})
        degrees = _take_rotation(attributes)
        if annotation.bbox and any(annotation.bbox):
            box = placement.box(*_corners(annotation.bbox, degrees))
        elif mask:
            box = Placement(placement.frame, placement.frame.width, placement.frame.height).box(
                *mask.xyxy
            )
        else:
            raise BadLabel("it has neither a box nor an outline")
        category = "" if annotation.category_id is None else _key(annotation.category_id)
        return IncomingFruit(box, self.classes.get(category, category), attributes, mask)

    def _rows(self, section: str) -> _Rows:
        """A section's objects, numbered from 1."""
        rows = self.document.get(section)
        if not isinstance(rows, list | None):
            raise BadLabel(f"'{section}' must be a list")
        numbered = list(enumerate(rows or (), 1))
        for number, row in numbered:
            if not isinstance(row, dict):
                self._report(f"entry {number} of '{section}' is not an object")
        return [(number, row) for number, row in numbered if isinstance(row, dict)]

    def _report(self, cause: str) -> None:
        self.source.report(self.name, cause)


def _key(identifier: object) -> str:
    """The same for 7, 7.0 and "7"."""
    return str(identifier).removesuffix(".0")


def _take_rotation(attributes: dict[str, str]) -> float:
    """CVAT keeps a box's turn about its centre among the attributes, beside `occluded`."""
    if "occluded" not in attributes:
        return 0
    try:
        degrees = float(attributes.get("rotation", "")) % 360
    except ValueError:
        return 0
    del attributes["rotation"]
    return degrees


def _corners(bbox: list[float], degrees: float) -> Box:
    """The upright box around a turned x, y, width, height."""
    if len(bbox) != 4:
        raise BadLabel(f"bbox has {len(bbox)} numbers, not x, y, width and height")
    x, y, width, height = bbox
    if max(bbox) < 1 and min(bbox) >= 0 and width and height:
        raise BadLabel("bbox is in fractions of the photo, and COCO's is in pixels")
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    across = (abs(width) * cos + abs(height) * sin) / 2
    down = (abs(width) * sin + abs(height) * cos) / 2
    x, y = x + width / 2, y + height / 2
    return x - across, y - down, x + across, y + down


def _outline(segmentation: Any, placement: Placement) -> Mask | None:
    if not segmentation or segmentation == [[]]:
        return None
    with validating():
        if not isinstance(segmentation, dict):
            is_flat = isinstance(segmentation, list) and not isinstance(segmentation[0], list)
            return placement.mask(Polygons(polygons=(segmentation,) if is_flat else segmentation))
        rle = _Rle.model_validate(segmentation)
    height, width = rle.size
    if (width, height) != (placement.width, placement.height) or width * height > MAX_PIXELS:
        raise BadLabel(f"its size, {width}×{height}, is not the image's")
    bitmap = decode_rle(rle.counts, width, height)
    return placement.mask(bitmap) if bitmap else None


def write(outgoing: Outgoing) -> None:
    """One `SPLIT.json` for each split."""
    classes = outgoing.classes
    categories = [{"id": number, "name": name} for number, name in enumerate(classes.names, 1)]
    for split, photos in outgoing.splits.items():
        images: list[dict[str, Any]] = []
        annotations: list[dict[str, Any]] = []
        for number, (name, photo) in enumerate(photos.items(), 1):
            size = {"width": photo.width, "height": photo.height}
            file_name = f"images/{split}/{name}"
            images.append(
                {"id": number, "file_name": file_name, **size, "complete": photo.complete}
            )
            for fruit in photo.fruit:
                ids = {"id": len(annotations) + 1, "image_id": number}
                category = {"category_id": classes.index(fruit) + 1}
                annotations.append(ids | category | _annotation(fruit, photo))
        document = {
            "info": {"description": "Exported from Punnet"},
            "licenses": [],
            "categories": categories,
            "images": images,
            "annotations": annotations,
        }
        # ASCII only, since pycocotools opens the file in the system's encoding.
        (outgoing.folder / f"{split}.json").write_text(json.dumps(document), encoding="ascii")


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
    }
