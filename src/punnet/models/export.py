"""Turns a torch network into the OpenVINO graph that scoring runs, by way of `torch.export`."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
import torch.fx.config
from torch import Tensor, nn
from torch.export import Dim, ExportedProgram

from punnet.scoring.engine import openvino
from punnet.scoring.runtime import GRAPH_FILE

WEIGHTS_FILE = "weights.pt"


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


def export_openvino(module: nn.Module, example: Tensor, shape: Sequence[int], folder: Path) -> None:
    """Write a model folder's graph, for one `Input`."""
    save_graph(to_graph(module, Input(example, shape)), folder / GRAPH_FILE)
