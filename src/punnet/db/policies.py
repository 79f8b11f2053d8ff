"""Saved and certified policies. Rows are appended, and a name means its latest row."""

from collections.abc import Collection
from itertools import takewhile
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select

from punnet.core.errors import PunnetError
from punnet.core.images import DECODER_VERSION
from punnet.core.schema import OCCLUSION
from punnet.core.scored import DETECTOR
from punnet.core.settings import Settings
from punnet.core.settings.gate import CERTIFIED, Policy
from punnet.db.audits import audit, site_of
from punnet.db.batches import IN_FORCE, author_id
from punnet.db.levels import retired_levels
from punnet.db.models import reigns, scoring_models
from punnet.db.sites import DEFAULT_SITE_ID, at_sites, site_names
from punnet.db.sql import among
from punnet.db.tables import fruit, labels, photos, policies, reverted

# The settings in a certificate's `basis`, as people know them.
_SETTINGS = {
    "attributes.occlusion": "the occlusion levels have",
    "gate.min_scale": "the smallest fruit to pick has",
    "gate.overlap_thresholds": "the limits on overlap have",
    "detection": "the detector's settings have",
}


def certificate_name(site: int) -> str:
    """Each site's certificate is kept under a name of its own, which no policy can be given."""
    return CERTIFIED if site == DEFAULT_SITE_ID else f"{CERTIFIED}:{site}"


def saved_policies(db: Connection, site: int | None = None) -> dict[str, Row[Any]]:
    """Each name's latest row, unless that has no thresholds, which deletes it.

    CERTIFIED is that site's. With no site it is the default site's, or else another's.
    """
    rows = _latest(db)
    certified = {site_of(row.certificate): row for row in rows if row.certificate}
    own = certified.get(min(certified, default=0) if site is None else site)
    named = {row.name: row for row in rows if not row.certificate}
    return dict(sorted((named | ({CERTIFIED: own} if own else {})).items()))


def certified_sites(db: Connection, settings: Settings) -> set[int]:
    """Those whose certificate stands."""
    made = (row for row in _latest(db) if row.certificate)
    return {site_of(row.certificate) for row in made if not refusal(db, settings, row)}


def _latest(db: Connection) -> list[Row[Any]]:
    latest = select(func.max(policies.c.id)).group_by(policies.c.name)
    rows = db.execute(select(policies).where(policies.c.id.in_(latest)))
    return [row for row in rows if row.thresholds]


def named_policy(
    db: Connection, settings: Settings, name: str | None, sites: Collection[int] = ()
) -> Policy:
    """The policy of that name, or the project's default for None, for photos of these sites."""
    if not name or name in settings.gate.policies:
        return settings.gate.named(name).by_id(settings.attributes[OCCLUSION])
    saved = saved_policies(db)
    if name == CERTIFIED and name not in saved:
        raise PunnetError("No policy is certified. Certify one first, or choose another policy.")
    if name not in saved:
        known = " or ".join([*settings.gate.policies, *saved])
        raise PunnetError(f"There is no policy '{name}'. Use {known}.")
    row = _certificate_for(db, sites) if name == CERTIFIED and sites else saved[name]
    if why := refusal(db, settings, row):
        raise PunnetError(why)
    return policy_of(row, settings)


def _certificate_for(db: Connection, sites: Collection[int]) -> Row[Any]:
    site, *others = set(sites)
    if others:
        raise PunnetError(
            "A certificate speaks for one site, and these photos are from several. Score each"
            " site's by themselves, or choose another policy."
        )
    if (row := saved_policies(db, site).get(CERTIFIED)) is None:
        names = site_names(db)
        seen = (f"'{names[site_of(one.certificate)]}'" for one in _latest(db) if one.certificate)
        here = f"'{names[site]}'" if site in names else "this site"
        raise PunnetError(
            f"No certificate has seen photos of {here}, only of {', '.join(seen)}. Certify"
            " there too, or choose another policy."
        )
    return row


def policy_of(row: Row[Any], settings: Settings) -> Policy:
    """It keeps its occlusion level by id. If that was retired, it takes the next that it accepted.

    With none left it takes the lowest, and has a `refusal`.
    """
    level = _highest_left(row, settings) or settings.attributes[OCCLUSION].ids[0]
    return Policy.model_validate(row.thresholds["policy"] | {"max_occlusion": level})


