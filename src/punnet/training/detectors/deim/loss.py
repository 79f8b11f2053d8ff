"""DEIM's loss: 1 MAL + 5 L1 + 2 GIoU + 0.15 FGL + 1.5 DDF, on every layer's output.

transformers has these terms too, but needs a class for every box and takes one layer at a time.
Here each layer keeps its own matches for the box terms, where DEIM pools them.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, kl_div
from torchvision.ops import generalized_box_iou_loss
from transformers.loss.loss_d_fine import bbox2distance

from punnet.models.deim.network import DeimCmfNet, Targets
from punnet.training.detectors.deim.matching import (
    Pairs,
    corners,
    denoising_pairs,
    match,
    with_any_fruit,
)

GAMMA = 1.5
_TEMPERATURE = 5


def matchability_aware(
    logits: Tensor, at: tuple[Tensor, ...], classes: Tensor, iou: Tensor
) -> Tensor:
    """MAL, summed over (…, K) logits. Those `at` the M matches should score their (M,) `iou`.

    A match of class K has no grade: only its being a fruit at all is scored.
    """
    logits, ungraded = with_any_fruit(logits), logits.shape[-1]
    wanted, weight = torch.zeros_like(logits), logits.detach().sigmoid() ** GAMMA
    weight[..., ungraded] = 0
    weight[at] *= (classes != ungraded)[:, None]
    weight[(*at, classes)], wanted[(*at, classes)] = 1, iou.detach() ** GAMMA
    return binary_cross_entropy_with_logits(logits, wanted, weight, reduction="sum")


def paired_iou(one: Tensor, other: Tensor) -> Tensor:
    """(M,) IoU of each of (M, 4) xyxy boxes with its partner."""
    shared = (one[:, 2:].minimum(other[:, 2:]) - one[:, :2].maximum(other[:, :2])).clamp(min=0)
    areas = (one[:, 2:] - one[:, :2]).prod(1) + (other[:, 2:] - other[:, :2]).prod(1)
    return shared.prod(1) / (areas - shared.prod(1)).clamp(min=1e-9)


def deim_loss(network: DeimCmfNet, decoded: Any, targets: Targets) -> Tensor:
    """The loss for each fruit, from what `network.decode` gave in training."""
    fruit = {key: torch.cat([target[key] for target in targets]) for key in targets[0]}
    # Every cell is matched, not only those chosen as queries: at first that choice is blind.
    proposals = (
        decoded.enc_outputs_class[:, None],
        decoded.enc_outputs_coord_logits[:, None].sigmoid(),
    )
    total = _detection(*proposals, match(*proposals, targets), fruit)[0]

    noise = decoded.denoising_meta_values
    first = noise["dn_num_split"][0] if noise else 0
    logits, boxes = decoded.intermediate_logits, decoded.intermediate_reference_points
    pairs = match(logits[:, :, first:], boxes[:, :, first:], targets)
    total += _decoder(network, decoded, slice(first, None), pairs, fruit)
    if noise:
        pairs = denoising_pairs(noise["dn_positive_idx"], targets, logits.shape[1])
        total += _decoder(network, decoded, slice(first), pairs, fruit) / noise["dn_num_group"]
    return total / max(len(fruit["boxes"]), 1)


def _detection(
    logits: Tensor, boxes: Tensor, pairs: Pairs, fruit: dict[str, Tensor]
) -> tuple[Tensor, Tensor]:
    """MAL, L1 and GIoU summed, and each match's IoU."""
    found, wanted = boxes[pairs.at], fruit["boxes"][pairs.fruit]
    iou = paired_iou(corners(found.detach()), corners(wanted))
    loss = matchability_aware(logits, pairs.at, fruit["class_labels"][pairs.fruit], iou)
    loss += 2 * generalized_box_iou_loss(corners(found), corners(wanted), "sum")
    return loss + 5 * (found - wanted).abs().sum(), iou


def _decoder(
    network: DeimCmfNet, decoded: Any, queries: slice, pairs: Pairs, fruit: dict[str, Tensor]
) -> Tensor:
    logits = decoded.intermediate_logits[:, :, queries]
    loss, iou = _detection(
        logits, decoded.intermediate_reference_points[:, :, queries], pairs, fruit
    )

    # The first output is the preliminary head's, which has no distributions over its edges.
    refined = pairs.layer > 0
    at, iou = (pairs.picture[refined], pairs.layer[refined] - 1, pairs.query[refined]), iou[refined]
    edges = decoded.intermediate_predicted_corners[:, :, queries].unflatten(3, (4, -1))
    start = decoded.initial_reference_points[:, :, queries][at]
    wanted = corners(fruit["boxes"][pairs.fruit[refined]])
    localisation = _fine_grained(network, edges[at], start, wanted) @ iou
    distillation = _distillation(edges, logits[:, -1], at, iou) * len(fruit["boxes"])
    return loss + 0.15 * localisation + 1.5 * distillation


def _fine_grained(network: DeimCmfNet, edges: Tensor, start: Tensor, wanted: Tensor) -> Tensor:
    """(M,) FGL: each of (M, 4, bins) edges should lie on the two bins beside the true edge."""
    decoder, logits = network.model.decoder, edges.flatten(0, 1)
    place, right, left = bbox2distance(
        start, wanted, decoder.max_num_bins, decoder.reg_scale, decoder.up
    )
    loss: Tensor = left * cross_entropy(logits, place.long(), reduction="none")
    loss += right * cross_entropy(logits, place.long() + 1, reduction="none")
    return loss.view(-1, 4).sum(1)


def _distillation(edges: Tensor, last: Tensor, at: tuple[Tensor, ...], iou: Tensor) -> Tensor:
    """DDF: earlier layers' (N, L, Q, 4, bins) edges learn from the last's, where that is sure."""
    softened = (edges / _TEMPERATURE).log_softmax(4)
    teacher = softened[:, -1:].detach().expand_as(softened)
    gap = kl_div(softened, teacher, reduction="none", log_target=True).sum(4).mean(3)
    weight = last.detach().sigmoid().amax(2)[:, None].repeat(1, edges.shape[1], 1)
    matched = torch.zeros_like(weight, dtype=torch.bool)
    weight[at], matched[at] = iou, True
    # The matched few and the unmatched many each count by the root of their number.
    roots = torch.stack([(~matched).sum(), matched.sum()]).clamp(min=1).sqrt()
    weight /= roots[matched.long()] * roots.sum()
    return (gap * weight).sum() * edges.shape[1] * _TEMPERATURE**2
