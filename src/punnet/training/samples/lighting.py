"""Changes of light and colour for training pictures."""

import cv2
import numpy as np

from punnet.core.images import Pixels

_GROW_LIGHTS = 0.3  # the share of pictures whose colours are far from daylight's
_LUMA = np.array([0.299, 0.587, 0.114])


def relight(pixels: Pixels, random: np.random.Generator, *, keep_hue: bool) -> Pixels:
    """(H, W, 3) RGB under another exposure and, unless `keep_hue`, another colour of light.

    All of it is one affine map of RGB, so it takes one pass over the picture.
    """
    if keep_hue:  # Mostly darker, since a channel that clips changes the hue.
        exposure = np.exp(random.uniform(-0.15, 0.08))
        return np.asarray(cv2.convertScaleAbs(pixels, alpha=exposure))
    saturation, exposure, contrast = np.exp(random.uniform(-1, 1, 3) * (0.35, 0.325, 0.175))
    mix = saturation * np.eye(3) + (1 - saturation) * _LUMA
    mix *= np.exp(random.uniform(-0.06, 0.06, (3, 1)))
    if random.random() < _GROW_LIGHTS:
        tint = np.diag(np.exp(random.uniform(-0.35, 0.35, 3)))
        blend = random.uniform(-0.5, 0.5, (3, 3))
        mix = (tint + blend - blend.mean(axis=1, keepdims=True)) @ mix
    offset = np.full((3, 1), 110 * exposure * (1 - contrast))
    return np.asarray(cv2.transform(pixels, np.hstack([mix * exposure * contrast, offset])))
