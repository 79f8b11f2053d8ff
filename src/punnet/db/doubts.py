"""The stored reasons for review: those that come from a model, a random draw or a plan.

The other reasons, such as disputes, are derived from the labels whenever the queue is read.
"""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, select

from punnet.core.review_reasons import AUDIT, UNCERTAIN
from punnet.db.photos import KEPT
from punnet.db.tables import doubts, fruit, photo_doubts, photos, predictions
from punnet.db.visibility import IS_OPEN_AUDIT

# Doubts that scoring queued, which share the review budget.
FROM_SCORING = doubts.c.prediction_id.is_not(None) & (
    (doubts.c.reason == UNCERTAIN) | (doubts.c.reason == AUDIT)
)
# Audits that a certificate asked for.
FOR_CERTIFICATE = (doubts.c.reason == AUDIT) & doubts.c.prediction_id.is_(None)
_ADD = insert(doubts).prefix_with("OR REPLACE")
_NO_LONGER_UNSURE = delete(doubts).where(
    doubts.c.fruit_id == bindparam("fruit"),
    doubts.c.reason == UNCERTAIN,
    FROM_SCORING,
    doubts.c.subject.not_in(bindparam("unsure", expanding=True)),
)


def add_doubt(
    db: Connection,
    fruit_id: int,
    subject: str,
    reason: str,
    weight: float,
    evidence: Mapping[str, Any] | None = None,
    prediction: int | None = None,
) -> None:
    """Queue a question about a fruit, in place of one with the same subject and reason."""
    question = {"fruit_id": fruit_id, "subject": subject, "reason": reason}
    grounds = {"weight": weight, "evidence": evidence, "prediction_id": prediction}
    db.execute(_ADD, question | grounds)


def drop_doubt(db: Connection, fruit_id: int, subject: str, reason: str) -> None:
    db.execute(delete(doubts).filter_by(fruit_id=fruit_id, subject=subject, reason=reason))


def drop_doubts(db: Connection, which: ColumnElement[bool]) -> None:
    db.execute(delete(doubts).where(which))


def keep_only_unsure(db: Connection, fruit_id: int, subjects: Collection[str]) -> None:
    """Drop what earlier runs were unsure of about this fruit, except on these subjects."""
    db.execute(_NO_LONGER_UNSURE, {"fruit": fruit_id, "unsure": list(subjects)})


def queued_predictions(db: Connection, run: int) -> dict[int, int]:
    """The fruit id of each of a run's predictions that was queued."""
    queued = select(*doubts.c["prediction_id", "fruit_id"]).join(predictions)
    return {row[0]: row[1] for row in db.execute(queued.where(predictions.c.run_id == run))}


def ask_for_certificate(db: Connection, question: str, fruit_ids: Collection[int]) -> None:
    """Queue audits of these fruit, in place of any that a certificate asked for before."""
    drop_doubts(db, FOR_CERTIFICATE)
    if fruit_ids:
        audit = {"subject": question, "reason": AUDIT, "weight": 1.0}
        db.execute(_ADD, [audit | {"fruit_id": one} for one in fruit_ids])


def asked_for_certificate(db: Connection) -> int:
    """How many of them still wait for an answer."""
    query = select(func.count()).select_from(doubts.join(fruit).join(photos))
    query = query.where(FOR_CERTIFICATE, IS_OPEN_AUDIT, KEPT, fruit.c.state == "confirmed")
    return db.execute(query).scalar_one()


def add_photo_doubt(
    db: Connection, photo_id: int, weight: float, evidence: Mapping[str, Any] | None
) -> None:
    row = {"photo_id": photo_id, "weight": weight, "evidence": evidence}
    db.execute(insert(photo_doubts).prefix_with("OR REPLACE"), row)


def drop_photo_doubt(db: Connection, photo_id: int) -> None:
    db.execute(delete(photo_doubts).where(photo_doubts.c.photo_id == photo_id))
