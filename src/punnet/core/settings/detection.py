"""`[detection]` in `punnet.toml`."""

from typing import Annotated, Literal

from pydantic import Field

from punnet.core.schema import Section, Share

MIN_ZOOM, MAX_ZOOM = 0.25, 8


class Detection(Section):
    """Which of a detector's boxes count as fruit. What is left out comes from its card.

    `tile` is a tile's side in a photo's own pixels, or 0 for none. Read these through
    `ModelCard.in_force`. Photos are seen `zoom` times as large as usual; scoring finds that by
    itself unless it or `tile` is set.
    """

    confidence: Share | None = None
    nms_iou: Share | None = None
    tile: Literal[0] | Annotated[int, Field(ge=256)] | None = None
    # Left out while it is unset, so that certificates from before it existed still stand.
    zoom: float | None = Field(
        default=None, ge=MIN_ZOOM, le=MAX_ZOOM, exclude_if=lambda own: own is None
    )
