"""Writes SAM 2.1's OpenVINO graphs."""

import copy
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import Sam2Model

from punnet.models.export import Input, export_checked, noise
from punnet.models.sam.close_ups import CLOSE_UP_SIZE
from punnet.models.sam.sam2_openvino import IMAGE_GRAPH, MASK_GRAPH, PROMPT_GRAPH
from punnet.models.sam.sam2_torch import ImageEncoder, MaskDecoder, PromptEncoder, load_sam2
from punnet.models.sam.segmenter import BACKGROUND, FRUIT, INPUT_SIZE

_STRIDES = 4, 8, 16


class _CloseUp(nn.Module):
    """A small picture and tokens to (4, H, W) logits, as if it were a full one's last corner."""

    def __init__(self, sam: Sam2Model) -> None:
        super().__init__()
        backbone, side = sam.vision_encoder.backbone, CLOSE_UP_SIZE // _STRIDES[0]
        full = nn.functional.interpolate(
            backbone.pos_embed, INPUT_SIZE // _STRIDES[0], mode="bicubic"
        )
        backbone.pos_embed = nn.Parameter(full[..., -side:, -side:].clone(), requires_grad=False)
        for block in backbone.blocks:
            block.window_size = min(block.window_size, side)  # The rest would be padding.
            side //= block.query_stride[0] if block.query_stride else 1
        sides = [CLOSE_UP_SIZE // stride for stride in _STRIDES]
        sam.backbone_feature_sizes = [[side, side] for side in sides]
        self.image, self.mask = ImageEncoder(sam), MaskDecoder(sam)
        corner = self.mask.positions[..., -sides[-1] :, -sides[-1] :]
        self.mask.positions = nn.Buffer(corner.clone())

    def forward(self, picture: Tensor, tokens: Tensor) -> Tensor:
        logits: Tensor = self.mask(tokens, *self.image(picture))[0]
        return logits


@torch.no_grad()
def convert(weights: Path, folder: Path) -> None:
    sam, picture = _exportable(weights), noise(1, INPUT_SIZE, INPUT_SIZE, 3)
    maps = export_checked(
        ImageEncoder(sam), folder / IMAGE_GRAPH, Input(picture, picture.shape), half=True
    )
    tokens = _export_prompts(sam, folder)
    given = Input(tokens, (1, 1, -1, tokens.shape[-1])), *(Input(one, one.shape) for one in maps)
    export_checked(MaskDecoder(sam), folder / MASK_GRAPH, *given, half=True)


@torch.no_grad()
def convert_close_ups(weights: Path, folder: Path) -> None:
    sam = _exportable(weights)
    given = noise(1, CLOSE_UP_SIZE, CLOSE_UP_SIZE, 3), _export_prompts(sam, folder)
    inputs = (Input(one, one.shape) for one in given)
    export_checked(_CloseUp(sam), folder / MASK_GRAPH, *inputs, half=True)


def _exportable(weights: Path) -> Sam2Model:
    sam = load_sam2(weights)
    for block in sam.vision_encoder.backbone.blocks:
        # OpenVINO mixes up the axes of torch's fused attention when it has a single head.
        if block.attn.num_attention_heads == 1:
            block.attn.config = copy.copy(block.attn.config)
            block.attn.config._attn_implementation = "eager"
    return sam


def _export_prompts(sam: Sam2Model, folder: Path) -> Tensor:
    """Gives the tokens of two points."""
    xy, kinds = torch.tensor([[0.2, 0.7], [0.6, 0.4]]), torch.tensor([FRUIT, BACKGROUND])
    tokens: Tensor = export_checked(
        PromptEncoder(sam), folder / PROMPT_GRAPH, Input(xy, (-1, 2)), Input(kinds, (-1,))
    )
    return tokens
