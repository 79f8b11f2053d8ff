"""Ties photos that show one scene together, by their looks, names and capture times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path

from sqlalchemy import Connection, bindparam, func, insert, select, update

from punnet.db.look_cache import cached_index, keep_index
from punnet.db.photos import align_scenes
from punnet.db.tables import looks, photos, scene_clues
from punnet.decision.copies.clues import burst_clues, name_clue
from punnet.decision.copies.likeness import Look, is_copy

_LOADED_AT_ONCE, _WORTH_KEEPING = 20_000, 5_000
_MOVE_SCENE = update(photos).where(photos.c.scene == bindparam("old"))
_NOTE_JOIN = update(looks).where(looks.c.photo_id == bindparam("photo"))


@dataclass(frozen=True, slots=True)
class Traits:
    """What can tie a photo to others."""

    name: str
    captured: datetime | None
    look: Look

    def moments(self) -> list[str]:
        return burst_clues(self.captured) if self.captured else []

    def clues(self) -> list[str]:
        return [clue for clue in (name_clue(self.name), *self.moments()) if clue]


class SceneFinder:
    """Follows the `looks` table in memory. Drop it if a transaction that it wrote in fails."""

    def __init__(self, db: Connection, cache: Path) -> None:
        """`db` must hold nothing uncommitted, as the index may be kept in the folder `cache`."""
        self._index, cached = cached_index(db, cache)
        self._indexed = cached
        self.catch_up(db)
        if self._indexed - cached >= _WORTH_KEEPING:
            keep_index(db, cache, self._index, self._indexed)

    def catch_up(self, db: Connection) -> None:
        fresh = select(looks.c.id, looks.c.codes).where(looks.c.id > self._indexed)
        for rows in db.execute(fresh.order_by(looks.c.id)).partitions(_LOADED_AT_ONCE):
            self._index.add([row.id for row in rows], [row.codes for row in rows])
            self._indexed = rows[-1].id

    def scenes_of(self, db: Connection, photo: Traits) -> set[int]:
        """The scenes that this photo would join."""
        self.catch_up(db)
        named = (
            select(photos.c.scene).join(scene_clues).where(scene_clues.c.clue.in_(photo.clues()))
        )
        alike = [other for _, other in self._copies(db, {self._indexed + 1: photo.look})]
        return {
            *db.scalars(named),
            *db.scalars(select(photos.c.scene).where(photos.c.id.in_(alike))),
        }

    def join(self, db: Connection, added: dict[int, Traits]) -> set[int]:
        """Record photos that have no look yet, by id, and merge their scenes.

        Returns those that were tied to an earlier photo.
        """
        if not added:
            return set()
        first = (db.scalar(select(func.max(looks.c.id))) or 0) + 1
        numbered = dict(enumerate(added, first))
        own = {number: added[photo].look for number, photo in numbered.items()}
        rows = [
            {"id": n, "photo_id": numbered[n], "codes": look.codes, "sketch": look.sketch}
            for n, look in own.items()
        ]
        db.execute(insert(looks), rows)
        self.catch_up(db)
        ties = [(numbered[number], other, "look") for number, other in self._copies(db, own)]
        ties += _clue_ties(db, added)
        if ties:
            reasons = {photo: reason for photo, _, reason in ties}
            db.execute(_NOTE_JOIN, [{"photo": p, "joined_by": r} for p, r in reasons.items()])
            align_scenes(db, _merge(db, [tie[:2] for tie in ties]))
        return {photo for photo, _, _ in ties}

    def _copies(self, db: Connection, own: dict[int, Look]) -> Iterator[tuple[int, int]]:
        """Pairs of a key of `own`, which is a look's id, and an earlier photo that it copies."""
        likely = self._index.suggest(list(own), [look.codes for look in own.values()])
        wanted = {other for others in likely.values() for other in others}
        stored = select(looks, photos.c.scene).join(photos).where(looks.c.id.in_(wanted))
        rows = {row.id: row for row in db.execute(stored)}
        for number, others in likely.items():
            joined = set()
            for row in (rows[other] for other in others):
                if row.scene not in joined and is_copy(own[number], Look(row.codes, row.sketch)):
                    joined.add(row.scene)
                    yield number, row.photo_id


def _clue_ties(db: Connection, added: dict[int, Traits]) -> list[tuple[int, int, str]]:
    """(photo, earlier photo, reason) by name or time. The first photo with a clue leaves it."""
    clues = {photo: traits.clues() for photo, traits in added.items()}
    asked = {clue for own in clues.values() for clue in own}
    held = select(scene_clues).where(scene_clues.c.clue.in_(asked))
    holders: dict[str, int] = {row.clue: row.photo_id for row in db.execute(held)}
    ties, left = [], []
    for photo, own in clues.items():
        moments = added[photo].moments()
        for clue in own:
            if holders.get(clue, photo) != photo:
                ties.append(
                    (photo, holders[clue], "burst" if clue in moments else clue.split(":")[0])
                )
        # Only a burst's first photo leaves its time, or a camera that never pauses makes one scene.
        unsaid = moments if any(moment in holders for moment in moments) else moments[1:]
        for clue in own:
            if clue not in holders and clue not in unsaid:
                holders[clue] = photo
                left.append({"clue": clue, "photo_id": photo})
    if left:
        db.execute(insert(scene_clues), left)
    return ties


def _merge(db: Connection, pairs: Sequence[tuple[int, int]]) -> set[int]:
    """Give each pair of photos one scene, and return the scenes that they end in."""
    tied = select(*photos.c["id", "scene"]).where(photos.c.id.in_(set(chain(*pairs))))
    scenes = {row.id: row.scene for row in db.execute(tied)}
    into: dict[int, int] = {}

    def root(scene: int) -> int:
        while scene in into:
            scene = into[scene]
        return scene

    for pair in pairs:
        kept, lost = sorted(root(scenes[photo]) for photo in pair)
        if kept != lost:
            into[lost] = kept
    if into:
        db.execute(_MOVE_SCENE, [{"old": scene, "scene": root(scene)} for scene in into])
    return {root(scene) for scene in scenes.values()}
