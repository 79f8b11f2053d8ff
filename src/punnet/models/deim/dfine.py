"""The baseline, D-FINE-N (Peng et al., 2025), as transformers builds it."""

import os
from typing import Any

from torch import nn
from transformers import DFineConfig, DFineForObjectDetection, HGNetV2Config
from transformers.utils import logging

from punnet.core.errors import PunnetError
from punnet.models.weights import damaged, fetch, is_download

WIDTH = 128
FEED_FORWARD = 512
STRIDES = 16, 32
QUERIES = 300

DFine = Any  # a DFineForObjectDetection, whose parts transformers leaves untyped

_CLASS_LAYERS = "class_embed", "enc_score_head"

# transformers reports the class layers, which are meant to be new, and a loss that we don't use.
logging.set_verbosity_error()
logging.disable_progress_bar()
# Its checks of shapes would become steps of an exported graph, which ONNX has no form for.
os.environ["TRANSFORMERS_DISABLE_TORCH_CHECK"] = "1"


def random_dfine(classes: int, activation: str) -> DFine:
    network = DFineForObjectDetection(_config(classes, activation))
    for layer in network.modules():
        # transformers draws them so near zero that the decoder starts all but deaf.
        if isinstance(layer, nn.Linear) and layer.weight.any() and layer.out_features > classes + 4:
            nn.init.xavier_uniform_(layer.weight)
    return network


def pretrained_dfine(classes: int, source: str) -> DFine:
    """From a Hugging Face name or a saved folder, whatever classes it was trained on."""
    folder = fetch(source)
    unfit = PunnetError(
        f"{source} does not hold a D-FINE-N. Set weights in [training.deim] to a folder with the"
        " config.json and model.safetensors of one."
    )
    try:
        loaded: Any = DFineForObjectDetection.from_pretrained(
            folder,
            config=_config(classes, "relu"),
            ignore_mismatched_sizes=True,
            output_loading_info=True,
            use_safetensors=True,
            local_files_only=True,
        )
    except Exception as error:  # safetensors and transformers share no error type.
        raise (damaged(source, folder) if is_download(source) else unfit) from error
    network, report = loaded
    left_out = [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]
    if any(not any(layer in key for layer in _CLASS_LAYERS) for key in left_out):
        raise unfit
    return network


def _config(classes: int, activation: str) -> DFineConfig:
    backbone: dict[str, Any] = {
        "stem_channels": [3, 16, 16],
        "stage_in_channels": [16, 64, 256, 512],
        "stage_mid_channels": [16, 32, 64, 128],
        "stage_out_channels": [64, 256, 512, 1024],
        "hidden_sizes": [64, 256, 512, 1024],
        "stage_num_blocks": [1, 1, 2, 1],
        "stage_numb_of_layers": [3, 3, 3, 3],
        "stage_kernel_size": [3, 3, 5, 5],
        "stage_downsample": [False, True, True, True],
        "stage_light_block": [False, False, True, True],
        "use_learnable_affine_block": True,
        "out_indices": [3, 4],
    }
    rest: dict[str, Any] = {
        "num_labels": classes,
        "num_queries": QUERIES,
        "encoder_in_channels": [512, 1024],
        "feat_strides": list(STRIDES),
        "encoder_hidden_dim": WIDTH,
        "d_model": WIDTH,
        "encoder_ffn_dim": FEED_FORWARD,
        "decoder_ffn_dim": FEED_FORWARD,
        "encode_proj_layers": [1],
        "hidden_expansion": 0.34,
        "depth_mult": 0.5,
        "decoder_in_channels": [WIDTH, WIDTH],
        "num_feature_levels": 2,
        "decoder_n_points": [6, 6],
        "decoder_layers": 3,
        "freeze_backbone_batch_norms": False,
        "initializer_bias_prior_prob": 0.01,
        "decoder_activation_function": activation,
    }
    return DFineConfig(backbone_config=HGNetV2Config(**backbone), **rest)
