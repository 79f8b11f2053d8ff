"""Labelled photos as they pass between the store, outside formats and training."""

from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any, Literal

from punnet.core.boxes import Box
from punnet.core.masks import MASK, Mask
from punnet.core.schema import Attribute

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")
HELD_OUT: tuple[Split, ...] = ("val", "test")
MAX_FRUIT_PER_PHOTO = 5_000
DEFAULT_SITE = "main"


def whole_picture(width: int, height: int) -> Box:
    """The box of a crop's one fruit."""
    return (0.0, 0.0, float(width), float(height))


@dataclass(frozen=True, slots=True)
class LabelledFruit:
    """One fruit. `grades` maps an attribute to a level id and omits what is not known.

    In an export it has a `stamp`, which says who labelled it. Within a training cycle, a box that
    a teacher model drew has a `sureness` of up to 1.
    """

    xyxy: Box
    grades: dict[str, str] = field(default_factory=dict)
    mask: Mask | None = None
    id: int | None = None
    stamp: str = ""
    sureness: float = 1.0


class PackedFruit(LabelledFruit):
    """Its `mask` may be given as JSON, which is parsed anew each time it is read.

    The text takes a sixth of the memory, and training looks at few outlines of a large project.
    """

    __slots__ = ("_mask",)
    _mask: Mask | str | None

    @property
    def mask(self) -> Mask | None:
        return MASK.validate_json(self._mask) if isinstance(self._mask, str) else self._mask

    @mask.setter
    def mask(self, given: Any) -> None:
        object.__setattr__(self, "_mask", given)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LabelledFruit) and astuple(self) == astuple(other)


@dataclass(frozen=True, slots=True)
class LabelledPhoto:
    """One photo, its file at `path` and called `name` by the people who brought it.

    Only when it is `complete` does the absence of a box mean that no fruit is there. Photos that
    share a `group` show one scene. A `leaked` one shares its scene with another split.

    A `crop` is a picture of one fruit, cut from a photo that we lack. It is never complete.
    `site` names the farm, house or camera that it is from.
    """

    path: Path
    name: str
    width: int
    height: int
    fruit: tuple[LabelledFruit, ...] = ()
    complete: bool = False
    split: Split | None = None
    group: str = ""
    hash: str = ""
    leaked: bool = False
    crop: bool = False
    site: str = DEFAULT_SITE


@dataclass(frozen=True, slots=True)
class Dataset:
    """Photos with the attributes that their grades refer to: a snapshot, or an export."""

    attributes: dict[str, Attribute]
    photos: tuple[LabelledPhoto, ...]

    def split(self, name: Split) -> list[LabelledPhoto]:
        return [photo for photo in self.photos if photo.split == name]
