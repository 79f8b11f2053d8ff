"""Writes SAM 2.1's OpenVINO graphs."""

from collections.abc import Sequence
from pathlib import Path

import openvino as ov
import torch

from punnet.models.sam.sam2_openvino import IMAGE_GRAPH, MASK_GRAPH, PROMPT_GRAPH
from punnet.models.sam.sam2_torch import ImageEncoder, MaskDecoder, PromptEncoder, load_sam2
from punnet.models.sam.segmenter import INPUT_SIZE


@torch.no_grad()
def convert(model: str, folder: Path) -> None:
    sam = load_sam2(model)
    picture = torch.zeros(1, INPUT_SIZE, INPUT_SIZE, 3, dtype=torch.uint8)
    encoder = _save(ImageEncoder(sam), {picture: picture.shape}, folder / IMAGE_GRAPH)
    xy, kinds = torch.zeros(2, 2), torch.ones(2, dtype=torch.int64)
    _save(PromptEncoder(sam), {xy: (-1, 2), kinds: (-1,)}, folder / PROMPT_GRAPH)
    tokens = PromptEncoder(sam)(xy, kinds)
    maps = {torch.zeros(list(output.shape)): list(output.shape) for output in encoder.outputs}
    _save(MaskDecoder(sam), {tokens: (1, 1, -1, tokens.shape[-1]), **maps}, folder / MASK_GRAPH)


def _save(
    module: torch.nn.Module, inputs: dict[torch.Tensor, Sequence[int]], file: Path
) -> ov.Model:
    """`inputs` gives an example of each input and its shape, with -1 for any length."""
    traced = torch.jit.trace(module.eval(), tuple(inputs), check_trace=False)
    shapes = [ov.PartialShape(list(shape)) for shape in inputs.values()]
    graph = ov.convert_model(traced, example_input=tuple(inputs), input=shapes)
    ov.save_model(graph, file, compress_to_fp16=file.name != PROMPT_GRAPH)
    return graph
