"""Rebuilds any trained detector as a torch module, for other exports and for counting."""

from pathlib import Path

from torch import nn

from punnet.core.errors import PunnetError
from punnet.core.scored import QUICK_DETECTOR, SMALL_DETECTOR
from punnet.core.settings.deim import DEIM_CMFNET
from punnet.scoring.runtime import read_card


def load_detector(folder: Path) -> nn.Module:
    """The module that the folder's exported graph was made from, in eval mode.

    It takes (1, H, W, 3) uint8 RGB and gives (1, A, 5 + K), as `scoring.detection` describes.
    """
    architecture = read_card(folder).architecture
    try:
        if architecture == DEIM_CMFNET:
            from punnet.models.deim.deployed import DeployedDeim, load_deim

            return DeployedDeim(load_deim(folder))
        if architecture == SMALL_DETECTOR:
            from punnet.models.small_detector import load_small_detector

            return load_small_detector(folder)
        if architecture == QUICK_DETECTOR:
            return _quick(folder)
        from punnet.models.yolo import DeployedYolo, load_yolo

        return DeployedYolo(load_yolo(folder, architecture)).eval()
    except OSError as error:
        raise PunnetError(
            f"The weights in {folder} are missing. Restore them from a backup, or train again."
        ) from error


def _quick(folder: Path) -> nn.Module:
    import torch

    from punnet.models.export import WEIGHTS_FILE
    from punnet.models.features.backbone import LAYERS, PATCH, WEIGHTS
    from punnet.models.features.dino import Dino
    from punnet.models.quick_head import QuickHead
    from punnet.models.weights import fetch

    head = QuickHead()
    head.load_state_dict(torch.load(folder / WEIGHTS_FILE, weights_only=True))
    return nn.Sequential(Dino(fetch(WEIGHTS), LAYERS, PATCH), head).eval()
