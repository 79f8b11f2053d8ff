"""A model folder's card, and what runs its exported network."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from punnet.core.images import Pixels
from punnet.core.scored import CARD_FILE, ModelCard
from punnet.scoring.engine import Network, unusable

GRAPH_FILE = "model.xml"
ONNX_FILE = "model.onnx"

# (N, H, W, 3) RGB in, a model's output out; safe for threads.
Forward = Callable[[Pixels], NDArray[np.float32]]
# Loads a model folder, given the (1, H, W, 3) of its pictures if they all have one size.
Runtime = Callable[[Path, Sequence[int] | None], Forward]


def usable_cores() -> int:
    """The cores this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def read_card(folder: Path) -> ModelCard:
    """The card of the model in `folder`."""
    try:
        return ModelCard.model_validate_json((folder / CARD_FILE).read_bytes())
    except (OSError, ValidationError) as error:
        raise unusable(folder / CARD_FILE) from error


def runs_only(folder: Path) -> bool:
    """Whether a project's model came from a bundle without torch weights. It keeps its ONNX."""
    return (folder / ONNX_FILE).exists()


def openvino_runtime(
    cache: Path | None = None, *, graph: str = GRAPH_FILE, exact: bool = False, cores: int = 0
) -> Runtime:
    """Runs each folder's `graph` file on the CPU, one call to a core, by default on every core."""
    calls = cores or usable_cores()

    def load(folder: Path, shape: Sequence[int] | None) -> Forward:
        network = Network(folder / graph, shape, calls=calls, exact=exact, cache=cache)
        # A CPU gains less from a batch than it loses by filling up the last one.
        return lambda pictures: np.concatenate([network(one[None]) for one in pictures])

    return load
