"""Changes of light and colour for training pictures."""

import cv2
import numpy as np

from punnet.core.images import Pixels

_LUMA = np.array([0.299, 0.587, 0.114])


def relight(pixels: Pixels, random: np.random.Generator, *, keep_hue: bool) -> Pixels:
    """(H, W, 3) RGB under another exposure and, unless `keep_hue`, another colour of light.

    All of it is one affine map of RGB, so it takes one pass over the picture.
    """
    spread = 0.1 if keep_hue else 0.35
    saturation = np.exp(random.uniform(-spread, spread))
    mix = saturation * np.eye(3) + (1 - saturation) * _LUMA
    if not keep_hue:
        cast = 0.4 if random.random() < 0.15 else 0.06  # now and then as strong as grow lights
        mix = np.exp(random.uniform(-cast, cast, (3, 1))) * mix
    exposure, contrast = np.exp(random.uniform(-1, 1, 2) * (0.15 + spread / 2, spread / 2))
    offset = np.full((3, 1), 110 * exposure * (1 - contrast))
    return np.asarray(cv2.transform(pixels, np.hstack([mix * exposure * contrast, offset])))
