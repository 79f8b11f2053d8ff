"""Convolutional backbones by name: timm's, and torchvision's ShuffleNetV2, which timm lacks."""

import logging
from pathlib import Path
from typing import Any

import timm
import torch
import torchvision
from torch import Tensor, nn

from punnet.core.errors import PunnetError
from punnet.models.weights import MODEL_FILE, WeightsUnavailable, damaged, fetch

RANDOM_WEIGHTS = "random"
SHUFFLENETS = torchvision.models.list_models(include="shufflenet_v2_*")

# timm warns that a classifier we never wanted was not loaded.
logging.getLogger("timm.models._builder").setLevel(logging.ERROR)


class Backbone(nn.Module):
    """(N, 3, H, W) RGB in 0..1 to feature maps at strides 8, 16 and 32.

    `stride_8` names the layer of `network` that gives the first, and `channels` their widths.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, name: str, *, pretrained: bool) -> None:
        super().__init__()
        source = backbone_weights(name)
        if pretrained and source is None:
            raise WeightsUnavailable(name, "timm has none on Hugging Face")
        weights = fetch(source) if pretrained and source else None
        build = _shufflenet if name in SHUFFLENETS else _timm_features
        try:
            self.network, self.stride_8 = build(name, weights)
        except Exception as error:  # timm, torch and safetensors share no error type.
            if weights and source:
                Backbone(name, pretrained=False)  # raises if the fault is the network's own
                raise damaged(source, weights) from error
            raise PunnetError(
                f"'{name}' has no feature maps at strides 8, 16 and 32. In [training], name a"
                " convolutional backbone such as resnet18."
            ) from error
        config = getattr(self.network, "pretrained_cfg", {})
        for key, usual in ("mean", (0.485, 0.456, 0.406)), ("std", (0.229, 0.224, 0.225)):
            self.register_buffer(key, torch.tensor(config.get(key, usual)).view(3, 1, 1))
        self.source = source if pretrained and source else RANDOM_WEIGHTS
        with torch.no_grad():
            self.channels = [level.shape[1] for level in self.eval()(torch.zeros(1, 3, 64, 64))]
        self.train()

    def forward(self, pictures: Tensor) -> list[Tensor]:
        mean, std = self.mean, self.std
        if self.training:  # Against whole pictures, torch does this several times faster.
            mean, std = (torch.empty_like(pictures[:1]).copy_(own) for own in (mean, std))
        levels = self.network((pictures - mean) / std)
        return list(levels.values() if isinstance(levels, dict) else levels)


def backbone_weights(name: str) -> str | None:
    """The source of the pretrained weights of the backbone `name`, if it has any."""
    if name in SHUFFLENETS:
        return str(torchvision.models.get_model_weights(name).DEFAULT.url)
    try:
        if timm.is_model(name):
            config = timm.get_pretrained_cfg(name)
            return config.hf_hub_id if config else None
    except RuntimeError:  # a tag after the dot that timm doesn't know
        pass
    raise PunnetError(
        f"There is no backbone '{name}'. In [training], name a convolutional model of"
        " timm, such as resnet18, or shufflenet_v2_x1_0."
    )


def from_pixels(pixels: Tensor) -> Tensor:
    """(N, H, W, 3) uint8 to (N, 3, H, W) in 0..1, which is then channels-last in memory."""
    return pixels.permute(0, 3, 1, 2).float() / 255


def _timm_features(name: str, weights: Path | None) -> tuple[nn.Module, str]:
    network: Any = timm.create_model(
        name,
        pretrained=weights is not None,
        pretrained_cfg_overlay={"file": str(weights / MODEL_FILE)} if weights else None,
        features_only=True,
        out_indices=(-3, -2, -1),
    )
    if network.feature_info.reduction() != [8, 16, 32]:
        raise RuntimeError(f"{name} has strides {network.feature_info.reduction()}")
    layer = network.feature_info.module_name()[0]
    known = dict(network.named_modules())
    return network, layer if layer in known else layer.replace(".", "_")


def _shufflenet(name: str, weights: Path | None) -> tuple[nn.Module, str]:
    whole = torchvision.models.get_model(name, weights=None)
    if weights:
        whole.load_state_dict(torch.load(weights, weights_only=True))
    levels = {"stage2": "8", "stage3": "16", "conv5": "32"}
    return torchvision.models._utils.IntermediateLayerGetter(whole, levels), "stage2"
