"""What people call a table's columns, and how their numbers make a box."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from functools import lru_cache

from punnet.core.boxes import Box
from punnet.core.schema import plain

# Headings are compared without case, spaces or punctuation; the first that a table has is used.
PHOTO = (
    "photo image filename file photoname imagename imagefile imagepath photopath filepath path img"
    " imgname imgpath picture imageid"
)
ID = "fruitid"
CLASS = "classname labelname categoryname class label category classid categoryid"
_CLASS_LIKE = {
    name.removesuffix("s")
    for name in f"{CLASS} classes name type kind fruit object objectname objecttype".split()
}
CALL_HEADINGS = "call manualcall manualdecision decision"
PHOTO_SIZES = ("imagewidth imageheight", "imgwidth imgheight", "imgw imgh", "width height")


class Figure(StrEnum):
    """What a row's numbers are. `LISTED` is four numbers in one cell, in an order not stated."""

    CORNERS = "x1,y1,x2,y2"
    CORNER = "x,y,w,h"
    CENTRE = "cx,cy,w,h"
    SPANS = "x1,x2,y1,y2"
    RADIUS = "cx,cy,radius"
    DIAMETER = "cx,cy,diameter"
    RADII = "cx,cy,rx,ry"
    FOUR_CORNERS = "x1,y1,x2,y2,x3,y3,x4,y4"
    LISTED = "bbox"

    @property
    def is_round(self) -> bool:
        return self in (Figure.RADIUS, Figure.DIAMETER, Figure.RADII)

    def box(self, numbers: Sequence[float]) -> Box:
        """Its corners are in the order given, so a negative size turns it inside out."""
        x, y, a, b = *numbers[:3], numbers[-1]
        match self:
            case Figure.CORNERS | Figure.LISTED:
                return x, y, a, b
            case Figure.CORNER:
                return x, y, x + a, y + b
            case Figure.SPANS:
                return x, a, y, b
            case Figure.CENTRE | Figure.DIAMETER:
                return x - a / 2, y - b / 2, x + a / 2, y + b / 2
            case Figure.RADIUS | Figure.RADII:
                return x - a, y - b, x + a, y + b
        return min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2])


_LEFT, _TOP = "x1 xmin minx left xtl x0 x", "y1 ymin miny top ytl y0 y"
_MIDDLE = ("cx xc centrex centerx xcentre xcenter", "cy yc centrey centery ycentre ycenter")
_ANY_MIDDLE = (f"{_MIDDLE[0]} x", f"{_MIDDLE[1]} y")
# The first that fits is used. `width` comes late, since it is as often the photo's.
_LAYOUTS = (
    (Figure.FOUR_CORNERS, Figure.FOUR_CORNERS.split(",")),
    (Figure.CORNERS, (_LEFT, _TOP, "x2 xmax maxx right xbr", "y2 ymax maxy bottom ybr")),
    (Figure.CORNERS, ("x0", "y0", "x1", "y1")),
    (Figure.CORNER, (_LEFT, _TOP, "w dx width", "h dy height")),
    (Figure.CENTRE, (*_MIDDLE, "w dx", "h dy")),
    (Figure.RADII, (*_ANY_MIDDLE, "rx radiusx", "ry radiusy")),
    (Figure.RADIUS, (*_ANY_MIDDLE, "radius rad r")),
    (Figure.DIAMETER, (*_ANY_MIDDLE, "diameter diam d")),
    (Figure.CENTRE, (*_MIDDLE, "width", "height")),
    (Figure.LISTED, ("bbox box boundingbox",)),
)


@lru_cache(maxsize=1024)
def key_of(heading: str) -> str:
    return plain(heading[:80]).removesuffix(" px").replace(" ", "")


@lru_cache(maxsize=64)
def layout_of(keys: tuple[str, ...]) -> tuple[Figure, list[str]] | None:
    """The figure that a header's keys give, and the keys of its numbers."""
    for figure, slots in _LAYOUTS:
        spellings = (
            [prefix + name for prefix in ("bbox", "box", "bb", "") for name in slot.split()]
            for slot in slots
        )
        found = [first_of(names, keys) for names in spellings]
        if all(found):
            return figure, found
    return None


def first_of(names: Sequence[str], keys: Collection[str]) -> str:
    return next((name for name in names if name in keys), "")


def names_fruit(cells: Sequence[str]) -> bool:
    """Whether a row is the header of a table that says which fruit it means, by id or by place."""
    keys = tuple(map(key_of, cells))
    return len(keys) > 1 and (ID in keys or layout_of(keys) is not None)


def names_photos(cells: Sequence[str]) -> bool:
    keys = set(map(key_of, cells)) - {""}
    return len(keys) > 1 and bool(first_of([*PHOTO.split(), "id", "name"], keys))


def names_class(heading: str) -> bool:
    """Whether people may mean the class by it. In a table of answers, only `CLASS` is sure to."""
    return key_of(heading).removesuffix("s") in _CLASS_LIKE
