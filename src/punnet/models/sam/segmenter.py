"""What every SAM offers: a costly embedding of a picture, then cheap prompts on it."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from punnet.core.errors import PunnetError
from punnet.core.images import Pixels

INPUT_SIZE = 1024

# SAM's own numbers for the kinds of point.
BACKGROUND, FRUIT, TOP_LEFT, BOTTOM_RIGHT = range(4)


@dataclass(frozen=True, slots=True)
class Prompt:
    """(N, 2) `xy`, from 0 to 1 across the embedded picture, and their (N,) `kinds`.

    The corners of a box come last.
    """

    xy: NDArray[np.float32]
    kinds: NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Candidates:
    """(4, H, W) `logits` that cover the picture, positive inside, and their (4,) predicted IoU.

    The first is SAM's answer to a clear prompt, the rest its readings of an ambiguous one.
    """

    logits: NDArray[np.float32]
    quality: NDArray[np.float32]


class Segmenter(Protocol):
    """One `embed` and one `predict` may run at the same time, but not two of either."""

    def embed(self, pixels: Pixels) -> Any:
        """The embedding of (H, W, 3) RGB of any size."""

    def predict(self, embedding: Any, prompt: Prompt) -> Candidates: ...


def wrong_weights(model: object, cause: str) -> PunnetError:
    return PunnetError(
        f"SAM's weights '{model}' can't be loaded: {cause.rstrip('.')}. Set `model` under [sam] in"
        " punnet.toml to the Hugging Face name or the folder of a SAM 2.1, or to an original SAM"
        " checkpoint (.pth). If they were downloaded, delete them to download them again."
    )
