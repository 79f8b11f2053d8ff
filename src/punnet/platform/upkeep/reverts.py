"""Takes back an import or an annotator's work, by appending, so that it can be undone too."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any

from filelock import FileLock, Timeout
from more_itertools import chunked
from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Select, exists, func, or_, select, union

from punnet.core.edits import RowId
from punnet.core.errors import PunnetError
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.core.schema import CANT_TELL
from punnet.db.batches import IN_FORCE, author_id, find_author
from punnet.db.grades import entry_of
from punnet.db.labels import NewLabel, append_labels
from punnet.db.levels import retired_levels
from punnet.db.reverts import FULLY_REVERTED, UNFINISHED, begin_revert, finish_revert, named_by
from punnet.db.revisions import Reviser
from punnet.db.tables import (
    authors,
    batches,
    fruit,
    imports,
    labels,
    photos,
    reverted,
    revisions,
    settlements,
    thinning_choices,
)
from punnet.decision.consensus import derive
from punnet.decision.reverting import Revision, Rules
from punnet.platform.workspace import Workspace
from punnet.platform.workspace.short_writes import transaction

# Few enough that somebody who saves meanwhile hardly waits.
_PHOTOS_PER_COMMIT = 20
_LOCK = "revert.lock"


@dataclass(frozen=True)
class Target:
    """An import or a revert by its `batch` id, or an `author`'s work from the time `since` on.

    With `finish`, `batch` is a revert to carry on with, and not to undo.
    """

    batch: RowId | None = None
    author: str | None = None
    since: Annotated[float, Field(ge=0, lt=2**36)] | None = None
    finish: bool = False


@dataclass
class Reversal:
    """What a revert changes and what it keeps, as counts. `batch` is None in a preview."""

    what: str
    batch: int | None = None
    changes: dict[str, int] = field(default_factory=Counter)
    kept: dict[str, int] = field(default_factory=Counter)


@dataclass(frozen=True, slots=True)
class BatchSummary:
    """An import or a revert. `photos` counts those that an import brought in.

    It is `reverted` once all of it has been taken back, and `unfinished` until it has itself ended.
    The `undoing` of a revert can't be undone in turn.
    """

    id: int
    kind: str
    note: str
    author: str
    created: float
    photos: int
    reverted: bool
    unfinished: bool
    undoing: bool


@dataclass(frozen=True, slots=True)
class AuthorSummary:
    """`edits` counts the saves and imports that have not been reverted."""

    name: str
    edits: int
    first: float
    last: float


class Reverts:
    def __init__(self, space: Workspace) -> None:
        self._space = space

    def batches(self) -> list[BatchSummary]:
        """Imports and reverts, newest first, without the finished undoings of reverts."""
        own, undone = batches.alias(), batches.alias()
        brought = select(func.count()).where(photos.c.import_batch == own.c.id).scalar_subquery()
        counting = exists().where(_whole(own.c.id), batches.c.id.not_in(FULLY_REVERTED))
        unfinished = or_(
            own.c.id.in_(UNFINISHED),
            exists().where(imports.c.batch_id == own.c.id, ~imports.c.finished),
        )
        undoings = (
            select(reverted.c.revert_id)
            .join(undone, undone.c.id == reverted.c.batch_id)
            .where(undone.c.kind == "revert")
        )
        query = (
            select(*own.c["id", "kind", "note"], authors.c.name, own.c.created)
            .add_columns(brought, ~counting, unfinished, own.c.id.in_(undoings))
            .join_from(own, authors)
            .where(own.c.kind.in_(("import", "revert")), own.c.part_of.is_(None))
            .where(own.c.id.not_in(undoings) | own.c.id.in_(UNFINISHED))
        )
        with self._space.db.read() as db:
            return [BatchSummary(*row) for row in db.execute(query.order_by(own.c.id.desc()))]

    def authors(self) -> list[AuthorSummary]:
        """The people who have work that can be reverted, latest first."""
        created = batches.c.created
        # By kind first, which is the order of the index.
        own = (
            select(batches.c.author_id, func.count(), func.min(created), func.max(created))
            .where(batches.c.kind != "revert", batches.c.id.not_in(FULLY_REVERTED))
            .group_by(batches.c.kind, batches.c.author_id)
            .subquery()
        )
        last = func.max(own.c[3])
        query = (
            select(authors.c.name, func.sum(own.c[1]), func.min(own.c[2]), last)
            .join(own, own.c.author_id == authors.c.id)
            .where(authors.c.kind == "person")
        )
        with self._space.db.read() as db:
            rows = db.execute(query.group_by(authors.c.id).order_by(last.desc()))
            return [AuthorSummary(*row) for row in rows]

    def preview(self, target: Target, on_progress: OnProgress = quietly) -> Reversal:
        """What `revert` would do now."""
        with self._space.db.read() as db:
            what, chosen = _resolve(db, target)
            sweep = _Sweep(db, chosen, Reversal(what))
            for part in sweep.parts("Counting", on_progress):
                sweep.apply(db, part)
        return sweep.result()

    def revert(self, target: Target, by: str, on_progress: OnProgress = quietly) -> Reversal:
        """Take it back, keeping what others built on it. After a kill, ask again to finish."""
        with FileLock(self._space.folder / _LOCK):
            with self._space.db.write() as db:
                what, chosen = _resolve(db, target)
                batch = begin_revert(db, chosen, what, author_id(db, by))
            with self._space.db.read() as db:
                sweep = _Sweep(db, named_by(batch), Reversal(what, batch))
            for part in sweep.parts("Reverting", on_progress):
                with transaction(self._space, dry_run=False) as db:
                    sweep.apply(db, part)
            with self._space.db.write() as db:
                finish_revert(db, batch)
        return sweep.result()


def _resolve(db: Connection, target: Target) -> tuple[str, Select[Any]]:
    """A target in words, and a query for its batch ids."""
    if target.finish:
        unfinished = select(batches.c.note).where(batches.c.id.in_(UNFINISHED))
        what = db.scalar(unfinished.where(batches.c.id == target.batch))
        if what is None or target.batch is None:
            raise PunnetError("That is not an unfinished revert. Check the list of reverts.")
        return what, named_by(target.batch)
    if (target.batch is None) == (target.author is None) or (target.batch and target.since):
        raise PunnetError("Name one import or revert, or one author and maybe a time.")
    if target.author is not None:
        own = select(batches.c.id).where(
            batches.c.author_id == find_author(db, target.author),
            batches.c.kind != "revert",
            batches.c.created >= (target.since or 0),
        )
        since = f" since {datetime.fromtimestamp(target.since):%F %R}" if target.since else ""
        if db.scalar(own.limit(1)) is None:
            raise PunnetError(f"There is no work by {target.author}{since}. Check the name.")
        return f"{target.author}'s work{since}", own
    row = db.execute(select(batches).where(batches.c.id == target.batch)).first()
    if row is None or row.kind not in ("import", "revert") or row.part_of:
        raise PunnetError(f"There is no import or revert {target.batch}. Check the list of them.")
    taken = select(batches.c.kind).join(reverted, reverted.c.batch_id == batches.c.id)
    if db.scalar(taken.where(reverted.c.revert_id == row.id).limit(1)) == "revert":
        raise PunnetError(f"{row.id} undid a revert. Revert the import or the author again.")
    return f"{row.kind} {row.id} ({row.note})", select(batches.c.id).where(_whole(row.id))


def interrupted_reverts(space: Workspace) -> dict[int, str]:
    """What to tell people of each revert that stopped part of the way, by its id."""
    query = select(*batches.c["id", "note"]).where(batches.c.id.in_(UNFINISHED))
    with space.db.read() as db:
        if db.execute(query).first() is None:
            return {}
    # While a revert is at work it holds the lock, and it is too soon to say.
    with suppress(Timeout), FileLock(space.folder / _LOCK, timeout=0), space.db.read() as db:
        return {
            batch: f"The revert of {what} stopped part of the way, so some of that work is not"
            f" taken back. Finish revert {batch} under Project → Upkeep."
            for batch, what in db.execute(query)
        }
    return {}


def _whole(batch: Any) -> ColumnElement[bool]:
    """An import has a batch for each of its authors."""
    return or_(batches.c.id == batch, batches.c.part_of == batch)


class _Sweep:
    """Goes through the photos that the `chosen` batches touched. It writes unless previewing."""

    def __init__(self, db: Connection, chosen: Select[Any], report: Reversal) -> None:
        self.report, self.chosen = report, set(db.scalars(chosen))
        others = select(reverted.c.batch_id).where(IN_FORCE, reverted.c.revert_id.not_in(chosen))
        ever = set(db.scalars(select(reverted.c.batch_id)))
        self.rules = Rules(self.chosen | set(db.scalars(others)), self.chosen | ever)
        freed = select(reverted.c.batch_id).where(reverted.c.revert_id.in_(chosen))
        scope = union(chosen, freed)
        choices = thinning_choices.c.batch_id.in_(scope)
        touched = union(
            select(revisions.c.photo_id).where(revisions.c.batch_id.in_(scope)),
            select(fruit.c.photo_id).join(labels).where(labels.c.batch_id.in_(scope)),
            select(fruit.c.photo_id).join(thinning_choices).where(choices),
            select(photos.c.id).where(photos.c.import_batch.in_(scope)),
        )
        self.photo_ids = sorted(db.scalars(touched))
        for name, table in (("thinning choices", thinning_choices), ("reviews", settlements)):
            flipping = select(func.count()).where(table.c.batch_id.in_(scope))
            report.changes[name] += db.execute(flipping).scalar_one()

    def parts(self, stage: str, on_progress: OnProgress) -> Iterator[list[int]]:
        done = 0
        for part in chunked(self.photo_ids, _PHOTOS_PER_COMMIT):
            yield part
            on_progress(Progress(stage, done := done + len(part), len(self.photo_ids)))

    def apply(self, db: Connection, photo_ids: Sequence[int]) -> None:
        answered = self._revert_grades(db, photo_ids)
        chose = select(fruit.c.photo_id, fruit.c.id, thinning_choices.c.batch_id)
        for row in db.execute(chose.join(thinning_choices).where(fruit.c.photo_id.in_(photo_ids))):
            if row.batch_id not in self.rules.dead:
                answered[row.photo_id].add(row.id)
        history = defaultdict(list)
        columns = revisions.c["photo_id", "id", "batch_id", "fruit_id", "aspect", "value", "source"]
        made = select(*columns).add_columns(batches.c.kind == "revert").join(batches)
        made = made.where(revisions.c.photo_id.in_(photo_ids)).order_by(revisions.c.id)
        for photo_id, *revision in db.execute(made):
            history[photo_id].append(Revision(*revision))
        origins = select(photos.c.id, photos.c.import_batch).where(photos.c.id.in_(photo_ids))
        for photo_id, brought_by in db.execute(origins).all():
            outcome = self.rules.apply(history[photo_id], answered[photo_id], brought_by)
            for name, count in outcome.counts.items():
                self.report.changes[name] += count
            for name, count in outcome.kept.items():
                self.report.kept[name] += count
            if self.report.batch is not None:
                reviser = Reviser(db, self.report.batch, photo_id, "undo")
                for change in outcome.changes:
                    reviser.revise(*change)

    def result(self) -> Reversal:
        changes = {name: count for name, count in sorted(self.report.changes.items()) if count}
        report = self.report
        return Reversal(report.what, report.batch, changes, dict(report.kept))

    def _revert_grades(self, db: Connection, photo_ids: Sequence[int]) -> dict[int, set[int]]:
        """Undo the chosen entries. Returns each photo's fruit that still have an answer."""
        query = select(labels, fruit.c.photo_id, *batches.c["author_id", "kind"])
        query = query.select_from(labels.join(fruit).join(batches))
        questions = defaultdict(list)
        for row in db.execute(query.where(fruit.c.photo_id.in_(photo_ids)).order_by(labels.c.id)):
            questions[row.photo_id, row.fruit_id, row.attribute].append(row)
        answered, undoings, retired = defaultdict(set), [], retired_levels(db)
        for (photo_id, fruit_id, attribute), rows in questions.items():
            entries = {r.id: entry_of(r, retired) for r in rows}
            live = [r for r in rows if r.kind != "revert" and r.batch_id not in self.rules.dead]
            before, after = derive([*entries.values()]), derive([entries[r.id] for r in live])
            if any(entries[one].level != CANT_TELL for one in after.standing):
                answered[photo_id].add(fruit_id)
            self.report.changes["answers taken back"] += len({*before.standing} - {*after.standing})
            self.report.changes["answers restored"] += len({*after.standing} - {*before.standing})
            done = {r.undoes for r in rows if r.batch_id == self.report.batch}
            undoings += [
                NewLabel(fruit_id, attribute, None, "undo", undoes=r.id)
                for r in rows
                if r.batch_id in self.chosen and r.id not in done
            ]
        if self.report.batch is not None:
            append_labels(db, self.report.batch, undoings)
        return answered
