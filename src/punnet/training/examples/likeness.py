"""How like the examples a patch is: Fisher's linear discriminant against the background.

It is solved in milliseconds, so it can follow every accept and reject.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import binary_dilation, gaussian_filter

from punnet.training.examples.patches import Cells, Matrix, Moments, PatchGrid

_SHRINKAGE = 0.5
# A first look that hardly whitens, as the background still holds the fruit that we are after.
_FIRST_SHRINKAGE = 30
_LIKELIEST_SHARE = 0.1
_REJECTED_WEIGHT = 0.1
_BLUR = 0.6
# For a plain background, or hardly any.
_LEAST_VARIANCE = 0.05


def blurred(heat: Matrix, grid: PatchGrid) -> Matrix:
    return np.asarray(gaussian_filter(heat.reshape(grid.shape), _BLUR))


def likeness(
    grid: PatchGrid,
    fruit: Matrix,
    background: Sequence[Moments],
    rejected: Matrix,
    shrinkage: float = _SHRINKAGE,
) -> Matrix:
    """For each patch, about 0 on the background and 1 on a fruit like the examples.

    `fruit` is their (D,) mean, and `rejected` the (N, D) looks of what was wrongly taken for one.
    """
    count = max(sum(one.patches for one in background), 1)
    mean = sum(one.total for one in background) / np.float32(count)
    spread = sum(one.products for one in background) / np.float32(count) - np.outer(mean, mean)
    floor = shrinkage * max(float(spread.diagonal().mean()), _LEAST_VARIANCE)
    spread += floor * np.eye(len(fruit), dtype=np.float32)
    wrong = (rejected - mean) * (_REJECTED_WEIGHT / max(len(rejected), 1) ** 0.5) ** 0.5
    direction = np.linalg.solve(spread + wrong.T @ wrong, fruit - mean)
    direction /= max(float((fruit - mean) @ direction), 1e-6)
    return np.asarray(grid.features @ direction - mean @ direction, np.float32)


def background_of(grid: PatchGrid, boxed: Cells, fruit: Matrix) -> Moments:
    """Of a photo that is not complete: all but its boxes, and what may be fruit without one."""
    background = grid.moments_without(boxed)
    for shrinkage in _FIRST_SHRINKAGE, _SHRINKAGE:
        heat = blurred(likeness(grid, fruit, [background], grid.features[:0], shrinkage), grid)
        likeliest = binary_dilation(heat > np.quantile(heat, 1 - _LIKELIEST_SHARE))
        background = grid.moments_without(boxed | likeliest.ravel())
    return background
