"""A queued fruit or photo with the evidence that a reviewer may see."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection, select

from punnet.core.boxes import Box, iou
from punnet.core.review_reasons import AUDIT
from punnet.db.photos import kept_photo
from punnet.db.predictions import latest_predictions
from punnet.db.revisions import box_of
from punnet.db.tables import authors, batches, fruit, grades, labels
from punnet.db.visibility import Viewer
from punnet.decision.harvest.gate import Condition, HarvestGate, Verdict
from punnet.platform.review.call_conflicts import PhotoCues, gate_call, photo_cues
from punnet.platform.review.causes import Cause
from punnet.platform.views.fruit import FruitView, fruit_views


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
    """A queued fruit with its evidence. For a whole photo, `fruit` spans it and has a negative id.

    While any question is listed in `blind`, the item holds no evidence: each is answered as a plain
    opinion, and the item then comes back if it has other causes.

    `gate_call` is the gate's view of reaching it. A ruling on the call passes that as `suggested`,
    which keeps the item closed until the gate changes its mind. `others` are the boxes that
    touch it, and `iou` is its highest overlap with one.
    """

    fruit: FruitView
    causes: list[Cause]
    blind: list[str] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    confidence: float | None = None
    probabilities: dict[str, dict[str, float]] = field(default_factory=dict)
    verdict: Verdict | None = None
    conditions: list[Condition] = field(default_factory=list)
    iou: float = 0
    gate_call: str | None = None
    others: list[Box] = field(default_factory=list)


def item_views(db: Connection, items: Sequence[int]) -> list[FruitView]:
    views = {view.id: view for view in fruit_views(db, [item for item in items if item > 0])}
    return [views[item] if item > 0 else _whole_photo(db, -item) for item in items]


def review_items(
    db: Connection, gate: HarvestGate, viewer: int, causes: dict[int, list[Cause]]
) -> list[ReviewItem]:
    views = item_views(db, list(causes))
    photo_ids = {view.photo for view in views if view.id > 0}
    judged = {one.photo.id: one for one in photo_cues(db, gate.settings, photo_ids)}
    asked = Viewer(gate.settings, viewer).blind_questions(db, fruit.c.id.in_(list(causes)))
    answers = _answers(db, list(causes))
    items = []
    for view in views:
        audits = [cause for cause in causes[view.id] if cause.reason == AUDIT]
        if blind := [name for name in gate.settings.questions if name in asked[view.id]]:
            items.append(ReviewItem(replace(view, grades={}), audits, blind))
        elif view.id < 0:
            found = latest_predictions(db, kept_photo(db, view.photo), []).unmatched
            items.append(ReviewItem(view, causes[view.id], others=[box_of(row) for row in found]))
        else:
            item = ReviewItem(view, causes[view.id], answers=answers[view.id])
            items.append(_with_gate(item, gate, judged[view.photo]))
    return items


def _whole_photo(db: Connection, photo_id: int) -> FruitView:
    photo = kept_photo(db, photo_id)
    frame = (0, 0, photo.width, photo.height)
    place = (photo.id, photo.name, photo.width, photo.height)
    return FruitView(-photo.id, None, *place, False, frame, "unconfirmed", {}, "", None, None)


def _answers(db: Connection, ids: list[int]) -> dict[int, list[Answer]]:
    standing = db.scalars(select(grades.c.standing).where(grades.c.fruit_id.in_(ids)))
    query = (
        select(*labels.c["fruit_id", "id", "attribute", "level"], *authors.c["name", "kind"])
        .add_columns(labels.c.source)
        .join_from(labels, batches)
        .join(authors)
        .where(labels.c.id.in_([entry for entries in standing for entry in entries]))
    )
    answers = defaultdict(list)
    for fruit_id, *answer in db.execute(query):
        answers[fruit_id].append(Answer(*answer))
    return answers


def _with_gate(item: ReviewItem, gate: HarvestGate, photo: PhotoCues) -> ReviewItem:
    row = photo.fruit_ids.index(item.fruit.id)
    cues, prediction = photo.cues[[row]], photo.predicted.get(item.fruit.id)
    (verdict,) = gate.verdicts(cues)
    touching = iou(item.fruit.xyxy, photo.boxes)[0] > 0
    return replace(
        item,
        confidence=prediction.confidence if prediction else None,
        probabilities=prediction.probabilities if prediction else {},
        verdict=verdict,
        conditions=gate.conditions(cues)[0],
        iou=float(cues.iou[0]),
        gate_call=gate_call(verdict),
        others=[box for place, box in enumerate(photo.boxes) if touching[place] and place != row],
    )
