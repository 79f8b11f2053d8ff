"""Picks the way to run a SAM from its name and the hardware."""

import platform
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from punnet.models.sam.sam2_openvino import OpenVinoSam2
from punnet.models.sam.segmenter import Segmenter, missing_weights

if TYPE_CHECKING:
    import torch


def load_segmenter(model: str, cache: Path) -> Segmenter:
    """Load SAM 2.1 by Hugging Face name or folder, or an original SAM by its checkpoint's path.

    On a CPU, the first load of a SAM 2.1 converts it into `cache`, which takes some 20 seconds.
    """
    path = Path(model).expanduser()
    if path.is_file():
        import torch

        from punnet.models.sam.original import OriginalSam

        return OriginalSam(path, _gpu() or torch.device("cpu"))
    if path.is_dir():
        model = str(path.resolve())
    elif path.is_absolute() or path.suffix in {".pth", ".pt"}:
        raise missing_weights(model, "there is no such file or folder")
    if gpu := _gpu():
        from punnet.models.sam.sam2_torch import TorchSam2

        return TorchSam2(model, gpu)
    return OpenVinoSam2(model, cache)


def _gpu() -> "torch.device | None":
    # Asking torch takes seconds and its memory stays, so it is asked only where a GPU is likely.
    apple_silicon = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    if not (apple_silicon or shutil.which("nvidia-smi")):
        return None
    import torch

    return torch.accelerator.current_accelerator(check_available=True)
