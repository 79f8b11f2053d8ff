"""SAM 2.1 on a CPU: converted once, then run by OpenVINO without torch."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from punnet.core.crops import resize
from punnet.core.images import Pixels
from punnet.models.conversion import converted
from punnet.models.sam.segmenter import INPUT_SIZE, Candidates, Prompt
from punnet.scoring.engine import Network

IMAGE_GRAPH = "image-encoder.xml"
PROMPT_GRAPH = "prompt-encoder.xml"
MASK_GRAPH = "mask-decoder.xml"


def converted_sam2(model: str) -> Path:
    return converted("punnet.models.sam.sam2_convert:convert", model)


class OpenVinoSam2:
    """The `Segmenter` for CPUs."""

    def __init__(self, model: str) -> None:
        folder = converted_sam2(model)
        self._image = Network(folder / IMAGE_GRAPH, threads=0, cache=folder / "compiled")
        # bf16 would round a click to the nearest 4 of 1024 pixels.
        self._prompt = Network(folder / PROMPT_GRAPH, exact=True)
        self._mask = Network(folder / MASK_GRAPH, threads=0, cache=folder / "compiled")

    def embed(self, pixels: Pixels) -> list[NDArray[np.float32]]:
        return self._image.run(resize(pixels, INPUT_SIZE, INPUT_SIZE)[None])

    def predict(self, embedding: list[NDArray[np.float32]], prompt: Prompt) -> Candidates:
        [tokens] = self._prompt.run(prompt.xy, prompt.kinds)
        return Candidates(*self._mask.run(tokens, *embedding))
