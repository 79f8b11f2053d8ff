"""What a reader finds, in the source's own words: mapping them to levels is the importer's job."""

from dataclasses import dataclass, field
from pathlib import Path

from punnet.core.boxes import Box
from punnet.core.errors import Problem
from punnet.core.labelled import Split
from punnet.core.masks import Mask

# The rival that a second shape on the very same box makes.
REPEATED = "repeated boxes"


@dataclass(frozen=True, slots=True)
class KnownPhoto:
    """A photo that the project has, for labels that come without theirs. Its size is upright."""

    id: int
    name: str
    path: Path
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class IncomingFruit:
    """A box with an area, inside the photo's upright frame. `attributes` omits missing values.

    Fruit with equal `attributes` may share one dict, so it must not be changed. `stamp` is
    what a Punnet export wrote beside it. `rivals` are what other files of the source make of it.
    """

    xyxy: Box
    class_name: str
    attributes: dict[str, str] = field(default_factory=dict)
    mask: Mask | None = None
    stamp: str = ""
    rivals: tuple[tuple[str, "IncomingFruit"], ...] = ()


@dataclass(frozen=True, slots=True)
class IncomingPhoto:
    """A photo file, and its `name`: its path relative to the source, with forward slashes.

    `fruit` is None when the source has no labels for it, and empty when it says none is there.
    `complete` is False when the photo may hold fruit that `fruit` lacks. `known_id` is set when the
    photo is not in the source but is that photo of the project. A `second_opinion` is a further
    annotator's view of a photo that `label_file` covers already. A `crop` shows one fruit, cut
    out of some other photo. Only Punnet's own exports give a `site`.
    """

    path: Path
    name: str
    fruit: tuple[IncomingFruit, ...] | None = None
    complete: bool = False
    split: Split | None = None
    known_id: int | None = None
    label_file: str = ""
    second_opinion: bool = False
    crop: bool = False
    site: str | None = None


@dataclass(frozen=True, slots=True)
class FileUse:
    """One file, or a pattern for `count` like files of a folder. Unused ones have no `read_as`."""

    name: str
    count: int
    read_as: str | None


@dataclass(slots=True)
class ClassNotes:
    """What a source says of its classes, apart from using them.

    `listed` are those it declares, `unsure` must be asked about for the reason given, and
    `numbered` has the names that each of its class numbers stands for.
    """

    listed: set[str] = field(default_factory=set)
    unsure: dict[str, str] = field(default_factory=dict)
    numbered: dict[str, set[str]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Incoming:
    """Everything in one source. Whatever could not be read is named in `problems`.

    `left_out` counts the labelled objects among that. `videos` are files yet to be sampled.
    `digest` is of the label files that were used, and `rival_digests` of each rival's.
    The label files in `vouched` say outright which photos are complete.
    """

    format: str
    photos: list[IncomingPhoto]
    problems: list[Problem] = field(default_factory=list)
    left_out: int = 0
    videos: list[IncomingPhoto] = field(default_factory=list)
    digest: str = ""
    rival_digests: dict[str, str] = field(default_factory=dict)
    files: list[FileUse] = field(default_factory=list)
    classes: ClassNotes = field(default_factory=ClassNotes)
    vouched: set[str] = field(default_factory=set)
