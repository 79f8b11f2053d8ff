"""Ties photos that show one scene together, by what they show and when they were taken."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from more_itertools import chunked
from sqlalchemy import Connection, Row, bindparam, delete, exists, func, insert, select, update

from punnet.db.look_cache import cached_index, keep_index
from punnet.db.photos import align_scenes
from punnet.db.sql import among, next_id
from punnet.db.tables import looks, photos, scene_clues
from punnet.decision.copies.clues import burst_clues, name_order
from punnet.decision.copies.likeness import Look, is_copy
from punnet.decision.copies.look_index import effort
from punnet.decision.copies.overlaps import overlap

# Raised whenever looks, or the rules that tie them, change. Projects then regroup by themselves.
RULES = 2
_CURRENT = looks.c.rules == RULES
_GROUPED = exists().where(looks.c.photo_id == photos.c.id, _CURRENT).correlate(photos)
OUTDATED = photos.c.file.is_not(None) & ~_GROUPED

_LOADED_AT_ONCE, _WORTH_KEEPING, _JOINED_AT_ONCE = 2_000, 2_000, 32
_MOVE_SCENE = update(photos).where(photos.c.scene == bindparam("old"))
_NOTE_JOIN = update(looks).where(looks.c.photo_id == bindparam("photo"))
_LOOK = looks.c["codes", "sketch", "landmarks"]
_STORED = select(looks, photos.c.scene).join(photos).where(_CURRENT)

# Each photo leaves its name as a clue that sorts after the other kinds.
_NAME = "~"
_asked = func.json_each(bindparam("names")).table_valued("value")
_named = select(looks.c.id).join(scene_clues, scene_clues.c.photo_id == looks.c.photo_id).limit(1)
_clue = scene_clues.c.clue
_BESIDE_BY_NAME = select(
    _named.where(_clue > _NAME, _clue < _asked.c.value).order_by(_clue.desc()).scalar_subquery(),
    _named.where(_clue > _asked.c.value).order_by(_clue).scalar_subquery(),
).select_from(_asked)

_Tie = tuple[int, int, str]


@dataclass(frozen=True, slots=True)
class Traits:
    """What can tie a photo to others. It is `from_video` if Punnet sampled and named it."""

    name: str
    captured: datetime | None
    look: Look
    from_video: bool = False

    def moments(self) -> list[str]:
        return burst_clues(self.captured) if self.captured else []

    def clues(self) -> list[str]:
        video = [f"video:{self.name.rpartition('-')[0].rpartition('/')[2]}"] * self.from_video
        return [*video, *self.moments()]


def outdated_count(db: Connection) -> int:
    """How many photos were grouped by older rules, or by none. Only stored photos have looks."""
    stored = db.execute(select(func.count(photos.c.file))).scalar_one()
    return stored - db.execute(select(func.count()).where(_CURRENT)).scalar_one()


def stored_look(row: Row[*tuple[Any, ...]]) -> Look:
    return Look(row.codes or b"", row.sketch or b"", row.landmarks or b"")


class _Search(NamedTuple):
    """What a photo was found to be like, as (photo, reason), among the looks up to id `last`."""

    last: int = 0
    alike: tuple[tuple[int, str], ...] = ()


class SceneFinder:
    """Follows the `looks` table in memory. Drop it if a transaction that it wrote in fails."""

    def __init__(self, db: Connection, cache: Path) -> None:
        """`db` must hold nothing uncommitted, as the index may be kept in the folder `cache`."""
        cache /= str(RULES)
        self._index, cached = cached_index(db, cache)
        self._indexed = cached
        self._searched: dict[Look, _Search] = {}
        if self._catch_up(db) >= _WORTH_KEEPING:
            keep_index(db, cache, self._index, self._indexed)

    def scenes_of(self, db: Connection, photo: Traits) -> set[int]:
        """The scenes that this photo would join.

        Asking again, or joining it, compares it only with the photos that have come since.
        """
        self._catch_up(db)
        search = self._searched.get(photo.look, _Search())
        if search.last < self._indexed:
            alike = self._alike(db, {next_id(db, looks): photo})
            search = _Search(self._indexed, tuple((other, why) for _, other, why in alike))
            self._searched[photo.look] = search
        clued = select(photos.c.scene).join(scene_clues).where(_clue.in_(photo.clues()))
        shown = select(photos.c.scene).where(among(photos.c.id, [one for one, _ in search.alike]))
        return {*db.scalars(clued), *db.scalars(shown)}

    def join(self, db: Connection, added: Mapping[int, Traits]) -> set[int]:
        """Record photos that have no look yet, by id, and merge their scenes.

        Returns those that were tied to an earlier photo.
        """
        return self._join(db, added, next_id(db, looks), {})

    def regroup(
        self, db: Connection, members: Mapping[int, Traits], before: Mapping[int, int]
    ) -> None:
        """Dissolve the scenes that have just these `members`, and join them by today's rules.

        `before` gives the scenes that older rules had left. Copies and bursts in different scenes
        there were parted by a person, and stay so. No photo changes its split.
        """
        first = next_id(db, looks)  # An index may hold the old ids, so they are not used again.
        for table in (looks, scene_clues):
            db.execute(delete(table).where(among(table.c.photo_id, members)))
        alone = update(photos).values(scene=photos.c.id, leaked=False)
        db.execute(alone.where(among(photos.c.id, members)))
        align_scenes(db, members)  # One that has taught is leaked even by itself.
        self._join(db, members, first, before)

    def _catch_up(self, db: Connection) -> int:
        fresh = select(looks.c.id, *_LOOK).where(looks.c.id > self._indexed, _CURRENT)
        count = 0
        for rows in db.execute(fresh.order_by(looks.c.id)).partitions(_LOADED_AT_ONCE):
            self._index.add({row.id: stored_look(row) for row in rows})
            self._indexed, count = rows[-1].id, count + len(rows)
        return count

    def _join(
        self, db: Connection, added: Mapping[int, Traits], first: int, before: Mapping[int, int]
    ) -> set[int]:
        def stands(photo: int, other: int, reason: str) -> bool:
            scenes = {before[one] for one in (photo, other) if one in before}
            return reason == "overlap" or len(scenes) < 2

        joined: set[int] = set()
        for numbered in map(dict, chunked(enumerate(added, first), _JOINED_AT_ONCE)):
            _record(db, numbered, added)
            self._catch_up(db)
            alike = self._alike(db, {number: added[photo] for number, photo in numbered.items()})
            ties = [(numbered[number], other, reason) for number, other, reason in alike]
            ties += _clue_ties(db, {photo: added[photo] for photo in numbered.values()})
            if ties := [tie for tie in ties if stands(*tie)]:
                reasons = {photo: reason for photo, _, reason in ties}
                db.execute(_NOTE_JOIN, [{"photo": p, "joined_by": r} for p, r in reasons.items()])
                align_scenes(db, _merge(db, [tie[:2] for tie in ties]))
                joined |= reasons.keys()
        return joined

    def _alike(self, db: Connection, own: dict[int, Traits]) -> Iterator[tuple[int, int, str]]:
        """A key of `own`, which is a look's id, an earlier photo of its scene, and the reason."""
        hard = effort(self._indexed)
        # So many suggestions may fail before the rest are given up. The quicker test gets two more.
        patience = 3 * hard - 2
        likely = self._index.suggest({number: one.look for number, one in own.items()}, hard)
        beside = _beside(db, own)
        wanted = set(chain(*likely.values(), *beside.values()))
        rows: dict[int, Any]
        rows = {row.id: row for row in db.execute(_STORED.where(among(looks.c.id, wanted)))}
        for number, photo in own.items():
            joined, failures = set(), 0
            search = self._searched.get(photo.look, _Search())
            yield from ((number, *tie) for tie in search.alike)
            for other in dict.fromkeys([*beside[number], *likely[number]]):
                if (row := rows.get(other)) is None or row.scene in joined or other <= search.last:
                    continue
                if is_copy(photo.look, look := stored_look(row)):
                    reason = "look"
                elif failures < patience and overlap(photo.look, look):
                    reason = "overlap"
                elif (failures := failures + (other not in beside[number])) < patience + 2:
                    continue
                else:
                    break
                joined.add(row.scene)
                yield number, row.photo_id, reason


