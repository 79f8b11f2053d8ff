"""`NAME.punnet.json`: what a photo's YOLO or VOC file has no place for."""

import posixpath
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, FiniteFloat

from punnet.core.boxes import match
from punnet.core.images import MAX_PIXELS
from punnet.core.labelled import LabelledPhoto
from punnet.core.masks import Mask
from punnet.core.schema import RIPENESS
from punnet.formats.attributes import as_text
from punnet.formats.bad_labels import BadLabel, validating
from punnet.formats.files.source import Source
from punnet.formats.incoming import IncomingPhoto
from punnet.formats.stamps import STAMP, read_stamp

SIDECAR = ".punnet.json"

Row = tuple[float, ...]


class Extra(BaseModel):
    """What belongs to one row. It names the row by its numbers, so edits can't misplace it."""

    row: tuple[FiniteFloat, ...]
    attributes: dict[str, Any] = {}
    xyxy: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = None
    mask: Mask | None = None
    stamp: str | None = None

    def texts(self) -> dict[str, str]:
        return as_text(self.attributes | {STAMP: self.stamp})


class _File(BaseModel):
    width: int = Field(gt=0, le=MAX_PIXELS)
    height: int = Field(gt=0, le=MAX_PIXELS)
    complete: bool
    fruit: list[Extra]


class Sidecar:
    """The extras beside a label file, if any. A broken sidecar leaves its photo not complete."""

    def __init__(self, source: Source, label_file: str) -> None:
        self._source = source
        self._name = source.find(posixpath.splitext(label_file)[0] + SIDECAR)
        self._waiting: dict[Row, deque[Extra]] = defaultdict(deque)
        self.size, self.complete = (0, 0), True
        if self._name is None:
            return
        source.take(self._name, "grades and outlines")
        try:
            with validating():
                file = _File.model_validate(source.json(self._name))
            for extra in file.fruit:
                if extra.stamp:
                    read_stamp(extra.stamp)
        except BadLabel as error:
            source.report(self._name, error)
            self.complete = False
            return
        self.size, self.complete = (file.width, file.height), file.complete
        source.vouched.add(label_file)
        for extra in file.fruit:
            self._waiting[extra.row].append(extra)

    def take(self, row: Row) -> Extra | None:
        waiting = self._waiting.get(row)
        return waiting.popleft() if waiting else None

    def follow_edits(self, read: Iterable[IncomingPhoto]) -> Iterable[IncomingPhoto]:
        """Give each row that was edited or rounded the extras of the box that it overlaps."""
        unused = [extra for waiting in self._waiting.values() for extra in waiting]
        if not (unused and self._name):
            return read
        stamped = [(extra, read_stamp(extra.stamp)) for extra in unused if extra.stamp]
        photos, lost = list(read), len(unused)
        for at, photo in enumerate(photos):
            fruit = list(photo.fruit or ())
            bare = [index for index, one in enumerate(fruit) if not one.stamp]
            pairs = match([fruit[index].xyxy for index in bare], [own.xyxy for _, own in stamped])
            for index, other in pairs.items():
                one, (extra, _) = fruit[bare[index]], stamped[other]
                # The class gives the ripeness, and may be what was edited.
                kept = {k: v for k, v in as_text(extra.attributes).items() if k != RIPENESS}
                fruit[bare[index]] = replace(
                    one,
                    attributes=kept | one.attributes,
                    mask=one.mask or extra.mask,
                    stamp=extra.stamp or "",
                )
            photos[at] = replace(photo, fruit=tuple(fruit)) if pairs else photo
            lost -= len(pairs)
        if lost:
            cause = f"{lost} of its boxes are gone; their grades and outlines are left out"
            self._source.report(self._name, cause)
        return photos


def write_sidecar(label_file: Path, photo: LabelledPhoto, extras: list[Extra]) -> None:
    file = _File(width=photo.width, height=photo.height, complete=photo.complete, fruit=extras)
    text = file.model_dump_json(exclude_none=True)
    label_file.with_suffix(SIDECAR).write_text(text, encoding="utf-8")
