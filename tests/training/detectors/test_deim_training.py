from math import log

import numpy as np
import pytest
import torch
from torch import nn
from transformers import Deimv2Config
from transformers.loss.loss_deimv2 import Deimv2Loss

from punnet.core.settings.deim import DeimRecipe
from punnet.models.deim.dfine import random_dfine
from punnet.training.detectors.deim import loss as deim_loss
from punnet.training.detectors.deim.loss import matchability_aware, paired_iou
from punnet.training.detectors.deim.matching import corners, match
from punnet.training.detectors.deim.pictures import draw_batch
from punnet.training.loop.fast_gradients import QuickGradients
from punnet.training.loop.optimiser import Optimiser
from punnet.training.loop.working_set import WorkingSet
from punnet.training.samples.mosaics import Picture

FIRST = (torch.tensor([0]),)


def test_mal_by_hand():
    logits = torch.tensor([[0.8, 0.25], [0.04, 0.09]]).logit()
    loss = matchability_aware(logits, FIRST, torch.tensor([0]), torch.tensor([0.64]))
    matched = -0.512 * log(0.8) - 0.488 * log(0.2)
    others = -0.125 * log(0.75) - 0.008 * log(0.96) - 0.027 * log(0.91)
    assert loss.item() == pytest.approx(matched + others)


def test_an_ungraded_fruit_raises_every_class_alike():
    logits = torch.tensor([[-1.0, -3.0, -5.0]], requires_grad=True)
    matchability_aware(logits, FIRST, torch.tensor([3]), torch.tensor([0.9])).backward()
    assert logits.grad[0, 0] < 0
    assert len(set(logits.grad[0].tolist())) == 1


def test_matches_and_terms_are_those_of_transformers():
    torch.manual_seed(0)
    theirs = Deimv2Loss(Deimv2Config(num_labels=3, focal_loss_gamma=1.5, mal_alpha=None))
    logits, edges = torch.randn(1, 1, 12, 3), torch.randn(1, 2, 12, 4, 33)
    boxes, start = 0.3 + 0.2 * torch.rand(2, 1, 1, 12, 4)
    targets = [{"boxes": 0.3 + 0.2 * torch.rand(4, 4), "class_labels": torch.tensor([0, 2, 1, 2])}]
    outputs = {"logits": logits[:, 0], "pred_boxes": boxes[:, 0], "ref_points": start[:, 0]}
    outputs |= {"pred_corners": edges[:, 0].flatten(2), "teacher_corners": edges[:, 1].flatten(2)}
    outputs["teacher_logits"] = logits[:, 0]
    theirs.matcher.gamma = 2
    indices, pairs = theirs.matcher(outputs, targets), match(logits, boxes, targets)
    assert [pairs.query.tolist(), pairs.fruit.tolist()] == [part.tolist() for part in indices[0]]

    wanted = theirs.loss_local(outputs, targets, indices, 1)
    wanted |= theirs.loss_labels_mal(outputs, targets, indices, 1)
    true, classes = corners(targets[0]["boxes"][pairs.fruit]), targets[0]["class_labels"]
    iou = paired_iou(corners(boxes[pairs.at]), true)
    mal = matchability_aware(logits, pairs.at, classes[pairs.fruit], iou)
    fgl = deim_loss._fine_grained(random_dfine(3, "silu"), edges[pairs.at], start[pairs.at], true)
    both = tuple(part.repeat(2) for part in pairs.at)
    both[1][4:] = 1
    ddf = deim_loss._distillation(edges, logits[:, 0], both, iou.repeat(2))
    ours = {"loss_mal": mal, "loss_fgl": fgl @ iou, "loss_ddf": ddf}
    torch.testing.assert_close(ours, wanted)


@pytest.mark.parametrize(
    ("size", "dilation", "stride"), [(9, 1, 1), (5, 2, 1), (3, 4, 1), (3, 1, 2)]
)
def test_quick_gradients_are_torchs(size, dilation, stride):
    layer = nn.Conv2d(6, 6, size, stride, dilation * (size // 2), dilation, groups=6)
    maps = torch.randn(3, 6, 7, 10, requires_grad=True)
    with QuickGradients():
        quick = layer(maps)
    gradients = [
        torch.autograd.grad(result.square().sum(), [maps, *layer.parameters()])
        for result in (quick, layer(maps))
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_dense_o2o_adds_fruit_early_on_and_keeps_each_colour_with_its_class():
    pixels, random = np.zeros((96, 128, 3), np.uint8), np.random.default_rng(0)
    pixels[10:40, 10:40, 0] = pixels[50:80, 80:110, 1] = 200
    scene = Picture(
        pixels, np.array([[10.0, 10, 40, 40], [80, 50, 110, 80]]), np.array([0, 1]), np.ones(2)
    )
    scenes, fruit = WorkingSet([None], lambda _: [scene], random), {}
    for done in 0.2, 0.7, 0.95:
        batch = draw_batch(scenes, DeimRecipe(batch=60), 128, done, random)
        fruit[done] = sum(len(picture.xyxy) for picture in batch)
        for picture in batch:
            for box, own in zip(picture.xyxy, picture.classes, strict=True):
                x, y = box.reshape(2, 2).mean(0).astype(int)
                assert np.flatnonzero(picture.pixels[y, x]).tolist() == [own]
    assert fruit[0.2] > fruit[0.95] == 120 >= fruit[0.7]

    mixed = [
        draw_batch(scenes, DeimRecipe(batch=2, mixup=True), 128, 0.2, random) for _ in range(10)
    ]
    assert any(np.array_equal(np.sort(a.xyxy, 0), np.sort(b.xyxy, 0)) for a, b in mixed)


def test_muon_moves_a_convolutions_weights_through_its_view_of_them():
    torch.manual_seed(0)
    layer = nn.Conv2d(4, 16, 3).to(memory_format=torch.channels_last)
    optimiser, maps = Optimiser({layer: 0.02}, "muon"), torch.randn(2, 4, 6, 6)
    before = layer(maps).square().mean()
    for _ in range(20):
        optimiser.step(layer(maps).square().mean(), 1)
    assert layer(maps).square().mean() < before / 5
    assert [len(descent.state) for descent in optimiser.descents.values()] == [1, 1]
