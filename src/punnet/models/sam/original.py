"""The first SAM (Kirillov et al. 2023), from its makers' checkpoints and package."""

from pathlib import Path

import torch
from segment_anything import sam_model_registry
from torch import Tensor

from punnet.core.crops import resize
from punnet.core.images import Pixels
from punnet.models.device import turn_on
from punnet.models.sam.segmenter import INPUT_SIZE, TOP_LEFT, Candidates, Prompt, wrong_weights

_SIZE_BY_WIDTH = {768: "vit_b", 1024: "vit_l", 1280: "vit_h"}
_MASK_STRIDE = 4

# The features, and the width and height that the picture takes up in the padded input.
Embedding = tuple[Tensor, int, int]


class OriginalSam:
    """A `Segmenter` from a ViT-B, L or H checkpoint, whatever its file is called."""

    def __init__(self, checkpoint: Path, device: str) -> None:
        try:
            weights = torch.load(checkpoint, map_location="cpu", weights_only=True)
            sam = sam_model_registry[_SIZE_BY_WIDTH[weights["image_encoder.pos_embed"].shape[-1]]]()
            sam.load_state_dict(weights, assign=True)
        except Exception as error:  # Unpickling a wrong file can fail with any error.
            raise wrong_weights(checkpoint, "not an original SAM checkpoint") from error
        with turn_on(device):
            self._sam, self._device = sam.float().to(device), device

    @torch.inference_mode()
    def embed(self, pixels: Pixels) -> Embedding:
        cells = INPUT_SIZE / max(pixels.shape[:2]) / _MASK_STRIDE
        height, width = (max(1, round(side * cells)) * _MASK_STRIDE for side in pixels.shape[:2])
        picture = torch.tensor(resize(pixels, width, height)).permute(2, 0, 1)[None].contiguous()
        with turn_on(self._device):
            padded = self._sam.preprocess(picture.to(self._device))
            return self._sam.image_encoder(padded), width, height

    def predict(self, embedding: Embedding, prompt: Prompt) -> Candidates:
        with turn_on(self._device), torch.inference_mode():
            return self._predict(embedding, prompt)

    def _predict(self, embedding: Embedding, prompt: Prompt) -> Candidates:
        features, width, height = embedding
        xy = (torch.tensor(prompt.xy) * torch.tensor([width, height]) - 0.5).to(self._device)
        kinds = torch.tensor(prompt.kinds, device=self._device)
        clicks = kinds < TOP_LEFT
        tokens, no_mask = self._sam.prompt_encoder(
            points=(xy[clicks][None], kinds[clicks][None]) if clicks.any() else None,
            boxes=None if clicks.all() else xy[~clicks].reshape(1, 4),
            masks=None,
        )
        logits, quality = self._sam.mask_decoder.predict_masks(
            features, self._sam.prompt_encoder.get_dense_pe(), tokens, no_mask
        )
        unpadded = logits[0, :, : height // _MASK_STRIDE, : width // _MASK_STRIDE]
        return Candidates(unpadded.cpu().numpy(), quality[0].cpu().numpy())
