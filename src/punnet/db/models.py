"""Which models have been in use."""

from sqlalchemy import Connection, select

from punnet.db.tables import models, promotions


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
