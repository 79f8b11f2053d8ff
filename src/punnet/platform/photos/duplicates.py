"""Photos of one scene, and the leaks they cause."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from punnet.core.errors import PunnetError
from punnet.core.labelled import Split
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.db.photos import KEPT, form_scene, kept_photo
from punnet.db.scenes import outdated_count
from punnet.db.sql import unindexed
from punnet.db.tables import looks, photo_sources, photos
from punnet.platform.photos.intake import Intake
from punnet.platform.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Member:
    """`joined_by` tied it to an earlier photo: look, overlap, burst or video."""

    id: int
    name: str
    split: Split | None
    leaked: bool
    joined_by: str | None


@dataclass(frozen=True, slots=True)
class Group:
    """The photos of one scene, leaked ones first. `photos` may list fewer than `size`."""

    size: int
    leaked: int
    splits: dict[str, int]
    photos: list[Member]


@dataclass(frozen=True, slots=True)
class DuplicateReport:
    """Counts for the whole project, and the asked-for groups, those with most leaks first.

    `exact_copies` are files that were found again elsewhere and kept once.
    """

    group_count: int
    grouped_photos: int
    leaked_photos: int
    exact_copies: int
    groups: list[Group]


class Duplicates:
    def __init__(self, space: Workspace) -> None:
        self._space = space

    def report(
        self, start: int = 0, count: int | None = None, photos_each: int | None = None
    ) -> DuplicateReport:
        """The scenes that have several photos or a leak. Removed photos are left out."""
        self.regroup()
        size, leaked = func.count().label("size"), func.count().filter(photos.c.leaked).label("out")
        # A scene's number is one of its photos' ids, so only these scenes can have several.
        shared = select(unindexed(photos.c.scene)).where(
            (photos.c.scene != photos.c.id) | photos.c.leaked
        )
        query = select(photos.c.scene, size, leaked).group_by(photos.c.scene)
        query = query.where(KEPT, photos.c.scene.in_(shared.correlate(None)))
        query = query.having((size > 1) | (leaked > 0))
        sources = select(photo_sources.c.photo_id, size).group_by(photo_sources.c.photo_id)
        several = sources.having(size > 1).subquery()
        again = select(func.sum(several.c.size - 1)).join_from(several, photos).where(KEPT)
        own = query.subquery().c
        totals = (func.count().over(), func.sum(own.size).over(), func.sum(own.out).over())
        ranked = select(own.scene, *totals).order_by(own.out.desc(), own.size.desc(), own.scene)
        with self._space.db.read() as db:
            # At least one row, for the totals.
            scenes = db.execute(ranked.limit(None if count is None else start + count + 1)).all()
            _, groups, grouped, leaks = scenes[0] if scenes else (0, 0, 0, 0)
            return DuplicateReport(
                groups,
                grouped,
                leaks,
                db.scalar(again) or 0,
                [_group(db, row.scene, photos_each) for row in scenes[start:][:count]],
            )

    def regroup(self, on_progress: OnProgress = quietly) -> None:
        """Group the photos that an older Punnet stored by today's rules. No split changes."""
        with self._space.db.read() as db:
            owed = outdated_count(db)
        if owed:
            Intake(self._space).regroup(on_progress)

    @contextmanager
    def regrouping(self) -> Iterator[None]:
        """`regroup` in a thread, for as long as the block lasts."""
        ended = threading.Event()

        def go_on(_: Progress) -> None:
            if ended.is_set():
                raise CancelledError

        # A fault is met again, and reported, by the next work that needs the groups.
        with ThreadPoolExecutor(1) as background:
            background.submit(self.regroup, go_on)
            try:
                yield
            finally:
                ended.set()

    def separate(self, photo_ids: Sequence[int]) -> None:
        """Undo a wrong join: these photos of one group become a group of their own.

        Splits stay put, but a photo is no longer leaked once its group lies in one split.
        """
        self.regroup()
        with self._space.db.write() as db:
            scenes = {kept_photo(db, photo_id).scene for photo_id in photo_ids}
            if len(scenes) != 1:
                raise PunnetError("Choose one or more photos of one group.")
            own = set(db.scalars(select(photos.c.id).where(photos.c.scene == scenes.pop())))
            parts = [set(photo_ids), own - set(photo_ids)]
            if not parts[1]:
                raise PunnetError("That is the whole group. Choose only the photos that differ.")
            for part in parts:
                form_scene(db, part)


def _group(db: Connection, scene: int, most: int | None) -> Group:
    query = select(*photos.c["id", "name", "split", "leaked"], looks.c.joined_by)
    query = query.select_from(photos.outerjoin(looks)).where(photos.c.scene == scene, KEPT)
    members = [
        Member(**row._asdict())
        for row in db.execute(query.order_by(~photos.c.leaked, photos.c.name))
    ]
    splits: Counter[str] = Counter(one.split or "pool" for one in members)
    return Group(len(members), sum(one.leaked for one in members), dict(splits), members[:most])
