"""Finds the photo that a label file means by a path, which was often made on another machine."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable

MAX_FOLDER_DEPTH = 32


def loosely(reference: str) -> str:
    """A path without what differs between systems: slashes, letter case and composed accents."""
    text = unicodedata.normalize("NFC", reference.strip()).casefold()
    return posixpath.normpath(text.replace("\\", "/"))


class PhotoIndex:
    """Photos by every ending of their path, with and without the file's suffix."""

    def __init__(self, names: Iterable[str]) -> None:
        self._tails: dict[str, list[str]] = defaultdict(list)
        for name in names:
            for tail in _tails(posixpath.splitext(loosely(name))[0]):
                self._tails[tail].append(name)
        self._folders = {posixpath.dirname(tail) for tail in self._tails}

    def closest(
        self, reference: str, narrow: Callable[[list[str], str], list[str]], *, is_stem: bool
    ) -> list[str]:
        """The photos whose paths end most like `reference`, which has no suffix if `is_stem`.

        `narrow` picks among the photos that share an ending. A namesake in another folder is no
        match when the folder that `reference` names is here too.
        """
        path = loosely(reference)
        stem, ending = (path, "") if is_stem else posixpath.splitext(path)
        for tail in _tails(stem):
            named = [name for name in self._tails.get(tail, ()) if name.lower().endswith(ending)]
            if found := narrow(named, tail):
                return found
            if posixpath.dirname(tail) in self._folders:
                break
        return []


def _tails(path: str) -> list[str]:
    parts = path.split("/")[-MAX_FOLDER_DEPTH:]
    return ["/".join(parts[start:]) for start in range(len(parts))]
