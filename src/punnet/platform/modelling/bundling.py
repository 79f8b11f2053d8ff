"""Exports the models in use and a policy, for machines that have no project."""

import json
import shutil
from pathlib import Path

from punnet.core.errors import PunnetError
from punnet.core.files import staged_folder
from punnet.core.progress import OnProgress, Progress
from punnet.core.scored import CARD_FILE, DETECTOR
from punnet.platform.modelling.registry import Model
from punnet.platform.modelling.scorers import models_to_score_with
from punnet.platform.workspace import Workspace


def export_bundle(
    space: Workspace, out: Path, policy: str | None, on_progress: OnProgress
) -> dict[str, int]:
    """Returns the id of each model in the bundle."""
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise PunnetError(f"{out} already exists. Choose a new folder for the bundle.")
    models = models_to_score_with(space)
    gate = space.current_gate(policy)

    from punnet.models.onnx_export import export_onnx
    from punnet.scoring.bundle import BUNDLE_FILE, BUNDLE_FORMAT
    from punnet.scoring.runtime import ONNX_FILE

    ids = {name: model.id for name, model in models.items()}
    thresholds = models[DETECTOR].card.in_force(space.settings.detection)
    about = {
        "format": BUNDLE_FORMAT,
        "models": ids,
        "policy": policy or space.settings.gate.policy,
        "gate": gate.to_json(),
        "detection": thresholds._asdict() | {"tile": thresholds.tile or 0},
    }
    with staged_folder(out) as draft:
        for done, (name, model) in enumerate(models.items()):
            on_progress(Progress("Exporting", done, len(models)))
            (draft / name).mkdir(parents=True)
            export_onnx(model.folder, draft / name / ONNX_FILE)
            _copy_weights(model, draft / name)
            # Its figures name the project's photos and fruit, which stay in the project.
            card = model.card.model_dump_json(indent=2, exclude={"metrics"})
            (draft / name / CARD_FILE).write_text(card, encoding="utf-8")
        (draft / BUNDLE_FILE).write_text(json.dumps(about, indent=2), encoding="utf-8")
    return ids


def _copy_weights(model: Model, folder: Path) -> None:
    """What a project that starts from the bundle trains on from. Robots don't read them."""
    for file in model.folder.glob("*.pt"):
        # A YOLO on a backbone is read from its bare tensors, which are the same weights.
        if "+" not in model.card.architecture or file.name != "weights.pt":
            shutil.copyfile(file, folder / file.name)
