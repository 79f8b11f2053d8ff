"""`[detection]` in `punnet.toml`."""

from typing import Annotated, Literal

from pydantic import Field

from punnet.core.schema import Section, Share


class Detection(Section):
    """Which of a detector's boxes count as fruit. What is left out comes from its card.

    `tile` is a tile's side in a photo's own pixels, or 0 for none. Read these through
    `ModelCard.in_force`.
    """

    confidence: Share | None = None
    nms_iou: Share | None = None
    tile: Literal[0] | Annotated[int, Field(ge=256)] | None = None
