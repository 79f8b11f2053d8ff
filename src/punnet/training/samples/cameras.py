"""Training pictures as another farm might give them: its lamps, its camera, its tangle of stems."""

import cv2
import numpy as np

from punnet.core.boxes import Boxes
from punnet.core.images import Pixels

_REPAINTED, _SOFTENED, _SHARPENED, _CROSSED = 0.3, 0.2, 0.15, 0.3


def from_another_camera(pixels: Pixels, random: np.random.Generator) -> Pixels:
    """Now and then, (H, W, 3) RGB in other colours, and softer or sharper.

    Far fruit are soft once a photo is zoomed, and phones sharpen and saturate what they take.
    """
    if random.random() < _REPAINTED:
        pixels = _repainted(pixels, random)
    if (draw := random.random()) < _SOFTENED:
        return np.asarray(cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.6, 2)))
    if draw < _SOFTENED + _SHARPENED:
        soft, gain = cv2.GaussianBlur(pixels, (0, 0), random.uniform(1, 4)), random.uniform(0.5, 2)
        return np.asarray(cv2.addWeighted(pixels, 1 + gain, soft, -gain, 0))
    return pixels


def cross_with_stems(pixels: Pixels, xyxy: Boxes, random: np.random.Generator) -> None:
    """Lays a strip from elsewhere in the picture across some of the (N, 4) fruit, in place."""
    strips = np.zeros(pixels.shape[:2], np.uint8)
    for box in xyxy[random.random(len(xyxy)) < _CROSSED]:
        sides, angle = box[2:] - box[:2], random.uniform(0, np.pi)
        middle = box[:2] + random.random(2) * sides
        reach = 1.2 * sides.mean() * np.array([np.cos(angle), np.sin(angle)])
        width = max(1, int(sides.mean() * random.uniform(0.08, 0.25)))
        start, end = np.array([middle - reach, middle + reach]).astype(int).tolist()
        cv2.line(strips, start, end, (1,), width)
    shift = (random.uniform(0.2, 0.8, 2) * strips.shape).astype(int).tolist()
    cv2.copyTo(np.roll(pixels, shift, (0, 1)), strips, pixels)


def _repainted(pixels: Pixels, random: np.random.Generator) -> Pixels:
    """Leaves lose their green, hues turn, and lamps of several colours light different parts."""
    planes = cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb).astype(np.float32)
    luma, chroma = planes[..., 0] / 255, planes[..., 1:] - 128
    chroma -= np.float32(random.uniform(0, 1.3)) * chroma.mean(axis=(0, 1))
    turn = cv2.getRotationMatrix2D((0, 0), random.normal(0, 20), np.exp(random.uniform(-0.4, 0.7)))
    lamps = cv2.resize(
        random.normal(128, 9, (3, 3, 2)), pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC
    )
    planes[..., 1:] = cv2.transform(chroma, turn) + lamps
    planes[..., 0] = 255 * luma ** float(np.exp(random.uniform(-0.5, 0.4)))
    return np.asarray(cv2.cvtColor(planes.clip(0, 255).astype(np.uint8), cv2.COLOR_YCrCb2RGB))
