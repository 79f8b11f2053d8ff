"""The frozen network behind live graders and the quick detector, run by OpenVINO."""

import shutil
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from punnet.core.images import Pixels
from punnet.models.conversion import convert_apart

WEIGHTS = "facebook/dinov2-small"
PATCH = 14
# The last three layers cost a quarter more and say less about where a fruit ends.
LAYERS = (6, 9)
LAYER_WIDTH = 384
NAME = "dinov2-small-" + "-".join(map(str, LAYERS))


class FrozenBackbone:
    """DINOv2-small. Only the first use of a `cache` needs torch and the weights.

    Raises PunnetError when the weights can't be had. Not for two threads at once.
    """

    def __init__(self, cache: Path, threads: int) -> None:
        from punnet.scoring.runtime import GRAPH_FILE, cpu_core

        core, file = cpu_core(None), cache / NAME / GRAPH_FILE
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / f"{NAME}.lock"):
            try:
                self.graph = core.read_model(file)
            except RuntimeError:  # missing, or cut short by a kill
                convert_apart(f"{__name__}:export", WEIGHTS, file.parent, cache)
                self.graph = core.read_model(file)
        self._network = core.compile_model(self.graph, "CPU", {"INFERENCE_NUM_THREADS": threads})

    def __call__(self, pictures: Pixels) -> NDArray[np.float32]:
        """(N, H, W, 3) RGB to (N, H // PATCH, W // PATCH, LAYER_WIDTH × len(LAYERS))."""
        return np.asarray(self._network(pictures)[0])


def export(weights: str, folder: Path) -> None:
    import torch

    from punnet.models.export import export_openvino
    from punnet.models.features.dino import Dino

    shutil.rmtree(folder, ignore_errors=True)
    example = torch.zeros(2, 2 * PATCH, 3 * PATCH, 3, dtype=torch.uint8)
    export_openvino(Dino(weights, LAYERS, PATCH), example, (-1, -1, -1, 3), folder)
