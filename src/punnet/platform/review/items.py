"""A queued fruit or photo with the evidence that a reviewer may see."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection, case, select

from punnet.core.boxes import Box, iou
from punnet.core.review_reasons import AUDIT
from punnet.db.photos import kept_photo
from punnet.db.predictions import latest_predictions
from punnet.db.revisions import box_of
from punnet.db.tables import authors, batches, fruit, grades, labels
from punnet.db.visibility import Viewer
from punnet.decision.harvest.gate import Condition, HarvestGate, Verdict
from punnet.platform.review.call_conflicts import PhotoCues, SiteGates, gate_call, photo_cues
from punnet.platform.review.causes import Cause, ItemId, photo_of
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
    note: str


@dataclass(frozen=True, slots=True)
class WholePhoto:
    """Takes a fruit's place in an item about a photo. `xyxy` is its frame."""

    photo: int
    photo_name: str
    width: int
    height: int
    xyxy: Box


@dataclass(frozen=True, slots=True)
class ReviewItem:
    """A queued fruit or photo with its evidence.

    While any question is listed in `blind`, the item holds no evidence: each is answered as a plain
    opinion, and the item then comes back if it has other causes.

    `gate_call` is the gate's view of reaching it. A ruling on the call passes that as `suggested`,
    which keeps the item closed until the gate changes its mind. `others` are the boxes that
    touch it, and `iou` is its highest overlap with one, which is unknown in a crop.
    """

    id: ItemId
    fruit: FruitView | WholePhoto
    causes: list[Cause]
    blind: list[str] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    confidence: float | None = None
    probabilities: dict[str, dict[str, float]] = field(default_factory=dict)
    verdict: Verdict | None = None
    conditions: list[Condition] = field(default_factory=list)
    iou: float | None = None
    gate_call: str | None = None
    others: list[Box] = field(default_factory=list)


def item_views(
    db: Connection, items: Sequence[ItemId], viewer: Viewer | None
) -> dict[ItemId, FruitView | WholePhoto]:
    views = {view.id: view for view in fruit_views(db, _fruit_among(items), viewer)}
    return {i: _whole_photo(db, photo_of(i)) if isinstance(i, str) else views[i] for i in items}


def review_items(
    db: Connection, gates: SiteGates, viewer: Viewer, causes: dict[ItemId, list[Cause]]
) -> list[ReviewItem]:
    views, fruit_ids = item_views(db, list(causes), viewer), _fruit_among(causes)
    photo_ids = {views[one].photo for one in fruit_ids}
    judged = {one.photo.id: one for one in photo_cues(db, viewer.settings, photo_ids)}
    asked, answers = viewer.blind_questions(db, fruit.c.id.in_(fruit_ids)), _answers(db, fruit_ids)
    items = []
    for key, view in views.items():
        if isinstance(view, WholePhoto):
            found = latest_predictions(db, kept_photo(db, view.photo), []).unmatched
            items.append(ReviewItem(key, view, causes[key], others=[box_of(row) for row in found]))
        elif blind := [name for name in viewer.settings.questions if name in asked[view.id]]:
            audits = [cause for cause in causes[key] if cause.reason == AUDIT]
            items.append(ReviewItem(key, replace(view, grades={}), audits, blind))
        elif view.id in judged[view.photo].fruit_ids:
            item = ReviewItem(key, view, causes[key], answers=answers[view.id])
            own = judged[view.photo]
            items.append(_with_gate(item, view, gates[own.photo.site_id], own))
        else:  # It was ruled not a fruit, and somebody objects.
            items.append(ReviewItem(key, view, causes[key]))
    return items


def _fruit_among(items: Iterable[ItemId]) -> list[int]:
    return [item for item in items if isinstance(item, int)]


def _whole_photo(db: Connection, photo_id: int) -> WholePhoto:
    photo = kept_photo(db, photo_id)
    size = photo.width, photo.height
    return WholePhoto(photo.id, photo.name, *size, (0, 0, *size))


def _answers(db: Connection, ids: list[int]) -> dict[int, list[Answer]]:
    standing = db.scalars(select(grades.c.standing).where(grades.c.fruit_id.in_(ids)))
    query = (
        select(*labels.c["fruit_id", "id", "attribute", "level"], *authors.c["name", "kind"])
        .add_columns(labels.c.source, case((labels.c.source != "import", batches.c.note), else_=""))
        .join_from(labels, batches)
        .join(authors)
        .where(labels.c.id.in_([entry for entries in standing for entry in entries]))
    )
    answers = defaultdict(list)
    for fruit_id, *answer in db.execute(query):
        answers[fruit_id].append(Answer(*answer))
    return answers


def _with_gate(
    item: ReviewItem, view: FruitView, gate: HarvestGate, photo: PhotoCues
) -> ReviewItem:
    row = photo.fruit_ids.index(view.id)
    cues, prediction = photo.cues[[row]], photo.predicted.get(view.id)
    (verdict,) = gate.verdicts(cues)
    touching = iou(view.xyxy, photo.boxes)[0] > 0
    return replace(
        item,
        confidence=prediction.confidence if prediction else None,
        probabilities=prediction.probabilities if prediction else {},
        verdict=verdict,
        conditions=gate.conditions(cues)[0],
        iou=None if verdict.overlap is None else float(cues.iou[0]),
        gate_call=gate_call(verdict),
        others=[box for place, box in enumerate(photo.boxes) if touching[place] and place != row],
    )
