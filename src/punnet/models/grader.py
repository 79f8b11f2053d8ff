"""The grader of RGHD section 2.4: a backbone with EGSA that grades one fruit's crop."""

from pathlib import Path

import torch
from torch import Tensor, nn

from punnet.core.scored import ModelCard
from punnet.core.settings.training import Attention
from punnet.models.attention import attention_module
from punnet.models.backbones import Backbone, from_pixels
from punnet.models.export import WEIGHTS_FILE, export_openvino, noise
from punnet.scoring.runtime import read_card


class Grader(nn.Module):
    """(N, S, S, 3) uint8 RGB crops to (N, K) probabilities.

    The paper does not place its attention; ours follows the stage of stride 8.
    """

    temperature: Tensor
    offsets: Tensor

    def __init__(self, backbone: Backbone, levels: int, attention: Attention = "egsa") -> None:
        super().__init__()
        self.backbone = backbone
        self.attention = attention_module(attention, backbone.channels[0])
        self.head = nn.Linear(backbone.channels[-1], levels)
        self.register_buffer("temperature", torch.ones(()))
        self.register_buffer("offsets", torch.zeros(levels))
        backbone.network.get_submodule(backbone.stride_8).register_forward_hook(self._attend)

    def features(self, crops: Tensor) -> list[Tensor]:
        """Maps at strides 8, 16 and 32."""
        levels: list[Tensor] = self.backbone(from_pixels(crops))
        return levels

    def logits(self, features: list[Tensor]) -> Tensor:
        """(N, K) scores before calibration."""
        scores: Tensor = self.head(features[-1].mean((2, 3)))
        return scores

    def forward(self, crops: Tensor) -> Tensor:
        return (self.logits(self.features(crops)) / self.temperature + self.offsets).softmax(1)

    def _attend(self, _layer: nn.Module, _inputs: object, features: Tensor) -> Tensor:
        attended: Tensor = self.attention(features)
        return attended


def save_grader(grader: Grader, size: int, folder: Path) -> None:
    """Write the weights and the exported model for crops of `size` pixels."""
    export_openvino(grader, noise(2, size, size, 3), (-1, size, size, 3), folder)
    torch.save(grader.state_dict(), folder / WEIGHTS_FILE)


def attention_of(card: ModelCard) -> Attention:
    kind: Attention = card.recipe.get("attention", "egsa")
    return kind


def load_grader(folder: Path) -> Grader:
    """The eager form of the grader in a model folder, ready to grade."""
    card = read_card(folder)
    backbone = Backbone(card.architecture, pretrained=False)
    grader = Grader(backbone, len(card.levels), attention_of(card))
    grader.load_state_dict(torch.load(folder / WEIGHTS_FILE, weights_only=True))
    return grader.eval()