def saved_levels(row: Row[Any]) -> tuple[list[str], list[str]]:
    """The occlusion levels that a policy accepted when it was saved, and those that it skipped."""
    ids, highest = row.thresholds["occlusion"], row.thresholds["policy"]["max_occlusion"]
    accepted = 1 + (highest if isinstance(highest, int) else ids.index(highest))
    return ids[:accepted], ids[accepted:]


def _highest_left(row: Row[Any], settings: Settings) -> str | None:
    accepted, skipped = saved_levels(row)
    lower = takewhile(lambda one: one not in skipped, settings.attributes[OCCLUSION].ids)
    return next((one for one in reversed(list(lower)) if one in accepted), None)


def refusal(db: Connection, settings: Settings, row: Row[Any]) -> str | None:
    """Why a saved policy can't be used now, with the remedy."""
    if not row.certificate:
        (accepted, skipped), retired = saved_levels(row), retired_levels(db)
        if any(retired.get((OCCLUSION, one)) in accepted for one in skipped):
            why = "a level that it skipped was merged into one that it accepts"
        elif _highest_left(row, settings) is None:
            why = "the levels that it accepted were retired"
        else:
            return None
        return f"'{row.name}' has lapsed: {why}. Choose its occlusion level and save it again."
    settings = at_sites(db, settings, [site_of(row.certificate)])
    lapsed = _lapse(db, settings, row.certificate["basis"]) or _other_proxy(settings, row)
    if lapsed := lapsed or _reverted_since(db, *row.certificate["answers"]) or _moved(db, row):
        return f"The certificate has lapsed: {lapsed}. Certify again."
    # Audits are calls, so they can't refute a statement about the proxy.
    if row.certificate["truth"] == "calls":
        found = audit(db, settings, policy_of(row, settings), row.certificate)
        if found.finding == "broken":
            return (
                f"The certificate no longer holds: it reaches for {found.accepted} of"
                f" {found.unsafe} audited unsafe fruit. Label photos like those, train, and certify"
                " again."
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
    """The row keeps the occlusion levels of the day, which tell what the policy skipped."""
    occlusion, thresholds = settings.attributes[OCCLUSION], {}
    if policy:
        thresholds = {"policy": policy.by_id(occlusion).model_dump(), "occlusion": occlusion.ids}
    who = author_id(db, author) if author else author_id(db, "unknown", "unknown")
    row = {"name": name, "thresholds": thresholds, "certificate": certificate, "author_id": who}
    db.execute(insert(policies), row)


def basis(db: Connection, settings: Settings) -> dict[str, Any]:
    """All that decides which fruit a policy finds safe to reach. Ripeness plays no part."""
    in_use = scoring_models(db, settings)
    return {
        "models": {name: in_use[name] for name in (DETECTOR, OCCLUSION) if name in in_use},
        "decoder": DECODER_VERSION,
        "settings": {
            "attributes.occlusion": list(settings.attributes[OCCLUSION].ids),
            "gate.min_scale": settings.gate.min_scale,
            "gate.overlap_thresholds": list(settings.gate.overlap_thresholds),
            "detection": settings.detection.model_dump(mode="json"),
        },
    }


def proxy_level(settings: Settings) -> str:
    """The id of the most hidden level that the proxy counts as safe."""
    return str(settings.gate.proxy(settings.attributes[OCCLUSION]).max_occlusion)


def _other_proxy(settings: Settings, row: Row[Any]) -> str | None:
    changed = row.certificate["truth"] == "proxy" and row.certificate["proxy"] != proxy_level(
        settings
    )
    return "the most hidden level that counts as safe has changed" if changed else None


def _moved(db: Connection, row: Row[Any]) -> str | None:
    scenes = [int(scene) for scene in row.certificate["sample"]]
    there = func.max(photos.c.site_id == site_of(row.certificate))
    left = select(photos.c.scene).where(among(photos.c.scene, scenes)).group_by(photos.c.scene)
    gone = db.scalar(left.having(there == 0).limit(1))
    return "photos that it was tested on were moved to another site" if gone else None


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
    if then.get("decoder") != now["decoder"]:
        return "Punnet now reads photos' colours differently"
    full = {reign[-1] for reign in reigns(db).values()}
    changes = [
        f"it was made for {component} model {model}, "
        + (
            "whose fast form now scores in its place"
            if model in full
            else "which is no longer in use"
        )
        for component, model in then["models"].items()
        if now["models"].get(component) != model
    ] + [
        f"{_SETTINGS[key]} changed"
        for key, value in then["settings"].items()
        if now["settings"].get(key) != value
    ]
    return "; ".join(changes) or None
