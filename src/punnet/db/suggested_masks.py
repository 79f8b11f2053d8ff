"""SAM's outlines that wait for a person. They are not labels, so they may be replaced."""

from collections.abc import Iterable

from sqlalchemy import Connection, delete, insert

from punnet.core.boxes import Box
from punnet.core.masks import Bitmap
from punnet.db.tables import suggested_masks


def suggest_masks(
    db: Connection, model: str, found: Iterable[tuple[tuple[int, Box], Bitmap | None]]
) -> None:
    """By fruit id and box. One with no mask gets a row too, so that it is not tried again."""
    rows = [
        {"fruit_id": fruit_id, "xyxy": xyxy, "mask": mask and mask.model_dump()}
        for (fruit_id, xyxy), mask in found
    ]
    db.execute(insert(suggested_masks).prefix_with("OR REPLACE").values(model=model), rows)


def dismiss_mask(db: Connection, fruit_id: int) -> None:
    db.execute(delete(suggested_masks).where(suggested_masks.c.fruit_id == fruit_id))
