"""DEIM-CMFNet as scoring runs it, and its files in a model folder."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.ops import box_convert

from punnet.core.settings.deim import DeimParts
from punnet.models.backbones import from_pixels
from punnet.models.deim.dfine import random_dfine
from punnet.models.deim.network import DeimCmfNet, fruit_or_not
from punnet.models.export import WEIGHTS_FILE, Input, save_graph, to_graph
from punnet.scoring.runtime import GRAPH_FILE


class DeployedDeim(nn.Module):
    """(1, S, S, 3) uint8 RGB to (1, Q, 5 + K): xyxy in pixels, confidence, K ripeness shares."""

    def __init__(self, network: DeimCmfNet) -> None:
        super().__init__()
        self.network = network.fused()
        self.eval()

    def forward(self, pixels: Tensor) -> Tensor:
        logits, boxes = self.network(from_pixels(pixels))
        xyxy = box_convert(boxes, "cxcywh", "xyxy") * pixels.shape[1]
        found = [xyxy, self.network.sureness(fruit_or_not(logits))[..., 1:]]
        if logits.shape[2] > 1:
            found.append(self.network.ripeness(logits))
        return torch.cat(found, 2)


def save_deim(network: DeimCmfNet, size: int, folder: Path) -> None:
    """Write the fused, exported model, and the unfused weights that training can go on from."""
    example = torch.zeros(1, size, size, 3, dtype=torch.uint8)
    # Not checked against torch: rounding alone changes which queries are picked.
    save_graph(to_graph(DeployedDeim(network), Input(example, example.shape)), folder / GRAPH_FILE)
    saved = {
        "parts": network.parts.model_dump(),
        "classes": network.model.config.num_labels,
        "activation": network.activation,
        "state": network.state_dict(),
    }
    torch.save(saved, folder / WEIGHTS_FILE)


def load_deim(folder: Path) -> DeimCmfNet:
    return deim_holding(torch.load(folder / WEIGHTS_FILE, weights_only=True))


def deim_holding(saved: dict[str, Any]) -> DeimCmfNet:
    """The network of what `save_deim` saved."""
    dfine = random_dfine(saved["classes"], saved["activation"])
    network = DeimCmfNet(dfine, DeimParts(**saved["parts"]))
    network.load_state_dict(saved["state"])
    return network.eval()
