"""Writes a model folder's network as ONNX, in float32."""

import logging
import shutil
import warnings
from pathlib import Path

import torch

from punnet.core.scored import DETECTOR
from punnet.models.export import Input, capture
from punnet.models.torch_runtime import load_module
from punnet.scoring.runtime import ONNX_FILE, read_card, runs_only

_OPSET = 18  # the oldest that torch writes

# The exporter reports optional packages that it lacks and constants that it leaves unfolded.
for _name in "torch.onnx", "onnxscript":
    logging.getLogger(_name).setLevel(logging.ERROR)


def export_onnx(folder: Path, file: Path) -> None:
    """The input is `pixels` and the output `found`, shaped as in the OpenVINO form."""
    if runs_only(folder):
        shutil.copyfile(folder / ONNX_FILE, file)
        return
    card = read_card(folder)
    size = card.input_size
    if card.component != DETECTOR:
        example, axes = (2, size, size, 3), {0: "crops"}
    elif card.square:
        example, axes = (1, size, size, 3), {}
    else:
        example, axes = (1, 96, 128, 3), {1: "height", 2: "width"}
    shape = [-1 if axis in axes else length for axis, length in enumerate(example)]
    program = capture(load_module(folder), Input(torch.zeros(example, dtype=torch.uint8), shape))
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            program,
            f=file,
            input_names=["pixels"],
            output_names=["found"],
            dynamic_shapes=[axes],
            opset_version=_OPSET,
            external_data=False,
            verbose=False,
        )
