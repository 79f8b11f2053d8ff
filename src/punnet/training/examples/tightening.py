"""How people's boxes lie round SAM's outlines, so that suggested boxes can lie the same way.

Some people box a fruit to the pixel. Others leave a margin, or box its hidden part too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from punnet.core.boxes import Box, Boxes, as_boxes, clip, iou
from punnet.core.images import Frame
from punnet.core.labelled import LabelledPhoto
from punnet.core.masks import Bitmap
from punnet.models.sam import Outline

_PHOTOS, _BOXES_PER_PHOTO = 4, 12
# An outline is cut to its prompt, so that gets some room. With much, SAM takes in leaves.
_ROOM = 0.04
# Detectors' boxes agree with people's about this well, so SAM must do better.
_FITTING_IOU = 0.83
# An outline whose box is less like the prompt than this is of something else.
_SAME_THING_IOU = 0.4
# Variances of log sides that hold until examples say otherwise, and how many sides they count as.
_PRIOR_ERROR, _PRIOR_SPREAD, _PRIOR_SIDES = 0.07**2, 0.35**2, 4


class Outliner(Protocol):
    """What is needed of a `PhotoSegmenter`."""

    def segment_boxes(
        self, path: Path, key: str, frame: Frame, xyxy: ArrayLike
    ) -> list[Bitmap | None]: ...

    def outlines_at(
        self, path: Path, key: str, frame: Frame, xy: tuple[float, float], size: float
    ) -> list[Outline]: ...


@dataclass(frozen=True, slots=True)
class BoxStyle:
    """People's boxes are `margin` wider than the outline, and `pull` of the way to `usual` size.

    Lengths are shares of the photo's longer side. SAM `fits` where boxes made so are closer to
    people's than a detector's are.
    """

    margin: float = 0
    usual: float = 1
    pull: float = 0
    fits: bool = False

    def around(self, outlines: ArrayLike, photo: LabelledPhoto) -> Boxes:
        """(N, 4) boxes as people would draw them, from the (N, 4) bounds of outlines."""
        bounds, length = as_boxes(outlines), max(photo.width, photo.height)
        sides = bounds[:, 2:] - bounds[:, :2] + self.margin * length
        sides *= np.maximum(self.usual * length / sides, 1) ** self.pull
        middles = (bounds[:, :2] + bounds[:, 2:]) / 2
        boxes = np.hstack([middles - sides / 2, middles + sides / 2])
        return clip(boxes, photo.width, photo.height)

    def tighten(
        self, sam: Outliner, photo: LabelledPhoto, xyxy: ArrayLike
    ) -> tuple[Boxes, list[Bitmap | None]]:
        """(N, 4) boxes and their outlines. A box that SAM can't better stays, without one."""
        boxes = as_boxes(xyxy).copy()
        room = _sides(boxes) * _ROOM
        roomy = boxes + np.hstack([-room, room])
        masks: list[Bitmap | None] = [None] * len(boxes)
        for index, mask in enumerate(outlines_in(sam, photo, roomy) if self.fits else ()):
            if mask is not None:
                boxes[index], masks[index] = self.around(mask.xyxy, photo)[0], mask
        return boxes, masks


def outlines_in(sam: Outliner, photo: LabelledPhoto, xyxy: ArrayLike) -> list[Bitmap | None]:
    """The fruit in each of (N, 4) boxes. None where SAM finds none."""
    boxes = as_boxes(xyxy)
    frame = Frame(photo.width, photo.height)
    masks = sam.segment_boxes(photo.path, photo.hash, frame, boxes)
    return [
        mask if mask and iou(mask.xyxy, box).item() >= _SAME_THING_IOU else None
        for mask, box in zip(masks, boxes, strict=True)
    ]


def learn_box_style(sam: Outliner, photos: Sequence[LabelledPhoto]) -> BoxStyle:
    """From the first few photos that have fruit. Without any, SAM is not known to fit."""
    pairs = []
    for photo in [photo for photo in photos if photo.fruit and not photo.crop][:_PHOTOS]:
        boxes = as_boxes([one.xyxy for one in photo.fruit[:_BOXES_PER_PHOTO]])
        pairs += [(photo, box, bounds) for box in boxes if (bounds := _clicked(sam, photo, box))]
    if not pairs:
        return BoxStyle()
    shown, drawn, outlined = zip(*pairs, strict=True)
    lengths = np.array([[max(photo.width, photo.height)] for photo in shown])
    theirs, sams = (_sides(as_boxes(boxes)) / lengths for boxes in (drawn, outlined))
    margin = max(float(np.median(theirs - sams)), 0) * len(pairs) / (len(pairs) + 0.5)
    error = _variance(np.log(theirs / (sams + margin)), _PRIOR_ERROR)
    usual = float(np.median(theirs))
    spread = _variance(np.log(theirs / usual), _PRIOR_SPREAD)
    style = BoxStyle(margin, usual, error / (error + spread))
    fit = [iou(style.around(bounds, photo), box).item() for photo, box, bounds in pairs]
    return BoxStyle(margin, usual, style.pull, bool(np.median(fit) >= _FITTING_IOU))


def _clicked(sam: Outliner, photo: LabelledPhoto, box: Boxes) -> Box | None:
    """The bounds of the fruit in a box, by a click. Prompted with the box, SAM would copy it."""
    x1, y1, x2, y2 = box.tolist()
    frame, middle = Frame(photo.width, photo.height), ((x1 + x2) / 2, (y1 + y2) / 2)
    found = sam.outlines_at(photo.path, photo.hash, frame, middle, max(x2 - x1, y2 - y1))
    alike = [one for one in found if iou(one.mask.xyxy, box).item() >= _SAME_THING_IOU]
    best = max(alike, key=lambda one: one.quality * one.solidity, default=None)
    return best.mask.xyxy if best else None


def _sides(boxes: Boxes) -> Boxes:
    return boxes[:, 2:] - boxes[:, :2]


def _variance(deviations: Boxes, prior: float) -> float:
    """Robust, as SAM now and then outlines the wrong thing."""
    own = (1.48 * float(np.median(np.abs(deviations)))) ** 2
    return (own * deviations.size + prior * _PRIOR_SIDES) / (deviations.size + _PRIOR_SIDES)
