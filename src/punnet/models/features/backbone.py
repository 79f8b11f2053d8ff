"""The frozen network behind live graders, look-alikes and the quick detector, run by OpenVINO."""

from collections.abc import Sequence
from pathlib import Path

from punnet.models.conversion import converted
from punnet.scoring.engine import Network
from punnet.scoring.runtime import GRAPH_FILE

WEIGHTS = "facebook/dinov2-small"
PATCH = 14
# The last three layers cost a quarter more and say less about where a fruit ends.
LAYERS = (6, 9)
LAYER_WIDTH = 384
# Later layers know a fruit from one example better, whatever its colour, blur or place.
_DEEP_LAYER = 11
NAME = "dinov2-small-" + "-".join(map(str, LAYERS))


class FrozenBackbone(Network):
    """DINOv2-small, from (N, H, W, 3) RGB to (N, H // PATCH, W // PATCH, features).

    There are LAYER_WIDTH features for each of LAYERS. Raises PunnetError without the weights.
    """

    def __init__(self, threads: int) -> None:
        super().__init__(backbone_graph(), threads=threads)


class DeepBackbone(Network):
    """As `FrozenBackbone`, with the LAYER_WIDTH features of one late layer."""

    def __init__(self, threads: int) -> None:
        graph = converted(f"{__name__}:convert_deep", WEIGHTS) / GRAPH_FILE
        super().__init__(graph, threads=threads)


def backbone_graph() -> Path:
    """The graph's file, which is converted on a user's first call."""
    return converted(f"{__name__}:convert", WEIGHTS) / GRAPH_FILE


def convert(weights: Path, folder: Path, layers: Sequence[int] = LAYERS) -> None:
    from punnet.models.export import export_openvino, noise
    from punnet.models.features.dino import Dino

    example = noise(2, 2 * PATCH, 3 * PATCH, 3)
    export_openvino(Dino(weights, layers, PATCH), example, (-1, -1, -1, 3), folder)


def convert_deep(weights: Path, folder: Path) -> None:
    convert(weights, folder, [_DEEP_LAYER])
