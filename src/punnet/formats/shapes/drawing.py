"""From the shapes that a tool drew on one photo to its fruit, with every shape accounted for."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from punnet.core.boxes import Box, match
from punnet.core.labelled import MAX_FRUIT_PER_PHOTO, Split
from punnet.core.masks import Bitmap, Mask, Polygons, union
from punnet.formats.attributes import take_score
from punnet.formats.bad_labels import BadLabel, NoArea
from punnet.formats.files.source import Source
from punnet.formats.incoming import REPEATED, IncomingFruit, IncomingPhoto
from punnet.formats.shapes.geometry import is_flat
from punnet.formats.shapes.placement import Placement, check_fruit_count, place
from punnet.formats.stamps import STAMP, read_stamp

MAX_SHAPES_PER_PHOTO = 10 * MAX_FRUIT_PER_PHOTO
MAX_MASK_PIXELS = 400_000_000
PREDICTIONS = (
    "shapes with a model's score are predictions and are left out; to keep them, import their"
    " file as model-labelled"
)

Row = TypeVar("Row")


@dataclass(slots=True)
class Shape:
    """One drawn object, in the frame it was drawn on. A point or line has no box and no mask.

    Shapes with the same class and `group` are one fruit. `remark` names a part that was lost.
    """

    class_name: str
    attributes: dict[str, str] = field(default_factory=dict)
    box: Box | None = None
    mask: Mask | None = None
    group: str | None = None
    remark: str = ""


@dataclass(frozen=True, slots=True)
class Drawing:
    """What `label_file` says of `photo`, besides its shapes. A `size` of zeros is not stated.

    In a `scored` file, every score is a model's, even a whole number.
    """

    label_file: str
    photo: str
    size: tuple[float, float]
    complete: bool = True
    split: Split | None = None
    noun: str = "shape"
    scored: bool = False


def read_drawing(
    source: Source,
    drawing: Drawing,
    rows: Sequence[tuple[int, Row]],
    shape_of: Callable[[Row, Placement], Shape],
) -> Iterable[IncomingPhoto]:
    """The photo with the fruit of its numbered `rows`; nothing if it is no usable photo."""
    photo, frame = drawing.photo, source.frame(drawing.photo)
    if frame is None:
        source.left_out += len(rows)
        return ()
    try:
        if len(rows) > MAX_SHAPES_PER_PHOTO:
            check_fruit_count(photo, len(rows))
        gathering = _Gathering(source, drawing, place(source, photo, frame, *drawing.size))
        for number, row in rows:
            shape = None
            try:
                gathering.add(number, shape := shape_of(row, gathering.placement))
            except BadLabel as error:
                gathering.lose(number, error, shape)
            if gathering.mask_pixels > MAX_MASK_PIXELS:
                raise BadLabel(f"the masks of {photo} cover over {MAX_MASK_PIXELS:,} pixels in all")
        fruit = gathering.fruit()
    except BadLabel as error:
        source.report(drawing.label_file, f"{error}; its labels are left out", len(rows))
        return (source.incoming(photo, None, False, drawing.split, drawing.label_file),)
    source.left_out += gathering.left_out
    # If all that was drawn is lost, nobody has said that the photo is empty.
    complete = gathering.complete and bool(fruit or not rows)
    return (source.incoming(photo, fruit, complete, drawing.split, drawing.label_file),)


class _Gathering:
    def __init__(self, source: Source, drawing: Drawing, placement: Placement) -> None:
        self.source, self.drawing, self.placement = source, drawing, placement
        self.complete, self.left_out, self.mask_pixels = drawing.complete, 0, 0
        self.groups: dict[object, list[tuple[int, Shape]]] = defaultdict(list)
        self.markers: list[tuple[int, Shape]] = []

    def add(self, number: int, shape: Shape) -> None:
        """Take a shape in, moving it to the upright frame."""
        if take_score(shape.attributes, self.drawing.scored) and not self.source.model_labelled:
            self.source.tally(self.drawing.label_file, PREDICTIONS)
            self.complete = False
            self.left_out += 1
            return
        shape.class_name = unicodedata.normalize("NFC", shape.class_name)
        if shape.remark:
            self._report(number, shape.remark)
        if not (shape.box or shape.mask):
            self.markers.append((number, shape))
            return
        if isinstance(shape.mask, Bitmap):
            self.mask_pixels += shape.mask.width * shape.mask.height
        try:
            shape.box = shape.box and self.placement.box(*shape.box)
        except NoArea:
            if not shape.mask:
                raise
            shape.box = None  # Its outline gives one.
        try:
            shape.mask = shape.mask and self.placement.mask(shape.mask)
        except BadLabel as error:
            if not shape.box:
                raise
            shape.mask = None
            self._report(number, f"the outline is left out: {error}")
        key = number if shape.group is None else (shape.group, shape.class_name)
        self.groups[key].append((number, shape))

    def lose(self, number: int, cause: object, shape: Shape | None = None) -> None:
        """The photo stays complete if what is lost was no fruit, such as a point on a stem."""
        self._report(number, cause)
        if shape:
            self.source.listed_classes.add(shape.class_name)
        is_other = shape is not None and self.source.names_no_fruit(shape.class_name)
        self.complete &= is_other or isinstance(cause, NoArea)
        self.left_out += 1

    def fruit(self) -> tuple[IncomingFruit, ...]:
        found = []
        self._reunite()
        for members in self.groups.values():
            # Several boxes in a group are a cluster, not the parts of one fruit.
            is_cluster = sum(shape.box is not None for _, shape in members) > 1
            for parts in [[member] for member in members] if is_cluster else [members]:
                try:
                    found.append((parts[0][0], self._joined(parts)))
                except BadLabel as error:
                    self.lose(parts[0][0], error)
        drawn = {members[0][1].group for members in self.groups.values()} - {None}
        for number, marker in self.markers:
            cause = "a point or line has no area, so it is not a fruit"
            is_keypoint = marker.group in drawn  # Its fruit has a box, so none is missing.
            self.lose(number, NoArea(cause) if is_keypoint else cause, marker)
        check_fruit_count(self.drawing.photo, len(found))
        return self._without_repeats(found)

    def _without_repeats(self, found: list[tuple[int, IncomingFruit]]) -> tuple[IncomingFruit, ...]:
        """Shapes with the same box are one fruit, unless an export has stamped them as two."""
        kept: dict[object, tuple[int, IncomingFruit]] = {}
        for index, (number, one) in enumerate(found):
            key = index if one.stamp else tuple(round(100 * side) for side in one.xyxy)
            at, first = kept.setdefault(key, (number, one))
            if first is one:
                continue
            cause = f"it repeats {self.drawing.noun} {at}"
            if (one.class_name, one.attributes) != (first.class_name, first.attributes):
                first = replace(first, rivals=(*first.rivals, (REPEATED, one)))
                cause += " with another class or flag; grades that differ go to review"
            kept[key] = at, replace(first, mask=first.mask or one.mask)
            self._report(number, cause)
            self.left_out += 1
        return tuple(one for _, one in kept.values())

    def _reunite(self) -> None:
        """A box that was given another class keeps the outline that is grouped with it."""
        boxes, outlines = {}, []
        for key, members in self.groups.items():
            if (first := members[0][1]).group is not None:
                if len(members) == 1 and not first.mask:
                    boxes[first.group] = members
                elif not any(shape.box for _, shape in members):
                    outlines.append((key, first.group))
        for key, group in outlines:
            if boxed := boxes.get(group):
                number, owner = boxed[0]
                mask = union([shape.mask for _, shape in self.groups[key] if shape.mask])
                if mask and owner.box and match([mask.xyxy], [owner.box]):
                    boxed += self.groups.pop(key)
                    self._report(number, "its outline has another class; the box's is kept")

    def _joined(self, parts: list[tuple[int, Shape]]) -> IncomingFruit:
        number, first = parts[0]
        box, mask, attributes = first.box, first.mask, first.attributes
        if len(parts) > 1:
            box = next((shape.box for _, shape in parts if shape.box), None)
            mask = union([shape.mask for _, shape in parts if shape.mask])
            said = [pair for _, shape in parts for pair in shape.attributes.items()]
            attributes = dict(said)
            for name in sorted({name for name, value in said if attributes[name] != value}):
                del attributes[name]
                self._report(number, f"its parts differ in '{name}', which is left out")
        if box is None:
            if mask is None:
                raise NoArea("its mask is empty")
            if isinstance(mask, Polygons) and is_flat(mask):
                raise NoArea("its outline has no area")
            frame = self.placement.frame
            box = Placement(frame, frame.width, frame.height).box(*mask.xyxy)
        if stamp := attributes.pop(STAMP, ""):
            read_stamp(stamp)
        return IncomingFruit(box, first.class_name, self.source.shared(attributes), mask, stamp)

    def _report(self, number: int, cause: object) -> None:
        where = f"{self.drawing.noun} {number} ({self.drawing.photo})"
        self.source.report(self.drawing.label_file, f"{where}: {cause}")
