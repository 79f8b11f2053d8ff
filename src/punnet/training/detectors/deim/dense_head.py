"""A head for training alone, in which every cell on a fruit predicts it. It is ours, not DEIM's.

One match for each fruit gives a backbone with random weights too little to learn from in a short
run. RT-DETRv3 and Co-DETR add such a head for the same reason.
"""

import torch
from torch import Tensor, nn
from torchvision.ops import generalized_box_iou_loss

from punnet.models.deim.dfine import WIDTH
from punnet.models.deim.network import Targets
from punnet.training.detectors.deim.loss import matchability_aware, paired_iou
from punnet.training.detectors.deim.matching import corners

_CORE = 0.75  # of a fruit's radius
_WEIGHT = 8


class DenseHead(nn.Module):
    """Works on the neck's finer map."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.layer = nn.Linear(WIDTH, 4 + classes)
        nn.init.normal_(self.layer.weight, std=0.01)
        self.layer.bias = nn.Parameter(torch.tensor([0.0] * 4 + [-4.0] * classes))

    def forward(self, level: Tensor, targets: Targets) -> Tensor:
        """The loss on a square (N, C, S, S) map."""
        side = level.shape[2]
        raw = self.layer(level.flatten(2).transpose(1, 2))
        steps = torch.arange(side, device=level.device) + 0.5
        centres = torch.cartesian_prod(steps, steps).flip(1)
        rows = []
        for picture, target in enumerate(targets):
            cell, fruit = _cells_on_fruit(centres, target["boxes"] * side)
            share = 1 / fruit.bincount()[fruit].sqrt()  # so that small fruit count too
            own = target["boxes"][fruit] * side, target["class_labels"][fruit], share
            rows.append((torch.full_like(cell, picture), cell, *own))
        pictures, cells, wanted, classes, shares = map(torch.cat, zip(*rows, strict=True))
        shift, size = raw[pictures, cells, :4].chunk(2, 1)
        found = corners(torch.cat([centres[cells] + shift, 2 * size.clamp(max=4).exp()], 1))
        iou = paired_iou(found, corners(wanted))
        finding = matchability_aware(raw[..., 4:], (pictures, cells), classes, iou)
        misfit = generalized_box_iou_loss(found, corners(wanted)) @ shares
        loss: Tensor = finding / max(len(cells), 1) + misfit / shares.sum().clamp(min=1)
        return _WEIGHT * loss


def _cells_on_fruit(centres: Tensor, cxcywh: Tensor) -> tuple[Tensor, Tensor]:
    """The cells in some fruit's core, and the fruit of each. Every core reaches a cell."""
    radii = (cxcywh[:, 2:] * _CORE / 2).clamp(min=0.75)
    distances = ((centres[:, None] - cxcywh[:, :2]) / radii).square().sum(2)
    distance, fruit = nn.functional.pad(distances, (0, 1), value=1).min(1)
    cell = (distance < 1).nonzero()[:, 0]
    return cell, fruit[cell]
