"""Saved and certified policies. Rows are appended, and a name means its latest row."""

from typing import Any

from sqlalchemy import Connection, Row, func, insert, select

from punnet.core.errors import PunnetError
from punnet.core.schema import OCCLUSION
from punnet.core.scored import DETECTOR
from punnet.core.settings import Settings
from punnet.core.settings.gate import CERTIFIED, Policy
from punnet.db.audits import audit
from punnet.db.batches import IN_FORCE, author_id
from punnet.db.models import reigns
from punnet.db.tables import fruit, labels, photos, policies, reverted


def saved_policies(db: Connection) -> dict[str, Row[Any]]:
    """Each name's latest row, unless that has no thresholds, which deletes it."""
    latest = select(func.max(policies.c.id)).group_by(policies.c.name)
    rows = db.execute(select(policies).where(policies.c.id.in_(latest)).order_by(policies.c.name))
    return {row.name: row for row in rows if row.thresholds}


def named_policy(db: Connection, settings: Settings, name: str | None) -> Policy:
    """The policy of that name, or the project's default for None."""
    if not name or name in settings.gate.policies:
        return settings.gate.named(name)
    saved = saved_policies(db)
    if name == CERTIFIED and name not in saved:
        raise PunnetError("No policy is certified. Run `punnet certify`, or use the Policy tab.")
    if name not in saved:
        known = " or ".join([*settings.gate.policies, *saved])
        raise PunnetError(f"There is no policy '{name}'. Use {known}.")
    if why := refusal(db, settings, saved[name]):
        raise PunnetError(why)
    return policy_of(saved[name])


def policy_of(row: Row[Any]) -> Policy:
    return Policy.model_validate(row.thresholds["policy"])


def refusal(db: Connection, settings: Settings, row: Row[Any]) -> str | None:
    """Why a saved policy can't be used now, with the remedy."""
    if not row.certificate:
        if row.thresholds["occlusion"] == list(settings.attributes[OCCLUSION].ids):
            return None
        return f"The occlusion levels have changed since '{row.name}' was saved. Save it again."
    why = _lapse(db, settings, row.certificate["basis"])
    if why := why or _reverted_since(db, *row.certificate["answers"]):
        return f"The certificate has lapsed: {why}. Run `punnet certify` again."
    # Audits are calls, so they can't refute a statement about the proxy.
    if row.certificate["truth"] == "calls":
        found = audit(db, settings, policy_of(row), row.certificate)
        if found.finding == "broken":
            return (
                f"The certificate no longer holds: it accepts {found.accepted} of {found.unsafe}"
                " audited unsafe fruit. Label photos like those, train, and certify again."
            )
    return None


def append_policy(
    db: Connection,
    settings: Settings,
    name: str,
    policy: Policy | None,
    author: str | None,
    certificate: dict[str, Any] | None = None,
) -> None:
    """Policies count levels by position, so the row keeps the levels that it was made for."""
    levels = settings.attributes[OCCLUSION].ids
    thresholds = {"policy": policy.model_dump(), "occlusion": levels} if policy else {}
    who = author_id(db, author) if author else author_id(db, "unknown", "unknown")
    row = {"name": name, "thresholds": thresholds, "certificate": certificate, "author_id": who}
    db.execute(insert(policies), row)


def basis(db: Connection, settings: Settings) -> dict[str, Any]:
    """All that decides which fruit a policy finds safe to reach. Ripeness plays no part."""
    in_use = reigns(db)
    return {
        "models": {name: in_use[name][-1] for name in (DETECTOR, OCCLUSION) if name in in_use},
        "settings": {
            "attributes.occlusion": list(settings.attributes[OCCLUSION].ids),
            "gate.min_scale": settings.gate.min_scale,
            "gate.overlap_thresholds": list(settings.gate.overlap_thresholds),
            "detection": settings.detection.model_dump(mode="json"),
            "scoring": settings.scoring.model_dump(mode="json"),
        },
    }


def _reverted_since(db: Connection, question: str, batch: int) -> str | None:
    """In words, if answers that the test photos had at that batch were reverted later."""
    query = (
        select(labels.c.id)
        .join_from(reverted, labels, labels.c.batch_id == reverted.c.batch_id)
        .join(fruit)
        .join(photos)
        .where(IN_FORCE, reverted.c.batch_id <= batch, reverted.c.revert_id > batch)
        .where(labels.c.attribute == question, photos.c.split == "test")
    )
    return "judgements that it rests on were reverted" if db.scalar(query.limit(1)) else None


def _lapse(db: Connection, settings: Settings, then: dict[str, Any]) -> str | None:
    """What has changed since `basis` gave `then`, in words."""
    now = basis(db, settings)
    changes = [
        f"it names {component} model {model}, which is no longer in use"
        for component, model in then["models"].items()
        if now["models"].get(component) != model
    ] + [
        f"{key} has changed in punnet.toml"
        for key, value in then["settings"].items()
        if now["settings"].get(key) != value
    ]
    return "; ".join(changes) or None
