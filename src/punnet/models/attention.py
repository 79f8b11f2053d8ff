"""The attention modules that RGHD table 5 compares. SE and CBAM are timm's."""

from timm.layers.cbam import CbamModule
from timm.layers.squeeze_excite import SEModule
from torch import nn

from punnet.core.settings.training import Attention
from punnet.models.egsa import EGSA


def attention_module(kind: Attention, channels: int) -> nn.Module:
    """Reweights (N, `channels`, H, W) features."""
    if kind in ("none", "egsa"):
        return EGSA() if kind == "egsa" else nn.Identity()
    # The usual sixteenth would leave these narrow stages a single hidden channel.
    module = (SEModule if kind == "se" else CbamModule)(
        channels, rd_channels=max(8, channels // 16)
    )
    # Their gates start half shut and EGSA's open, which alone would favour EGSA when pretrained.
    opening = 2.0 if kind == "se" else 4.0
    module.register_forward_hook(lambda _module, _inputs, gated: gated * opening)
    return module
