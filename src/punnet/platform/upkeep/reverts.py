"""Takes back an import or an annotator's work, by appending, so that it can be undone too."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any

from filelock import FileLock
from more_itertools import chunked
from pydantic import Field
from sqlalchemy import Connection, Select, func, insert, literal, select, union, update

from punnet.core.edits import RowId
from punnet.core.errors import PunnetError
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.core.schema import CANT_TELL
from punnet.db.batches import IN_FORCE, REVERTED, author_id, find_author, is_reverted, open_batch
from punnet.db.labels import NewLabel, append_labels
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
from punnet.decision.consensus import Entry, derive
from punnet.decision.reverting import Revision, Rules
from punnet.platform.workspace import Workspace

# Few enough, with a pause after each, that somebody saving meanwhile hardly waits.
_PHOTOS_PER_COMMIT, _PAUSE_SECONDS = 20, 0.005


@dataclass(frozen=True)
class Target:
    """An import or a revert by its `batch` id, or an `author`'s work from the time `since` on."""

    batch: RowId | None = None
    author: str | None = None
    since: Annotated[float, Field(ge=0, lt=2**36)] | None = None


@dataclass
class Reversal:
    """What a revert changes and what it keeps, as counts. `batch` is None in a preview."""

    what: str
    batch: int | None = None
    changes: dict[str, int] = field(default_factory=Counter)
    kept: dict[str, int] = field(default_factory=Counter)


@dataclass(frozen=True, slots=True)
class BatchSummary:
    """An import or a revert. `photos` counts those that an import brought in."""

    id: int
    kind: str
    note: str
    author: str
    created: float
    photos: int
    reverted: bool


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
        """Imports and reverts, newest first, without the undoings of reverts."""
        brought = select(func.count()).where(photos.c.import_batch == batches.c.id)
        undone = batches.alias()
        undoings = (
            select(reverted.c.revert_id)
            .join(undone, undone.c.id == reverted.c.batch_id)
            .where(undone.c.kind == "revert")
        )
        query = (
            select(*batches.c["id", "kind", "note"], authors.c.name, batches.c.created)
            .add_columns(brought.scalar_subquery(), is_reverted(batches.c.id))
            .join(authors)
            .where(batches.c.kind.in_(("import", "revert")), batches.c.id.not_in(undoings))
        )
        with self._space.db.read() as db:
            return [BatchSummary(*row) for row in db.execute(query.order_by(batches.c.id.desc()))]

    def authors(self) -> list[AuthorSummary]:
        """The people who have work that can be reverted, latest first."""
        created = batches.c.created
        # By kind first, which is the order of the index.
        own = (
            select(batches.c.author_id, func.count(), func.min(created), func.max(created))
            .where(batches.c.kind != "revert", batches.c.id.not_in(REVERTED))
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
        return sweep.finish()

    def revert(self, target: Target, by: str, on_progress: OnProgress = quietly) -> Reversal:
        """Take it back, keeping what others built on it. After a kill, ask again to finish."""
        with FileLock(self._space.folder / "revert.lock"):
            with self._space.db.write() as db:
                what, chosen = _resolve(db, target)
                batch = _begun(db, chosen) or _begin(db, chosen, what, author_id(db, by))
            with self._space.db.read() as db:
                marked = select(reverted.c.batch_id).where(reverted.c.revert_id == batch)
                sweep = _Sweep(db, marked, Reversal(what, batch))
            for part in sweep.parts("Reverting", on_progress):
                with self._space.db.write() as db:
                    sweep.apply(db, part)
                time.sleep(_PAUSE_SECONDS)
        return sweep.finish()


def _resolve(db: Connection, target: Target) -> tuple[str, Select[Any]]:
    """A target in words, and a query for its batch ids."""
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
    if row is None or row.kind not in ("import", "revert"):
        raise PunnetError(
            f"There is no import or revert {target.batch}. `punnet revert` lists them."
        )
    taken = select(batches.c.kind).join(reverted, reverted.c.batch_id == batches.c.id)
    if db.scalar(taken.where(reverted.c.revert_id == row.id).limit(1)) == "revert":
        raise PunnetError(f"{row.id} undid a revert. Revert the import or the author again.")
    return f"{row.kind} {row.id} ({row.note})", select(batches.c.id).where(batches.c.id == row.id)


def _begun(db: Connection, chosen: Select[Any]) -> int | None:
    """The revert in force that names exactly these batches."""
    wanted = set(db.scalars(chosen))
    naming = select(reverted.c.revert_id).where(IN_FORCE, reverted.c.batch_id == max(wanted))
    for revert in db.scalars(naming).all():
        named = select(reverted.c.batch_id).where(reverted.c.revert_id == revert)
        if set(db.scalars(named)) == wanted:
            return int(revert)
    return None


def _begin(db: Connection, chosen: Select[Any], what: str, by: int) -> int:
    batch = open_batch(db, "revert", by, note=what)
    named = chosen.add_columns(literal(batch))
    db.execute(insert(reverted).from_select(["batch_id", "revert_id"], named))
    db.execute(update(imports).where(imports.c.batch_id.in_(chosen)), {"finished": True})
    return batch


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

    def finish(self) -> Reversal:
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
        answered, undoings = defaultdict(set), []
        for (photo_id, fruit_id, attribute), rows in questions.items():
            entries = {
                r.id: Entry(r.id, r.author_id, r.level, r.source == "ruling", r.seen, r.undoes)
                for r in rows
            }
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
