"""Picks the way to run a SAM from its name and the hardware."""

import logging
from pathlib import Path

from punnet.models.device import choose_device, may_use_gpu
from punnet.models.sam.sam2_openvino import OpenVinoSam2
from punnet.models.sam.segmenter import Segmenter, wrong_weights
from punnet.models.weights import fetch, is_download


def load_segmenter(model: str, device_setting: str = "auto") -> Segmenter:
    """Load SAM 2.1 by Hugging Face name or folder, or an original SAM by its checkpoint's path.

    On a CPU, a user's first load of a SAM 2.1 converts it, which takes about half a minute.
    """
    if not is_download(model):
        model = str(fetch(model))
        if not Path(model).exists():
            raise wrong_weights(model, "there is no such file or folder")
    device = choose_device(device_setting if may_use_gpu(device_setting) else "cpu")
    if device.refused:
        logging.getLogger(__name__).warning("SAM: %s", device.reason)
    if Path(model).is_file():
        from punnet.models.sam.original import OriginalSam

        return OriginalSam(Path(model), device.name)
    if device.name != "cpu":
        from punnet.models.sam.sam2_torch import TorchSam2

        return TorchSam2(fetch(model), device.name)
    return OpenVinoSam2(model)
