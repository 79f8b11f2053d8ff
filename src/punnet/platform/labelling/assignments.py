"""Shares out what is left to label, so that nobody's time goes on what another is doing."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Select, case, exists, select, true

from punnet.core.errors import PunnetError
from punnet.core.labelled import HELD_OUT, SPLITS
from punnet.core.schema import CALL
from punnet.core.settings import Team
from punnet.db import leases
from punnet.db.batches import author_id
from punnet.db.checks import IN_A_CHECK
from punnet.db.grades import ANSWER_COUNT, answered_by
from punnet.db.photos import (
    KEPT,
    SHUFFLED,
    UNFINISHED,
    leave_pool,
    pickable,
    place_scene,
)
from punnet.db.sql import unindexed
from punnet.db.tables import fruit, grades, photos, run_photos
from punnet.db.tables import leases as lease_table
from punnet.db.tallies import answer_counts, first_fruit, follow_share, fruit_count, open_blocks
from punnet.db.visibility import IS_HELD_OUT, Viewer, graded_twice
from punnet.platform.labelling.evidence import first_drawn, held_out_due
from punnet.platform.live.advice import Suggestion
from punnet.platform.live.suggestions import LiveSuggestions
from punnet.platform.views.fruit import FruitView, fruit_views
from punnet.platform.workspace import Workspace

PHOTO_TASK = "photo"
_HELD_OUT = "Drawn at random and held out to test models"
_UNFINISHED = "Not marked complete yet"
# Screens take photos ahead, and give back those that nobody came to.
_UNTOUCHED_PICK = photos.c.split_reason.is_not_distinct_from("picked") & ~exists().where(
    fruit.c.photo_id == photos.c.id
)


@dataclass(frozen=True, slots=True)
class FruitTask:
    """A fruit to grade. A `blind` one shows no suggestion and no earlier answer."""

    fruit: FruitView
    suggestion: Suggestion | None
    why: str
    blind: bool


@dataclass(frozen=True, slots=True)
class PhotoTask:
    photo: int
    why: str


class Assignments:
    """Each `take_` call replaces what that person holds of the task, and renews its lease."""

    def __init__(self, space: Workspace, live: LiveSuggestions) -> None:
        self._space, self._live = space, live

    @property
    def _team(self) -> Team:
        return self._space.settings.team

    def take_fruit(
        self, author: str, attribute: str, count: int, keep: Sequence[int] = ()
    ) -> list[FruitTask]:
        """Lease up to `count` fruit that need an answer, besides those in `keep`.

        `keep` is what the person already has: queued, skipped or not yet saved.
        """
        if attribute not in self._space.settings.questions:
            raise PunnetError(f"This project has no attribute '{attribute}'.")
        advice, task = self._live.advice(attribute), f"grade:{attribute}"
        follow_share(self._space.db, self._team.second_opinions)
        with self._space.db.write() as db:
            who = author_id(db, author)
            free = self._unanswered(attribute, task, who)
            kept = list(db.scalars(free.where(fruit.c.id.in_(keep)))) if keep else []
            free = free.where(fruit.c.id.not_in(keep))
            ids = self._choose_fruit(db, free, attribute, who, list(advice.picks), count)
            leases.hold(db, task, [*kept, *ids], who, self._team.lease_minutes)
            sampled = select(fruit.c.id).where(graded_twice(self._team))
            twice = set(db.scalars(sampled.where(fruit.c.id.in_(ids))))
            views = fruit_views(db, ids, Viewer(self._space.settings, who))
        tasks = []
        for view in views:
            # Calls are what the gate is measured against, so nothing it goes by may colour them.
            if view.unaided or attribute == CALL:
                view.grades.clear()
                why = "Called blind" if attribute == CALL else "Audited, blind"
                why = "Graded twice, blind" if view.id in twice else why
                why = "Held out to test models" if view.held_out else why
                tasks.append(FruitTask(view, None, why, True))
            else:
                why = advice.picks.get(view.id, "Next in order")
                tasks.append(FruitTask(view, self._live.suggestion(view, attribute), why, False))
        return tasks

    def fruit_left(self) -> dict[str, int]:
        """How many confirmed fruit nobody has answered each question for."""
        with self._space.db.read() as db:
            total, questions = fruit_count(db), self._space.settings.questions
            return {name: total - answer_counts(db, name).total() for name in questions}

    def take_photos(
        self, author: str, count: int, keep: Sequence[int] = (), *, aided: bool = False
    ) -> list[PhotoTask]:
        """Lease up to `count` photos that are not complete, besides those in `keep`.

        With `aided`, only photos that may show suggestions: none is held out.
        """
        tasks: list[PhotoTask] = []
        with self._space.db.write() as db:
            who = author_id(db, author)
            free = select(photos.c.id).where(
                KEPT, UNFINISHED, leases.held_by_others(PHOTO_TASK, photos.c.id, who) == 0
            )
            kept = list(db.scalars(free.where(photos.c.id.in_(keep))))
            for _ in range(count):
                taken = [*keep, *(task.photo for task in tasks)]
                if task := self._choose_photo(db, free, taken, aided):
                    tasks.append(task)
            held = [*kept, *(task.photo for task in tasks)]
            leases.hold(db, PHOTO_TASK, held, who, self._team.lease_minutes)
        return tasks

    def open_photo(self, author: str, photo_id: int) -> None:
        """Lease a photo to edit, unless somebody else holds it.

        A pool photo gets its split first, since that decides whether it may show suggestions.
        """
        with self._space.db.write() as db:
            who = author_id(db, author)
            leave_pool(db, photo_id, self._space.settings.splits)
            others = leases.holders(db, PHOTO_TASK, who)
            own = [item for item in leases.held(db, PHOTO_TASK, who) if item not in others]
            if photo_id not in others and photo_id not in own:
                leases.hold(db, PHOTO_TASK, [photo_id, *own[:4]], who, self._team.lease_minutes)

    def _unanswered(self, attribute: str, task: str, author: int) -> Select[int]:
        question = (grades.c.fruit_id == fruit.c.id) & (grades.c.attribute == attribute)
        wanted = case((graded_twice(self._team), 2), else_=1)
        # Somebody who has answered may still hold the lease, and must not count twice.
        yet_to_answer = ~answered_by(lease_table.c.author_id)
        coming = leases.held_by_others(task, fruit.c.id, author).where(yet_to_answer)
        return (
            select(fruit.c.id)
            .join(photos)
            .outerjoin(grades, question)
            .where(KEPT, fruit.c.state == "confirmed", wanted > ANSWER_COUNT)
            .where(~answered_by(author))
            .where(ANSWER_COUNT + coming < wanted)
        )

    def _choose_fruit(
        self,
        db: Connection,
        free: Select[int],
        attribute: str,
        author: int,
        picks: list[int],
        count: int,
    ) -> list[int]:
        chosen: list[int] = []
        if still_free := set(db.scalars(free.where(fruit.c.id.in_(picks)))) if picks else None:
            # A model never picks held-out fruit, which must keep pace if models are to be judged.
            # Drawn for each place, since a page may ask for one fruit at a time.
            val, test = self._space.settings.splits.val, self._space.settings.splits.test
            places = random.choices(SPLITS, (1 - val - test, val, test), k=count)
            lines = {"train": iter([one for one in picks if one in still_free])}
            for split in HELD_OUT:
                own = free.where(unindexed(photos.c.split) == split)
                blocks = open_blocks(attribute, author, split)
                lines[split] = iter(first_fruit(db, own, blocks, places.count(split)))
            for split in places:
                if fruit_id := next(lines[split], None) or next(lines["train"], None):
                    chosen.append(fruit_id)
        rest = free.where(fruit.c.id.not_in(chosen))
        return [
            *chosen,
            *first_fruit(db, rest, open_blocks(attribute, author), count - len(chosen)),
        ]

    def _choose_photo(
        self, db: Connection, free: Select[int], taken: Sequence[int], aided: bool
    ) -> PhotoTask | None:
        free = free.where(photos.c.id.not_in(taken), ~IS_HELD_OUT if aided else true())
        if checked := db.scalar(free.where(IN_A_CHECK).order_by(IS_HELD_OUT, photos.c.id).limit(1)):
            return PhotoTask(checked, "Drawn at random to check a site: box every fruit")
        placed = free.where(photos.c.split.is_not(None))
        unfinished = placed.order_by(photos.c.id).limit(1)
        if begun := db.scalar(unfinished.where(~_UNTOUCHED_PICK)):
            return PhotoTask(begun, _UNFINISHED)
        pool, shares = free.where(photos.c.split.is_(None)), self._space.settings.splits
        if not aided and (due := held_out_due(db, shares, pool)):
            split, drawn = next(iter(due.items()))
            place_scene(db, drawn, split, "random")
            return PhotoTask(drawn, _HELD_OUT)
        if given_back := db.scalar(unfinished.where(~_repeats(taken))):
            return PhotoTask(given_back, _UNFINISHED)
        if task := self._pick_photo(db, pool.where(pickable(db, shares)), aided):
            place_scene(db, task.photo, "train", "picked")
            return task
        if repeat := db.scalar(placed.order_by(SHUFFLED).limit(1)):
            return PhotoTask(repeat, "It shows the same scene as another photo")
        if aided or (reserved := first_drawn(db, pool)) is None:
            return None
        leave_pool(db, reserved, shares)
        return PhotoTask(reserved, _HELD_OUT)

    def _pick_photo(self, db: Connection, pool: Select[int], aided: bool) -> PhotoTask | None:
        """If `aided`, a pick that is pre-labelled goes before one that is not."""
        picks = self._live.photo_picks
        scored = exists().where(run_photos.c.photo_id == photos.c.id) if aided else true()
        rows = db.execute(pool.add_columns(scored).where(photos.c.id.in_(list(picks))))
        ready = {row[0]: row[1] for row in rows}
        if ranked := sorted((one for one in picks if one in ready), key=lambda one: not ready[one]):
            return PhotoTask(ranked[0], picks[ranked[0]].why)
        chosen = db.scalar(pool.order_by(SHUFFLED).limit(1))
        return PhotoTask(chosen, "Drawn at random") if chosen else None


def _repeats(taken: Sequence[int]) -> ColumnElement[bool]:
    """An untouched photo that followed a pick of its scene into train, and would teach little."""
    other = photos.alias()
    leased = select(lease_table.c.item).where(lease_table.c.task == PHOTO_TASK)
    seen_to = other.c.complete | other.c.id.in_(taken) | other.c.id.in_(leased)
    beside = exists().where(other.c.scene == photos.c.scene, other.c.id != photos.c.id, seen_to)
    return _UNTOUCHED_PICK & beside
