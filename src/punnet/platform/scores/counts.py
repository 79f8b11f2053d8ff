"""Counts for each photo of a run, so that a season can be summed and searched at once.

Reading a million stored predictions takes seconds. So the gate's cues, and the counts that each
policy makes of them, are cached as arrays, for a block of photos at a time.
"""

import hashlib
import io
import json
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import literal_column, select

from punnet.core.labelled import HELD_OUT
from punnet.core.schema import HARVEST, RIPENESS, SKIP
from punnet.db.tables import fruit, photos
from punnet.decision.harvest.cues import Cues
from punnet.platform.modelling.runs import NOT_A_FRUIT
from punnet.platform.scores.listing import ListedPhoto, Listing
from punnet.platform.workspace import Workspace, cache

# A record per photo: position, id, folder, day and (columns,) counts.
Block = NDArray[np.void]

BLOCK_PHOTOS = 1000
# Spelt out, or SQLite would not use the index of rejected fruit.
_REJECTED = select(*fruit.c["photo_id", "id"]).where(fruit.c.state == literal_column("'rejected'"))
_HELD_OUT = select(photos.c.id).where(photos.c.split.in_(HELD_OUT))


class Tallies:
    """`columns` name the counts: fruit, harvest, skip, each of `reasons`, then each of `levels`."""

    def __init__(self, listing: Listing) -> None:
        self.listing, settings = listing, listing.gate.settings
        self._folder = cache.COUNTS.folder(listing.space)
        self.reasons = [*listing.gate.reasons(Cues.of_photo(settings, [], None, 1)), NOT_A_FRUIT]
        self.levels = settings.attributes[RIPENESS].ids if RIPENESS in settings.attributes else ()
        ripeness = [f"{RIPENESS}_{level}" for level in self.levels]
        self.columns = ["fruit", HARVEST, SKIP, *self.reasons, *ripeness]
        levels = {name: attribute.ids for name, attribute in settings.attributes.items()}
        self._run_key = _digest([listing.run.id, listing.run.created, levels])
        self._gate_key = _digest(listing.gate.to_json())

    def photos(self) -> Iterator[ListedPhoto]:
        """Every photo of the run. Going through them fills the cache."""
        for span in self._spans(0):
            yield from self._reading(span, [])
            self._block(span)

    def blocks(self, start: int = 0, held_out: bool = True) -> Iterator[Block]:
        """The photos from position `start` on, the held-out ones too or not."""
        with self.listing.space.db.read() as db:
            hidden = np.fromiter([] if held_out else db.scalars(_HELD_OUT), np.int64)
        for span in self._spans(start):
            block = self._block(span)
            wanted = (block["position"] >= start) & ~np.isin(block["id"], hidden, kind="table")
            yield block if wanted.all() else block[wanted]

    def _spans(self, start: int) -> Iterator[range]:
        total = self.listing.run.photos
        for first in range(start - start % BLOCK_PHOTOS, total, BLOCK_PHOTOS):
            yield range(first, min(first + BLOCK_PHOTOS, total))

    def _block(self, span: range) -> Block:
        """What was cached stands until a fruit on one of its photos is rejected or brought back."""
        file = self._file(span, self._gate_key)
        if (kept := _load(file, 2)) and np.array_equal(kept[1], self._rejected_in(kept[0])[:, 1]):
            return kept[0]
        arrays = _load(self._file(span, "cues"), 1 + len(fields(Cues))) or []
        if not arrays:
            deque(self._reading(span, arrays), maxlen=0)
        block, rejected = arrays[0], self._rejected_in(arrays[0])
        block = self._counted(block, Cues(*arrays[1:]), np.isin(block["id"], rejected[:, 0]))
        _save(self.listing.space, file, [block, rejected[:, 1]])
        return block

    def _reading(self, span: range, arrays: list[NDArray[Any]]) -> Iterator[ListedPhoto]:
        """Yields photos from the database. Their records and cues go to `arrays` and the cache."""
        rows, parts = [], []
        for photo in self.listing.photos(span):
            rows.append((photo.position, photo.id, len(photo.found), photo.day, photo.folder))
            parts.append(photo.cues)
            yield photo
        folder, cues = f"U{max(1, *(len(row[-1]) for row in rows))}", Cues.joined(parts)
        layout = [("position", "i8"), ("id", "i8"), ("fruit", "i8"), ("day", "U10")]
        arrays.append(np.array(rows, [*layout, ("folder", folder)]))
        arrays += [getattr(cues, field.name) for field in fields(Cues)]
        if len(span) < BLOCK_PHOTOS:  # A run that is looked at as it grows would leave many.
            for shorter in self._folder.glob(f"{self._run_key}-{span.start}-*"):
                shorter.unlink(missing_ok=True)
        _save(self.listing.space, self._file(span, "cues"), arrays)

    def _counted(self, block: Block, cues: Cues, with_rejected: NDArray[np.bool_]) -> Block:
        ends = np.cumsum(block["fruit"])
        starts, unreal = ends - block["fruit"], np.zeros(len(cues), bool)
        for photo in self.listing.photos(block["position"][with_rejected].tolist()):
            own = photo.position - block["position"][0]
            unreal[starts[own] : ends[own]] = [
                NOT_A_FRUIT in f.verdict.reasons for f in photo.found
            ]
        reasons = [*self.listing.gate.reasons(cues).values(), unreal]
        skipped = np.any(reasons, axis=0)
        graded, likeliest = cues.ripeness.any(axis=1) & ~unreal, cues.ripeness.argmax(axis=1)
        ripeness = [graded & (likeliest == level) for level in range(len(self.levels))]
        flags = np.array([np.ones(len(cues), bool), ~skipped, skipped, *reasons, *ripeness])
        running = np.pad(flags.cumsum(axis=1, dtype=np.int32), ((0, 0), (1, 0)))
        counted = np.empty(len(block), [*block.dtype.descr, ("counts", "i4", len(self.columns))])
        counted[list(block.dtype.names or ())] = block
        counted["counts"] = (running[:, ends] - running[:, starts]).T
        return counted

    def _rejected_in(self, block: Block) -> NDArray[np.int64]:
        return self._rejected[np.isin(self._rejected[:, 0], block["id"])]

    @cached_property
    def _rejected(self) -> NDArray[np.int64]:
        """(N, 2) photo and fruit ids."""
        with self.listing.space.db.read() as db:
            return np.array(sorted(map(tuple, db.execute(_REJECTED))), np.int64).reshape(-1, 2)

    def _file(self, span: range, kind: str) -> Path:
        return self._folder / f"{self._run_key}-{span.start}-{span.stop}-{kind}"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _save(space: Workspace, file: Path, arrays: list[NDArray[Any]]) -> None:
    data = io.BytesIO()
    for array in arrays:  # One after another, since an .npz takes several times as long to read.
        np.save(data, array)
    cache.COUNTS.keep(space, file.name, data.getvalue())


def _load(file: Path, count: int) -> list[NDArray[Any]] | None:
    with suppress(OSError, ValueError, EOFError), file.open("rb") as data:
        return [np.load(data) for _ in range(count)]
    return None
