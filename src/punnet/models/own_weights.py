"""Reads a `weights.pt` that Punnet wrote as plain data, so that no code in the file can run."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from punnet.models.backbones import SHUFFLENETS, Backbone

_BACKBONE = f"{Backbone.__module__}.{Backbone.__name__}"


class _Inert:
    """Takes the place of every class and function that a file names, and keeps only attributes."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        if isinstance(state, dict):
            vars(self).update(state)


def read_own(file: Path) -> dict[str, Any]:
    """What the file holds. Empty if it is neither bare tensors nor a YOLO on a backbone of ours."""
    try:
        named = torch.serialization.get_unsafe_globals_in_checkpoint(file)
        if named and _BACKBONE not in named:
            return {}
        with torch.serialization.safe_globals([(_Inert, name) for name in named]):
            saved = dict(torch.load(file, map_location="cpu", weights_only=True))
    except Exception:  # Unpickling a stranger's file can raise nearly anything.
        return {}
    # Once Ultralytics has read a file, torch counts its layers as safe and no longer names them.
    foreign = not named and any(isinstance(one, torch.nn.Module) for one in saved.values())
    return {} if foreign else saved


def tensors_of(module: Any, prefix: str = "") -> dict[str, Tensor]:
    """The state dict of a module that `read_own` gave."""
    parts = vars(module)
    own = parts["_parameters"] | parts["_buffers"]
    found = {
        prefix + name: tensor
        for name, tensor in own.items()
        if tensor is not None and name not in parts["_non_persistent_buffers_set"]
    }
    for name, child in parts["_modules"].items():
        found |= {} if child is None else tensors_of(child, f"{prefix}{name}.")
    return found


def backbones_of(yolo: Any) -> list[str]:
    """The names that its backbone may have: timm records one, and torchvision doesn't."""
    network = yolo._modules["model"]._modules["0"]._modules["network"]
    config = vars(network).get("pretrained_cfg")
    return [config["architecture"]] if config else SHUFFLENETS
