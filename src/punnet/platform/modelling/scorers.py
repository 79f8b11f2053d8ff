"""Chooses what runs the models in use: this machine's CPU or GPU, or a Ray cluster."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from punnet.core.errors import PunnetError
from punnet.core.schema import RIPENESS
from punnet.core.scored import DETECTOR, attributes_graded
from punnet.core.settings import Detection
from punnet.decision.harvest.gate import HarvestGate
from punnet.platform.modelling.registry import Model, Registry
from punnet.platform.workspace import Workspace

if TYPE_CHECKING:
    from punnet.scoring.cluster import ClusterScorer
    from punnet.scoring.scorer import Scorer

# Loading torch takes about as long as a CPU does over this many photos.
_PHOTOS_WORTH_A_GPU = 200


def models_to_score_with(space: Workspace) -> dict[str, Model]:
    models = Registry(space).current()
    if DETECTOR not in models:
        raise PunnetError("There is no detector yet. Label some photos and run `punnet train`.")
    return models


def gate_for(space: Workspace, models: Mapping[str, Model], policy: str | None) -> HarvestGate:
    """The gate under `policy`. It asks for ripeness whenever the models give it."""
    with space.db.read() as db:
        gate = space.gate(db, policy)
    graded = attributes_graded({name: model.card for name, model in models.items()})
    return replace(gate, needs_ripeness=gate.needs_ripeness or RIPENESS in graded)


def local_scorer(space: Workspace, models: Mapping[str, Model], photos: int = 0) -> "Scorer":
    """`photos` is about how many there are to score."""
    folders = tuple((name, model.folder) for name, model in models.items())
    on_gpu = _use_gpu(space.settings.scoring.device, photos)
    return _loaded(folders, space.settings.detection, space.cache / "compiled", on_gpu)


def cluster_scorer(space: Workspace, models: Mapping[str, Model], address: str) -> "ClusterScorer":
    from punnet.scoring.cluster import ClusterScorer

    folders = {name: model.folder for name, model in models.items()}
    return ClusterScorer(folders, space.settings.detection, address)


def _use_gpu(device: str, photos: int) -> bool:
    likely = photos >= _PHOTOS_WORTH_A_GPU and shutil.which("nvidia-smi")
    if device == "cpu" or (device == "auto" and not likely):
        return False
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise PunnetError('torch finds no CUDA GPU. Set device = "auto" under [scoring].')
    return torch.cuda.is_available()


@lru_cache(maxsize=1)
def _loaded(
    folders: tuple[tuple[str, Path], ...], detection: Detection, cache: Path, on_gpu: bool
) -> "Scorer":
    """Kept between runs: a model's folder is named by its weights, so it never changes."""
    from punnet.scoring.scorer import Scorer

    if not on_gpu:
        return Scorer(dict(folders), detection, cache)
    from punnet.models.torch_runtime import torch_runtime

    return Scorer(dict(folders), detection, runtime=torch_runtime("cuda"))
