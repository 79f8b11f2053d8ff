"""All the pretrained weights that settings name: fetching them, and carrying them elsewhere."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from punnet.core.errors import PunnetError
from punnet.core.files import staged_file
from punnet.core.settings import Sam, Settings
from punnet.core.settings.training import Recipe
from punnet.models import weights
from punnet.models.features import backbone as features
from punnet.models.sam.sam2_openvino import converted_sam2
from punnet.scoring.engine import digest

PACKING_LIST = "punnet-weights.json"


@dataclass(frozen=True, slots=True)
class NamedWeights:
    """What the weights at `source` are for. `convert`, if any, prepares them for the CPU."""

    purpose: str
    source: str
    convert: Callable[[], object] | None = None

    @property
    def at_hand(self) -> bool:
        """Whether they are on this machine. Asking never uses the network."""
        return weights.at_hand(self.source) is not None

    def fetch(self) -> Path:
        """Their file or folder, downloaded if need be. Raises PunnetError."""
        found = weights.fetch(self.source)
        if not found.exists():
            raise PunnetError(f"There is no file or folder {found}. Correct it in punnet.toml.")
        return found


def named_weights(settings: Settings | None = None) -> list[NamedWeights]:
    """Those that a project with these settings, or with the default ones, may use."""
    from punnet.models import small_detector
    from punnet.models.backbones import backbone_weights

    sam, recipe = (settings.sam, settings.training) if settings else (Sam(), Recipe())
    model = sam.model if weights.is_download(sam.model) else str(weights.fetch(sam.model))
    named = [
        NamedWeights(
            "Outlines", sam.model, None if Path(model).is_file() else lambda: converted_sam2(model)
        ),
        NamedWeights("Suggestions and quick detector", features.WEIGHTS, features.backbone_graph),
    ]
    if recipe.pretrained:
        sources = {
            "Graders": backbone_weights(recipe.backbone),
            "YOLO11n detector": recipe.yolo_weights,
            "Detector on a backbone": backbone_weights(recipe.detector_backbone),
            "Small detector": backbone_weights(small_detector.BACKBONE),
            "DEIM-CMFNet detector": recipe.deim.weights,
        }
        named += [NamedWeights(purpose, source) for purpose, source in sources.items() if source]
    return named


def pack(named: list[NamedWeights], folder: Path) -> None:
    """Copy the downloads that are at hand into `folder`, as plain files with their checksums."""
    digests: dict[str, str] = {}
    with suppress(PunnetError):  # It may hold another project's weights already.
        digests = _packing_list(folder)
    for source in {one.source for one in named if weights.is_download(one.source)}:
        if (found := weights.at_hand(source)) is None:
            continue
        name = weights.own_copy(source).name
        parts = {f"{name}/{file}": found / file for file in weights.hub_files(source)}
        for place, file in ({name: found} if found.is_file() else parts).items():
            _copy(file, folder / place)
            digests[place] = digest(file)
    with staged_file(folder / PACKING_LIST) as draft:
        draft.write_text(json.dumps(digests, indent=2), encoding="utf-8")


def unpack(folder: Path) -> None:
    """Take what `pack` wrote into this user's cache, unless any of it is missing or damaged."""
    digests = _packing_list(folder)
    # Only names that are really in the folder, so that the list can't point outside the cache.
    there = {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}
    for place, known in digests.items():
        if place not in there or digest(folder / place) != known:
            raise PunnetError(f"{folder / place} is missing or damaged. Copy the folder again.")
    for place in digests:
        _copy(folder / place, weights.own_copies() / place)


def _packing_list(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / PACKING_LIST).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise PunnetError(
            f"{folder} has no readable {PACKING_LIST}. Give a folder that `punnet weights --to`"
            " has written."
        ) from None


def _copy(file: Path, target: Path) -> None:
    with staged_file(target) as draft:
        shutil.copyfile(file, draft)
