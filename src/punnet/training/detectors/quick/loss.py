"""The quick detector's training examples and loss.

Examples are windows resampled from feature maps, which augments them without running the backbone.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from punnet.core.boxes import Boxes, areas, clip
from punnet.models.quick_head import QuickHead
from punnet.training.detectors.cells import assign, box_loss, cell_centres
from punnet.training.loop.hardware import mixed_precision

SIDE = 16
_BATCH = 6
_ON_FRUIT = 0.4
_ZOOM = 0.3
_STRETCH = 0.15
_NOISE = 0.2
_MIN_VISIBLE = 0.2


def batch_loss(
    head: QuickHead, maps: Sequence[tuple[Tensor, Boxes]], random: np.random.Generator
) -> Tensor:
    """The loss on random windows of (C, H, W) projected `maps`, given with their boxes."""
    drawn = (maps[index] for index in random.integers(len(maps), size=_BATCH))
    windows = [window(components, boxes, random) for components, boxes in drawn]
    inputs = torch.stack([components for components, _ in windows])
    inputs = inputs + _NOISE * torch.randn(*inputs.shape[:2], 1, 1)
    with mixed_precision(inputs.device):
        xyxy, logits = head.boxes(inputs.contiguous(memory_format=torch.channels_last))
    return box_loss(xyxy, logits, [assign(boxes, SIDE) for _, boxes in windows])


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
    grid = ((cell_centres(SIDE) - SIDE / 2) / zoom + middle) / size * 2 - 1
    places = torch.from_numpy(grid).float().view(1, SIDE, SIDE, 2)
    part = functional.grid_sample(components[None], places, align_corners=False)[0]
    whole = np.sort((xyxy.reshape(-1, 2, 2) - middle) * zoom + SIDE / 2, axis=1).reshape(-1, 4)
    seen = clip(whole, SIDE, SIDE)
    return part, seen[areas(seen) > _MIN_VISIBLE * areas(whole)]
