"""The files of one source. Readers reach files only through it, so no label can point outside."""

import hashlib
import os
import posixpath
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from punnet.core.errors import BadPhoto, Problem, PunnetError
from punnet.core.images import PHOTO_SUFFIXES, Frame, read_frame
from punnet.core.labelled import Split
from punnet.core.schema import Attribute, plain
from punnet.formats.bad_labels import BadLabel, NoSuchPhoto, readable
from punnet.formats.class_words import is_no_fruit
from punnet.formats.classes import IGNORE, map_class
from punnet.formats.files.choices import Choices
from punnet.formats.files.known_photos import KnownPhotos
from punnet.formats.files.photo_index import PhotoIndex, loosely
from punnet.formats.files.renamed import Renamed, path_in
from punnet.formats.files.splits import split_of_folder
from punnet.formats.files.text import read_text
from punnet.formats.files.walk import is_meant, walk
from punnet.formats.incoming import IncomingFruit, IncomingPhoto, KnownPhoto

MAX_JSON_MB = 256
MAX_TEXT_MB = 32
MAX_PARSED_MB = 1400
_MAX_SHARED = 4096
MAX_PROBLEMS_PER_FILE = 1000


@dataclass(frozen=True, slots=True)
class Guidance:
    """What the project and the user bring to the reading of a source.

    `skip` has patterns of files to leave out. `scratch` takes the photos inside label files.
    With `photos_only`, no labels are read, not even from folder names.
    """

    choices: Choices = field(default_factory=Choices)
    skip: Sequence[str] = ()
    questions: Mapping[str, Attribute] = field(default_factory=dict)
    class_map: Mapping[str, str] = field(default_factory=dict)
    scratch: Path | None = None
    photos_only: bool = False


