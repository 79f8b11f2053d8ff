"""The open causes for review. They are derived on reading, so each closes when its cause goes."""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, get_args

from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    Integer,
    Select,
    Text,
    bindparam,
    case,
    exists,
    false,
    func,
    literal,
    null,
    or_,
    select,
    type_coerce,
    union,
)

from punnet.core.review_reasons import (
    AGAINST_GATE,
    AUDIT,
    BOX,
    DISAGREE,
    PHOTO,
    SUSPECT,
    THINNING,
    UNFAMILIAR,
)
from punnet.core.schema import CALL
from punnet.core.scored import DETECTOR
from punnet.db.batches import is_reverted
from punnet.db.doubts import FOR_CERTIFICATE, FROM_SCORING
from punnet.db.grades import IS_ANSWERED, standing_ruling
from punnet.db.photos import KEPT, UNFINISHED
from punnet.db.revisions import EDGES
from punnet.db.scorings import scored_in
from punnet.db.settlements import IS_LATEST, is_settled
from punnet.db.sql import among, unindexed
from punnet.db.tables import doubts, fruit, grades, labels, photo_doubts, photos, settlements
from punnet.db.visibility import AUDITED_FRUIT, IN_PLAY, IS_HELD_OUT
from punnet.platform.review.call_conflicts import Conflicts

# Above any doubt's weight. The gate accepting what a person would not is the costliest mistake.
_UNSAFE_ACCEPTANCE, _CONTRADICTION = 4.0, 3.0
_SAME_EDGES = 0.01
_COUNT = bindparam("count", type_=Integer)
_REASON, _RUN = bindparam("wanted_reason", type_=Text), bindparam("wanted_run", type_=Integer)
_PHOTO_PREFIX = "photo:"

Causes = Select[*tuple[Any, ...]]
# A fruit's id, or a text such as "photo:12" for a whole photo.
ItemId = int | str
# The six reasons, and two parts of them: a certificate's audits, and overruled thinning plans.
Reason = Literal[
    "manual-vs-gate",
    "annotators-disagree",
    "audit",
    "suspect-label",
    "unfamiliar",
    "uncertain",
    "certificate",
    "thinning",
]
REASONS: tuple[Reason, ...] = get_args(Reason)


def photo_item(photo_id: int) -> str:
    return f"{_PHOTO_PREFIX}{photo_id}"


def photo_of(item: str) -> int:
    return int(item.removeprefix(_PHOTO_PREFIX))


@dataclass(frozen=True, slots=True)
class Cause:
    """Why an item is queued.

    A `Settle` of the `subject` passes `basis` on, and holds for as long as that is the evidence.
    """

    item: ItemId
    reason: str
    subject: str
    weight: float
    evidence: dict[str, Any] | None
    basis: str


@dataclass(frozen=True, slots=True)
class ReviewFilter:
    """Items with this `reason`, or that scoring has queued from the photos of this `run`.

    With `fruit` it is that fruit alone, even if nothing about it is open.
    """

    reason: Reason | None = None
    run: int | None = None
    fruit: int | None = None


EVERYTHING = ReviewFilter()


class OpenCauses:
    """Building these queries takes longer than running them, so keep one."""

    def __init__(self, questions: Collection[str]) -> None:
        contradicted = [
            _against_gate("accepted", _UNSAFE_ACCEPTANCE),
            _against_gate("refused", _CONTRADICTION),
            _objections(),
            _disputes(questions),
        ]
        doubted = [open_doubts(questions), unfamiliar_photos()]
        self._all = [*contradicted, *doubted]
        in_run = scored_in(_RUN, photos.c.id)
        part = case((FOR_CERTIFICATE, "certificate"), (doubts.c.subject == THINNING, "thinning"))
        first = [_filtered(query, false()) for query in contradicted]
        weighed = [
            _filtered(doubted[0], FROM_SCORING & in_run, part),
            _filtered(doubted[1], in_run),
        ]
        listed = union(*map(_items, [*first, *weighed]))
        self._count = select(func.count()).select_from(listed.subquery())
        self._first = [_items(query).distinct().limit(_COUNT) for query in first]
        self._heaviest = [_heaviest(query) for query in weighed]
        by_fruit = [*contradicted[:-1], _disputes(questions, indexed=False), *doubted]
        self._of = [q.where(among(q.selected_columns.item, bindparam("items"))) for q in by_fruit]

    def count(self, db: Connection, conflicts: Conflicts, wanted: ReviewFilter) -> int:
        return db.execute(self._count, _given(conflicts, wanted)).scalar_one()

    def first(
        self, db: Connection, conflicts: Conflicts, count: int, wanted: ReviewFilter
    ) -> list[ItemId]:
        """The `count` most pressing items, found without reading the others."""
        items: list[ItemId] = []
        given = _given(conflicts, wanted) | {"count": count}
        for query in self._first:
            if len(set(items)) < count:
                items += db.scalars(query, given)
        if len(set(items)) < count:
            rows = [row for query in self._heaviest for row in db.execute(query, given)]
            items += [item for item, _ in sorted(rows, key=lambda row: _urgency(*row))]
        return list(dict.fromkeys(items))[:count]

    def of(
        self, db: Connection, conflicts: Conflicts, items: list[ItemId]
    ) -> dict[ItemId, list[Cause]]:
        wanted = set(items)
        own = Conflicts(*([one for one in side if one in wanted] for side in conflicts))
        return _by_item(db, self._of, _given(own) | {"items": json.dumps(items)})

    def all(self, db: Connection, conflicts: Conflicts) -> dict[ItemId, list[Cause]]:
        """By item, the most pressing first."""
        return _by_item(db, self._all, _given(conflicts))


