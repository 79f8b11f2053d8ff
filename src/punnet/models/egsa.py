"""Edge-Guided Spatial Attention (RGHD section 2.4.3, equation 3).

The paper does not say what the Sobel operator reads or how its output is normalised. Ours: the
magnitude on the channel mean, min–max scaled per sample. Starting almost open is ours too.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_EPSILON = 1e-6


class EGSA(nn.Module):
    """Reweights (N, C, H, W) features by a map made from their mean and its edges."""

    sobel: Tensor

    def __init__(self) -> None:
        super().__init__()
        across = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]])
        self.register_buffer("sobel", torch.stack([across, across.T])[:, None], persistent=False)
        self.mix = nn.Conv2d(2, 1, 1)
        # A flat map near 1 leaves a pretrained backbone's features as they were.
        self.mix.load_state_dict({"weight": torch.zeros(1, 2, 1, 1), "bias": torch.tensor([3.0])})

    def forward(self, features: Tensor) -> Tensor:
        structure = features.mean(1, keepdim=True)
        slopes = F.conv2d(F.pad(structure, (1, 1, 1, 1), mode="replicate"), self.sobel)
        edges = (slopes.square().sum(1, keepdim=True) + _EPSILON).sqrt()
        low, high = edges.amin((2, 3), keepdim=True), edges.amax((2, 3), keepdim=True)
        hint = (edges - low) / (high - low + _EPSILON)
        return features * torch.sigmoid(self.mix(torch.cat([structure, hint], 1)))
