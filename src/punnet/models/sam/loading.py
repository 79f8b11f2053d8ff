"""Picks the way to run a SAM from its name and the hardware."""

import logging
from pathlib import Path

from punnet.models.device import choose_device, may_use_gpu
from punnet.models.sam.close_ups import CloseUps
from punnet.models.sam.sam2_openvino import OpenVinoSam2
from punnet.models.sam.segmenter import Segmenter, wrong_weights
from punnet.models.weights import fetch, is_download


def load_segmenter(model: str, device_setting: str = "auto") -> Segmenter:
    """Load SAM 2.1 by Hugging Face name or folder, or an original SAM by its checkpoint's path.

    On a CPU, a user's first load of a SAM 2.1 converts it, which takes about half a minute.
    """
    model, device = _located(model), _device(device_setting)
    if Path(model).is_file():
        from punnet.models.sam.original import OriginalSam

        return OriginalSam(Path(model), device)
    if device != "cpu":
        from punnet.models.sam.sam2_torch import TorchSam2

        return TorchSam2(fetch(model), device)
    return OpenVinoSam2(model)


def load_close_ups(model: str, device_setting: str = "auto") -> CloseUps | None:
    """None for an original SAM, and on a GPU, which embeds a whole photo faster."""
    model = _located(model)
    return None if Path(model).is_file() or _device(device_setting) != "cpu" else CloseUps(model)


def _located(model: str) -> str:
    if not is_download(model):
        model = str(fetch(model))
        if not Path(model).exists():
            raise wrong_weights(model, "there is no such file or folder")
    return model


def _device(setting: str) -> str:
    device = choose_device(setting if may_use_gpu(setting) else "cpu")
    if device.refused:
        logging.getLogger(__name__).warning("SAM: %s", device.reason)
    return device.name
