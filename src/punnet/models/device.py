"""Where torch computes: on a GPU that has passed a self-test, or else on the CPU."""

import platform
import shutil
import threading
import warnings
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from cachetools import cached

_TOLERANCE = 0.05  # GPUs round more coarsely; a broken one gives zeros, noise or NaN.
_apple_turn = threading.RLock()


@dataclass(frozen=True, slots=True)
class Device:
    """`name` is torch's. With `refused`, a GPU is there or was asked for, and is not used."""

    name: str
    reason: str
    refused: bool = False


@cached({}, condition=threading.Condition())
def choose_device(setting: str = "auto") -> Device:
    """The device for the `device` setting. Unless that is "cpu", the first call loads torch."""
    if setting == "cpu":
        return Device("cpu", "The CPU is used, as this project is set to.")
    import torch

    with warnings.catch_warnings(action="ignore"):  # The reason says it in plainer words.
        gpu = torch.accelerator.current_accelerator(check_available=True)
        if gpu is not None and setting in ("auto", gpu.type):
            if fault := self_test(gpu.type):
                return _refused(f"the GPU ({gpu.type}) failed its self-test: {fault}")
            return Device(gpu.type, f"The GPU ({gpu.type}) is used, and has passed its self-test.")
    if setting != "auto":
        return _refused(f"this project is set to use {setting}, and torch finds no such GPU")
    if shutil.which("nvidia-smi"):
        return _refused("torch finds no GPU, although NVIDIA's driver is installed")
    return Device("cpu", "The CPU is used, since torch finds no GPU.")


def may_use_gpu(setting: str) -> bool:
    """A guess that spares loading torch, which takes seconds and keeps its memory."""
    if setting != "auto":
        return setting != "cpu"
    apple_silicon = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    return apple_silicon or bool(shutil.which("nvidia-smi"))


def turn_on(device: str) -> AbstractContextManager[object]:
    """Hold it around any work on `device`, since Apple's GPUs take only one thread at a time."""
    return _apple_turn if device == "mps" else nullcontext()


def self_test(device: str) -> str | None:
    """What goes wrong in one small step of training on `device`, checked against the CPU."""
    try:
        with turn_on(device):
            found = _one_step(device)
    except Exception as error:  # Missing kernels, old drivers and full memory each have their own.
        return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    pairs = zip(found, _one_step("cpu"), strict=True)
    if all(abs(given - right) <= _TOLERANCE * (1 + abs(right)) for given, right in pairs):
        return None
    return "its answers differ from the CPU's"


def _one_step(device: str) -> list[float]:
    """The outputs, gradients and new weights, from the kinds of layer that the models use."""
    import torch
    from torch.nn import functional as F

    random = torch.Generator().manual_seed(0)
    pictures = torch.randn(2, 3, 8, 8, generator=random).to(device)
    kernel = torch.randn(8, 3, 3, 3, generator=random).to(device).requires_grad_()
    with torch.enable_grad():
        # Scoring on CUDA is in float16, which some cards get wrong.
        with torch.autocast("cuda", torch.float16) if device == "cuda" else nullcontext():
            maps = F.conv2d(pictures, kernel)
        tokens = F.silu(F.batch_norm(maps.float(), None, None, training=True)).flatten(2)
        mixed = F.scaled_dot_product_attention(tokens, tokens, tokens)
        mixed.square().mean().backward()
    norm = torch.nn.utils.clip_grad_norm_([kernel], 1.0)
    torch.optim.AdamW([kernel], fused=True).step()
    return torch.cat([part.flatten() for part in (mixed, norm, kernel)]).tolist()


def _refused(cause: str) -> Device:
    remedy = "To use a GPU, install the build of torch that suits it and its driver."
    return Device("cpu", f"The CPU is used, since {cause}. {remedy}", refused=True)
