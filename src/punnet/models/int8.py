"""Post-training INT8 quantisation of an exported model, with NNCF."""

import io
import logging
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from punnet.core.images import Pixels
from punnet.models.export import save_graph
from punnet.scoring.engine import openvino, read_graph
from punnet.scoring.runtime import GRAPH_FILE

_MIN_CHANNELS = 8
_NOT_LAYERS = ("Constant", "Parameter", "Result")


def quantize(folder: Path, inputs: Sequence[Pixels], target: Path, *, plain: bool = False) -> None:
    """Write the INT8 form of `folder`'s graph into `target`, its ranges measured on `inputs`.

    Only wide, dense convolutions are quantised. They hold most of the work, while the stem, the
    depthwise and squeeze layers and the outputs hold most of the error. A `plain` network, of
    convolutions and ReLU, bears INT8 in all but its last layer, which saves converting to and fro.
    """
    # NNCF compiles graphs of its own, and its progress bars have no switch.
    with openvino(), redirect_stdout(io.StringIO()):
        # Loading NNCF makes torch warn of a missing CUDA runtime, which nothing here needs.
        logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
        import nncf

        nncf.set_log_level(logging.ERROR)
        graph = read_graph(folder / GRAPH_FILE)
        layers = graph.get_ordered_ops()
        if plain:
            last = max(at for at, op in enumerate(layers) if op.get_type_name() == "Convolution")
            exact = layers[last:]
        else:
            exact = [op for op in layers if not _is_wide_and_dense(op)]
        spared = [op.get_friendly_name() for op in exact if op.get_type_name() not in _NOT_LAYERS]
        quantized = nncf.quantize(
            graph,
            nncf.Dataset(inputs),
            preset=nncf.QuantizationPreset.MIXED,
            subset_size=len(inputs),
            ignored_scope=nncf.IgnoredScope(names=spared, validate=False),
            # Without VNNI a CPU overflows on full 8-bit weights, and a project may be moved to one.
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                overflow_fix=nncf.OverflowFix.ENABLE
            ),
        )
    save_graph(quantized, target / GRAPH_FILE)


def _is_wide_and_dense(node: Any) -> bool:
    if node.get_type_name() != "Convolution":
        return False
    pooled = node.get_input_partial_shape(0)[2].get_max_length() == 1
    outputs, inputs = list(node.get_input_shape(1))[:2]
    return not pooled and min(outputs, inputs) >= _MIN_CHANNELS
