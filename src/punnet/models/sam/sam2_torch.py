"""SAM 2.1 as three plain torch modules, which run on a GPU or are converted for OpenVINO."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import Sam2Model
from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from punnet.core.crops import resize
from punnet.core.images import Pixels
from punnet.models.device import turn_on
from punnet.models.sam.segmenter import INPUT_SIZE, Candidates, Prompt, wrong_weights


def load_sam2(folder: Path) -> Sam2Model:
    try:
        loaded: Any = Sam2Model.from_pretrained(folder, output_loading_info=True)
    except Exception as error:  # safetensors and transformers share no error type.
        raise wrong_weights(folder, str(error).partition("\n")[0]) from error
    sam: Sam2Model = loaded[0]
    if loaded[1]["missing_keys"]:
        raise wrong_weights(folder, "they are not those of SAM 2")
    return sam.requires_grad_(False)


class ImageEncoder(nn.Module):
    """(1, 1024, 1024, 3) uint8 RGB to feature maps at strides 4, 8 and 16."""

    def __init__(self, sam: Sam2Model) -> None:
        super().__init__()
        self.sam = sam
        self.mean = nn.Buffer(255 * torch.tensor(IMAGENET_DEFAULT_MEAN))
        self.std = nn.Buffer(255 * torch.tensor(IMAGENET_DEFAULT_STD))

    def forward(self, picture: Tensor) -> tuple[Tensor, ...]:
        normalised = (picture.float() - self.mean) / self.std
        return tuple(self.sam.get_image_embeddings(normalised.permute(0, 3, 1, 2)))


class PromptEncoder(nn.Module):
    """A `Prompt`'s (N, 2) points and (N,) kinds to (1, 1, N + 1, 256) tokens."""

    def __init__(self, sam: Sam2Model) -> None:
        super().__init__()
        self.encoder = sam.prompt_encoder

    def forward(self, xy: Tensor, kinds: Tensor) -> Tensor:
        pixel_indices = xy * INPUT_SIZE - 0.5
        tokens: Tensor = self.encoder(pixel_indices[None, None], kinds[None, None], None, None)[0]
        return tokens


class MaskDecoder(nn.Module):
    """Tokens and the three feature maps to the logits and quality of `Candidates`."""

    def __init__(self, sam: Sam2Model) -> None:
        super().__init__()
        self.decoder = sam.mask_decoder
        # transformers gives either the first mask or the other three; this hook is where it has
        # all four, so passing them through saves a second run.
        self.decoder.dynamic_multimask_via_stability = True
        self.decoder._dynamic_multimask_via_stability = lambda *four: four  # type: ignore[method-assign]
        self.positions = nn.Buffer(sam.get_image_wide_positional_embeddings())
        self.no_mask = nn.Buffer(sam.prompt_encoder.no_mask_embed.weight.reshape(1, -1, 1, 1))

    def forward(
        self, tokens: Tensor, fine: Tensor, middle: Tensor, coarse: Tensor
    ) -> tuple[Tensor, Tensor]:
        logits, quality, *_ = self.decoder(
            coarse, self.positions, tokens, self.no_mask, False, [fine, middle]
        )
        return logits[0, 0], quality[0, 0]


class TorchSam2:
    """The `Segmenter` for CUDA and Apple GPUs."""

    def __init__(self, folder: Path, device: str) -> None:
        sam = load_sam2(folder)
        parts = ImageEncoder(sam), PromptEncoder(sam), MaskDecoder(sam)
        self._device = device
        with turn_on(device):
            self._image, self._prompt, self._mask = (part.to(device).eval() for part in parts)

    @torch.inference_mode()
    def embed(self, pixels: Pixels) -> list[Tensor]:
        picture = torch.tensor(resize(pixels, INPUT_SIZE, INPUT_SIZE)[None])
        half = self._device == "cuda" and torch.cuda.is_bf16_supported(False)
        with turn_on(self._device), torch.autocast("cuda", torch.bfloat16, enabled=half):
            return [features.float() for features in self._image(picture.to(self._device))]

    @torch.inference_mode()
    def predict(self, embedding: list[Tensor], prompt: Prompt) -> Candidates:
        with turn_on(self._device):
            xy, kinds = (torch.tensor(one).to(self._device) for one in (prompt.xy, prompt.kinds))
            logits, quality = self._mask(self._prompt(xy, kinds), *embedding)
            return Candidates(logits.cpu().numpy(), quality.cpu().numpy())
