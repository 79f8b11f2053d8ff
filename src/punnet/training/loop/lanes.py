"""Works out a step's loss and gradients in lanes: threads that each take a part of the batch.

Torch's own threads share every layer, and the layers of these networks are so small that the
threads mostly wait for each other. Lanes meet only once a step.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from punnet.training.loop.hardware import torch_threads

Network = TypeVar("Network", bound=nn.Module)
Example = TypeVar("Example")
Gradients = Sequence[Tensor | None]

_MOST_LANES = 2
# Batch normalisation needs a few examples to compare.
_LEAST_EXAMPLES = 4
# With fewer than this, a lane's statistics are noisy in a way that scoring never sees. From this
# share of the schedule, such lanes therefore normalise as scoring will.
_STEADY_EXAMPLES, _SETTLED_FROM = 8, 0.6


@contextmanager
def in_lanes(
    network: Network,
    draw: Callable[[float], Iterable[Example]],
    loss_of: Callable[[Network], Callable[[Sequence[Example]], Tensor]],
    batch: int,
) -> Iterator[Callable[[float], Tensor]]:
    """Gives the `next_loss` for `fit`: the mean of the lanes' losses on a `batch` of examples.

    `loss_of` is given each lane's twin of the network, which has the very same weights.
    `draw` is called between steps, with the share of the schedule done. If it gives a generator,
    the examples are made during the step before theirs, on whichever core is free.
    """
    weights, cores = [w for w in network.parameters() if w.requires_grad], torch.get_num_threads()
    lanes = max(1, min(_MOST_LANES, cores, batch // _LEAST_EXAMPLES)) if weights[0].is_cpu else 1
    # Only the first lane's running statistics are kept, so the result never depends on timing.
    twins = [deepcopy(network, {id(w): w for w in network.parameters()}) for _ in range(1, lanes)]
    losses = [loss_of(one) for one in (network, *twins)]
    coming: list[Future[list[Example]]] = []
    unsettled = [network, *twins] if batch // lanes < _STEADY_EXAMPLES else []

    def work(lane: int, examples: list[Example]) -> tuple[Tensor, Gradients]:
        own = examples[lane::lanes]
        loss = losses[lane](own) * (len(own) / len(examples))
        return loss.detach(), torch.autograd.grad(loss, weights, allow_unused=True)

    def next_loss(done: float) -> Tensor:
        if unsettled and done >= _SETTLED_FROM:
            _settle(unsettled)
            unsettled.clear()
        examples = coming.pop().result() if coming else list(draw(done))
        coming.append(beside.submit(list, draw(done)))
        others = [beside.submit(work, lane, examples) for lane in range(1, lanes)]
        shares, gradients = zip(work(0, examples), *(one.result() for one in others), strict=True)
        loss: Tensor = _WorkedOut.apply(sum(shares), gradients, *weights)
        return loss

    each = cores // lanes
    with (
        torch_threads(each),
        ThreadPoolExecutor(lanes, initializer=torch.set_num_threads, initargs=(each,)) as beside,
    ):
        yield next_loss


def _settle(networks: Sequence[nn.Module]) -> None:
    """From now on, they all normalise by the first one's running statistics."""
    for network in networks:
        network.load_state_dict(networks[0].state_dict())
        for layer in network.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eval()


class _WorkedOut(torch.autograd.Function):
    """A loss whose `backward` only adds up the gradients that the lanes have found."""

    @staticmethod
    def forward(ctx: Any, loss: Tensor, by_lane: Sequence[Gradients], *_weights: Tensor) -> Tensor:
        ctx.by_lane = by_lane
        return loss.clone()

    @staticmethod
    def backward(ctx: Any, *_outer: Tensor) -> tuple[Tensor | None, ...]:
        found = [[one for one in own if one is not None] for own in zip(*ctx.by_lane, strict=True)]
        del ctx.by_lane
        return None, None, *(sum(own[1:], own[0]) if own else None for own in found)
