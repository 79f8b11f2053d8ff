"""Writes SAM 2.1's OpenVINO graphs."""

import copy
from pathlib import Path

import torch

from punnet.models.export import Input, export_checked, noise
from punnet.models.sam.sam2_openvino import IMAGE_GRAPH, MASK_GRAPH, PROMPT_GRAPH
from punnet.models.sam.sam2_torch import ImageEncoder, MaskDecoder, PromptEncoder, load_sam2
from punnet.models.sam.segmenter import BACKGROUND, FRUIT, INPUT_SIZE


@torch.no_grad()
def convert(weights: Path, folder: Path) -> None:
    sam = load_sam2(weights)
    for block in sam.vision_encoder.backbone.blocks:
        # OpenVINO mixes up the axes of torch's fused attention when it has a single head.
        if block.attn.num_attention_heads == 1:
            block.attn.config = copy.copy(block.attn.config)
            block.attn.config._attn_implementation = "eager"
    picture = noise(1, INPUT_SIZE, INPUT_SIZE, 3)
    maps = export_checked(
        ImageEncoder(sam), folder / IMAGE_GRAPH, Input(picture, picture.shape), half=True
    )
    xy, kinds = torch.tensor([[0.2, 0.7], [0.6, 0.4]]), torch.tensor([FRUIT, BACKGROUND])
    tokens = export_checked(
        PromptEncoder(sam), folder / PROMPT_GRAPH, Input(xy, (-1, 2)), Input(kinds, (-1,))
    )
    given = Input(tokens, (1, 1, -1, tokens.shape[-1])), *(Input(one, one.shape) for one in maps)
    export_checked(MaskDecoder(sam), folder / MASK_GRAPH, *given, half=True)
