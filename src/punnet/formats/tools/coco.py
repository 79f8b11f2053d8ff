"""Reads COCO instances: one JSON file for many photos."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, NonNegativeInt

from punnet.core.boxes import Box
from punnet.core.images import MAX_PIXELS
from punnet.core.labelled import Split
from punnet.core.masks import Mask, Polygons
from punnet.formats.attributes import SCORE_NAMES, as_text, is_score, take_rotation
from punnet.formats.bad_labels import BadLabel, NoArea, validating
from punnet.formats.files.source import Source
from punnet.formats.files.splits import split_of_file
from punnet.formats.incoming import IncomingPhoto
from punnet.formats.shapes.drawing import Drawing, Shape, read_drawing
from punnet.formats.shapes.geometry import check_outline_size, turned_box
from punnet.formats.shapes.placement import Placement
from punnet.formats.shapes.rle import decode_rle

MAX_IMAGES = 500_000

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
_CROWDS = {
    "fruit": "each is one fruit, as CVAT marks every mask",
    "groups": "each covers several fruit, so it is left out and its photo is not complete",
}


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("images"), list)


def read(source: Source, name: str, document: Any) -> Iterator[IncomingPhoto]:
    return _CocoFile(source, name, document).photos()


class _CocoFile:
    def __init__(self, source: Source, name: str, document: dict[str, Any]) -> None:
        self.source, self.name, self.document = source, name, document
        self.split: Split | None = split_of_file(name) or source.split(name)
        self._crowds_are_fruit = False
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
        source.listed_classes.update(self.classes.values())
        if any(row.get("complete") is not None for _, row in images):
            source.vouched.add(self.name)
        self._crowds_are_fruit = self._ask_of_crowds(
            [r for own in rows_of.values() for _, r in own]
        )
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

    def _ask_of_crowds(self, rows: list[dict[str, Any]]) -> bool:
        """A real crowd is a rare mark among single objects, and no dataset has nothing else."""
        crowds = [row for row in rows if row.get("iscrowd") not in (None, 0, "0")]
        if not crowds:
            return False
        from_cvat = self.name.endswith("instances_default.json") or any(
            isinstance(own := row.get("attributes"), dict) and "occluded" in own for row in crowds
        )
        usual = "fruit" if from_cvat or len(crowds) == len(rows) else "groups"
        question = f"What are the {len(crowds):,} shapes that {self.name} marks as crowds?"
        return self.source.choose("crowds", question, _CROWDS, usual, self.name) == "fruit"

    def _shape(self, row: dict[str, Any], placement: Placement) -> Shape:
        with validating():
            annotation = _Annotation.model_validate(row)
        if annotation.iscrowd and not self._crowds_are_fruit:
            raise BadLabel("a crowd region, which covers several fruit")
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
            if annotation.bbox and not shape.remark:
                raise NoArea("the box has no area")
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
