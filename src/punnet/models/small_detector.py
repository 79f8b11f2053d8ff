"""The small detector, which finds fruit and estimates their grades in one pass.

It has only plain and depthwise convolutions with ReLU, which a CPU runs fastest and INT8 keeps
best. Every cell of 8 × 8 pixels gives a box, its confidence and the grades of that fruit.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from punnet.models.backbones import Backbone
from punnet.models.export import WEIGHTS_FILE, export_openvino, noise
from punnet.models.quick_head import patch_centres
from punnet.scoring.runtime import read_card

BACKBONE = "mobilenetv4_conv_small"
CELL = 8
_CHANNELS = 64, 96, 128  # the backbone's, at strides 8, 16 and 32
_LAST_BLOCKS = 3
_COARSE, _FINE = 64, 48


class SmallDetector(nn.Module):
    """(N, H, W, 3) uint8 RGB to (N, A, 5 + K): xyxy in pixels, confidence and probabilities.

    `levels` counts the levels of each attribute that it estimates, K in all.
    """

    def __init__(self, levels: Sequence[int], *, pretrained: bool) -> None:
        super().__init__()
        backbone = Backbone(BACKBONE, pretrained=pretrained)
        blocks: Any = backbone.network.blocks
        self.levels, self.source, self.stem = list(levels), backbone.source, _stem(backbone)
        self.stages = nn.ModuleList([blocks[1], blocks[2], blocks[3][:_LAST_BLOCKS]])
        widths = zip(_CHANNELS, (_FINE, _COARSE, _COARSE), strict=True)
        self.entries = nn.ModuleList(_layer(given, width, 1) for given, width in widths)
        self.coarse = nn.Sequential(_Added(_COARSE), _Added(_COARSE), _layer(_COARSE, _FINE, 1))
        self.fine = nn.Sequential(_Added(_FINE), _Added(_FINE))
        self.exit = nn.Conv2d(_FINE, 5 + sum(levels), 1)
        self.exit.weight.data *= 0.1
        self.exit.bias = nn.Parameter(torch.tensor([1.0, 1, 1, 1, -4, *[0] * sum(levels)]))

    def features(self, pixels: Tensor) -> Tensor:
        """For each cell. `exit` turns them into the logarithms of its box's reach, then logits."""
        hidden, entered = self.stem(pixels.permute(0, 3, 1, 2).float()), []
        for stage, entry in zip(self.stages, self.entries, strict=True):
            hidden = stage(hidden)
            entered.append(entry(hidden))
        hidden = self.coarse(entered[1] + _doubled(entered[2]))
        features: Tensor = self.fine(entered[0] + _doubled(hidden))
        return features

    def forward(self, pixels: Tensor) -> Tensor:
        maps = self.exit(self.features(pixels)).float()
        xyxy, _, grades = read_maps(maps)
        sureness = maps[:, 4:5].sigmoid()
        # Neighbouring cells err differently, so each box is averaged with theirs.
        say = sureness**4 + 1e-12
        votes = xyxy.transpose(1, 2).unflatten(2, maps.shape[2:]) * say
        xyxy = (_around(votes) / _around(say)).flatten(2).transpose(1, 2)
        # A cell beside a surer one gives a worse box of the same fruit, so it steps back.
        sureness = sureness * say / functional.max_pool2d(say, 3, 1, 1)
        odds = [own.softmax(2) for own in grades.split(self.levels, 2)] if self.levels else []
        return torch.cat([xyxy * CELL, sureness.flatten(1)[..., None], *odds], 2)


def read_maps(maps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """(N, A, 4) xyxy counted in cells, and the logits: (N, A) of fruit, (N, A, K) of grades."""
    rows = maps.flatten(2).transpose(1, 2)
    centres = patch_centres(maps.shape[2], maps.shape[3]).to(maps.device)
    reach = rows[..., :4].clamp(max=6).exp()
    xyxy = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], 2)
    return xyxy, rows[..., 4], rows[..., 5:]


def save_small_detector(network: SmallDetector, folder: Path) -> None:
    export_openvino(network, noise(1, 96, 128, 3), (1, -1, -1, 3), folder)
    torch.save(network.state_dict(), folder / WEIGHTS_FILE)


def load_small_detector(folder: Path) -> SmallDetector:
    levels = [len(one.levels) for one in read_card(folder).shortcuts.values()]
    network = SmallDetector(levels, pretrained=False)
    network.load_state_dict(torch.load(folder / WEIGHTS_FILE, weights_only=True))
    return network.eval()


class _Added(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = _layer(width, width, 3)

    def forward(self, maps: Tensor) -> Tensor:
        added: Tensor = maps + self.layer(maps)
        return added


def _layer(given: int, width: int, size: int) -> nn.Module:
    convolution = nn.Conv2d(given, width, size, padding=size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True))


def _around(maps: Tensor) -> Tensor:
    return functional.avg_pool2d(maps, 3, 1, 1)


def _doubled(maps: Tensor) -> Tensor:
    doubled: Tensor = functional.interpolate(maps, scale_factor=2.0)
    return doubled


def _stem(backbone: Backbone) -> nn.Module:
    """The layers up to stride 4, frozen, with all normalising folded into their weights.

    They see the most pixels, so normalising there took a quarter of a training step.
    """
    network: Any = backbone.network.eval()
    pairs = [(network.conv_stem, network.bn1), *((one.conv, one.bn1) for one in network.blocks[0])]
    layers: list[Any] = [fuse_conv_bn_eval(*pair) for pair in pairs]
    layers[0].bias.data -= (layers[0].weight.data * backbone.mean / backbone.std).sum((1, 2, 3))
    layers[0].weight.data /= 255 * backbone.std
    with_relu = (one for layer in layers for one in (layer, nn.ReLU(inplace=True)))
    return nn.Sequential(*with_relu).requires_grad_(False)
