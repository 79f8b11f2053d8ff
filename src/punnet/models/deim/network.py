"""DEIM-CMFNet: D-FINE-N with the paper's replacements in backbone, encoder and neck."""

import copy
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from punnet.core.settings.deim import DeimParts
from punnet.models.deim.cglu import CGLU
from punnet.models.deim.dfine import FEED_FORWARD, QUERIES, WIDTH, DFine
from punnet.models.deim.dilated_reparam import DilatedReparamConv
from punnet.models.deim.dyt import DyT
from punnet.models.deim.layers import Calibrated, ScalarAffine
from punnet.models.deim.msfe import MSFE

Targets = list[dict[str, Tensor]]  # by picture: `class_labels`, and cxcywh `boxes` in 0..1


def fruit_or_not(logits: Tensor) -> Tensor:
    """(…, K) class logits to (…, 2), of nothing and of a fruit.

    The odds of a fruit are the sum of the classes' odds, so doubt about ripeness hides none.
    """
    fruit = logits.logsumexp(-1, keepdim=True)
    return torch.cat([torch.zeros_like(fruit), fruit], -1)


class DeimCmfNet(nn.Module):
    """Takes over `dfine`, which should have its pretrained weights by now, and swaps `parts` in."""

    def __init__(self, dfine: DFine, parts: DeimParts) -> None:
        super().__init__()
        self.parts = parts
        self.model: Any = dfine.model
        self.activation: str = dfine.config.decoder_activation_function
        self.sureness, self.ripeness = Calibrated(2), Calibrated(dfine.config.num_labels)
        for layer in list(self.model.backbone.modules()):
            if hasattr(getattr(layer, "lab", None), "scale"):
                layer.lab = ScalarAffine(layer.lab.scale, layer.lab.bias)
        encoder = self.model.encoder
        attention = encoder.aifi[0].layers[0]
        if parts.dilated_reparam:
            for block in self.model.backbone.model.encoder.stages[2].blocks:
                for layer in (light.conv2 for light in block.layers):
                    wider = DilatedReparamConv.around(layer.convolution, layer.normalization)
                    layer.convolution, layer.normalization = wider, nn.Identity()
        if parts.dyt:
            attention.self_attn_layer_norm, attention.final_layer_norm = DyT(WIDTH), DyT(WIDTH)
        if parts.cglu:
            attention.mlp = CGLU(WIDTH, FEED_FORWARD)
            encoder.aifi[0].register_forward_pre_hook(attention.mlp.note_grid)
        if parts.ssfusion or parts.mona or parts.sefn:
            encoder.fpn_blocks[0], encoder.pan_blocks[0] = MSFE(WIDTH, parts), MSFE(WIDTH, parts)

    def encode(self, pictures: Tensor) -> list[Tensor]:
        """(N, 3, H, W) RGB in 0..1 to the neck's (N, 128, h, w) maps at strides 16 and 32."""
        levels = self.model.backbone.model(pictures).feature_maps
        narrowed = [project(levels[i]) for i, project in enumerate(self.model.encoder_input_proj)]
        return [level.float() for level in self.model.encoder(narrowed).last_hidden_state]

    def decode(
        self, maps: list[Tensor], queries: int = QUERIES, targets: Targets | None = None
    ) -> Any:
        """transformers' DFineModelOutput. In training, `targets` add denoising queries first.

        It is apart from `encode` to run in float32, as bf16 can't tell neighbouring pixels apart.
        """
        cells = sum(int(level.shape[2]) * int(level.shape[3]) for level in maps)
        self.model.config.num_queries = min(queries, cells)
        encoded = BaseModelOutput(last_hidden_state=maps)  # type: ignore[arg-type]
        return self.model(None, encoder_outputs=encoded, inputs_embeds=maps[0], labels=targets)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Each query's (N, Q, classes) logits and (N, Q, 4) cxcywh box in 0..1."""
        decoded = self.decode(self.encode(pictures))
        return decoded.intermediate_logits[:, -1], decoded.intermediate_reference_points[:, -1]

    def fused(self) -> Self:
        """A copy for inference, with each DilatedReparamConv as one convolution."""
        network = copy.deepcopy(self).eval()
        for parent in list(network.modules()):
            for name, child in parent.named_children():
                if isinstance(child, DilatedReparamConv):
                    setattr(parent, name, child.fused())
        return network
