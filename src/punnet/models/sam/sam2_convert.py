"""Writes SAM 2.1's OpenVINO graphs."""

from pathlib import Path

import torch

from punnet.models.export import Input, save_graph, to_graph
from punnet.models.sam.sam2_openvino import IMAGE_GRAPH, MASK_GRAPH, PROMPT_GRAPH
from punnet.models.sam.sam2_torch import ImageEncoder, MaskDecoder, PromptEncoder, load_sam2
from punnet.models.sam.segmenter import INPUT_SIZE


@torch.no_grad()
def convert(weights: Path, folder: Path) -> None:
    sam = load_sam2(weights)
    picture = torch.zeros(1, INPUT_SIZE, INPUT_SIZE, 3, dtype=torch.uint8)
    encoder = to_graph(ImageEncoder(sam), Input(picture, picture.shape))
    save_graph(encoder, folder / IMAGE_GRAPH, half=True)

    xy, kinds = torch.zeros(2, 2), torch.ones(2, dtype=torch.int64)
    prompter = PromptEncoder(sam)
    save_graph(to_graph(prompter, Input(xy, (-1, 2)), Input(kinds, (-1,))), folder / PROMPT_GRAPH)

    tokens = prompter(xy, kinds)
    maps = [Input(torch.zeros(*one.shape), list(one.shape)) for one in encoder.outputs]
    decoder = to_graph(MaskDecoder(sam), Input(tokens, (1, 1, -1, tokens.shape[-1])), *maps)
    save_graph(decoder, folder / MASK_GRAPH, half=True)
