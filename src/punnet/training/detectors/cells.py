"""The loss of a detector in which every cell of a grid gives one box and its confidence."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from punnet.core.boxes import Boxes
from punnet.models.quick_head import patch_centres

_BOX_WEIGHT = 4
_TINY = 1e-12


class Assignment(NamedTuple):
    """For each of A cells: the row of its `fruit`, that fruit's box, and how much it is to say.

    `say` is 1 for a fruit's best cell, at first the most central, and 0 outside every fruit's
    ellipse. A fruit's `share`s add up to 1, so that small fruit count too.
    """

    fruit: NDArray[np.intp]
    xyxy: Boxes
    say: NDArray[np.float64]
    share: NDArray[np.float64]


@cache
def cell_centres(side: int) -> NDArray[np.float32]:
    return patch_centres(side, side).numpy()


def assign(xyxy: Boxes, side: int) -> Assignment:
    """Share a square of `side` × `side` cells among (N, 4) boxes, which are counted in cells."""
    if not len(xyxy):
        nothing = np.zeros(side**2)
        return Assignment(nothing.astype(np.intp), np.zeros((side**2, 4)), nothing, nothing)
    # However small a fruit is, its ellipse reaches the centre of a cell.
    middles, radii = (xyxy[:, :2] + xyxy[:, 2:]) / 2, ((xyxy[:, 2:] - xyxy[:, :2]) / 2).clip(0.75)
    distances = (((cell_centres(side)[:, None] - middles) / radii) ** 2).sum(axis=2)
    fruit, distance = distances.argmin(axis=1), distances.min(axis=1)
    return _by_merit(fruit, xyxy[fruit], np.exp(-distance / 0.7) * (distance < 1))


def favour_best(assigned: Assignment, xyxy: Tensor, logits: Tensor) -> Assignment:
    """Give more say to the cells whose (A, 4) boxes and (A,) logits are already good.

    A half-hidden fruit is seen best away from its middle (task alignment; Feng et al., 2021).
    """
    on_fruit = assigned.say > 0
    boxes, logits = (one.detach().cpu().double()[torch.tensor(on_fruit)] for one in (xyxy, logits))
    misfit = generalized_box_iou_loss(boxes, torch.from_numpy(assigned.xyxy[on_fruit]))
    merit = np.sqrt(assigned.say)
    merit[on_fruit] *= ((1 - misfit).clamp(min=0.1) ** 4 * logits.sigmoid().sqrt()).numpy()
    favoured = _by_merit(assigned.fruit, assigned.xyxy, merit)
    # A fruit that a model boxed unsurely has less say in all, and keeps that.
    return favoured._replace(say=favoured.say * _peaks(assigned.fruit, assigned.say))


def _by_merit(fruit: NDArray[np.intp], xyxy: Boxes, merit: NDArray[np.float64]) -> Assignment:
    totals = np.bincount(fruit, merit).clip(_TINY)[fruit]
    return Assignment(fruit, xyxy, merit / _peaks(fruit, merit), merit / totals)


def _peaks(fruit: NDArray[np.intp], values: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each cell, the largest value among the cells of its fruit."""
    peaks = np.full(fruit.max() + 1, _TINY)
    np.maximum.at(peaks, fruit, values)
    return peaks[fruit]


def box_loss(xyxy: Tensor, logits: Tensor, assigned: Sequence[Assignment]) -> Tensor:
    """Of B pictures' (B, A, 4) boxes and (B, A) logits."""
    _, wanted, say, share = (
        torch.from_numpy(np.stack(part)).to(xyxy) for part in zip(*assigned, strict=True)
    )
    on_fruit = say > 0
    misfit = generalized_box_iou_loss(xyxy[on_fruit], wanted[on_fruit])
    # Quality focal loss (Li et al., 2020): a cell should be as sure as its box is good.
    quality = say.clone()
    quality[on_fruit] *= (1 - misfit.detach()).clamp(min=0.1).sqrt()
    surprise = functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    finding = (surprise * (logits.sigmoid() - quality).abs()).sum() / say.sum().clamp(min=1)
    weights = (say * share).sqrt()[on_fruit]
    loss: Tensor = finding + _BOX_WEIGHT * (misfit * weights).sum() / weights.sum().clamp(min=1)
    return loss