def open_doubts(questions: Collection[str]) -> Causes:
    subject, evidence = doubts.c.subject, doubts.c.evidence
    question = (grades.c.fruit_id == doubts.c.fruit_id) & (grades.c.attribute == subject)
    basis = func.coalesce(evidence["basis"].as_string(), evidence["text"].as_string(), "")
    unsettled = ~is_settled(fruit.c.photo_id, fruit.c.id, subject, basis)
    moved = sum(
        func.abs(fruit.c[edge] - evidence[("labelled", place)].as_float())
        for place, edge in enumerate(EDGES)
    )
    ruled = exists().where(labels.c.fruit_id == grades.c.fruit_id, standing_ruling())
    as_suspected = grades.c.level == evidence["labelled"].as_string()
    still_open = case(
        (subject == DETECTOR, fruit.c.state == "unconfirmed"),
        (subject == BOX, unsettled & (moved < _SAME_EDGES)),
        (subject == THINNING, unsettled & ~is_reverted(evidence["batch"].as_integer())),
        (doubts.c.reason == SUSPECT, as_suspected & ~ruled.correlate_except(labels)),
        else_=~IS_ANSWERED,
    )
    needs_no_model = doubts.c.reason.in_((AUDIT, AGAINST_GATE))
    return (
        _causes(doubts.c.fruit_id, doubts.c.reason, subject, doubts.c.weight, evidence, basis)
        .join_from(doubts, fruit)
        .join(photos)
        .outerjoin(grades, question)
        .where(KEPT, IN_PLAY, ~IS_HELD_OUT | needs_no_model, still_open)
        .where(subject.in_([*questions, DETECTOR, BOX, THINNING]))
    )


def unfamiliar_photos() -> Causes:
    own = photo_doubts.c
    item = literal(_PHOTO_PREFIX).concat(own.photo_id)
    return (
        _causes(item, literal(UNFAMILIAR), literal(PHOTO), own.weight, own.evidence)
        # Start from the few doubts, and not from every photo.
        .join_from(photo_doubts, photos, photos.c.id == unindexed(own.photo_id))
        .where(KEPT, ~IS_HELD_OUT, UNFINISHED, ~is_settled(photos.c.id, None, PHOTO, ""))
    )


def _disputes(questions: Collection[str], *, indexed: bool = True) -> Causes:
    """`indexed` starts from the index of disputes, which is slower for a few known fruit."""
    disputed = (
        grades.c.disputed if indexed else unindexed(type_coerce(grades.c.disputed, Integer)) == 1
    )
    asked = unindexed(grades.c.attribute).in_(list(questions))
    return (
        _causes(grades.c.fruit_id, literal(DISAGREE), grades.c.attribute, literal(_CONTRADICTION))
        .join_from(grades, fruit)
        .join(photos)
        .where(disputed, asked, KEPT, IN_PLAY)
    )


def _objections() -> Causes:
    """Where somebody disagrees with a ruling, or with others, on whether this is a fruit."""
    own = settlements.c
    text = type_coerce(func.json_object("text", own.basis), JSON)
    return (
        _causes(own.fruit_id, literal(DISAGREE), own.subject, literal(_CONTRADICTION), text)
        .join_from(settlements, photos, photos.c.id == unindexed(own.photo_id))
        .where(own.subject == DETECTOR, ~own.settled, IS_LATEST, KEPT)
    )


def _against_gate(side: str, weight: float) -> Causes:
    query = _causes(fruit.c.id, literal(AGAINST_GATE), literal(CALL), literal(weight))
    own = among(fruit.c.id, bindparam(side))
    return query.join_from(fruit, photos).where(own, KEPT, IN_PLAY)


def _causes(
    item: Any, reason: Any, subject: Any, weight: Any, evidence: Any = None, basis: Any = None
) -> Causes:
    evidence = type_coerce(null(), JSON) if evidence is None else evidence
    columns = (item, reason, subject, weight, evidence, literal("") if basis is None else basis)
    return select(*(one.label(name) for one, name in zip(columns, Cause.__slots__, strict=True)))


def _filtered(query: Causes, of_run: ColumnElement[bool], part: Any = None) -> Causes:
    """Narrows a query to the `ReviewFilter` that it is run with."""
    item, reason = query.selected_columns.item, query.selected_columns.reason
    any_reason = _REASON.is_(None)
    return query.where(
        or_(any_reason, reason == _REASON, false() if part is None else part == _REASON),
        # To be listed under another reason would be a hint for the fruit's audit.
        or_(any_reason, reason == AUDIT, item.not_in(AUDITED_FRUIT)),
        or_(_RUN.is_(None), of_run),
    )


def _items(query: Causes) -> Causes:
    return query.with_only_columns(query.selected_columns.item)


def _heaviest(query: Causes) -> Causes:
    item, weight = query.selected_columns.item, func.max(query.selected_columns.weight)
    heaviest = query.with_only_columns(item, weight).group_by(item)
    return heaviest.order_by(weight.desc(), item).limit(_COUNT)


def _urgency(item: ItemId, weight: float) -> tuple[float, bool, ItemId]:
    return -weight, isinstance(item, str), item


def _given(conflicts: Conflicts, wanted: ReviewFilter = EVERYTHING) -> dict[str, Any]:
    sides = {side: json.dumps(ids) for side, ids in conflicts._asdict().items()}
    return sides | {_REASON.key: wanted.reason, _RUN.key: wanted.run}


def _by_item(
    db: Connection, queries: list[Causes], given: dict[str, Any]
) -> dict[ItemId, list[Cause]]:
    causes = [Cause(*row) for query in queries for row in db.execute(query, given)]
    by_item = defaultdict(list)
    for cause in sorted(causes, key=lambda cause: _urgency(cause.item, cause.weight)):
        by_item[cause.item].append(cause)
    return dict(by_item)
