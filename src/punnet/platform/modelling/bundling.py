"""Exports the models in use and a policy, for machines that have no project."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path

from punnet.core.errors import PunnetError
from punnet.core.files import staged_folder
from punnet.core.progress import OnProgress, Progress
from punnet.core.scored import CARD_FILE, DETECTOR
from punnet.core.settings.gate import CERTIFIED
from punnet.db.sites import checked_sites, known_site
from punnet.decision.harvest.gate import HarvestGate
from punnet.platform.modelling.quality import how_good
from punnet.platform.modelling.registry import Model
from punnet.platform.modelling.scorers import models_to_score_with
from punnet.platform.workspace import Workspace


def export_bundle(
    space: Workspace,
    out: Path,
    policy: str | None,
    on_progress: OnProgress,
    site: str | None,
) -> dict[str, int]:
    """Returns the id of each model in the bundle."""
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise PunnetError(f"{out} already exists. Choose a new folder for the bundle.")
    models = models_to_score_with(space)
    ids = {name: model.id for name, model in models.items()}
    with space.db.read() as db:
        site_id = known_site(db, site)
        checked = site_id in checked_sites(db, ids)
    gate = space.current_gate(policy, site_id)
    gate = replace(gate, wary=gate.wary and not checked)

    from punnet.models.onnx_export import export_onnx
    from punnet.platform.modelling.bundle_runtime import write_runtime
    from punnet.platform.modelling.familiarity import ensure_familiar
    from punnet.scoring.bundle import BUNDLE_FILE, Manifest
    from punnet.scoring.runtime import ONNX_FILE

    can_tell = ensure_familiar(space, models[DETECTOR])
    name = policy or gate.settings.gate.policy
    asked = gate.settings.detection
    thresholds = models[DETECTOR].card.in_force(asked)
    # The tile stays in the card unless the user set one, since setting it fixes the zoom.
    in_force = {"confidence": thresholds.confidence, "nms_iou": thresholds.nms_iou}
    detection = asked.model_copy(update=in_force)
    about = Manifest(models=ids, policy=name, gate=gate.to_json(), detection=detection)
    with staged_folder(out) as draft:
        for done, (component, model) in enumerate(models.items()):
            on_progress(Progress("Exporting", done, len(models)))
            (folder := draft / component).mkdir(parents=True)
            export_onnx(model.folder, folder / ONNX_FILE)
            _copy_arrays(model, folder)
            # Its figures name the project's photos and fruit, which stay in the project.
            card = model.card.model_dump_json(indent=2, exclude={"metrics"})
            (folder / CARD_FILE).write_text(card, encoding="utf-8")
        trust = _trust(gate, name, can_tell=can_tell, checked=checked)
        write_runtime(draft, trust, _facts(gate, name, site, models))
        (draft / BUNDLE_FILE).write_text(about.model_dump_json(indent=2), encoding="utf-8")
    return ids


def _copy_arrays(model: Model, folder: Path) -> None:
    """What familiar photos look like, and the weights for a project that starts from the bundle."""
    for file in (*model.folder.glob("*.npz"), *model.folder.glob("*.pt")):
        # A YOLO on a backbone is read from its bare tensors, which are the same weights.
        if "+" not in model.card.architecture or file.name != "weights.pt":
            shutil.copyfile(file, folder / file.name)


def _trust(gate: HarvestGate, policy: str, *, can_tell: bool, checked: bool) -> list[str]:
    if not can_tell:
        said = "**These models learnt from too few photos to tell, so it is always `None`.**"
    elif checked:
        said = "People have checked the site below, so its fruit are **not skipped** for that."
    elif gate.wary:
        said = (
            "Fruit in such a frame are skipped, with the reason `unfamiliar`. To lift that, check"
            " the site in Punnet, and export a bundle for that site."
        )
    else:
        said = "This bundle's policy does **not skip** fruit for that, so your program should."
    lapse = "The bundle goes on deciding after the project's certificate has lapsed."
    return [said, lapse] if policy == CERTIFIED else [said]


def _facts(
    gate: HarvestGate, policy: str, site: str | None, models: Mapping[str, Model]
) -> dict[str, str]:
    settings, smallest = gate.settings, gate.min_scale
    ripeness = "any" if settings.gate.reach_only else ", ".join(settings.gate.ripe)
    facts = {"Exported": str(date.today()), "Crop": settings.crop}
    facts |= {"Site": site} if site else {}
    facts |= {
        "Policy": policy,
        "Ripeness picked": ripeness,
        "Smallest fruit": f"{100 * smallest:g}% of the frame" if smallest else "no limit",
    }
    for name, model in sorted(models.items()):
        quality = how_good(model.card, settings)
        facts[name] = f"Model {model.id}. {quality.summary} {quality.evidence}"
    return facts
