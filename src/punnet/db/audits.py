"""Whether the random audits of scored fruit bear a certificate out."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sqlalchemy import Connection, Row, select

from punnet.core.review_reasons import AUDIT
from punnet.core.schema import CALL, SKIP
from punnet.core.settings import Settings
from punnet.core.settings.gate import Policy
from punnet.db.grades import blind_levels
from punnet.db.photos import KEPT
from punnet.db.revisions import box_of
from punnet.db.sites import DEFAULT_SITE_ID
from punnet.db.tables import doubts, fruit, photos, predictions, runs
from punnet.decision.harvest.certificate import RiskTest
from punnet.decision.harvest.cues import Cues
from punnet.decision.harvest.gate import HarvestGate

# A broken certificate stops scoring, so a false alarm must be rare.
_ALARM_CONFIDENCE = 0.99


@dataclass(frozen=True, slots=True)
class Audit:
    """Of the `answered` audits, `unsafe` were called skip, of which some were `accepted`."""

    answered: int
    unsafe: int
    accepted: int
    finding: Literal["holds", "broken", "undecided"]


def site_of(certificate: dict[str, Any]) -> int:
    """The one site that it speaks for."""
    return int(certificate.get("site", DEFAULT_SITE_ID))


def audit(db: Connection, settings: Settings, policy: Policy, certificate: dict[str, Any]) -> Audit:
    """Judge the audited predictions of the certificate's models, whichever policy they ran under.

    The blind call counts, whatever was ruled later: only calls against the gate get a ruling.
    """
    named = certificate["basis"]["models"].items()
    same = [r.id for r in db.execute(select(*runs.c["id", "models"])) if named <= r.models.items()]
    drawn = db.execute(
        select(*predictions.c["id", "run_id", "photo_id"], doubts.c.fruit_id)
        .add_columns(photos.c.scene, (photos.c.width * photos.c.height).label("area"))
        .join_from(doubts, predictions)
        .join(photos, photos.c.id == predictions.c.photo_id)
        .join(fruit, fruit.c.id == doubts.c.fruit_id)
        .where(doubts.c.reason == AUDIT, doubts.c.subject == CALL, predictions.c.run_id.in_(same))
        .where(KEPT, fruit.c.state.in_(("confirmed", "unconfirmed")))
        .where(photos.c.site_id == site_of(certificate))
        .order_by(predictions.c.run_id, fruit.c.lot)
    ).all()
    levels = blind_levels(db, [row.fruit_id for row in drawn])
    answers = [(row, call) for row in drawn if (call := levels.get((row.fruit_id, CALL)))]
    # One fruit of each scene, since those of one scene are not independent.
    unsafe: dict[int, Row[Any]] = {}
    for row, call in answers:
        if call == SKIP:
            unsafe.setdefault(row.scene, row)
    gate, accepted = HarvestGate(settings, policy), []
    for row in unsafe.values():
        of_photo = (predictions.c.photo_id == row.photo_id) & (predictions.c.run_id == row.run_id)
        found = db.execute(select(predictions).where(of_photo)).all()
        odds, sureness = [one.probabilities for one in found], [one.confidence for one in found]
        cues = Cues.of_photo(settings, [box_of(f) for f in found], None, row.area, odds, sureness)
        accepted.append(int(gate.accepts(cues)[[one.id for one in found].index(row.id)]))
    risk, ones = certificate["risk"], np.ones(len(accepted))
    broken = RiskTest(1 - risk, _ALARM_CONFIDENCE, 1).passes(ones - accepted, ones)
    holds = RiskTest(risk, certificate["confidence"], 1).passes(accepted, ones)
    finding: Any = "broken" if broken else "holds" if holds else "undecided"
    return Audit(len(answers), len(accepted), sum(accepted), finding)
