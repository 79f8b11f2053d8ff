"""The review queue. It is derived on reading, so an item closes as soon as its cause goes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Row, func, select

from punnet.core.labelled import HELD_OUT
from punnet.core.schema import CALL, HARVEST, SKIP
from punnet.core.scored import DETECTOR
from punnet.db import leases
from punnet.db.batches import author_id
from punnet.db.photos import KEPT, kept_photo
from punnet.db.predictions import known_fruit, latest_predictions, likeliest
from punnet.db.revisions import box_of
from punnet.db.tables import authors, batches, doubts, fruit, grades, labels, photos
from punnet.decision.gate import HarvestGate, Verdict
from punnet.platform.fruit_table import as_table, identity
from punnet.platform.views import FruitView, fruit_views
from punnet.platform.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

DISAGREE, AGAINST_GATE = "annotators-disagree", "manual-vs-gate"
# Above any doubt's weight. The gate accepting what a person would not is the costliest mistake.
_UNSAFE_ACCEPTANCE, _CONTRADICTION = 4.0, 3.0
_TASK = "review"
_IN_PLAY = ("confirmed", "unconfirmed")
_PRESENT = KEPT & fruit.c.state.in_(_IN_PLAY)


@dataclass(frozen=True, slots=True)
class Cause:
    """Why a fruit is queued. `subject` is the attribute in question, "call" or "detector"."""

    fruit: int
    reason: str
    subject: str
    weight: float


@dataclass(frozen=True, slots=True)
class Answer:
    """A standing label entry. A ruling passes its `id` in `seen` to settle it."""

    id: int
    attribute: str
    level: str
    author: str
    author_kind: str
    source: str


@dataclass(frozen=True, slots=True)
class ReviewItem:
    """A queued fruit with its evidence.

    `gate_call` is the gate's view of reaching it. A ruling on the call passes that as `suggested`,
    which keeps the item closed until the gate changes its mind.
    """

    fruit: FruitView
    causes: list[Cause]
    answers: list[Answer]
    confidence: float | None
    probabilities: dict[str, dict[str, float]]
    verdict: Verdict
    gate_call: str | None


class ReviewQueue:
    def __init__(self, space: Workspace) -> None:
        self._space = space

    def count(self) -> int:
        with self._space.db.read() as db:
            return len(self._open(db))

    def table(self) -> "pd.DataFrame":
        """One row per open item, most pressing first, with its `reason`s and their `subject`s."""
        with self._space.db.read() as db:
            queue = self._open(db)
            rows = [
                identity(view.photo_name, view.xyxy, view.id)
                | {"reason": ";".join(dict.fromkeys(cause.reason for cause in queue[view.id]))}
                | {"subject": ";".join(cause.subject for cause in queue[view.id])}
                for start in range(0, len(queue), 5_000)
                for view in fruit_views(db, list(queue)[start : start + 5_000])
            ]
        return as_table(rows, ["reason", "subject"])

    def take(self, author: str, count: int, keep: Sequence[int] = ()) -> list[ReviewItem]:
        """Lease the `count` most pressing items, besides the fruit in `keep`."""
        with self._space.db.read() as db:
            queue = self._open(db)
        with self._space.db.write() as db:
            who = author_id(db, author)
            others = leases.holders(db, _TASK, who)
            free = [fruit_id for fruit_id in queue if fruit_id not in others]
            in_hand = set(keep)
            ids = [fruit_id for fruit_id in free if fruit_id not in in_hand][:count]
            held = [*in_hand.intersection(free), *ids]
            leases.hold(db, _TASK, held, who, self._space.settings.team.lease_minutes)
        with self._space.db.read() as db:
            gate = self._space.gate(db)
            views = [view for view in fruit_views(db, ids) if view.state in _IN_PLAY]
            return [_item(db, gate, view, queue[view.id]) for view in views]

    def _open(self, db: Connection) -> dict[int, list[Cause]]:
        subjects = {*self._space.settings.questions, DETECTOR}
        causes = [*_doubts(db), *_disputes(db), *_calls_against_gate(db, self._space.gate(db))]
        queue = defaultdict(list)
        for cause in sorted(causes, key=lambda cause: (-cause.weight, cause.fruit)):
            if cause.subject in subjects:
                queue[cause.fruit].append(cause)
        return queue


def _doubts(db: Connection) -> Iterator[Cause]:
    question = (grades.c.fruit_id == doubts.c.fruit_id) & (grades.c.attribute == doubts.c.subject)
    query = (
        select(doubts)
        .join_from(doubts, fruit)
        .join(photos)
        .outerjoin(grades, question)
        .where(_PRESENT, photos.c.split.not_in(HELD_OUT))
        .where(func.coalesce(func.json_array_length(grades.c.standing), 0) == 0)
        .where((doubts.c.subject != DETECTOR) | (fruit.c.state == "unconfirmed"))
    )
    return (Cause(row.fruit_id, row.reason, row.subject, row.weight) for row in db.execute(query))


def _disputes(db: Connection) -> Iterator[Cause]:
    query = select(grades).join_from(grades, fruit).join(photos).where(_PRESENT, grades.c.disputed)
    return (Cause(r.fruit_id, DISAGREE, r.attribute, _CONTRADICTION) for r in db.execute(query))


def _calls_against_gate(db: Connection, gate: HarvestGate) -> Iterator[Cause]:
    called = select(grades, fruit.c.photo_id).join_from(grades, fruit).join(photos)
    by_photo = defaultdict(list)
    for row in db.execute(called.where(_PRESENT, grades.c.attribute == CALL)):
        if row.level is not None:
            by_photo[row.photo_id].append(row)
    rulings = select(labels.c.id, labels.c.suggested).where(labels.c.source == "ruling")
    rulings = rulings.join(grades, grades.c.fruit_id == labels.c.fruit_id)
    in_sight = db.execute(rulings.where(grades.c.attribute == CALL, labels.c.attribute == CALL))
    ruled_against = {row.id: row.suggested for row in in_sight}
    for photo_id, calls in by_photo.items():
        verdicts, _ = _judge_photo(db, gate, photo_id)
        for call in calls:
            gates = _gate_call(verdicts[call.fruit_id])
            ruled = any(ruled_against.get(entry) == gates for entry in call.standing)
            if gates not in (None, call.level) and not ruled:
                weight = _UNSAFE_ACCEPTANCE if gates == HARVEST else _CONTRADICTION
                yield Cause(call.fruit_id, AGAINST_GATE, CALL, weight)


def _judge_photo(
    db: Connection, gate: HarvestGate, photo_id: int
) -> tuple[dict[int, Verdict], dict[int, Row[Any]]]:
    """Each fruit's verdict and latest prediction. Predictions fill in where labels are missing."""
    photo, known = kept_photo(db, photo_id), known_fruit(db, photo_id)
    predicted = latest_predictions(db, photo, known)
    levels: dict[int, dict[str, str]] = {row.id: {} for row in known} | {
        fruit_id: likeliest(row.probabilities) for fruit_id, row in predicted.by_fruit.items()
    }
    for row in db.execute(select(grades).join(fruit).where(fruit.c.photo_id == photo_id)):
        if row.level is not None and row.fruit_id in levels:
            levels[row.fruit_id][row.attribute] = row.level
    present = [row for row in known if row.state != "rejected"]
    unboxed = [] if photo.complete else predicted.unmatched
    boxes = [box_of(row) for row in (*present, *unboxed)]
    graded = [levels[row.id] for row in present] + [{}] * len(unboxed)
    verdicts = gate.judge(boxes, graded, photo.width, photo.height)
    return {row.id: one for row, one in zip(present, verdicts, strict=False)}, predicted.by_fruit


def _gate_call(verdict: Verdict) -> str | None:
    return None if verdict.safe is None else HARVEST if verdict.safe else SKIP


def _item(db: Connection, gate: HarvestGate, view: FruitView, causes: list[Cause]) -> ReviewItem:
    verdicts, predicted = _judge_photo(db, gate, view.photo)
    standing = db.scalars(select(grades.c.standing).where(grades.c.fruit_id == view.id))
    answers = (
        select(*labels.c["id", "attribute", "level", "source"], *authors.c["name", "kind"])
        .join_from(labels, batches)
        .join(authors)
        .where(labels.c.id.in_([entry for entries in standing for entry in entries]))
    )
    prediction = predicted.get(view.id)
    return ReviewItem(
        fruit=view,
        causes=causes,
        answers=[
            Answer(r.id, r.attribute, r.level, r.name, r.kind, r.source)
            for r in db.execute(answers)
        ],
        confidence=prediction.confidence if prediction else None,
        probabilities=prediction.probabilities if prediction else {},
        verdict=verdicts[view.id],
        gate_call=_gate_call(verdicts[view.id]),
    )
