"""Turns a trained network into the OpenVINO model that scoring runs."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import openvino as ov
import torch
from torch import Tensor, nn

EXPORTED_FILE = "model.xml"
WEIGHTS_FILE = "weights.pt"


def export_openvino(
    module: nn.Module, example: Tensor, dynamic_shape: Sequence[int], folder: Path
) -> None:
    """Write `model.xml` and `model.bin`. In `dynamic_shape`, -1 marks an axis of any length.

    `module` is traced on `example` on the CPU, and is left in eval mode.
    """
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # Tracing here spares the converter's own attempts at scripting, and its second run.
        traced = torch.jit.trace(module.eval(), example, check_trace=False)
        model = ov.convert_model(
            traced, example_input=example, input=[ov.PartialShape(list(dynamic_shape))]
        )
    folder.mkdir(parents=True, exist_ok=True)
    ov.save_model(model, folder / EXPORTED_FILE, compress_to_fp16=False)
