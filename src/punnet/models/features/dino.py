"""Frozen DINOv2-small (Oquab et al., 2023) as a torch module, ready for export."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import Dinov2Model
from transformers.utils import logging

from punnet.models.weights import damaged

_MEAN = (123.675, 116.28, 103.53)
_SPREAD = (58.395, 57.12, 57.375)


class Dino(nn.Module):
    """The network up to the last of `layers`, which count from 1."""

    def __init__(self, weights: Path, layers: Sequence[int], patch: int) -> None:
        super().__init__()
        logging.disable_progress_bar()
        try:
            network = Dinov2Model.from_pretrained(weights)
        except Exception as error:  # safetensors and transformers share no error type.
            raise damaged("facebook/dinov2-small", weights) from error
        self.layers, self.patch, self.width = tuple(layers), patch, network.config.hidden_size
        self.embeddings = network.embeddings
        self.blocks = network.encoder.layer[: max(layers)]

    def forward(self, pictures: Tensor) -> Tensor:
        """(N, H, W, 3) uint8 RGB to (N, H // patch, W // patch, 384 × layers) patch features."""
        scaled = (pictures.float() - torch.tensor(_MEAN)) / torch.tensor(_SPREAD)
        tokens = self.embeddings(scaled.permute(0, 3, 1, 2))
        kept = []
        for number, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if number in self.layers:
                kept.append(nn.functional.layer_norm(tokens[:, 1:], (self.width,)))
        count, height, width, _ = pictures.shape
        return torch.cat(kept, dim=2).reshape(count, height // self.patch, width // self.patch, -1)
