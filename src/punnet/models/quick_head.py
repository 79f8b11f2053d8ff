"""The quick detector: a small head on frozen patch features, in which every patch gives a box."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torchvision.ops import box_iou

from punnet.models.export import WEIGHTS_FILE, Input, save_graph, to_graph
from punnet.models.features.backbone import LAYER_WIDTH, LAYERS, PATCH, backbone_graph
from punnet.scoring.engine import openvino, read_graph
from punnet.scoring.runtime import GRAPH_FILE

_FEATURES = LAYER_WIDTH * len(LAYERS)
_COMPONENTS = 256
_WIDTH = 48
_DEPTH = 4
_CANDIDATES = 600
_VOTING_IOU = 0.5
_FADE_IOU = (0.25, 0.7)


class QuickHead(nn.Module):
    """Works on the leading principal components of the features, which `fit_projection` finds."""

    mean: Tensor
    projection: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(_FEATURES))
        self.register_buffer("projection", torch.zeros(_FEATURES, _COMPONENTS))
        self.entry = nn.Sequential(nn.Dropout2d(0.2), nn.Conv2d(_COMPONENTS, _WIDTH, 1))
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1, bias=False),
                nn.BatchNorm2d(_WIDTH),
                nn.SiLU(),
            )
            for _ in range(_DEPTH)
        )
        self.exit = nn.Conv2d(_WIDTH, 5, 1)
        self.exit.weight.data *= 0.1
        self.exit.bias = nn.Parameter(torch.tensor([0.5, 0.5, 0.5, 0.5, -4]))  # fruit is rare

    def fit_projection(self, patches: Tensor) -> None:
        """Find the components of (N, C) patch features, scaled to a mean variance of one."""
        variances, directions = torch.linalg.eigh(patches.T.cov(correction=0))
        spread = variances[-_COMPONENTS:].mean().clamp(min=1e-6).sqrt()
        self.mean.copy_(patches.mean(dim=0))
        self.projection.copy_(directions[:, -_COMPONENTS:] / spread)

    def project(self, features: Tensor) -> Tensor:
        """(N, H, W, C) features to (N, components, H, W)."""
        return ((features - self.mean) @ self.projection).permute(0, 3, 1, 2)

    def boxes(self, components: Tensor) -> tuple[Tensor, Tensor]:
        """(N, H × W, 4) xyxy counted in patches, and (N, H × W) logits."""
        hidden = self.entry(components)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        raw = self.exit(hidden).float().flatten(2).transpose(1, 2)
        centres = patch_centres(components.shape[2], components.shape[3])
        reach = raw[..., :4].clamp(max=5).exp()
        return torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], dim=2), raw[..., 4]

    def forward(self, features: Tensor) -> Tensor:
        """(1, H, W, C) features to (1, A, 5): xyxy in pixels, and confidence."""
        xyxy, logits = self.boxes(self.project(features))
        return vote(xyxy[0] * PATCH, logits[0].sigmoid())[None]


def patch_centres(rows: int, columns: int) -> Tensor:
    """(rows × columns, 2) x and y, counted in patches."""
    y, x = torch.meshgrid(torch.arange(rows), torch.arange(columns), indexing="ij")
    return torch.stack([x, y], dim=2).reshape(-1, 2).float() + 0.5


def vote(xyxy: Tensor, confidence: Tensor) -> Tensor:
    """The surest of (N, 4) boxes as (A, 5), each averaged with those that agree with it.

    A box then fades as it overlaps a surer one. The patches of one fruit disagree too much for the
    scorer's NMS alone to remove the doubles.
    """
    # A small picture has fewer patches than there are candidates.
    confidence, order = torch.cat([confidence, torch.zeros(_CANDIDATES)]).topk(_CANDIDATES)
    xyxy = torch.cat([xyxy, torch.tensor([-99.0, -99, 0, 0]).expand(_CANDIDATES, 4)])[order]
    overlap = box_iou(xyxy, xyxy)
    say = (overlap > _VOTING_IOU) * overlap * confidence
    # Averaging differences, not coordinates, keeps whole pixels exact in bf16.
    pulls = (say * (xyxy.T[:, None] - xyxy.T[..., None])).sum(dim=2) / (say.sum(dim=1) + 1e-6)
    xyxy = xyxy + pulls.T
    low, high = _FADE_IOU
    fade = ((high - box_iou(xyxy, xyxy).triu(1).amax(dim=0)) / (high - low)).clamp(0, 1)
    return torch.cat([xyxy, (confidence * fade)[:, None]], dim=1)


def save_quick_detector(head: QuickHead, folder: Path) -> None:
    """Write the head's weights, and one graph from picture to boxes.

    The head is joined to the backbone's exported graph, which spares loading that into torch.
    """
    back = to_graph(head, Input(torch.zeros(1, 2, 3, _FEATURES), (1, -1, -1, _FEATURES)))
    front = read_graph(backbone_graph())
    with openvino() as ov:
        front.reshape([1, -1, -1, 3])
        back.get_parameters()[0].output(0).replace(front.get_results()[0].input_value(0))
        whole = ov.Model(back.get_results(), front.get_parameters())
    save_graph(whole, folder / GRAPH_FILE, half=True)
    torch.save(head.state_dict(), folder / WEIGHTS_FILE)
