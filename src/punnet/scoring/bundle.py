"""Runs an exported bundle of ONNX models and a policy, with no project, torch or Gradio."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from punnet.core.boxes import Box
from punnet.core.errors import BadPhoto, Problem, PunnetError
from punnet.core.images import Pixels
from punnet.core.scored import ScoredPhoto
from punnet.core.settings import Detection
from punnet.decision.harvest.gate import HarvestGate
from punnet.scoring.runtime import ONNX_FILE, Forward, openvino_runtime
from punnet.scoring.scorer import Scorer

BUNDLE_FILE = "bundle.json"
BUNDLE_FORMAT = 2


class Manifest(BaseModel):
    """`bundle.json`. `models` gives each component's id in the project that it came from."""

    format: int = BUNDLE_FORMAT
    models: dict[Annotated[str, Field(pattern=r"^[^./\\:]+$")], int]
    policy: str
    gate: dict[str, Any]
    detection: Detection

    @property
    def crop(self) -> str:
        return HarvestGate.from_json(self.gate).settings.crop


def read_manifest(folder: Path) -> Manifest:
    file = folder / BUNDLE_FILE
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] > BUNDLE_FORMAT:
            raise PunnetError(f"{folder} was exported by a newer Punnet. Upgrade Punnet.")
        HarvestGate.from_json(stored["gate"])
        return Manifest.model_validate(stored)
    except (OSError, ValueError, KeyError, TypeError):
        raise PunnetError(f"{file} is missing or damaged. Export the bundle again.") from None


@dataclass(frozen=True, slots=True)
class DecidedFruit:
    """`xyxy` is in the upright photo's pixels; `reasons` say why to skip, and are empty to pick."""

    xyxy: Box
    confidence: float
    grades: dict[str, str]
    probabilities: dict[str, dict[str, float]]
    overlap: int | None
    scale: float | None
    decision: str
    reasons: tuple[str, ...]


def decide_fruit(photo: ScoredPhoto, gate: HarvestGate) -> list[DecidedFruit]:
    odds, sureness = photo.odds(), photo.sureness()
    verdicts = gate.judge(photo.xyxy, None, photo.frame.width, photo.frame.height, odds, sureness)
    likeliest = {name: grades.likeliest for name, grades in photo.grades.items()}
    return [
        DecidedFruit(
            tuple(photo.xyxy[index].tolist()),
            sureness[index],
            {name: levels[index] for name, levels in likeliest.items()},
            odds[index],
            *(verdict.overlap, verdict.scale, verdict.decision, verdict.reasons),
        )
        for index, verdict in enumerate(verdicts)
    ]


class Bundle:
    """The folder that `punnet models export` wrote. Both runtimes compute in float32."""

    def __init__(
        self, folder: str | PathLike[str], runtime: Literal["openvino", "onnxruntime"] = "openvino"
    ) -> None:
        about = read_manifest(Path(folder))
        if runtime not in ("openvino", "onnxruntime"):
            raise PunnetError(f"There is no runtime '{runtime}'. Use openvino or onnxruntime.")
        self.policy, self.models = about.policy, about.models
        self._gate = HarvestGate.from_json(about.gate)
        self._scorer = Scorer(
            {name: Path(folder, name) for name in self.models},
            about.detection,
            runtime=_onnx_runtime
            if runtime == "onnxruntime"
            else openvino_runtime(graph=ONNX_FILE, exact=True),
        )

    def score(self, photo: str | PathLike[str] | bytes) -> list[DecidedFruit]:
        """The fruit in one photo, given as a path or as a file's bytes, surest first."""
        given = (Path("photo"), photo) if isinstance(photo, bytes) else (Path(photo), None)
        scored = self._scorer.score_one(*given)
        if isinstance(scored, Problem):
            raise BadPhoto(f"{scored.source}: {scored.cause}")
        return decide_fruit(scored, self._gate)

    def score_all(
        self, photos: Iterable[str | PathLike[str]]
    ) -> Iterator[list[DecidedFruit] | Problem]:
        """One result for each path, in order, using every core."""
        for scored in self._scorer.score(map(Path, photos)):
            yield scored if isinstance(scored, Problem) else decide_fruit(scored, self._gate)


def _onnx_runtime(folder: Path, _shape: Sequence[int] | None) -> Forward:
    try:
        import onnxruntime
    except ImportError:
        raise PunnetError("ONNX Runtime is not installed. Run `pip install onnxruntime`.") from None
    onnxruntime.disable_telemetry_events()
    # Its list also holds a provider that calls a cloud service.
    local = [name for name in onnxruntime.get_available_providers() if not name.startswith("Azure")]
    session = onnxruntime.InferenceSession(folder / ONNX_FILE, providers=local)
    name = session.get_inputs()[0].name

    def forward(batch: Pixels) -> NDArray[np.float32]:
        return np.asarray(session.run(None, {name: batch})[0], np.float32)

    return forward
