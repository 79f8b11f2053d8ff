"""Puts INT8 copies of the models in use, where they are faster and decide alike on `val`.

A copy is a model of its own, so scores name it, a certificate lapses, and it can be rolled back.
"""

from dataclasses import dataclass
from pathlib import Path

from punnet.core.errors import PunnetError
from punnet.core.progress import OnProgress, Progress
from punnet.core.scored import DETECTOR, write_card
from punnet.platform.modelling.registry import Model, Registry
from punnet.platform.modelling.scorers import models_to_score_with
from punnet.platform.workspace import Workspace, cache

# With fewer, 99% agreement could hardly be told from 97%.
MIN_FRUIT = 200
MIN_SPEED_UP = 1.05
INT8_OF = "int8_of"


@dataclass(frozen=True, slots=True)
class Int8Outcome:
    """`model` is the copy that was put in use, if one was."""

    component: str
    model: int | None
    why: str


def quantize_models(space: Workspace, on_progress: OnProgress) -> list[Int8Outcome]:
    from punnet.platform.modelling.held_out import labelled_photos

    models, registry = models_to_score_with(space), Registry(space)
    val = [photo for photo in labelled_photos(space, "val") if photo.complete]
    train = labelled_photos(space, "train")
    if (fruit := sum(len(photo.fruit) for photo in val)) < MIN_FRUIT:
        raise PunnetError(
            f"Checking an INT8 copy takes {MIN_FRUIT} fruit on complete val photos, and there are"
            f" {fruit}. Label more, or go on with the models as they are."
        )
    if not any(photo.fruit for photo in train):
        raise PunnetError("An INT8 copy is fitted to the training photos. Label some first.")

    from punnet.training.evaluation.int8_agreement import agreement, run_pass
    from punnet.training.int8 import int8_copy

    gate = space.current_gate()
    originals = {name: float_original(registry, model).folder for name, model in models.items()}
    exact = run_pass(originals, val, gate, exact=True)
    in_use, outcomes = {name: model.folder for name, model in models.items()}, []
    # The detector costs most, so it has first call on the disagreement that is allowed.
    for done, name in enumerate(sorted(models, key=lambda name: (name != DETECTOR, name))):
        on_progress(Progress("Trying INT8", done, len(models)))
        if INT8_OF in models[name].card.recipe:
            outcomes.append(Int8Outcome(name, None, "It is INT8 already."))
            continue
        with cache.scratch(space) as scratch:
            copy = scratch / "model"
            speed_up = int8_copy(models[name].folder, train, copy)
            why, kept = f"INT8 runs {speed_up:.2f} times as fast here", None
            if speed_up >= MIN_SPEED_UP:
                found = agreement(run_pass(in_use | {name: copy}, val, gate, exact=False), exact)
                why += f"; on val, {found}"
                if found.holds:
                    kept = _put_in_use(space, models[name], copy, f"{why}.")
                    in_use[name] = kept.folder
        outcomes.append(Int8Outcome(name, kept.id if kept else None, f"{why}."))
    return outcomes


def float_original(registry: Registry, model: Model) -> Model:
    return registry.get(model.card.recipe[INT8_OF]) if INT8_OF in model.card.recipe else model


def _put_in_use(space: Workspace, original: Model, copy: Path, why: str) -> Model:
    from punnet.platform.modelling.held_out import labelled_splits
    from punnet.training.evaluation.card import fill_card

    registry = Registry(space)
    if registry.current()[original.card.component].id != original.id:
        raise PunnetError("Another model was put in use meanwhile. Try again.")
    if stored := registry.find(copy):
        return registry.use(stored.id)
    card = original.card.model_copy(deep=True)
    card.recipe[INT8_OF] = original.id
    card.notes += (f"An INT8 copy of model {original.id}.",)
    write_card(card, copy)
    fill_card(copy, labelled_splits(space), space.settings, choose=False)
    return registry.add(copy, original.snapshot, original.id, "promoted", why)
