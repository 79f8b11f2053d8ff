"""Shows which parts of a photo made DEIM-CMFNet report one fruit."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from punnet.core.boxes import Box
from punnet.core.errors import Problem, PunnetError
from punnet.core.images import Pixels
from punnet.core.schema import RIPENESS
from punnet.core.scored import DETECTOR
from punnet.core.settings.deim import DEIM_CMFNET
from punnet.platform.modelling.registry import Model, Registry
from punnet.platform.workspace import Workspace

_SHOWN_SIDE = 960


@dataclass(frozen=True)
class Explanation:
    """One of the `found` fruit in a photo. `picture` is bright where the evidence for it lies."""

    model: int
    found: int
    xyxy: Box
    confidence: float
    ripeness: str | None
    picture: Pixels


def explain_detection(
    space: Workspace, path: Path, fruit: int, model_id: int | None
) -> Explanation:
    """`fruit` counts from 1, surest first. Without `model_id`, the detector in use explains."""
    from punnet.scoring.scorer import Scorer

    registry, detection = Registry(space), space.settings.detection
    model = registry.current().get(DETECTOR) if model_id is None else registry.get(model_id)
    if model is None or model.card.architecture != DEIM_CMFNET:
        raise PunnetError(
            "Only DEIM-CMFNet's detections can be explained. Name one with --model, or train one"
            f" with `punnet train --detector {DEIM_CMFNET}`."
        )
    [scored] = Scorer({DETECTOR: model.folder}, detection).score([path])
    if isinstance(scored, Problem):
        raise PunnetError(f"Can't read {path}: {scored.cause}. Give the path of a photo.")
    found = len(scored.xyxy)
    if not 1 <= fruit <= found:
        remedy = f"Choose one from 1 to {found}." if found else "Try another photo."
        raise PunnetError(f"Model {model.id} finds {found} fruit in {path.name}. {remedy}")
    xyxy, grades = tuple(scored.xyxy[fruit - 1].tolist()), scored.grades.get(RIPENESS)
    tile = model.card.in_force(detection).tile
    return Explanation(
        model=model.id,
        found=found,
        xyxy=xyxy,
        confidence=float(scored.confidence[fruit - 1]),
        ripeness=grades.likeliest[fruit - 1] if grades else None,
        picture=_picture(model, path, xyxy, tile),
    )


def _picture(model: Model, path: Path, xyxy: Box, tile: int | None) -> Pixels:
    """The whole photo, or for a fruit found in tiles, a tile's worth around it."""
    from punnet.core.crops import resize
    from punnet.models.deim.deployed import load_deim
    from punnet.models.deim.heat import detection_heat
    from punnet.models.gradcam import highlighted
    from punnet.scoring.detection import detector_input
    from punnet.scoring.photo import OpenPhoto
    from punnet.scoring.tiles import needs_tiles

    photo, size, box = OpenPhoto(path), model.card.input_size, np.reshape(xyxy, (2, 2))
    longer = span = max(photo.frame.width, photo.frame.height)
    if tile and needs_tiles(photo.frame.width, photo.frame.height, tile):
        span = tile if (box[1] - box[0]).max() < tile else longer
    pixels, box = photo.resized(round(longer * size / span)), box * size / span
    spare = np.maximum(np.subtract(pixels.shape[1::-1], size), 0)
    left, top = (box.mean(0) - size / 2).clip(0, spare).astype(int)
    seen, box = pixels[top : top + size, left : left + size], box - (left, top)
    square, (height, width) = detector_input(seen, model.card)[0], seen.shape[:2]
    heat = detection_heat(load_deim(model.folder), square, tuple(box.ravel().tolist()))

    zoom = _SHOWN_SIDE / size
    shown = resize(seen, round(width * zoom), round(height * zoom))
    shown = highlighted(shown, heat[:height, :width])
    start, end = (box * zoom).astype(int).tolist()
    cv2.rectangle(shown, start, end, (255, 255, 255), 2)
    return shown
