"""The open items that scoring runs have queued. Together they stay within one budget."""

from sqlalchemy import Connection, tuple_

from punnet.core.review_reasons import AUDIT, UNCERTAIN, UNFAMILIAR
from punnet.core.settings import Settings
from punnet.db.doubts import FROM_SCORING, drop_doubts, drop_photo_doubt
from punnet.db.tables import doubts
from punnet.decision.doubt import within_budget
from punnet.platform.review.causes import ItemId, open_doubts, photo_of, unfamiliar_photos

Weights = dict[str, dict[ItemId, float]]


def backlog(db: Connection, settings: Settings) -> Weights:
    """For each reason that scoring gives, the weight of each open item."""
    weights: Weights = {AUDIT: {}, UNFAMILIAR: {}, UNCERTAIN: {}}
    for query in (open_doubts(settings.questions).where(FROM_SCORING), unfamiliar_photos()):
        for cause in db.execute(query):
            own = weights[cause.reason]
            own[cause.item] = max(cause.weight, own.get(cause.item, 0))
    return weights


def make_room(db: Connection, settings: Settings, before: Weights) -> None:
    """Drop the lightest items over the budget, but no more than have come since `before`."""
    _forget_answered(db, settings)
    now = backlog(db, settings)
    kept = within_budget(now, settings.review.budget)
    come = sum(len(now[reason].keys() - before[reason].keys()) for reason in now)
    over = [
        (w, r, item) for r, own in now.items() for item, w in own.items() if item not in kept[r]
    ]
    for _, reason, item in sorted(over)[:come]:
        if isinstance(item, str):
            drop_photo_doubt(db, photo_of(item))
        else:
            own = (doubts.c.fruit_id == item) & (doubts.c.reason == reason)
            drop_doubts(db, own & FROM_SCORING)


def _forget_answered(db: Connection, settings: Settings) -> None:
    """Drop answered doubts, which slow the queue. Audits stay, as they check the certificate."""
    question = doubts.c["fruit_id", "subject"]
    still_open = open_doubts(settings.questions).with_only_columns(*question).correlate(None)
    closed = tuple_(*question).not_in(still_open)
    drop_doubts(db, FROM_SCORING & (doubts.c.reason == UNCERTAIN) & closed)
