"""What a model's card keeps of its cycle, so that the cycle can be run again step for step."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from punnet.core.errors import PunnetError
from punnet.core.scored import write_card
from punnet.core.settings import Settings
from punnet.core.settings.detection import Detection
from punnet.core.settings.training import Recipe
from punnet.platform.modelling.registry import Model, Registry
from punnet.scoring.runtime import read_card
from punnet.training.cycle import POOL


class CycleRecord(BaseModel, frozen=True):
    """The models of one cycle share its `name`. `started_from` is the model then in use, if any.

    The `site` that it adapted to is an id, since a site can be renamed.
    """

    name: str
    version: str
    minutes: float
    site: int | None
    training: Recipe
    detection: Detection
    started_from: int | None


class Repeat(NamedTuple):
    """`steps` and `starts` are by component. `steps` also counts the photos of the "pool"."""

    model: Model
    record: CycleRecord
    steps: dict[str, int]
    starts: dict[str, Model]


def record_cycle(
    folder: Path,
    name: str,
    minutes: float,
    site: int | None,
    settings: Settings,
    starts: Mapping[str, Model],
) -> None:
    card = read_card(folder)
    start = starts.get(card.component)
    card.cycle = CycleRecord(
        name=name,
        version=version("punnet"),
        minutes=minutes,
        site=site,
        training=settings.training,
        detection=settings.detection,
        started_from=start.id if start else None,
    ).model_dump(mode="json")
    write_card(card, folder)


def repeat_of(registry: Registry, model_id: int) -> Repeat:
    """The cycle that made this model, with the other models that it made."""
    asked = registry.get(model_id)
    if asked.card.cycle is None or asked.snapshot is None:
        raise PunnetError(
            f"Model {model_id} has no record of a training here, so it can't be repeated."
        )
    repeat = Repeat(asked, CycleRecord.model_validate(asked.card.cycle), {POOL: 0}, {})
    # Asking twice for the same cycle gives one name, so the nearest model of each kind counts.
    for model in sorted(registry.all(), key=lambda one: abs(one.id - model_id)):
        card = model.card
        if (
            card.cycle
            and card.cycle["name"] == repeat.record.name
            and card.component not in repeat.steps
        ):
            repeat.steps[card.component] = card.recipe["steps"]
            repeat.steps[POOL] += card.recipe.get("pool_photos", 0)
            if (start := card.cycle["started_from"]) is not None:
                repeat.starts[card.component] = registry.get(start)
    return repeat
