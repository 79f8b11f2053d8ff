"""What a cycle decides about each component before any training starts."""

from collections.abc import Callable
from dataclasses import dataclass

from punnet.core.scored import ModelCard
from punnet.models.backbones import Backbone
from punnet.models.weights import WeightsUnavailable
from punnet.training.loop.fit import TrainingRun


@dataclass(frozen=True, slots=True)
class Plan:
    """How one model will be made.

    `train` writes the weights and exported model into the run's folder and gives their card.
    `architecture` names the checkpoint, and `notes` are shown first and kept in the card.
    """

    architecture: str
    train: Callable[[TrainingRun], ModelCard]
    notes: tuple[str, ...] = ()


def was_pretrained(card: ModelCard) -> bool:
    """Whether the model descends from pretrained weights. If not, they are the better start."""
    return bool(card.recipe.get("pretrained", True))


def best_backbone(name: str, pretrained: bool, component: str) -> tuple[Backbone, tuple[str, ...]]:
    """The backbone, pretrained if that is wanted and can be had, with a note if it can't."""
    try:
        return Backbone(name, pretrained=pretrained), ()
    except WeightsUnavailable as error:
        return Backbone(name, pretrained=False), (from_scratch(error, component),)


def from_scratch(missing: WeightsUnavailable, component: str) -> str:
    return (
        f"{missing.what}, so {component} starts from random weights and will be less accurate."
        " Connect this computer to the internet, and train again. The manual's page on installing"
        " says how to do without."
    )
