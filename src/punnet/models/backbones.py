"""Convolutional backbones by name: timm's, and torchvision's ShuffleNetV2, which timm lacks."""

import logging
from typing import Any

import timm
import torch
import torchvision
from torch import Tensor, nn

from punnet.core.errors import PunnetError

RANDOM_WEIGHTS = "random"
_SHUFFLENETS = torchvision.models.list_models(include="shufflenet_v2_*")

# timm warns that a classifier we never wanted was not loaded.
logging.getLogger("timm.models._builder").setLevel(logging.ERROR)


class WeightsUnavailable(PunnetError):
    """Pretrained weights that could not be downloaded."""


class Backbone(nn.Module):
    """(N, 3, H, W) RGB in 0..1 to feature maps at strides 8, 16 and 32.

    `stride_8` names the layer of `network` that gives the first, and `channels` their widths.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, name: str, *, pretrained: bool) -> None:
        super().__init__()
        if name not in _SHUFFLENETS and not timm.is_model(name):
            raise PunnetError(
                f"There is no backbone '{name}'. In [training], name a convolutional model of"
                " timm, such as resnet18, or shufflenet_v2_x1_0."
            )
        build = _shufflenet if name in _SHUFFLENETS else _timm_features
        try:
            self.network, self.stride_8 = build(name, pretrained)
        except (OSError, RuntimeError, KeyError) as error:
            if pretrained:
                raise WeightsUnavailable(
                    f"The pretrained weights of {name} could not be downloaded"
                ) from error
            raise PunnetError(
                f"'{name}' has no feature maps at strides 8, 16 and 32. In [training], name a"
                " convolutional backbone such as resnet18."
            ) from error
        config = getattr(self.network, "pretrained_cfg", {})
        for key, usual in ("mean", (0.485, 0.456, 0.406)), ("std", (0.229, 0.224, 0.225)):
            self.register_buffer(key, torch.tensor(config.get(key, usual)).view(3, 1, 1))
        self.source = config.get("hf_hub_id", name) if pretrained else RANDOM_WEIGHTS
        with torch.no_grad():
            self.channels = [level.shape[1] for level in self.eval()(torch.zeros(1, 3, 64, 64))]
        self.train()

    def forward(self, pictures: Tensor) -> list[Tensor]:
        levels = self.network((pictures - self.mean) / self.std)
        return list(levels.values() if isinstance(levels, dict) else levels)


def from_pixels(pixels: Tensor) -> Tensor:
    """(N, H, W, 3) uint8 to (N, 3, H, W) in 0..1, which is then channels-last in memory."""
    return pixels.permute(0, 3, 1, 2).float() / 255


def _timm_features(name: str, pretrained: bool) -> tuple[nn.Module, str]:
    network: Any = timm.create_model(
        name, pretrained=pretrained, features_only=True, out_indices=(-3, -2, -1)
    )
    if network.feature_info.reduction() != [8, 16, 32]:
        raise RuntimeError(f"{name} has strides {network.feature_info.reduction()}")
    layer = network.feature_info.module_name()[0]
    known = dict(network.named_modules())
    return network, layer if layer in known else layer.replace(".", "_")


def _shufflenet(name: str, pretrained: bool) -> tuple[nn.Module, str]:
    whole = torchvision.models.get_model(name, weights="DEFAULT" if pretrained else None)
    levels = {"stage2": "8", "stage3": "16", "conv5": "32"}
    return torchvision.models._utils.IntermediateLayerGetter(whole, levels), "stage2"
