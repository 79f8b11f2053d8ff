"""Pairs queries with labelled fruit, one to one."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn.functional import logsigmoid
from torchvision.ops import box_convert, generalized_box_iou

from punnet.models.deim.network import Targets


@dataclass(frozen=True, slots=True)
class Pairs:
    """M matches: the (M,) `picture`, `layer` and `query` of each, and its `fruit`.

    Fruit are counted through the whole batch.
    """

    picture: Tensor
    layer: Tensor
    query: Tensor
    fruit: Tensor

    @property
    def at(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.picture, self.layer, self.query


def corners(cxcywh: Tensor) -> Tensor:
    xyxy: Tensor = box_convert(cxcywh, "cxcywh", "xyxy")
    return xyxy


def with_any_fruit(logits: Tensor) -> Tensor:
    """(…, K) logits with one more, of being a fruit of any class.

    Its gradient moves all K alike, so a fruit without a grade teaches nothing about ripeness.
    """
    level = logits.mean(-1, keepdim=True)
    return torch.cat([logits, level + (logits.logsumexp(-1, keepdim=True) - level).detach()], -1)


@torch.no_grad()
def match(logits: Tensor, boxes: Tensor, targets: Targets) -> Pairs:
    """The cheapest pairing in each layer, of (N, L, Q, K) logits and (N, L, Q, 4) cxcywh boxes.

    The costs are DEIM's: 2 × focal + 5 × L1 + 2 × GIoU.
    """
    logits = with_any_fruit(logits)
    sure = logits.sigmoid()
    focal = 0.75 * sure**2 * logsigmoid(-logits) - 0.25 * (1 - sure) ** 2 * logsigmoid(logits)
    rows, first = [np.empty((4, 0), np.int64)], 0
    for picture, target in enumerate(targets):
        found, wanted = boxes[picture].flatten(0, 1), target["boxes"]
        cost = 5 * torch.cdist(found, wanted, p=1)
        cost -= 2 * generalized_box_iou(corners(found), corners(wanted))
        cost = cost.unflatten(0, boxes.shape[1:3]) + 2 * focal[picture][..., target["class_labels"]]
        for layer, costs in enumerate(cost.nan_to_num(100, 100, 100).cpu().numpy()):
            query, fruit = linear_sum_assignment(costs)
            rows.append(np.stack(np.broadcast_arrays(picture, layer, query, first + fruit)))
        first += len(wanted)
    return Pairs(*torch.from_numpy(np.hstack(rows)).to(logits.device))


def denoising_pairs(positives: list[Tensor], targets: Targets, layers: int) -> Pairs:
    """Each picture's `positives` are queries made from its fruit in order, group after group."""
    rows, first = [], 0
    for picture, (query, target) in enumerate(zip(positives, targets, strict=True)):
        count = len(target["boxes"])
        fruit = first + torch.arange(len(query), device=query.device) % max(count, 1)
        for layer in range(layers):
            same = torch.ones_like(query)
            rows.append(torch.stack([same * picture, same * layer, query, fruit]))
        first += count
    return Pairs(*torch.hstack(rows))
