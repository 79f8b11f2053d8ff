"""Trains DEIM-CMFNet in Punnet's own loop.

Whatever the preset, the rate warms up and then falls with the time left, and the saved weights
are a moving average. Departing from DEIM, every cell of the encoder is matched with the fruit.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.ops import box_convert

from punnet.core.labelled import LabelledPhoto
from punnet.core.settings.deim import DeimRecipe
from punnet.models.backbones import from_pixels
from punnet.models.deim.network import DeimCmfNet, Targets
from punnet.training.detectors.deim.dense_head import DenseHead
from punnet.training.detectors.deim.loss import deim_loss
from punnet.training.detectors.deim.pictures import draw_batch
from punnet.training.loop.fit import TrainingRun, fit, steps_for
from punnet.training.loop.hardware import has_bfloat16, mixed_precision
from punnet.training.loop.optimiser import Optimiser
from punnet.training.loop.working_set import WorkingSet
from punnet.training.samples.mosaics import Picture, load_picture

RATES = {"adamw": 1e-3, "muon": 2e-3, "sgd": 1e-3}
PRETRAINED_RATE = 4e-4


def train_deim(
    network: DeimCmfNet,
    photos: Sequence[LabelledPhoto],
    levels: Sequence[str],
    recipe: DeimRecipe,
    run: TrainingRun,
    *,
    size: int,
    pretrained: bool,
) -> tuple[dict[str, Any], list[str]]:
    """Train `network` in place on complete `photos`. Gives the recipe followed, and notes."""
    random, device = np.random.default_rng(run.seed), torch.device(run.device)
    pictures = WorkingSet(photos, lambda photo: [load_picture(photo, size, levels)], random)
    dense = DenseHead(max(len(levels), 1))
    learners = (
        nn.ModuleList([network, dense]).train().to(device).to(memory_format=torch.channels_last)
    )
    network.model.config.num_denoising = recipe.denoising

    def next_loss(done: float) -> Tensor:
        pictures.refresh()
        batch = draw_batch(pictures, recipe, size, done, random)
        pixels = torch.from_numpy(np.stack([picture.pixels for picture in batch])).to(device)
        targets = as_targets(batch, device)
        with mixed_precision(device):
            maps = network.encode(from_pixels(pixels))
        queries = max(recipe.queries, *(2 * len(picture.xyxy) for picture in batch))
        loss = deim_loss(network, network.decode(maps, queries, targets), targets)
        return loss + dense(maps[0], targets) if recipe.dense_head else loss

    # Muon learns more from each step of a random start, but does its own arithmetic in bf16.
    method = recipe.optimiser or ("muon" if has_bfloat16(device) and not pretrained else "adamw")
    rate = recipe.rate or (PRETRAINED_RATE if pretrained else RATES[method])
    rates = {network.model.backbone: rate / 2 if pretrained else rate, learners: rate}
    most = steps_for(len(photos), recipe.passes, recipe.batch)
    optimiser = Optimiser(rates, method, recipe.model_copy(update={"rate": None}))
    steps = fit(learners, optimiser, next_loss, run, most)
    followed = recipe.model_dump(exclude={"weights", "size"}) | optimiser.followed | {"rate": rate}
    return followed | {"steps": steps, "photos": len(photos)}, pictures.notes


def as_targets(batch: Sequence[Picture], device: torch.device) -> Targets:
    targets = []
    for picture in batch:
        xyxy = torch.tensor(picture.xyxy / len(picture.pixels), dtype=torch.float32, device=device)
        classes = torch.tensor(picture.classes, dtype=torch.long, device=device)
        targets.append({"boxes": box_convert(xyxy, "xyxy", "cxcywh"), "class_labels": classes})
    return targets
