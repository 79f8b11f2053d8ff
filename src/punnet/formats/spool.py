"""Keeps an export's fruit on disk between reading and writing, so that they needn't fit in memory.

The labels are read at one go, and the project is then free while the photos are copied.
"""

import os
import pickle
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from punnet.core.labelled import LabelledFruit, LabelledPhoto


@dataclass(frozen=True, slots=True)
class Spooled:
    """A `photo` without its fruit, with counts of them and the attributes that are `graded`."""

    photo: LabelledPhoto
    fruit: int
    grades: int
    outlines: int
    graded: tuple[str, ...]
    _file: IO[bytes]
    _start: int

    def whole(self) -> LabelledPhoto:
        self._file.seek(self._start)
        own = tuple(LabelledFruit(*one) for one in pickle.load(self._file))
        return replace(self.photo, fruit=own)


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def add(self, photo: LabelledPhoto) -> Spooled:
        start = self._file.seek(0, os.SEEK_END)
        pickle.dump([(f.xyxy, f.grades, f.mask, f.id, f.stamp) for f in photo.fruit], self._file)
        graded = [name for one in photo.fruit for name in one.grades]
        counts = len(photo.fruit), len(graded), sum(one.mask is not None for one in photo.fruit)
        return Spooled(replace(photo, fruit=()), *counts, tuple(set(graded)), self._file, start)


@contextmanager
def spool_in(folder: Path) -> Iterator[Spool]:
    with tempfile.TemporaryFile(dir=folder) as file:
        yield Spool(file)


class NamedPhotos(Mapping[str, LabelledPhoto]):
    """Photos by file name. Each look-up reads the photo's fruit from the spool."""

    def __init__(self) -> None:
        self.spooled: dict[str, Spooled] = {}

    def __getitem__(self, name: str) -> LabelledPhoto:
        return self.spooled[name].whole()

    def __iter__(self) -> Iterator[str]:
        return iter(self.spooled)

    def __len__(self) -> int:
        return len(self.spooled)
