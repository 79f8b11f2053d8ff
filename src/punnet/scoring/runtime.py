"""A model folder's exported network, compiled by OpenVINO and callable from many threads."""

import os
import queue
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import openvino as ov
from numpy.typing import NDArray
from pydantic import ValidationError

from punnet.core.errors import PunnetError
from punnet.core.images import Pixels
from punnet.core.scored import CARD_FILE, ModelCard

GRAPH_FILE = "model.xml"


def usable_cores() -> int:
    """The cores this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def cpu_core(cache: Path | None) -> ov.Core:
    """OpenVINO set to use bf16 where the CPU has it and to keep compiled graphs in `cache`."""
    core = ov.Core()
    has_bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    # Threads pinned to a core would queue behind the decoder's and the server's.
    core.set_property(
        "CPU",
        {"INFERENCE_PRECISION_HINT": "bf16" if has_bf16 else "f32", "ENABLE_CPU_PINNING": False},
    )
    if cache is not None:
        core.set_property({"CACHE_DIR": str(cache)})
    return core


def read_card(folder: Path) -> ModelCard:
    """The card of the model in `folder`."""
    try:
        return ModelCard.model_validate_json((folder / CARD_FILE).read_bytes())
    except (OSError, ValidationError) as error:
        raise _unusable(folder / CARD_FILE) from error


class Network:
    """One graph. Each call takes one core, and as many calls as there are cores run at once.

    With `shape`, it takes inputs of that shape alone, and is spared a slow first call for each.
    """

    def __init__(self, folder: Path, core: ov.Core, shape: Sequence[int] | None = None) -> None:
        cores = usable_cores()
        spread = {"NUM_STREAMS": str(cores), "INFERENCE_NUM_THREADS": cores}
        try:
            graph = core.read_model(folder / GRAPH_FILE)
            if shape is not None:
                graph.reshape(ov.PartialShape(list(shape)))
            compiled = core.compile_model(graph, "CPU", spread)
        except RuntimeError as error:
            raise _unusable(folder / GRAPH_FILE) from error
        self._idle: queue.LifoQueue[ov.InferRequest] = queue.LifoQueue()
        for _ in range(cores):
            self._idle.put(compiled.create_infer_request())

    def __call__(self, batch: Pixels) -> NDArray[np.float32]:
        """The output for (N, H, W, 3) RGB."""
        request = self._idle.get()
        try:
            return np.asarray(request.infer([batch], share_inputs=True)[0], np.float32)
        finally:
            self._idle.put(request)


def _unusable(file: Path) -> PunnetError:
    return PunnetError(f"{file} is missing or damaged. Restore it from a backup, or train again.")