def _name_clue(number: int, photo: Traits) -> str:
    return f"{_NAME}{name_order(photo.name)} {number}"


def _beside(db: Connection, own: dict[int, Traits]) -> dict[int, list[int]]:
    """For each look's id, the earlier looks that are next to it by arrival or by name.

    In a large project the index misses many of a moving camera's frames, and these don't.
    """
    names = json.dumps([_name_clue(*pair) for pair in own.items()])
    by_name = db.execute(_BESIDE_BY_NAME, {"names": names})
    return {
        number: [other for other in (number - 1, *others) if other and other < number]
        for number, others in zip(own, by_name, strict=True)
    }


def _record(db: Connection, numbered: dict[int, int], traits: Mapping[int, Traits]) -> None:
    rows, names = [], []
    for number, photo in numbered.items():
        look = {column.name: getattr(traits[photo].look, column.name) for column in _LOOK}
        rows.append({"id": number, "photo_id": photo, "rules": RULES, **look})
        names.append({"clue": _name_clue(number, traits[photo]), "photo_id": photo})
    db.execute(insert(looks), rows)
    db.execute(insert(scene_clues), names)


def _clue_ties(db: Connection, added: dict[int, Traits]) -> list[_Tie]:
    """(photo, earlier photo, reason) by video or time. The first photo with a clue leaves it."""
    clues = {photo: traits.clues() for photo, traits in added.items()}
    asked = {clue for own in clues.values() for clue in own}
    held = select(scene_clues).where(scene_clues.c.clue.in_(asked))
    holders: dict[str, int] = {row.clue: row.photo_id for row in db.execute(held)}
    ties, left = [], []
    for photo, own in clues.items():
        moments = added[photo].moments()
        for clue in own:
            if holders.get(clue, photo) != photo:
                ties.append((photo, holders[clue], "burst" if clue in moments else "video"))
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
