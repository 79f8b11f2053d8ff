"""The quick detector's training examples and loss.

Examples are windows resampled from feature maps, which augments them without running the backbone.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from punnet.core.boxes import Boxes, areas, clip
from punnet.models.quick_head import QuickHead, patch_centres
from punnet.training.loop.hardware import mixed_precision

SIDE = 16
_BATCH = 6
_ON_FRUIT = 0.4
_ZOOM = 0.3
_STRETCH = 0.15
_NOISE = 0.2
_MIN_VISIBLE = 0.2
_BOX_WEIGHT = 4
_CENTRES = patch_centres(SIDE, SIDE).numpy()


def batch_loss(
    head: QuickHead, maps: Sequence[tuple[Tensor, Boxes]], random: np.random.Generator
) -> Tensor:
    """The loss on random windows of (C, H, W) projected `maps`, given with their boxes."""
    drawn = (maps[index] for index in random.integers(len(maps), size=_BATCH))
    windows = [window(components, boxes, random) for components, boxes in drawn]
    inputs = torch.stack([components for components, _ in windows])
    inputs = inputs + _NOISE * torch.randn(*inputs.shape[:2], 1, 1)
    wanted, centrality, share = (
        torch.from_numpy(np.stack(part)).float()
        for part in zip(*(assign(xyxy) for _, xyxy in windows), strict=True)
    )
    with mixed_precision(inputs.device):
        xyxy, logits = head.boxes(inputs.contiguous(memory_format=torch.channels_last))
    on_fruit = centrality > 0
    misfit = generalized_box_iou_loss(xyxy[on_fruit], wanted[on_fruit])
    # Quality focal loss (Li et al., 2020): a patch should be as sure as its box is good.
    quality = centrality.clone()
    quality[on_fruit] *= (1 - misfit.detach()).clamp(min=0.1).sqrt()
    surprise = functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    finding = (surprise * (logits.sigmoid() - quality).abs()).sum() / centrality.sum().clamp(min=1)
    weights = (centrality * share).sqrt()[on_fruit]
    loss: Tensor = finding + _BOX_WEIGHT * (misfit * weights).sum() / weights.sum().clamp(min=1)
    return loss


def window(components: Tensor, xyxy: Boxes, random: np.random.Generator) -> tuple[Tensor, Boxes]:
    """A zoomed and perhaps flipped (C, SIDE, SIDE) part of a map, and the boxes seen in it."""
    size = np.array(components.shape[:0:-1])
    zoom = np.exp(
        random.uniform(-_ZOOM, _ZOOM) + random.uniform(-_STRETCH, _STRETCH) * np.array([1, -1])
    )
    reach = SIDE / 2 / zoom
    middle = reach + random.random(2) * (size - 2 * reach)
    if len(xyxy) and random.random() < _ON_FRUIT:
        middle = (
            random.choice(xyxy).reshape(2, 2).mean(axis=0) + random.uniform(-0.7, 0.7, 2) * reach
        )
        middle = middle.clip(np.minimum(reach, size - reach), np.maximum(reach, size - reach))
    zoom *= random.choice((-1, 1), 2)
    grid = ((_CENTRES - SIDE / 2) / zoom + middle) / size * 2 - 1
    places = torch.from_numpy(grid).float().view(1, SIDE, SIDE, 2)
    part = functional.grid_sample(components[None], places, align_corners=False)[0]
    whole = np.sort((xyxy.reshape(-1, 2, 2) - middle) * zoom + SIDE / 2, axis=1).reshape(-1, 4)
    seen = clip(whole, SIDE, SIDE)
    return part, seen[areas(seen) > _MIN_VISIBLE * areas(whole)]


def assign(xyxy: Boxes) -> tuple[Boxes, NDArray[np.float64], NDArray[np.float64]]:
    """For each of a window's patches: its fruit's box, its centrality, and its share of the fruit.

    Centrality is 1 for a fruit's most central patch and 0 outside every fruit's ellipse. A fruit's
    shares add up to 1, so that small fruit count too.
    """
    if not len(xyxy):
        return np.zeros((SIDE**2, 4)), np.zeros(SIDE**2), np.zeros(SIDE**2)
    # However small a fruit is, its ellipse reaches the centre of a patch.
    radii = ((xyxy[:, 2:] - xyxy[:, :2]) / 2).clip(0.75)
    distances = (((_CENTRES[:, None] - (xyxy[:, :2] + xyxy[:, 2:]) / 2) / radii) ** 2).sum(axis=2)
    fruit, distance = distances.argmin(axis=1), distances.min(axis=1)
    nearness = np.exp(-distance / 0.7) * (distance < 1)
    peaks = np.full(len(xyxy), 1e-9)
    np.maximum.at(peaks, fruit, nearness)
    totals = np.bincount(fruit, nearness, len(xyxy)).clip(1e-9)
    return xyxy[fruit], nearness / peaks[fruit], nearness / totals[fruit]
