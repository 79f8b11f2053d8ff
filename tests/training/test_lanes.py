import threading
from copy import deepcopy

import pytest
import torch
from torch import nn

from punnet.training.loop.hardware import torch_threads
from punnet.training.loop.lanes import in_lanes
from punnet.training.loop.optimiser import Optimiser


def squared(network):
    return lambda examples: network(torch.stack(list(examples))).square().mean()


def layers(*between):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(3, 5), *between, nn.ReLU(), nn.Linear(5, 1))


@pytest.mark.parametrize(("cores", "batch", "lanes"), [(2, 8, 2), (8, 8, 2), (1, 8, 1), (2, 7, 1)])
def test_lanes_give_the_loss_and_gradients_of_the_whole_batch(cores, batch, lanes):
    network, examples, threads = layers(), list(torch.randn(batch, 3)), set()
    network[0].bias.requires_grad_(False)
    whole = deepcopy(network)
    (wanted := squared(whole)(examples)).backward()

    def loss_of(twin):
        return lambda own: threads.add(threading.get_ident()) or squared(twin)(own)

    with torch_threads(cores):
        with in_lanes(network, lambda _: examples, loss_of, batch) as next_loss:
            (loss := next_loss(0)).backward()
        assert torch.get_num_threads() == cores

    assert len(threads) == lanes
    torch.testing.assert_close(loss, wanted)
    for own, theirs in zip(network.parameters(), whole.parameters(), strict=True):
        torch.testing.assert_close(own.grad, theirs.grad)


def test_lanes_of_unequal_size_count_each_example_once():
    network, examples = layers(), list(torch.randn(9, 3))
    with torch_threads(2), in_lanes(network, lambda _: examples, squared, 9) as next_loss:
        torch.testing.assert_close(next_loss(0), squared(network)(examples))


def test_a_repeat_gives_the_same_weights_and_statistics():
    def trained():
        network, random = layers(nn.BatchNorm1d(5)), torch.Generator().manual_seed(1)
        optimiser = Optimiser({network: 0.01})

        def draw(_done):
            return (torch.randn(3, generator=random) for _ in range(8))

        with torch_threads(2), in_lanes(network, draw, squared, 8) as next_loss:
            for _ in range(200):
                optimiser.step(next_loss(0), 1)
        return network.state_dict()

    first = trained()
    assert first["1.num_batches_tracked"] == 200
    torch.testing.assert_close(trained(), first, rtol=0, atol=0)


def test_a_failure_while_drawing_reaches_the_trainer():
    def draw(done):
        if done:
            raise OSError("the disk is gone")
        yield from torch.randn(8, 3)

    with torch_threads(2), in_lanes(layers(), draw, squared, 8) as next_loss:
        next_loss(0), next_loss(0.5)
        with pytest.raises(OSError, match="disk is gone"):
            next_loss(0.6)


@pytest.mark.parametrize(("batch", "settles"), [(8, True), (16, False)])
def test_small_lanes_end_up_normalising_as_scoring_will(batch, settles):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(1, 2, 1), nn.BatchNorm2d(2))
    examples = list(5 + torch.randn(batch, 1, 3, 3))
    with torch_threads(2), in_lanes(network, lambda _: examples, squared, batch) as next_loss:
        early, late = next_loss(0), next_loss(0.9)
    assert early.item() == pytest.approx(1, abs=0.1)  # the variance that normalising gives
    in_scoring = squared(network.eval())(examples)
    assert late.item() == pytest.approx((in_scoring if settles else early).item())
