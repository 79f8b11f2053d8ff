"""What models say about a photo, and what is recorded about the models."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from punnet.core.boxes import Boxes
from punnet.core.images import Frame, Pixels
from punnet.core.schema import RIPENESS
from punnet.core.settings.detection import Detection

DETECTOR = "detector"
QUICK_DETECTOR, SMALL_DETECTOR = "quick", "small"
# The last step of a cycle, by the name that `only` and `steps` know it by.
FAST_FORM = "fast-form"
CARD_FILE = "model.json"
DEFAULT_CONFIDENCE, DEFAULT_NMS_IOU = 0.25, 0.5


@dataclass(frozen=True, slots=True)
class Grades:
    """One grader's (N, K) `probabilities` over K level ids."""

    levels: tuple[str, ...]
    probabilities: NDArray[np.float32]

    @property
    def likeliest(self) -> list[str]:
        return [self.levels[index] for index in self.probabilities.argmax(axis=1)]


class Trust(NamedTuple):
    """How far to trust what was found in a photo, which the detector saw at `zoom`.

    It is `unfamiliar` if its `strangeness` is above 1, or nearly so in a strange folder, or it
    shows no fruit though training photos nearly always do. Both are None for a detector that
    doesn't say what it learnt from.
    """

    zoom: float = 1.0
    strangeness: float | None = None
    unfamiliar: bool | None = None


@dataclass(frozen=True, slots=True)
class ScoredPhoto:
    """N detected fruit: (N, 4) `xyxy` in the full frame, (N,) `confidence`, grades by attribute.

    `preview` is the photo at about screen size, so that nothing after has to decode it again.
    The rest is its `trust`.
    """

    path: Path
    hash: str
    frame: Frame
    xyxy: Boxes
    confidence: NDArray[np.float32]
    grades: dict[str, Grades]
    preview: Pixels
    zoom: float = 1.0
    strangeness: float | None = None
    unfamiliar: bool | None = None

    @property
    def trust(self) -> Trust:
        return Trust(self.zoom, self.strangeness, self.unfamiliar)

    def odds(self) -> list[dict[str, dict[str, float]]]:
        """For each fruit, attribute to level to probability, as it is stored and judged."""
        odds: list[dict[str, dict[str, float]]] = [{} for _ in self.xyxy]
        for name, grades in self.grades.items():
            rows = grades.probabilities.astype(float).round(4).tolist()
            for own, row in zip(odds, rows, strict=True):
                own[name] = dict(zip(grades.levels, row, strict=True))
        return odds

    def sureness(self) -> list[float]:
        """Each fruit's confidence, as it is stored and judged."""
        return [round(value, 4) for value in self.confidence.tolist()]


class Thresholds(NamedTuple):
    """A box counts from `confidence` up, unless it overlaps a surer one by more than `nms_iou`.

    A large photo is seen in tiles of `tile` pixels, or whole for None.
    """

    confidence: float
    nms_iou: float
    tile: int | None


class Shortcut(BaseModel):
    """A grade that a detector reads off its own features, as probabilities of these `levels`.

    A level in `sure_from` that reaches its probability stands, and spares the fruit the grader.
    """

    levels: tuple[str, ...]
    sure_from: dict[str, float] = {}

    def settle(self, probabilities: NDArray[np.floating]) -> NDArray[np.float32]:
        """(N, K) with 1 at the level that stands, and a row of zeros for a fruit in doubt."""
        bars = [self.sure_from.get(level, np.inf) for level in self.levels]
        return np.asarray(probabilities >= bars, np.float32)


class ModelCard(BaseModel):
    """The `model.json` in a model's folder.

    `component` is "detector" or the attribute graded. `recipe` is what it took to train it, and
    `metrics` its figures by split. `notes` are things its user should know. `decoder` is the
    version that read its training photos, and `cycle` is what it takes to repeat its training.

    A detector's `levels` are the ripeness ids that it gives, if any. It is shown a large photo in
    tiles of `tile` pixels, and with `square` takes only inputs of `input_size` each way. Its
    `confidence` and `nms_iou` are chosen on val, where that has enough fruit.

    A fast form scores in place of a full model, while those that it was `made_from` are in use.
    A small detector gives the probabilities of its `shortcuts` in their order, and a photo is
    decoded for it just once, at `detail` times the size at which it is seen.
    """

    component: str
    architecture: str
    input_size: int
    levels: tuple[str, ...] = ()
    tile: int | None = None
    square: bool = False
    confidence: float = DEFAULT_CONFIDENCE
    nms_iou: float = DEFAULT_NMS_IOU
    made_from: dict[str, int] = {}
    shortcuts: dict[str, Shortcut] = {}
    detail: float | None = None
    decoder: int = 1
    seed: int
    starting_weights: str
    recipe: dict[str, Any] = {}
    cycle: dict[str, Any] | None = None
    metrics: dict[str, dict[str, Any]] = {}
    notes: tuple[str, ...] = ()
    seconds: float = 0

    def split(self, columns: NDArray[np.floating]) -> dict[str, NDArray[np.floating]]:
        """Each shortcut's own part of (N, K) probabilities."""
        ends = np.cumsum([len(one.levels) for one in self.shortcuts.values()], dtype=np.intp)
        return dict(zip(self.shortcuts, np.hsplit(columns, ends), strict=False))

    def in_force(self, detection: Detection) -> Thresholds:
        """This detector's thresholds: what the user has set in `detection`, else its own."""
        return Thresholds(
            self.confidence if detection.confidence is None else detection.confidence,
            self.nms_iou if detection.nms_iou is None else detection.nms_iou,
            (self.tile if detection.tile is None else detection.tile) or None,
        )


def write_card(card: ModelCard, folder: Path) -> None:
    (folder / CARD_FILE).write_text(card.model_dump_json(indent=2), encoding="utf-8")


def attributes_graded(cards: Mapping[str, ModelCard]) -> set[str]:
    """What these models say of a fruit between them. The keys are their components."""
    return {RIPENESS if name == DETECTOR else name for name, card in cards.items() if card.levels}
