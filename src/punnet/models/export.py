"""Turns a torch network into the OpenVINO graph that scoring runs, by way of `torch.export`."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch
import torch.fx.config
from torch import Tensor, nn
from torch.export import Dim, ExportedProgram

from punnet.core.errors import PunnetError
from punnet.scoring.engine import Network, openvino
from punnet.scoring.runtime import GRAPH_FILE

WEIGHTS_FILE = "weights.pt"

_TOLERANCE = 0.02


class Input(NamedTuple):
    """An input's `shape`, with -1 for an axis of any length, and an `example` that fits it.

    In the example, such an axis must be at least 2 long, in every layer.
    """

    example: Tensor
    shape: Sequence[int]


def capture(module: nn.Module, *inputs: Input) -> ExportedProgram:
    """The module's graph, which every export starts from. The module is left in eval mode.

    No other thread may run a torch module meanwhile: capturing patches `nn.Module` itself.
    """
    free = [{axis: Dim.DYNAMIC for axis, n in enumerate(one.shape) if n < 0} for one in inputs]
    # Stack traces take a third of the time, and would put this machine's paths into a bundle.
    untraced = patch.object(torch.fx.config, "do_not_emit_stack_traces", True, create=True)
    with warnings.catch_warnings(action="ignore"), torch.no_grad(), untraced:
        examples = tuple(one.example for one in inputs)
        return torch.export.export(module.eval(), examples, dynamic_shapes=free)


def to_graph(module: nn.Module, *inputs: Input) -> Any:
    """The module as an `openvino.Model`."""
    program = capture(module, *inputs)
    with openvino() as ov, warnings.catch_warnings(action="ignore"):
        return ov.convert_model(program, input=[ov.PartialShape(list(one.shape)) for one in inputs])


def save_graph(graph: Any, file: Path, *, half: bool = False) -> None:
    """Write `file` and the .bin beside it. With `half`, the weights are stored in float16."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with openvino() as ov:
        ov.save_model(graph, file, compress_to_fp16=half)


def export_checked(module: nn.Module, file: Path, *inputs: Input, half: bool = False) -> Any:
    """Write the graph and make sure that it answers as torch does. Gives torch's answer.

    OpenVINO's converter has rewritten a graph wrongly without a word, as it does single-head
    attention, and users choose backbones and library versions that no test has seen.
    """
    save_graph(to_graph(module, *inputs), file, half=half)
    with torch.no_grad():
        answer = module(*(one.example for one in inputs))
    found = Network(file, threads=0, exact=True).run(*(one.example.numpy() for one in inputs))
    for given, right in zip(found, answer if isinstance(answer, tuple) else [answer], strict=True):
        if np.linalg.norm(given - right.numpy()) > _TOLERANCE * right.norm().item():
            raise PunnetError(
                f"OpenVINO's form of this {type(module).__name__} answers differently from torch's,"
                " so it is not used. Install the tested versions in constraints.txt, or choose"
                " another network."
            )
    return answer


def export_openvino(module: nn.Module, example: Tensor, shape: Sequence[int], folder: Path) -> None:
    """Write and check a model folder's graph, for one `Input`."""
    export_checked(module, folder / GRAPH_FILE, Input(example, shape))


def noise(*shape: int) -> Tensor:
    """Example pixels. Plain ones would hide a fault that mixes up their places."""
    return torch.randint(256, shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
