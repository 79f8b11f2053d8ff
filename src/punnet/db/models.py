"""Models, and which of them have been in use."""

from sqlalchemy import Connection, insert, select

from punnet.core.scored import ModelCard
from punnet.core.settings import Settings
from punnet.db.tables import models, promotions

# The outcome for a fast form that passed its check.
FAST = "fast"


def add_model(
    db: Connection, digest: str, card: ModelCard, snapshot: int | None, parent: int | None
) -> int:
    row = {"digest": digest, "component": card.component, "card": card.model_dump()}
    return db.execute(
        insert(models), row | {"snapshot_id": snapshot, "parent_id": parent}
    ).lastrowid


def add_promotion(db: Connection, model_id: int, outcome: str, why: str) -> None:
    """Any `outcome` but "refused" and FAST puts the model in use."""
    db.execute(insert(promotions), {"model_id": model_id, "outcome": outcome, "why": why})


def reigns(db: Connection) -> dict[str, list[int]]:
    """For each component, the models that rolling back would walk through; the current one last."""
    found: dict[str, list[int]] = {}
    query = select(promotions, models.c.component).join(models).order_by(promotions.c.id)
    for row in db.execute(query):
        if row.outcome == "restored":
            found[row.component].pop()
        elif row.outcome not in ("refused", FAST):
            found.setdefault(row.component, []).append(row.model_id)
    return found


def scoring_models(db: Connection, settings: Settings) -> dict[str, int]:
    """By component, the full model in use, or the fast form that scores in its place.

    That is derived, so rolling a model back also brings back the fast form that it had.
    """
    full = {name: reign[-1] for name, reign in reigns(db).items()}
    found = dict(full)
    if settings.form == "fast":
        query = select(*models.c["id", "card"]).join(promotions).order_by(promotions.c.id)
        passed = query.where(promotions.c.outcome == FAST, models.c.parent_id.in_(full.values()))
        for model_id, stored in db.execute(passed):
            card = ModelCard.model_validate(stored)
            if card.made_from.items() <= full.items() and _shortcuts_are_safe(card, settings):
                found[card.component] = model_id
    return found


def _shortcuts_are_safe(card: ModelCard, settings: Settings) -> bool:
    return all(
        name in settings.attributes
        and shortcut.levels == settings.attributes[name].ids
        and shortcut.sure_from.keys() <= set(settings.shortcut_levels(name))
        for name, shortcut in card.shortcuts.items()
    )
