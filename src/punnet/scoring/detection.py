"""What comes before and after a detector's network: padding in, distinct fruit out."""

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.boxes import Boxes, as_boxes, clip
from punnet.core.crops import PAD_GREY
from punnet.core.images import Frame, Pixels
from punnet.core.labelled import MAX_FRUIT_PER_PHOTO
from punnet.core.settings import Detection

_STRIDE = 32


def pad_to_stride(pixels: Pixels) -> Pixels:
    """A (1, H, W, 3) batch, grown right and down to multiples of the detector's stride."""
    down, across = (-side % _STRIDE for side in pixels.shape[:2])
    padded = cv2.copyMakeBorder(
        pixels, 0, down, 0, across, cv2.BORDER_CONSTANT, value=(PAD_GREY,) * 3
    )
    return np.asarray(padded, np.uint8)[None]


def distinct_fruit(
    candidates: NDArray[np.float32], seen: Pixels, frame: Frame, detection: Detection
) -> tuple[Boxes, NDArray[np.float32]]:
    """(N, 4) boxes in `frame` and their (N,) confidence, surest first.

    `candidates` are (A, 5): xyxy in the pixels of `seen`, then confidence.
    """
    sure = candidates[(candidates[:, 4] >= detection.confidence) & np.isfinite(candidates).all(1)]
    zoom = frame.width / seen.shape[1], frame.height / seen.shape[0]
    xyxy = clip(as_boxes(sure[:, :4]) * (zoom * 2), frame.width, frame.height)
    sides = xyxy[:, 2:] - xyxy[:, :2]
    inside = (sides >= 1).all(axis=1)
    xyxy, confidence = xyxy[inside], sure[inside, 4]
    xywh = np.hstack([xyxy[:, :2], sides[inside]])
    survivors = cv2.dnn.NMSBoxes(xywh.tolist(), confidence.tolist(), 0, detection.nms_iou)
    kept = np.asarray(survivors, np.intp)[:MAX_FRUIT_PER_PHOTO]
    return xyxy[kept], confidence[kept]
