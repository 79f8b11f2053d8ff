"""The training loop. Its schedule follows the clock, so it ends on time on any machine."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from punnet.core.files import staged_file
from punnet.core.progress import OnProgress, Progress
from punnet.training.loop.optimiser import Optimiser

WARM_UP = 0.04
CHECKPOINT_SECONDS = 20.0
REPORT_SECONDS = 1.0
_AVERAGED_SHARE = 0.05
_MIN_STEPS = 200


@dataclass(frozen=True, slots=True)
class TrainingRun:
    """One component's turn. It is to end by `deadline`, a reading of `clock`.

    With `steps`, it takes exactly that many, however long they take.
    """

    component: str
    folder: Path
    checkpoint: Path
    deadline: float
    seed: int
    on_progress: OnProgress
    clock: Callable[[], float] = monotonic
    device: str = "cpu"
    steps: int | None = None

    @property
    def seconds_left(self) -> float:
        return max(0.0, self.deadline - self.clock())


def rate_at(done: float) -> float:
    """The share of the peak learning rate when `done` of the schedule, 0 to 1, has passed."""
    return max(0.02, min(done / WARM_UP, (1 - done) / (1 - WARM_UP)))


def fit(
    network: nn.Module,
    optimiser: Optimiser,
    next_loss: Callable[[float], Tensor],
    run: TrainingRun,
    max_steps: int,
) -> int:
    """Train until the deadline or `max_steps`, whichever comes first, and count the steps.

    `next_loss` is given the share of the schedule done. `network` is left on the CPU, holding the
    moving average of its weights. A checkpoint of an interrupted run is taken up where it stopped.
    """
    average = AveragedModel(network, multi_avg_fn=_follow, use_buffers=True)
    parts: dict[str, Any] = {"network": network, "average": average, **optimiser.descents}
    step, done = 0, 0.0
    if run.checkpoint.exists():
        saved = torch.load(run.checkpoint, map_location="cpu", weights_only=True)
        step, done = saved["step"], saved["done"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        run.on_progress(Progress(f"Training {run.component} carries on from step {step:,}."))

    resumed_at, max_steps = done, run.steps or max_steps
    seconds = math.inf if run.steps else run.seconds_left * (1 - done)
    started = saved_at = reported_at = run.clock()
    losses: list[Tensor] = []
    while done < 1:
        loss = next_loss(done)
        optimiser.step(loss, rate_at(done))
        average.update_parameters(network)
        losses.append(loss.detach())
        step, now = step + 1, run.clock()
        by_clock = resumed_at + (1 - resumed_at) * (now - started) / max(seconds, 1e-9)
        done = min(1.0, max(by_clock, step / max_steps))
        if done == 1 or now - saved_at >= CHECKPOINT_SECONDS:
            states = {name: part.state_dict() for name, part in parts.items()}
            with staged_file(run.checkpoint) as draft:
                torch.save({**states, "step": step, "done": done}, draft)
            saved_at = now
        if done == 1 or now - reported_at >= REPORT_SECONDS:
            figures = {"loss": torch.stack(losses).mean().item(), "step": step}
            run.on_progress(Progress(f"Training {run.component}", done, 1, figures))
            losses, reported_at = [], now
    network.load_state_dict(average.module.state_dict())
    network.zero_grad()
    network.cpu().eval().requires_grad_()
    return step


def steps_for(samples: int, passes: int, batch: int) -> int:
    """The steps that show each of `samples` that many times, and at least a useful few."""
    return max(_MIN_STEPS, math.ceil(samples * passes / batch))


def _follow(averages: Iterable[Tensor], latest: Iterable[Tensor], steps: Tensor | int) -> None:
    """Average over the last twentieth of the steps so far, which suits runs of any length."""
    weight = 1 / (1 + float(steps) * _AVERAGED_SHARE)
    for average, value in zip(averages, latest, strict=True):
        if average.is_floating_point():
            average.lerp_(value, weight)
