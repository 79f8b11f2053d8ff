"""Makes a model folder of a user's own weights: Ultralytics', or those that Punnet wrote."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from punnet.core.errors import PunnetError
from punnet.core.images import content_hash
from punnet.core.schema import RIPENESS
from punnet.core.scored import CARD_FILE, DETECTOR, QUICK_DETECTOR, ModelCard, write_card
from punnet.core.settings import Settings
from punnet.core.settings.deim import DEIM_CMFNET
from punnet.models.backbones import Backbone
from punnet.models.export import WEIGHTS_FILE
from punnet.models.own_weights import backbones_of, read_own, tensors_of
from punnet.models.quick_head import QuickHead, save_quick_detector
from punnet.models.yolo import (
    STATE_FILE,
    YOLO11N,
    read_yolo,
    save_yolo,
    yolo11n_from,
    yolo_holding,
)
from punnet.scoring.runtime import read_card

# For a file that doesn't say what it was trained at. It suits every network's stride.
_USUAL_SIZE = 448

# The fields of a card that depend on the network.
Fields = dict[str, Any]


def adopt_yolo_weights(file: Path, folder: Path, settings: Settings) -> None:
    """Write the detector in `file` to `folder`, without running any code that the file holds.

    Every class counts as fruit. Later cycles can start from it if it is a YOLO11n or Punnet's.
    """
    # In its own folder, the card says how the detector is to be shown photos.
    at_home = file.name == WEIGHTS_FILE and file.with_name(CARD_FILE).is_file()
    kept = {"input_size", "tile", "levels", "confidence", "nms_iou"}
    known = read_card(file.parent).model_dump(include=kept) if at_home else {}
    size = known.get("input_size") or settings.training.detector_size
    saved = read_own(file)
    if "temperature" in saved:
        raise PunnetError(
            f"{file.name} holds a grader, not a detector. To use another project's graders, make a"
            " project that starts from its models."
        )
    try:
        if "projection" in saved:
            fields = _quick(saved, folder, size)
        elif "parts" in saved:
            fields = _deim(saved, folder, size, settings)
        elif "model" in saved:
            fields = _on_backbone(saved, folder, size)
        else:
            fields = _ultralytics(file, folder, size)
    except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise PunnetError(
            f"{file.name} is not a detector that this version can read. Give the weights.pt of a"
            " Punnet detector, or the .pt file of an Ultralytics one."
        ) from error
    card = ModelCard(
        component=DETECTOR,
        seed=0,
        starting_weights=f"{file.name} (SHA-256 {content_hash(file.read_bytes())})",
        notes=(
            "Trained outside this project. Every class counts as fruit. If it was trained on this"
            " project's held-out photos, its figures are too good.",
        ),
        **fields | known,
    )
    write_card(card, folder)


def _ultralytics(file: Path, folder: Path, size: int | None) -> Fields:
    network, trained_at = read_yolo(file)
    size = size or -(-trained_at // 32) * 32
    save_yolo(network, size, folder)
    architecture = "yolo"
    with suppress(PunnetError):
        torch.save(yolo11n_from(file).state_dict(), folder / STATE_FILE)
        architecture = YOLO11N
    classes = [str(name) for name in network.names.values()]
    return {"architecture": architecture, "input_size": size, "recipe": {"classes": classes}}


def _on_backbone(saved: dict[str, Any], folder: Path, size: int | None) -> Fields:
    state, size = tensors_of(saved["model"]), size or saved["train_args"]["imgsz"]
    for name in backbones_of(saved["model"]):
        try:
            network = yolo_holding(state, Backbone(name, pretrained=False))
        except RuntimeError:
            continue
        save_yolo(network, size, folder)
        recipe = {"stands_in": False}
        return {"architecture": f"{YOLO11N}+{name}", "input_size": size, "recipe": recipe}
    raise ValueError("no backbone fits these tensors")


def _quick(state: dict[str, Any], folder: Path, size: int | None) -> Fields:
    head = QuickHead()
    head.load_state_dict(state)
    save_quick_detector(head.eval(), folder)
    return {"architecture": QUICK_DETECTOR, "input_size": size or _USUAL_SIZE}


def _deim(saved: dict[str, Any], folder: Path, size: int | None, settings: Settings) -> Fields:
    from punnet.models.deim.deployed import deim_holding, save_deim

    ripeness = settings.attributes.get(RIPENESS)
    levels = ripeness.ids if ripeness and saved["classes"] > 1 else ()
    if saved["classes"] != (len(levels) or 1):
        raise PunnetError(
            f"This detector gives {saved['classes']} levels of ripeness. Give the project as many"
            " in Settings, and try again."
        )
    size = size or _USUAL_SIZE
    save_deim(deim_holding(saved), size, folder)
    return {"architecture": DEIM_CMFNET, "input_size": size, "square": True, "levels": levels}
