"""The files of one source. Readers reach files only through it, so no label can point outside."""

import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from punnet.core.errors import BadPhoto, Problem
from punnet.core.images import PHOTO_SUFFIXES, Frame, read_frame
from punnet.core.labelled import Split
from punnet.formats.splits import split_of_folder

MAX_JSON_MB = 256
MAX_TEXT_MB = 32
MAX_FOLDER_DEPTH = 32


class BadLabel(Exception):
    """A label file or row that can't be used. The message is the cause, without the file's name."""


def is_litter(name: str) -> bool:
    """Whether a file or folder is hidden, or left behind by an archiver."""
    return name.startswith((".", "__MACOSX"))


def suffix(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def loosely(reference: str) -> str:
    """A path without what differs between systems: slashes, letter case and composed accents."""
    text = unicodedata.normalize("NFC", reference.strip()).casefold()
    return posixpath.normpath(text.replace("\\", "/"))


def ancestors(name: str) -> Iterator[str]:
    """The folders that hold `name`, innermost first, down to "" for the source's own."""
    while name := posixpath.dirname(name):
        yield name
    yield ""


@contextmanager
def validating() -> Iterator[None]:
    """Turn Pydantic's complaint into a one-line BadLabel."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise BadLabel(f"{first['loc'][0]}: {cause}" if first["loc"] else cause) from None


class Source:
    """The files under `root`, each known by its relative name with forward slashes.

    `chosen` is the label file that the user named, if they named one. `unread` holds the files
    other than photos that no reader has taken yet.
    """

    def __init__(self, root: Path, chosen: str | None = None) -> None:
        self.root, self.chosen = root, chosen
        self.problems: list[Problem] = []
        self._frames: dict[str, Frame | None] = {}
        names = sorted(self._walk(root, ""))
        self.photos = [name for name in names if suffix(name) in PHOTO_SUFFIXES]
        self.unread = set(names) - set(self.photos)
        self._names = set(names)
        self._loose_names = {loosely(name): name for name in names}
        if chosen:  # The rest of its folder is none of the user's concern.
            self.problems.clear()
            self.unread.add(chosen)

    def report(self, name: str, cause: object) -> None:
        self.problems.append(Problem(name, str(cause)))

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
                self._frames[photo] = read_frame(self.root / photo)
            except BadPhoto as error:
                self._frames[photo] = None
                self.report(photo, error)
        return self._frames[photo]

    def split(self, name: str) -> Split | None:
        """The split that the folders around a file stand for."""
        return split_of_folder(posixpath.dirname(name), self._own_split)

    def text(self, name: str, limit_mb: int = MAX_TEXT_MB) -> str:
        path = self.root / name
        try:
            if path.stat().st_size > limit_mb * 2**20:
                raise BadLabel(f"over the limit of {limit_mb} MB; split it into smaller files")
            return path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise BadLabel("not UTF-8 text; save it as UTF-8") from None
        except OSError as error:
            raise BadLabel(error.strerror) from None

    def json(self, name: str) -> Any:
        try:
            return from_json(self.text(name, MAX_JSON_MB))
        except ValueError as error:  # The parser stops at 200 levels of nesting.
            raise BadLabel(f"not valid JSON: {error}") from None

    def locate(self, reference: str, label_file: str, split: Split | None) -> str:
        """The photo that a label file means by a path, which was often made on another machine.

        The photo whose path ends most like it wins, but never one that is merely its namesake in
        another dataset, folder or split.
        """
        beside = self.find(posixpath.join(posixpath.dirname(label_file), reference))
        if beside and suffix(beside) in PHOTO_SUFFIXES:
            return beside
        home = next((up for up in ancestors(label_file) if up in self.photo_folders), "")
        parts = loosely(reference).split("/")[-MAX_FOLDER_DEPTH:]
        for start in range(len(parts)):
            tail = "/".join(parts[start:])
            found = [
                name
                for name in self._tails.get(tail, ())
                if not home or name.startswith(f"{home}/")
            ]
            if split in self._photo_splits and ("/" not in tail or len(found) > 1):
                found = [name for name in found if self.split(name) in (split, None)]
            if len(found) == 1:
                return found[0]
            if found:
                raise BadLabel(f"'{reference}' could be {found[0]} or {found[1]}; give its folder")
            if posixpath.dirname(tail) in self._folder_tails:
                break
        raise BadLabel(f"the photo '{reference}' is not in {self.root}")

    @cached_property
    def _tails(self) -> dict[str, list[str]]:
        """Photos by every ending of their path."""
        photos = defaultdict(list)
        for name in self.photos:
            parts = loosely(name).split("/")
            for start in range(len(parts)):
                photos["/".join(parts[start:])].append(name)
        return photos

    @cached_property
    def _folder_tails(self) -> set[str]:
        return {posixpath.dirname(tail) for tail in self._tails}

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

    def _walk(self, folder: Path, prefix: str) -> Iterator[str]:
        if prefix.count("/") > MAX_FOLDER_DEPTH:
            self.report(prefix, f"more than {MAX_FOLDER_DEPTH} folders deep; move it up")
            return
        try:
            entries = [entry for entry in os.scandir(folder) if not is_litter(entry.name)]
        except OSError as error:
            self.report(prefix or str(folder), error.strerror)
            return
        for entry in entries:
            name = prefix + entry.name
            if (shown := name.encode(errors="replace").decode()) != name:
                self.report(shown, "its name is not UTF-8 text; rename it")
            elif entry.is_symlink() and not self._holds(entry.path):
                self.report(name, "a link that leads outside the source; copy its target in")
            elif entry.is_dir(follow_symlinks=False):
                yield from self._walk(Path(entry.path), f"{name}/")
            elif entry.is_file():
                yield name

    def _holds(self, link: str) -> bool:
        try:
            return Path(os.path.realpath(link, strict=True)).is_relative_to(self.root)
        except OSError:
            return False
