"""Chooses what runs the models in use: this machine's CPU or GPU, or a Ray cluster."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from punnet.core.errors import PunnetError
from punnet.core.scored import DETECTOR
from punnet.core.settings import Detection
from punnet.models.device import Device, choose_device, may_use_gpu
from punnet.platform.modelling.familiarity import ensure_familiar
from punnet.platform.modelling.registry import Model, Registry
from punnet.platform.workspace import Workspace, cache

if TYPE_CHECKING:
    from punnet.scoring.cluster import ClusterScorer
    from punnet.scoring.scorer import Scorer

# Loading torch takes about as long as a CPU does over this many photos.
_PHOTOS_WORTH_A_GPU = 200


def models_to_score_with(space: Workspace, crops: bool = False) -> dict[str, Model]:
    """`crops` need no detector, and get the graders alone."""
    models = Registry(space).scoring()
    if crops:
        if graders := {name: model for name, model in models.items() if name != DETECTOR}:
            return graders
        raise PunnetError("There is no grader yet. Grade some fruit, then train one.")
    if DETECTOR not in models:
        raise PunnetError("There is no detector yet. Label some photos, then train one.")
    return models


def local_scorer(space: Workspace, models: Mapping[str, Model], photos: int = 0) -> "Scorer":
    """`photos` is about how many there are to score."""
    folders = tuple((name, model.folder) for name, model in models.items())
    device = scoring_device(space, photos).name
    wary = DETECTOR in models and ensure_familiar(space, models[DETECTOR])
    return _loaded(folders, space.settings.detection, cache.COMPILED.folder(space), device, wary)


def scoring_device(space: Workspace, photos: int) -> Device:
    """Where about that many photos are scored. Under "auto", a short run stays on the CPU."""
    setting = space.settings.device
    if may_use_gpu(setting) and (setting != "auto" or photos >= _PHOTOS_WORTH_A_GPU):
        return choose_device(setting)
    return Device("cpu", "The CPU is used.")


def cluster_scorer(space: Workspace, models: Mapping[str, Model], address: str) -> "ClusterScorer":
    from punnet.scoring.cluster import ClusterScorer

    if DETECTOR in models:
        ensure_familiar(space, models[DETECTOR])
    folders = {name: model.folder for name, model in models.items()}
    return ClusterScorer(folders, space.settings.detection, address)


@lru_cache(maxsize=1)
def _loaded(
    folders: tuple[tuple[str, Path], ...],
    detection: Detection,
    compiled: Path,
    device: str,
    _wary: bool,
) -> "Scorer":
    """Kept between runs: a model's folder is named by its weights, and can only become `_wary`."""
    from punnet.scoring.scorer import Scorer

    if device == "cpu":
        return Scorer(dict(folders), detection, compiled)
    from punnet.models.torch_runtime import torch_runtime

    return Scorer(dict(folders), detection, runtime=torch_runtime(device))