def suffix(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def ancestors(name: str) -> Iterator[str]:
    """The folders that hold `name`, innermost first, down to "" for the source's own."""
    while name := posixpath.dirname(name):
        yield name
    yield ""


def digest_of(files: Collection[Path]) -> str:
    """The same for the same label files wherever they lie, and "" for none.

    Where there are several, their names count too, since a name may say which photo is meant.
    """
    parts = []
    for path in files:
        with path.open("rb") as file:
            name = os.fsencode(path.name) if len(files) > 1 else b""
            parts.append(name + hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(sorted(parts))).hexdigest() if parts else ""


def _parsed_bytes(text: str) -> int:
    """About how much memory a JSON text takes once parsed. Keys are shared, other strings not."""
    objects, lists, commas, keys, quotes = map(text.count, '{[,:"')
    return 190 * objects + 70 * lists + 36 * commas + 12 * keys + 55 * max(quotes // 2 - keys, 0)


class Source:
    """The files under `root`, each known by its relative name with forward slashes.

    `chosen` is the label file that the user named, if they named one. `unread` holds the files
    other than photos that no reader has taken yet. `known` lists the project's photos, and is
    called only if a label's photo is not here. `labelled` has the photos that readers have covered.
    Shapes with a model's score are read only if the labels are said to be `model_labelled`.

    Readers ask the user through `choose`. They note the classes that a file declares in
    `listed_classes`, those that must be asked about in `unsure_classes`, with the reason, and the
    label files that say outright which photos are complete in `vouched`. `located` has the photos
    that some label names exactly, and `listed_splits` those that a list puts in a split.
    """

    def __init__(
        self,
        root: Path,
        chosen: str | None = None,
        known: Callable[[], Iterable[KnownPhoto]] = tuple,
        model_labelled: bool = False,
        guidance: Guidance | None = None,
    ) -> None:
        self.root, self.chosen, self.model_labelled = root, chosen, model_labelled
        self._guidance = guidance = guidance or Guidance()
        self.choose = guidance.choices.choose
        self.listed_classes: set[str] = set()
        self.unsure_classes: dict[str, str] = {}
        self.numbered_classes: dict[str, set[str]] = {}
        self.vouched: set[str] = set()
        self.purposes: dict[str, str] = {}
        self.listed_splits: dict[str, Split] = {}
        self.located: set[str] = set()
        self._supplied: dict[str, Path] = {}
        self.left_out = 0
        self._reports: Counter[str] = Counter()
        self.labelled: set[str] = set()
        self._shared: dict[tuple[tuple[str, str], ...], dict[str, str]] = {}
        self._list_known = known
        self._borrowed: dict[str, KnownPhoto] = {}
        self._tallies: dict[str, Counter[str]] = {}
        self.problems: list[Problem] = []
        self._frames: dict[str, Frame | None] = {}
        self.files = names = sorted(walk(root, self.report))
        for pattern in guidance.skip:
            if not any(is_meant(name, pattern) for name in self.files):
                raise PunnetError(f"No file fits '{pattern}'. Give its path within the source.")
            names = [name for name in names if not is_meant(name, pattern)]
        self.photos = [name for name in names if suffix(name) in PHOTO_SUFFIXES]
        self.unread = set(names) - set(self.photos)
        self._names = set(names)
        self._loose_names = {loosely(name): name for name in names}
        if chosen:  # The rest of its folder is none of the user's concern.
            self.problems.clear()
            self.unread.add(chosen)

    def report(self, name: str, cause: object, left_out: int = 0) -> None:
        """Name a problem, which cost `left_out` labelled objects."""
        self.left_out += left_out
        self._reports[name] += 1
        if self._reports[name] <= MAX_PROBLEMS_PER_FILE:
            self.problems.append(Problem(name, str(cause)))
        else:
            self.tally(name, f"more problems follow the first {MAX_PROBLEMS_PER_FILE:,}")

    def tally(self, name: str, cause: str, count: int = 1) -> None:
        """Count what may recur in every file, to be named once by `all_problems`."""
        if count:
            self._tallies.setdefault(cause, Counter())[name] += count

    def all_problems(self) -> list[Problem]:
        tallied = []
        for cause, files in self._tallies.items():
            others = f" and {len(files) - 1:,} more" if len(files) > 1 else ""
            tallied.append(Problem(f"{min(files)}{others}", f"{cause} ({files.total():,})"))
        return self.problems + tallied

    def label_files(self, *suffixes: str) -> list[str]:
        """The unread files of these kinds; only the chosen one, if the user chose."""
        names = self.unread & {self.chosen} if self.chosen else self.unread
        return sorted(name for name in names if suffix(name) in suffixes)

    def names_level(self, class_name: str) -> bool:
        """Whether a class gives a grade in this project, or the user has said what it is."""
        told = plain(class_name) in map(plain, self._guidance.class_map)
        return told or bool(map_class(class_name, self._guidance.questions, {}))

    def names_no_fruit(self, class_name: str) -> bool:
        """Whether the user has said to ignore a class, or else it is plainly no fruit."""
        told = {plain(name): plain(target) for name, target in self._guidance.class_map.items()}
        target = told.get(plain(class_name))
        return target == IGNORE if target else is_no_fruit(class_name)

    def names_attribute(self, name: str) -> bool:
        """Whether this is one of the project's attributes, or a flag that the user has mapped."""
        flags = (key.partition("=")[0] for key in self._guidance.class_map)
        return plain(name) in map(plain, (*self._guidance.questions, *flags))

    def has_problem(self, name: str) -> bool:
        return name in self._reports

    def take(self, name: str, purpose: str) -> None:
        """Note that a file is read as `purpose`, such as "class list"."""
        self.unread.discard(name)
        self.purposes[name] = purpose

    def set_aside(self, pictures: Iterable[str]) -> None:
        """Count these among the unread files, and no longer as photos."""
        self.unread.update(pictures)
        self.photos = [name for name in self.photos if name not in self.unread]
        for derived in ("_index", "_renamed", "photo_folders", "_photo_splits"):
            vars(self).pop(derived, None)

    def supply(self, name: str, content: bytes) -> str:
        """Add a photo that a label file holds within itself, and return the name that it got."""
        stem, ending = posixpath.splitext(name)
        while name in self._names or name in self._supplied:
            name = f"{(stem := f'{stem}+')}{ending}"
        ending = ending if ending.lower() in PHOTO_SUFFIXES else ".jpg"
        folder = self._guidance.scratch
        with tempfile.NamedTemporaryFile(suffix=ending, dir=folder, delete=False) as file:
            file.write(content)
        self._supplied[name] = Path(file.name)
        return name

    def shared(self, attributes: dict[str, str]) -> dict[str, str]:
        """One dict for all equal ones, as a million fruit have only a few sets of grades."""
        key = tuple(attributes.items())
        if len(self._shared) < _MAX_SHARED:
            return self._shared.setdefault(key, attributes)
        return self._shared.get(key, attributes)

    def photo_names(self) -> list[str]:
        """Every photo that `locate` can find."""
        return [*self.photos, *(self._known.by_name if self.came_alone else ())]

    def path(self, photo: str) -> Path:
        if known := self._borrowed.get(photo):
            return known.path
        return self._supplied.get(photo) or self.root / photo

    def incoming(
        self,
        photo: str,
        fruit: tuple[IncomingFruit, ...] | None = None,
        complete: bool = False,
        split: Split | None = None,
        label_file: str = "",
    ) -> IncomingPhoto:
        """What a reader yields for a photo from `photos` or `locate`."""
        if known := self._borrowed.get(photo):
            return IncomingPhoto(known.path, photo, fruit, complete, split, known.id, label_file)
        split = self.listed_splits.get(photo) or split or self.split(photo)
        return IncomingPhoto(self.path(photo), photo, fruit, complete, split, None, label_file)

    @contextmanager
    def reporting(self, name: str) -> Iterator[None]:
        """Name a BadLabel raised in the block, and go on after the block."""
        try:
            yield
        except BadLabel as error:
            self.report(name, error)

    def find(self, name: str) -> str | None:
        """The file of that name, as it is spelt here."""
        return name if name in self._names else self._loose_names.get(loosely(name))

    def frame(self, photo: str) -> Frame | None:
        """None for a file that is no usable photo, which is reported once."""
        if photo not in self._frames:
            try:
                self._frames[photo] = read_frame(self.path(photo))
            except BadPhoto as error:
                self._frames[photo] = None
                self.report(photo, error)
        return self._frames[photo]

    def split(self, name: str) -> Split | None:
        """The split that the folders around a file stand for."""
        return split_of_folder(posixpath.dirname(name), self._own_split)

    def sized(self, name: str, limit_mb: int) -> Path:
        """The path of a label file that is within the limit."""
        path = self.root / name
        with readable():
            if path.stat().st_size > limit_mb * 2**20:
                raise BadLabel(f"over the limit of {limit_mb} MB; split it into smaller files")
        return path

    def text(self, name: str, limit_mb: int = MAX_TEXT_MB) -> str:
        with readable():
            return read_text(self.sized(name, limit_mb))

    def json(self, name: str) -> Any:
        text = self.text(name, MAX_JSON_MB)
        if _parsed_bytes(text) > MAX_PARSED_MB * 2**20:
            raise BadLabel("too many values to read at once; split it into smaller files")
        try:
            return from_json(text)
        except ValueError as error:  # The parser stops at 200 levels of nesting.
            raise BadLabel(f"not valid JSON: {error}") from None

    def locate(
        self, reference: str, label_file: str, split: Split | None, *, is_stem: bool = False
    ) -> str:
        """The photo that a label file means by a path, which has no suffix if `is_stem`.

        The photo whose path ends most like it wins, but never one that is merely its namesake in
        another dataset, folder or split. Labels that came alone may mean the project's photos.
        Failing all that, it is the photo whose name a tool has changed into this one.
        """
        try:
            photo = self._exactly(reference, label_file, split, is_stem)
        except NoSuchPhoto:
            if renamed := self._once_called(reference, label_file, split, is_stem):
                return renamed
            raise
        self.located.add(photo)
        return photo

    def _once_called(
        self, reference: str, label_file: str, split: Split | None, is_stem: bool
    ) -> str | None:
        folder, file = posixpath.split(path_in(reference))
        for files, change in self._renamed.candidates(file, is_stem=is_stem):
            found = set()
            for one in files:
                with suppress(NoSuchPhoto):
                    found.add(self._exactly(posixpath.join(folder, one), label_file, split, False))
            # `a-1` is not `a_1` if that has labels under its own name.
            photos = sorted(found if change == "extended" else found - self.located)
            is_sure = change != "numbered"
            if len(photos) > 1 and is_sure:
                raise BadLabel(f"'{reference}' could be {photos[0]} or {photos[1]}; rename one")
            if len(photos) == 1 and (is_sure or self._is_same_photo(file, photos[0])):
                return photos[0]
        return None

    def _is_same_photo(self, file: str, photo: str) -> bool:
        question = (
            f"Some labels name their photo a little differently, such as '{file}' for {photo}."
            " Were they drawn on those very photos?"
        )
        options = {"same": "Yes, they are the same photos", "other": "No, leave those labels out"}
        return self.choose("names", question, options) != "other"

    def _exactly(self, reference: str, label_file: str, split: Split | None, is_stem: bool) -> str:
        beside = self.find(posixpath.join(posixpath.dirname(label_file), reference))
        if beside and suffix(beside) in PHOTO_SUFFIXES and not is_stem:
            return beside
        home = next((up for up in ancestors(label_file) if up in self.photo_folders), "")

        def nearby(names: list[str], tail: str) -> list[str]:
            names = [name for name in names if not home or name.startswith(f"{home}/")]
            if split in self._photo_splits and ("/" not in tail or len(names) > 1):
                return [name for name in names if self.split(name) in (split, None)]
            return names

        found = self._index.closest(reference, nearby, is_stem=is_stem)
        if len(found) > 1:
            raise BadLabel(f"'{reference}' could be {found[0]} or {found[1]}; give its folder")
        return found[0] if found else self._borrow(reference, is_stem)

    @property
    def came_alone(self) -> bool:
        """Whether these are labels without photos. In a dataset, a missing photo is just lost."""
        return bool(self.chosen) or not self.photos

    def _borrow(self, reference: str, is_stem: bool) -> str:
        photo = self._known.locate(reference, is_stem=is_stem) if self.came_alone else None
        if photo is None or photo.name in self._names:
            raise NoSuchPhoto(f"the photo '{reference}' is not with the labels")
        self._borrowed[photo.name] = photo
        self._frames[photo.name] = Frame(photo.width, photo.height)
        return photo.name

    @cached_property
    def _index(self) -> PhotoIndex:
        return PhotoIndex(self.photos)

    @cached_property
    def _renamed(self) -> Renamed:
        return Renamed(self.photo_names())

    @cached_property
    def _known(self) -> KnownPhotos:
        return KnownPhotos(self._list_known())

    @cached_property
    def photo_folders(self) -> set[str]:
        return {folder for name in self.photos for folder in ancestors(name)}

    @cached_property
    def _photo_splits(self) -> set[Split]:
        return {split for name in self.photos if (split := self.split(name))}

    @cached_property
    def _own_split(self) -> Split | None:
        """A folder called `test` is a split only when another split lies beside it."""
        own = split_of_folder(self.root.name)
        beside = (split_of_folder(path.name) for path in self.root.parent.glob("*/"))
        return own if own and any(split not in (own, None) for split in beside) else None
