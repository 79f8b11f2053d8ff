"""Models, and which of them have been in use."""

from sqlalchemy import Connection, insert, select

from punnet.core.scored import ModelCard
from punnet.db.tables import models, promotions


def add_model(
    db: Connection, digest: str, card: ModelCard, snapshot: int | None, parent: int | None
) -> int:
    row = {"digest": digest, "component": card.component, "card": card.model_dump()}
    return db.execute(
        insert(models), row | {"snapshot_id": snapshot, "parent_id": parent}
    ).lastrowid


def add_promotion(db: Connection, model_id: int, outcome: str, why: str) -> None:
    """Any `outcome` but "refused" puts the model in use."""
    db.execute(insert(promotions), {"model_id": model_id, "outcome": outcome, "why": why})


def reigns(db: Connection) -> dict[str, list[int]]:
    """For each component, the models that rolling back would walk through; the current one last."""
    found: dict[str, list[int]] = {}
    query = select(promotions, models.c.component).join(models).order_by(promotions.c.id)
    for row in db.execute(query):
        if row.outcome == "restored":
            found[row.component].pop()
        elif row.outcome != "refused":
            found.setdefault(row.component, []).append(row.model_id)
    return found
