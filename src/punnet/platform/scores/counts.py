"""Counts for each photo of a run, so that a season can be summed and searched at once.

Reading a million stored predictions takes seconds. So the gate's cues, and the counts that each
policy makes of them, are cached as arrays, for a block of photos at a time. Only the
photos whose labels have changed since are read again.
"""

import hashlib
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, fields
from typing import Any

import numpy as np
from more_itertools import consume, sliced
from numpy.typing import NDArray
from sqlalchemy import func, select

from punnet.core.schema import HARVEST, RIPENESS, SKIP
from punnet.db.changes import Changes, Cursor
from punnet.db.levels import retired_levels
from punnet.db.scorings import listed_photos
from punnet.db.sql import among
from punnet.db.tables import photos, reverted
from punnet.db.visibility import IS_HELD_OUT
from punnet.decision.harvest.cues import Cues
from punnet.decision.pick_list import NOT_A_FRUIT, WITHHELD, Mark, Marks, reasons_to_skip
from punnet.platform.scores.listing import ListedPhoto, Listing
from punnet.platform.scores.trust import TRUST_FIELDS
from punnet.platform.workspace import cache

# A record per photo: position, id, rows, whether any has a fruit id, day, trust, folder, counts.
Block = NDArray[np.void]
Arrays = list[NDArray[Any]]

BLOCK_PHOTOS = 1000
_LAYOUT = [("position", "i8"), ("id", "i8"), ("rows", "i8"), ("known", "?"), ("day", "U10")]
_CUE_ARRAYS = 3 + len(fields(Cues))
# A cached file that still holds is dated anew once this many other photos have changed.
_CHANGES_WORTH_SAVING = 200


