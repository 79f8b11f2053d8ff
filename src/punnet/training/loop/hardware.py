"""The precision and the threads that training computes with."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch

from punnet.training.loop.fast_gradients import QuickGradients


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bf16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


@contextmanager
def mixed_precision(device: torch.device) -> Iterator[None]:
    """The fastest way that `device` has to run a forward pass for training."""
    with (
        torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)),
        QuickGradients() if device.type == "cpu" else nullcontext(),
    ):
        yield


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
