"""Starts a project from the models of another project or of a bundle, without their photos."""

import json
import shutil
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from punnet.core.errors import Problem, PunnetError
from punnet.core.scored import DETECTOR, ModelCard, Shortcut, write_card
from punnet.core.settings import Detection, Settings
from punnet.core.settings.deim import DEIM_CMFNET, DeimParts
from punnet.platform.modelling.familiarity import ensure_familiar
from punnet.platform.modelling.fast_form import INT8_OF, float_original
from punnet.platform.modelling.registry import CHECKSUMS, Registry, file_hash, fits
from punnet.platform.workspace import SETTINGS_FILE, Workspace, create_workspace
from punnet.platform.workspace.presets import preset_settings
from punnet.scoring.bundle import BUNDLE_FILE, read_manifest
from punnet.scoring.engine import openvino, read_graph, unusable
from punnet.scoring.runtime import GRAPH_FILE, ONNX_FILE, read_card, runs_only

# What a recipe says of its own project's models and sites.
_OF_HOME = (INT8_OF, "site")
_WHY = "Provisional: it came from elsewhere, and nothing has shown how good it is here."
_RUNS_ONLY = "Its bundle held no weights to train from, so the first training starts afresh."


@dataclass(frozen=True, slots=True)
class _Source:
    """`title` names it in a sentence. `models` holds each component's id there, and its folder."""

    title: str
    crop: str
    detection: Detection
    models: dict[str, tuple[int, Path]]


def create_from(folder: Path, crop: str, reach_only: bool, given: Path) -> list[Problem]:
    """Make the project, or nothing if no model can be taken. Returns the models left out."""
    settings, source = preset_settings(crop), _read(given.expanduser())
    cards = {name: read_card(home) for name, (_, home) in source.models.items()}
    left_out = [
        Problem(name, f"it grades {', '.join(card.levels)}, and this project has other levels")
        for name, card in cards.items()
        if not fits(card, settings)
    ]
    notes = [f"The {one.source} model was left out: {one.cause}." for one in left_out]
    if len(left_out) == len(cards):
        why = " ".join(notes) or "Train one there first."
        raise PunnetError(f"{given} has no model to start from. {why}")
    with tempfile.TemporaryDirectory() as scratch:
        copies: list[Path] = []
        for name, card in cards.items():
            if fits(card, settings):
                number, home = source.models[name]
                copies.append(copy := Path(scratch, str(len(copies))))
                _copy(home, copy)
                write_card(_abroad(card, source, number, copy, notes), copy)
        create_workspace(folder, crop, reach_only)
        space = Workspace(folder)
        try:
            for copy in copies:
                space.settings_file.change(_to_train_on(copy, settings))
                Registry(space).add(copy, None, None, "provisional", _WHY)
        finally:
            space.db.close()
    return left_out


def _read(given: Path) -> _Source:
    name = given.resolve().name
    if (given / BUNDLE_FILE).is_file():
        about = read_manifest(given)
        models = {component: (id, given / component) for component, id in about.models.items()}
        return _Source(f"the bundle '{name}'", about.crop, about.detection, models)
    if not (given / SETTINGS_FILE).is_file():
        raise PunnetError(
            f"{given} is neither a project nor a bundle. Name the folder of one, unzipped."
        )
    space = Workspace(given)
    try:
        registry, settings = Registry(space), space.settings
        # An INT8 copy was checked on that project's photos and processor only.
        in_use = [float_original(registry, model) for model in registry.current().values()]
        for model in in_use:
            if model.card.component == DETECTOR:
                ensure_familiar(space, model)  # Its photos stay behind, so it is now or never.
    finally:
        space.db.close()
    models = {model.card.component: (model.id, model.folder) for model in reversed(in_use)}
    return _Source(f"the project '{name}'", settings.crop, settings.detection, models)


def _copy(home: Path, copy: Path) -> None:
    """Make a model folder of a project's or a bundle's, unless that is damaged."""
    copy.mkdir()
    for file in home.iterdir():
        if file.is_file():
            shutil.copyfile(file, copy / file.name)
    try:
        sums = json.loads((copy / CHECKSUMS).read_bytes()) if (copy / CHECKSUMS).exists() else {}
    except ValueError:
        raise unusable(home / CHECKSUMS) from None
    for name, right in sums.items():
        if not (copy / name).is_file() or file_hash(copy / name) != right:
            raise unusable(home / name)
    weights = list(copy.glob("*.pt"))
    if cut_short := [file.name for file in weights if not zipfile.is_zipfile(file)]:
        raise unusable(home / cut_short[0])
    if not (copy / GRAPH_FILE).exists():
        with openvino() as ov:
            ov.save_model(read_graph(home / ONNX_FILE), copy / GRAPH_FILE, compress_to_fp16=False)
    if weights:
        (copy / ONNX_FILE).unlink(missing_ok=True)


def _abroad(
    card: ModelCard, source: _Source, number: int, copy: Path, left_out: list[str]
) -> ModelCard:
    """The card without the figures and remarks that hold only at home."""
    origin = f"model {number} of {source.title}"
    recipe = {key: value for key, value in card.recipe.items() if key not in _OF_HOME}
    notes = [
        f"Taken from {origin}, whose crop is {source.crop}. It has not been measured here. If it"
        " was trained on this project's held-out photos, figures on those will be too good.",
        *([_RUNS_ONLY] if runs_only(copy) else []),
        *left_out,
    ]
    changes: dict[str, Any] = {"notes": tuple(notes), "starting_weights": origin}
    changes |= {"metrics": {}, "cycle": None, "seconds": 0, "made_from": {}}
    # A small detector's shortcuts were checked only against that project's photos and settings.
    changes["shortcuts"] = {k: Shortcut(levels=one.levels) for k, one in card.shortcuts.items()}
    if card.component == DETECTOR:
        # Its user chose to go on from it, so no download of YOLO11n may take its place.
        recipe |= {"stands_in": False, "thresholds": f"those of {source.title}"}
        if zooms := recipe.get("zooms"):  # Scoring must know that it learnt some photos at a zoom.
            recipe["zooms"] = {f"{site} in {source.title}": zoom for site, zoom in zooms.items()}
        changes |= card.in_force(source.detection)._asdict()
    return card.model_copy(update=changes | {"recipe": recipe})


def _to_train_on(copy: Path, settings: Settings) -> dict[str, Any]:
    """The settings under which a cycle goes on from this model, and doesn't build another."""
    card = read_card(copy)
    if runs_only(copy):
        return {}
    if card.component != DETECTOR:
        attention = card.recipe.get("attention", settings.training.attention)
        return {"training.backbone": card.architecture, "training.attention": attention}
    if card.architecture == DEIM_CMFNET:
        parts = DeimParts.model_fields.keys() & card.recipe.keys()
        return {f"training.deim.{part}": card.recipe[part] for part in sorted(parts)}
    backbone = card.architecture.partition("+")[2]
    return {"training.detector_backbone": backbone} if backbone else {}
