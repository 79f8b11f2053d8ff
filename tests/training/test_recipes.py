"""The rules and the loop that every training recipe rests on."""

from itertools import count
from pathlib import Path

import pytest
import torch
from torch import nn

from punnet.core.labelled import LabelledFruit, LabelledPhoto
from punnet.core.settings.training import Recipe
from punnet.training.detectors.yolo import choose_size
from punnet.training.graders.calibration import fit_calibration
from punnet.training.graders.train import class_weights
from punnet.training.loop import fit
from punnet.training.loop.optimiser import Optimiser


@pytest.mark.parametrize(
    ("counts", "costs", "weights"),
    [
        ((100, 50, 25), (1, 1, 1), (3 / 7, 6 / 7, 12 / 7)),
        ((100, 50, 25), (1, 1, 2), (3 / 7, 6 / 7, 24 / 7)),
        ((3, 0), (1, 1), (0.5, 1.5)),
    ],
)
def test_class_weights_follow_equation_5(counts, costs, weights):
    assert class_weights(counts, costs).tolist() == pytest.approx(weights)


@pytest.mark.parametrize(
    ("photo_side", "fruit_side", "size"),
    [(4000, 200, 576), (4000, 1500, 320), (4000, 20, 1280), (640, 14, 640)],
)
def test_the_detector_size_follows_the_fruit(photo_side, fruit_side, size):
    fruit = (LabelledFruit((0, 0, fruit_side, fruit_side)),)
    assert choose_size([LabelledPhoto(Path(), "", photo_side, photo_side // 2, fruit)]) == size


@pytest.mark.parametrize(("costs", "expected"), [((1, 1), (0.75, 0.25)), ((1, 3), (0.5, 0.1))])
def test_calibration_undoes_overconfidence_and_keeps_costs(costs, expected):
    logits = torch.tensor([[5.0, 0]] * 400 + [[-1.0, 0]] * 400)
    grades = torch.tensor([0, 0, 0, 1] * 100 + [1, 1, 1, 0] * 100)
    temperature, offsets = fit_calibration(logits, grades, costs)
    first_level = (logits / temperature + offsets).softmax(1)[[0, -1], 0]
    assert first_level.tolist() == pytest.approx(expected, abs=0.02)


def test_a_level_missing_from_val_is_not_ruled_out():
    _, offsets = fit_calibration(torch.eye(3)[[0, 1] * 50], torch.tensor([0, 1] * 50), (1, 1, 1))
    assert offsets.tolist() == [0, 0, 0]


def test_the_papers_optimisers_and_clipping_can_be_chosen():
    paper = Recipe.model_validate({key: {"preset": "paper"} for key in ("yolo", "graders", "deim")})

    def first_step(chosen):
        line = nn.Linear(1, 1, bias=False)
        nn.init.constant_(line.weight, 2)
        Optimiser({line: 0.5}, chosen=chosen).step(100 * line(torch.ones(1)).sum(), 1)
        return 2 - line.weight.item()

    # The gradient is 100. SGD adds the decay to it once clipped; AdamW moves by its rate.
    assert first_step(paper.yolo) == pytest.approx(0.01 * (10 + 5e-4 * 2), rel=1e-5)
    assert first_step(paper.deim) == pytest.approx(0.001 * (0.1 + 1e-4 * 2), rel=1e-3)
    assert first_step(paper.graders) == pytest.approx(5e-4 * (1 + 0.01 * 2), rel=1e-3)
    assert first_step(paper.yolo.model_copy(update={"clip": 0})) == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize(
    ("deadline", "max_steps", "asked", "steps"),
    [(101, 999, None, 100), (999, 40, None, 40), (5, 10, 60, 60)],
)
def test_the_schedule_ends_by_clock_or_steps(
    deadline, max_steps, asked, steps, tmp_path, monkeypatch
):
    ticks = count(1)
    torch.manual_seed(0)
    line, shares = nn.Linear(1, 1), []

    def next_loss(done):
        shares.append(done)
        return (line(torch.ones(1)) - 2).square().sum()

    run = fit.TrainingRun(
        "line",
        tmp_path,
        tmp_path / "checkpoint",
        deadline,
        0,
        lambda _: None,
        ticks.__next__,
        steps=asked,
    )
    assert fit.fit(line, Optimiser({line: 0.2}), next_loss, run, max_steps) == steps
    assert shares == pytest.approx([step / steps for step in range(steps)])
    assert line(torch.ones(1)).item() == pytest.approx(2, abs=0.2)
