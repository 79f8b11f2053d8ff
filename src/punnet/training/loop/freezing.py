"""Leaves alone the parts of a pretrained backbone that cost most to train and gain least."""

import torch
from torch import Tensor, nn

from punnet.models.backbones import Backbone

_PROBE = 64
_FROZEN_STRIDE = 4


def freeze_costly_layers(backbone: Backbone) -> None:
    """Freeze the layers finer than stride 8 and every depthwise kernel.

    The first see the most pixels and need no retuning. The gradient of the second has no fast
    CPU kernel: it took a third of each step.
    """
    early: list[nn.Module] = []

    def note_if_early(layer: nn.Module, _inputs: object, output: Tensor) -> None:
        if output.shape[-1] >= _PROBE // _FROZEN_STRIDE:
            early.append(layer)

    layers = [m for m in backbone.modules() if isinstance(m, nn.Conv2d | nn.BatchNorm2d)]
    hooks = [layer.register_forward_hook(note_if_early) for layer in layers]
    with torch.no_grad():
        backbone.eval()(backbone.mean.new_zeros(1, 3, _PROBE, _PROBE))
    for hook in hooks:
        hook.remove()
    backbone.train()
    for layer in layers:
        if layer in early or (isinstance(layer, nn.Conv2d) and layer.groups == layer.in_channels):
            layer.requires_grad_(False).eval()
