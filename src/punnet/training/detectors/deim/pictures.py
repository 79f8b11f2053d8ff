"""Dense O2O (Huang et al., DEIM, 2025): more fruit in each picture, each still matched once.

Two departures. Hue is never changed, since ripeness is colour. Mosaics are made of windows aimed
at fruit, not of shrunken photos, whose fruit would be too small for a stride of 16.
"""

from dataclasses import replace

import cv2
import numpy as np

from punnet.core.crops import PAD_GREY
from punnet.core.settings.deim import DeimRecipe
from punnet.training.loop.working_set import WorkingSet
from punnet.training.samples.mosaics import Picture, mosaic

# DEIM-N's schedule of 160 epochs, as shares of a run.
_AUGMENTED = 0.025, 0.925
_DENSE_UNTIL = 0.49
_MOSAIC = 0.5
_MIXUP = 0.5


def draw_batch(
    pictures: WorkingSet[Picture],
    recipe: DeimRecipe,
    side: int,
    done: float,
    random: np.random.Generator,
) -> list[Picture]:
    """A step's square pictures, for when `done` of the schedule has passed."""
    count = recipe.batch
    if not (recipe.dense_o2o and _AUGMENTED[0] <= done < _AUGMENTED[1]):
        return [padded(_perhaps_mirrored(pictures.draw(), random), side) for _ in range(count)]
    dense = done < _DENSE_UNTIL
    pieces = [2 if dense and random.random() < _MOSAIC else 1 for _ in range(count)]
    batch = [mosaic(pictures, side, random, across, keep_hue=True) for across in pieces]
    if recipe.mixup and dense and random.random() < _MIXUP:
        share = random.uniform(0.45, 0.55)
        return [_blend(batch[index], batch[index - 1], share) for index in range(count)]
    return batch


def padded(picture: Picture, side: int) -> Picture:
    """The whole photo in a square, as scoring shows it."""
    square = np.full((side, side, 3), PAD_GREY, np.uint8)
    square[: len(picture.pixels), : picture.pixels.shape[1]] = picture.pixels
    return replace(picture, pixels=square)


def _perhaps_mirrored(picture: Picture, random: np.random.Generator) -> Picture:
    if random.random() < 0.5:
        return picture
    xyxy = picture.xyxy[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (picture.pixels.shape[1], 0) * 2
    return replace(picture, pixels=picture.pixels[:, ::-1], xyxy=xyxy)


def _blend(one: Picture, other: Picture, share: float) -> Picture:
    pixels = np.asarray(cv2.addWeighted(one.pixels, share, other.pixels, 1 - share, 0), np.uint8)
    xyxy, classes = np.vstack([one.xyxy, other.xyxy]), np.append(one.classes, other.classes)
    return Picture(pixels, xyxy, classes, np.append(one.sureness, other.sureness))
