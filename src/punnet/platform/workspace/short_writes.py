"""Cuts long work into short transactions, so that people who are saving hardly wait."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import Connection, select

from punnet.db.sql import next_id
from punnet.db.tables import batches
from punnet.platform.workspace import Workspace

_PHOTOS_PER_TURN = 32
_FRUIT_PER_TURN = 400
# The write lock keeps no queue: those who wait for it try again every 2 ms.
_GIVE_WAY_SECONDS = 0.005
_MAX_PAUSES = 10
_LONG_HOLD_SECONDS = 0.06
# People count as at work for this long after a save.
_AT_WORK_SECONDS = 10
_LATEST_BATCHES = select(*batches.c["kind", "created"]).order_by(batches.c.id.desc()).limit(50)

_Photo = TypeVar("_Photo")


@dataclass(slots=True)
class _TurnSize:
    """The share of a full turn that this process takes.

    On a busy machine a job of low priority is set aside while it holds the write lock, and a full
    turn would keep everybody waiting for seconds.
    """

    share: float = 1

    def adapt(self, held: float, people_at_work: bool) -> None:
        if not people_at_work or held < _LONG_HOLD_SECONDS / 2:
            self.share = min(1, 2 * self.share)
        elif held > _LONG_HOLD_SECONDS:
            self.share = max(1 / _PHOTOS_PER_TURN, self.share * _LONG_HOLD_SECONDS / held)


_turn_size = _TurnSize()


def in_turns(photos: Iterable[_Photo], size: Callable[[_Photo], int]) -> Iterator[list[_Photo]]:
    """A photo's labels are never parted, so a kill leaves it with all of them or none."""
    turn: list[_Photo] = []
    load = 0
    for photo in photos:
        turn.append(photo)
        load += size(photo)
        if max(len(turn) / _PHOTOS_PER_TURN, load / _FRUIT_PER_TURN) >= _turn_size.share:
            yield turn
            turn, load = [], 0
    if turn:
        yield turn


@contextmanager
def transaction(space: Workspace, dry_run: bool) -> Iterator[Connection]:
    """A write that begins once others have stopped saving, so that they wait for one turn only."""
    if dry_run:
        with space.db.read() as db:
            yield db
        return
    for pauses_left in reversed(range(_MAX_PAUSES)):
        with space.db.read() as db:
            before = next_id(db, batches)
        time.sleep(_GIVE_WAY_SECONDS)
        with space.db.write() as db:
            if next_id(db, batches) == before or not pauses_left:
                began, since = time.monotonic(), time.time() - _AT_WORK_SECONDS
                latest = db.execute(_LATEST_BATCHES).all()
                yield db
                at_work = any(
                    row.kind in ("edit", "ruling") and row.created > since for row in latest
                )
                _turn_size.adapt(time.monotonic() - began, at_work)
                return
