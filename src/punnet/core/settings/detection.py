"""`[detection]` in `punnet.toml`."""

from typing import Annotated, Literal

from pydantic import Field

from punnet.core.schema import Section, Share


class Detection(Section):
    """Which of a detector's boxes count as fruit.

    `tile` is a tile's side in a photo's own pixels: 0 for none, left out to go by the labels.
    """

    confidence: Share = 0.25
    nms_iou: Share = 0.7
    tile: Literal[0] | Annotated[int, Field(ge=256)] | None = None
