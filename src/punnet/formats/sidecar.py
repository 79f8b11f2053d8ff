"""`NAME.punnet.json`: what a photo's YOLO or VOC file has no place for."""

import posixpath
from collections import defaultdict, deque
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, FiniteFloat

from punnet.core.images import MAX_PIXELS
from punnet.core.labelled import LabelledPhoto
from punnet.core.masks import Mask
from punnet.formats.bad_labels import BadLabel, validating
from punnet.formats.files.source import Source

SIDECAR = ".punnet.json"

Row = tuple[float, ...]


class Extra(BaseModel):
    """What belongs to one row. It names the row by its numbers, so edits can't misplace it."""

    row: tuple[FiniteFloat, ...]
    attributes: dict[str, Any] = {}
    xyxy: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = None
    mask: Mask | None = None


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
        source.unread.discard(self._name)
        try:
            with validating():
                file = _File.model_validate(source.json(self._name))
        except BadLabel as error:
            source.report(self._name, error)
            self.complete = False
            return
        self.size, self.complete = (file.width, file.height), file.complete
        for extra in file.fruit:
            self._waiting[extra.row].append(extra)

    def take(self, row: Row) -> Extra | None:
        waiting = self._waiting.get(row)
        return waiting.popleft() if waiting else None

    def report_unused(self, lost: str) -> None:
        if self._name and (unused := sum(map(len, self._waiting.values()))):
            self._source.report(self._name, f"{unused} rows have changed; {lost} are left out")


def write_sidecar(label_file: Path, photo: LabelledPhoto, extras: list[Extra]) -> None:
    file = _File(width=photo.width, height=photo.height, complete=photo.complete, fruit=extras)
    text = file.model_dump_json(exclude_none=True)
    label_file.with_suffix(SIDECAR).write_text(text, encoding="utf-8")
