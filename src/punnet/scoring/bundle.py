"""Runs an exported bundle of ONNX models and a policy, with no project, torch or Gradio.

This module and all that it imports are copied into each bundle as its runtime.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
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
from punnet.core.settings.detection import MAX_ZOOM, MIN_ZOOM, Detection
from punnet.decision.harvest.gate import HarvestGate
from punnet.decision.harvest.skin import skin_points
from punnet.scoring.parallel import on_all_cores
from punnet.scoring.runtime import ONNX_FILE, Forward, openvino_runtime
from punnet.scoring.scorer import Held, Scorer
from punnet.scoring.zoom import sample_of

BUNDLE_FILE = "bundle.json"
BUNDLE_FORMAT = 3

# A file's path or bytes, or an upright (H, W, 3) uint8 frame.
Photo = str | PathLike[str] | Held
Channels = Literal["rgb", "bgr"]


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
            raise PunnetError(
                f"{folder} was exported by a newer Punnet. Upgrade Punnet, or install the runtime"
                " that came with it."
            )
        HarvestGate.from_json(stored["gate"])
        return Manifest.model_validate(stored)
    except (OSError, ValueError, KeyError, TypeError):
        raise PunnetError(f"{file} is missing or damaged. Export the bundle again.") from None


@dataclass(frozen=True, slots=True)
class DecidedFruit:
    """`xyxy` and `point`, an x and y on its visible skin, are in the upright photo's pixels.

    `reasons` say why to skip, and are empty to pick.
    """

    xyxy: Box
    confidence: float
    grades: dict[str, str]
    probabilities: dict[str, dict[str, float]]
    overlap: int | None
    scale: float | None
    decision: str
    reasons: tuple[str, ...]
    point: tuple[float, float]
    unfamiliar: bool | None


class DecidedPhoto(list[DecidedFruit]):
    """A photo's fruit, surest first, and how far to trust them, which matters even with none.

    It is `unfamiliar` if it is unlike what the models learnt from; None if they can't tell.
    """

    def __init__(self, fruit: Iterable[DecidedFruit], unfamiliar: bool | None, zoom: float) -> None:
        super().__init__(fruit)
        self.unfamiliar, self.zoom = unfamiliar, zoom

    def __repr__(self) -> str:
        return f"DecidedPhoto(unfamiliar={self.unfamiliar}, zoom={self.zoom}, fruit={list(self)})"


def decide_fruit(photo: ScoredPhoto, gate: HarvestGate) -> DecidedPhoto:
    odds, sureness, size = photo.odds(), photo.sureness(), (photo.frame.width, photo.frame.height)
    verdicts = gate.judge(photo.xyxy, None, *size, odds, sureness, unfamiliar=photo.unfamiliar)
    likeliest = {name: grades.likeliest for name, grades in photo.grades.items()}
    shrink = np.divide(photo.preview.shape[1::-1], size)
    points = skin_points(photo.preview, photo.xyxy * np.tile(shrink, 2)) / shrink
    fruit = (
        DecidedFruit(
            tuple(photo.xyxy[index].tolist()),
            sureness[index],
            {name: levels[index] for name, levels in likeliest.items()},
            odds[index],
            *(verdict.overlap, verdict.scale, verdict.decision, verdict.reasons),
            tuple(points[index].tolist()),
            photo.unfamiliar,
        )
        for index, verdict in enumerate(verdicts)
    )
    return DecidedPhoto(fruit, photo.unfamiliar, photo.zoom)


class Bundle:
    """The folder that `punnet models export` wrote. Both runtimes compute in float32.

    The default is OpenVINO where that is installed, as it is with Punnet. Frames have their
    `channels` in the order "rgb", or "bgr" as OpenCV gives them. Until `zoom` is given or found,
    a photo whose fruit look too small is tried at other zooms, which takes longer.
    """

    def __init__(
        self,
        folder: str | PathLike[str],
        runtime: Literal["openvino", "onnxruntime"] | None = None,
        *,
        channels: Channels = "rgb",
        zoom: float | None = None,
    ) -> None:
        about = read_manifest(Path(folder))
        runtime = runtime or ("openvino" if find_spec("openvino") else "onnxruntime")
        if runtime not in ("openvino", "onnxruntime"):
            raise PunnetError(f"There is no runtime '{runtime}'. Use openvino or onnxruntime.")
        if not find_spec(runtime):
            raise PunnetError(f"That runtime is not installed. Run `pip install {runtime}`.")
        if channels not in ("rgb", "bgr"):
            raise PunnetError(f"There is no channel order '{channels}'. Use rgb or bgr.")
        if zoom is not None and not MIN_ZOOM <= zoom <= MAX_ZOOM:
            raise PunnetError(f"The zoom must be from {MIN_ZOOM} to {MAX_ZOOM}.")
        self.policy, self.models = about.policy, about.models
        self.zoom, self._channels = zoom or about.detection.zoom, channels
        self._gate = HarvestGate.from_json(about.gate)
        self._scorer = Scorer(
            {name: Path(folder, name) for name in self.models},
            about.detection,
            runtime=_onnx_runtime
            if runtime == "onnxruntime"
            else openvino_runtime(graph=ONNX_FILE, exact=True),
        )

    def find_zoom(self, photos: Sequence[Photo]) -> float:
        """From now on, use the zoom that suits a few typical photos of this camera."""
        sample = map(self._opened, sample_of(photos))
        self.zoom = self._scorer.find_zoom([path if own is None else own for path, own in sample])
        return self.zoom

    def score(self, photo: Photo) -> DecidedPhoto:
        """The fruit in one photo, given as a path, a file's bytes or an (H, W, 3) uint8 frame."""
        if isinstance(decided := self._decide(photo), Problem):
            raise BadPhoto(f"{decided.source}: {decided.cause}")
        return decided

    def score_all(self, photos: Iterable[Photo]) -> Iterator[DecidedPhoto | Problem]:
        """One result for each photo, in order, using every core."""
        # A camera may fill the same array again while its last frame waits for a core.
        own = (photo.copy() if isinstance(photo, np.ndarray) else photo for photo in photos)
        return on_all_cores(self._decide, own)

    def _decide(self, photo: Photo) -> DecidedPhoto | Problem:
        try:
            given = self._opened(photo)
        except BadPhoto as error:
            return Problem("camera", str(error))
        scorer = self._scorer
        scored = scorer.score_one(*given, self.zoom) if self.zoom else scorer.score_alone(*given)
        return scored if isinstance(scored, Problem) else decide_fruit(scored, self._gate)

    def _opened(self, photo: Photo) -> tuple[Path, Held | None]:
        if isinstance(photo, str | PathLike):
            return Path(photo), None
        if isinstance(photo, bytes):
            return Path("photo"), photo
        frame = np.asarray(photo)
        if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3 or not frame.size:
            raise BadPhoto(
                "a frame must be a uint8 array of height × width × 3 colours, and is"
                f" {'None' if photo is None else f'{frame.dtype} of shape {frame.shape}'}"
            )
        ordered = frame[..., ::-1] if self._channels == "bgr" else frame
        return Path("frame"), np.ascontiguousarray(ordered)


def _onnx_runtime(folder: Path, _shape: Sequence[int] | None) -> Forward:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    # Its list also holds a provider that calls a cloud service.
    local = [name for name in onnxruntime.get_available_providers() if not name.startswith("Azure")]
    try:
        session = onnxruntime.InferenceSession(folder / ONNX_FILE, providers=local)
    except Exception as error:  # Its errors share no base class.
        raise PunnetError(
            f"{folder / ONNX_FILE} can't be loaded ({error}). Copy or export the bundle again."
        ) from error
    name = session.get_inputs()[0].name

    def forward(batch: Pixels) -> NDArray[np.float32]:
        return np.asarray(session.run(None, {name: batch})[0], np.float32)

    return forward