class RunCounts:
    """`columns` name the counts: fruit, harvest, skip, each of `reasons`, then each of `levels`.

    What a person rejected counts only as `not-a-fruit`.
    """

    def __init__(self, listing: Listing) -> None:
        self.listing, self._space, settings = listing, listing.space, listing.gate.settings
        nothing = Cues.of_photo(settings, [], None, 1)
        self.reasons = list(reasons_to_skip(listing.gate, nothing, np.zeros(0, np.uint8)))
        self.levels = settings.attributes[RIPENESS].ids if RIPENESS in settings.attributes else ()
        ripeness = [f"{RIPENESS}_{level}" for level in self.levels]
        self.columns = ["fruit", HARVEST, SKIP, *self.reasons, *ripeness]
        changes = Changes()
        with self._space.db.read() as db:
            changes.advance(db)
            # These change what people have said without a new label or revision.
            read_as = [*retired_levels(db).items()], db.scalar(func.max(reverted.c.revert_id))
            checked = listing.checked(db)
        assert changes.cursor is not None
        self._now = np.array(json.dumps(astuple(changes.cursor)))
        self._changed: dict[str, set[int] | None] = {str(self._now): set()}
        levels = {name: attribute.ids for name, attribute in settings.attributes.items()}
        run = listing.run.id, listing.run.created
        # Like a check, people's work on one frame of a walk changes the counts of other photos.
        others = checked, repr(listing.recount)
        self._run_key = _digest([run, levels, read_as, settings.gate.reach_only, others])
        self._gate_key = _digest([listing.gate.to_json(), listing.viewer is None, self.columns])

    def photos(self) -> Iterator[ListedPhoto]:
        """Every photo of the run that the viewer may see. Going through them fills the cache."""
        hidden = set(self._held_out().tolist()) if self.listing.viewer else set()
        for span in self._spans(0):
            arrays: Arrays = []
            yield from (photo for photo in self._reading(span, arrays) if photo.id not in hidden)
            self._save(span, "cues", arrays)

    def blocks(self, start: int = 0, held_out: bool = True) -> Iterator[Block]:
        """The photos from position `start` on. A viewer never gets the `held_out` ones."""
        hidden = np.zeros(0, np.int64) if held_out and not self.listing.viewer else self._held_out()
        for span in self._spans(start):
            block = self._block(span)
            wanted = (block["position"] >= start) & ~np.isin(block["id"], hidden, kind="table")
            yield block if wanted.all() else block[wanted]

    def positions(self, start: int) -> Iterator[int]:
        """Those of the photos that are not held out, found without counting anything."""
        for span in self._spans(start):
            with self._space.db.read() as db:
                rows = listed_photos(db, self.listing.run.id, range(max(start, span[0]), span.stop))
                own = among(photos.c.id, [row.photo_id for row in rows])
                hidden = set(db.scalars(select(photos.c.id).where(own, IS_HELD_OUT)))
            yield from (row.position for row in rows if row.photo_id not in hidden)

    def read_ahead(self, blocks: int) -> int:
        """Cache up to that many blocks. Returns how many photos are left to read the slow way."""
        unread = [
            span
            for span in self._spans(0)
            if not self._load(span, self._gate_key, 2)[0]
            and not self._load(span, "cues", _CUE_ARRAYS)[0]
        ]
        for span in unread[:blocks]:
            self._cues(span)
        return sum(map(len, unread[blocks:]))

    def _held_out(self) -> NDArray[np.int64]:
        with self._space.db.read() as db:
            return np.fromiter(db.scalars(select(photos.c.id).where(IS_HELD_OUT)), np.int64)

    def _spans(self, start: int) -> Iterator[range]:
        positions = range(start - start % BLOCK_PHOTOS, self.listing.run.photos)
        return (range(part[0], part[-1] + 1) for part in sliced(positions, BLOCK_PHOTOS))

    def _block(self, span: range) -> Block:
        kept, stale = self._load(span, self._gate_key, 2)
        if kept and not stale and np.array_equal(kept[1], self._withheld_in(kept[0])):
            return kept[0]
        block, fruit_ids, marks, *cues = self._cues(span)
        withheld = self._withheld_in(block)
        marks = marks | np.isin(fruit_ids, withheld) * np.uint8(Mark.WITHHELD)
        block = self._counted(block, Cues(*cues), marks)
        self._save(span, self._gate_key, [block, withheld])
        return block

    def _cues(self, span: range) -> Arrays:
        """A record per photo, and then arrays with a row per fruit."""
        arrays, stale = self._load(span, "cues", _CUE_ARRAYS)
        if stale:
            fresh: Arrays = []
            consume(self._reading(stale, fresh))
            arrays = _patched(arrays, fresh) if arrays else fresh
            self._save(span, "cues", arrays)
        return arrays

    def _reading(self, positions: Sequence[int], arrays: Arrays) -> Iterator[ListedPhoto]:
        """Yields photos from the database. What counting needs goes to `arrays`."""
        rows, fruit_ids, marks, parts = [], [], [], []
        for photo, whole in self.listing.photos(positions):
            own = [one.fruit_id or 0 for one in photo.fruit]
            about = photo.position, photo.id, len(own), any(own), photo.day
            unfamiliar = -1 if photo.unfamiliar is None else photo.unfamiliar
            rows.append((*about, photo.zoom, unfamiliar, whole.checked, photo.folder))
            fruit_ids += own
            marks.append(whole.marks)
            parts.append(whole.cues)
            yield photo
        folder, cues = f"U{max(1, *(len(row[-1]) for row in rows))}", Cues.joined(parts)
        arrays.append(np.array(rows, [*_LAYOUT, *TRUST_FIELDS, ("folder", folder)]))
        arrays += [np.array(fruit_ids, np.int64), np.concatenate(marks)]
        arrays += [getattr(cues, field.name) for field in fields(Cues)]

    def _counted(self, block: Block, cues: Cues, marks: Marks) -> Block:
        reasons = reasons_to_skip(self.listing.gate, cues, marks)
        real, skipped = ~reasons[NOT_A_FRUIT], np.any(list(reasons.values()), axis=0)
        graded = cues.ripeness.any(axis=1) & ~reasons[WITHHELD]
        likeliest = cues.ripeness.argmax(axis=1)
        ripeness = [graded & (likeliest == level) for level in range(len(self.levels))]
        flags = np.array([real, ~skipped, real & skipped, *reasons.values(), *ripeness])
        running = np.pad(flags.cumsum(axis=1, dtype=np.int32), ((0, 0), (1, 0)))
        ends = np.cumsum(block["rows"])
        counted = np.empty(len(block), [*block.dtype.descr, ("counts", "i4", len(self.columns))])
        counted[list(block.dtype.names or ())] = block
        counted["counts"] = (running[:, ends] - running[:, ends - block["rows"]]).T
        return counted

    def _withheld_in(self, block: Block) -> NDArray[np.int64]:
        if not (self.listing.viewer and block["known"].any()):
            return np.zeros(0, np.int64)
        with self._space.db.read() as db:
            found = self.listing.withheld(db, block["id"][block["known"]].tolist())
        return np.array(sorted(found), np.int64)

    def _save(self, span: range, kind: str, arrays: Arrays) -> None:
        data = io.BytesIO()
        for array in (self._now, *arrays):  # An .npz would take several times as long to read.
            np.save(data, array)
        cache.COUNTS.keep(self._space, f"{self._run_key}-{span.start}-{kind}", data.getvalue())

    def _load(self, span: range, kind: str, count: int) -> tuple[Arrays, Sequence[int]]:
        """What was cached, unless the run has grown, and the positions that it doesn't hold for."""
        name = f"{self._run_key}-{span.start}-{kind}"
        data = io.BytesIO(cache.COUNTS.read(self._space, name) or b"")
        with suppress(ValueError, EOFError):
            then, *arrays = (np.load(data) for _ in range(1 + count))
            changed, ids = self._changed_since(str(then)), arrays[0]["id"]
            if len(ids) == len(span) and changed is not None:
                stale = [at for at, one in zip(span, ids.tolist(), strict=True) if one in changed]
                if not stale and len(changed) > _CHANGES_WORTH_SAVING:
                    self._save(span, kind, arrays)
                return arrays, stale
        return [], span

    def _changed_since(self, then: str) -> set[int] | None:
        if then not in self._changed:
            changes = Changes("labels", "revisions", cursor=Cursor(*json.loads(then)))
            with self._space.db.read() as db:
                self._changed[then] = changes.photos(db)
        return self._changed[then]


def _patched(old: Arrays, fresh: Arrays) -> Arrays:
    """`old`, with the photos of `fresh` in place of its own."""
    block = np.concatenate([old[0], fresh[0]])
    current = np.r_[
        ~np.isin(old[0]["position"], fresh[0]["position"]), np.ones(len(fresh[0]), bool)
    ]

    def in_order(repeats: Any) -> NDArray[np.intp]:
        rows = np.flatnonzero(current.repeat(repeats))
        return rows[block["position"].repeat(repeats)[rows].argsort(kind="stable")]

    of_fruit, pairs = in_order(block["rows"]), zip(old[1:], fresh[1:], strict=True)
    return [block[in_order(1)], *(np.concatenate(pair)[of_fruit] for pair in pairs)]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
