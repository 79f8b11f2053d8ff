"""Multi-scale feature enhancement, the neck's fusion block. The wiring is our reconstruction."""

from torch import Tensor, nn

from punnet.core.settings.deim import DeimParts
from punnet.models.deim.layers import pointwise
from punnet.models.deim.mona import Mona
from punnet.models.deim.sefn import SEFN
from punnet.models.deim.ssfusion import SSFusion


class MSFE(nn.Module):
    """(N, 2C, H, W) to (N, C, H, W): SSFusion, Mona, SEFN, Mona, less those switched off."""

    def __init__(self, channels: int, parts: DeimParts) -> None:
        super().__init__()
        self.enter = nn.Sequential(
            pointwise(2 * channels, channels, bias=False), nn.BatchNorm2d(channels), nn.SiLU()
        )
        self.ssfusion = SSFusion(channels) if parts.ssfusion else nn.Identity()
        self.sefn = SEFN(channels) if parts.sefn else None
        self.first_mona, self.second_mona = (
            Mona(channels, parts.mona_width) if parts.mona else nn.Identity() for _ in range(2)
        )

    def forward(self, features: Tensor) -> Tensor:
        before = self.enter(features)
        mixed = self.first_mona(self.ssfusion(before))
        enhanced: Tensor = self.second_mona(self.sefn(mixed, before) if self.sefn else mixed)
        return enhanced
