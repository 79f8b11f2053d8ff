"""A picture painted from back to front that knows which fruit shows at each pixel."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from punnet.core.images import Pixels
from punnet.core.masks import Bitmap

_NO_FRUIT = -1
_LEAST_VISIBLE = 0.35


@dataclass(frozen=True, slots=True)
class Sprite:
    """(H, W, 3) RGB `colour` in 0..255 and (H, W) `alpha` in 0..1, top left at (x, y)."""

    x: int
    y: int
    colour: NDArray[np.float32]
    alpha: NDArray[np.float32]


class Canvas:
    """Fruit are numbered from 0 in the order they were added."""

    def __init__(self, background: Pixels) -> None:
        self.pixels = background
        self.height, self.width = background.shape[:2]
        self._owner = np.full((self.height, self.width), _NO_FRUIT, np.int8)
        self._whole: list[int] = []
        self._visible = np.zeros(0, np.intp)

    def add_fruit(self, sprite: Sprite) -> None:
        """Paint a fruit. Whatever of it lies beyond the frame counts as hidden."""
        self._whole.append(int(np.count_nonzero(sprite.alpha >= 0.5)))
        self._visible = np.append(self._visible, 0)
        self.paint(sprite, owner=len(self._whole) - 1)

    def paint(self, sprite: Sprite, owner: int = _NO_FRUIT, part_of: int = _NO_FRUIT) -> None:
        """Paint over everything so far. A sprite doesn't hide the fruit it is `part_of`."""
        here, there = self._windows(sprite)
        alpha = sprite.alpha[there]
        behind = self.pixels[here]
        behind[:] = behind + (sprite.colour[there].clip(0, 255) - behind) * alpha[..., None]
        covered = alpha >= 0.5
        if part_of != _NO_FRUIT:
            covered &= self._owner[here] != part_of
        self._visible -= self._count(self._owner[here][covered])
        self._owner[here][covered] = owner
        if owner != _NO_FRUIT:
            self._visible[owner] += np.count_nonzero(covered)

    def would_bury(self, sprite: Sprite) -> bool:
        """Whether painting it would leave too little of some fruit to grade."""
        here, there = self._windows(sprite)
        lost = self._count(self._owner[here][sprite.alpha[there] >= 0.5])
        left = (self._visible - lost) / self._whole
        return bool(np.any((lost > 0) & (left < _LEAST_VISIBLE)))

    def hidden_share(self, fruit: int) -> float:
        return float((self._whole[fruit] - self._visible[fruit]) / self._whole[fruit])

    def visible(self, fruit: int) -> Bitmap | None:
        return Bitmap.from_array(self._owner == fruit)

    def _count(self, owners: NDArray[np.int8]) -> NDArray[np.intp]:
        return np.bincount(owners[owners != _NO_FRUIT], minlength=len(self._whole))

    def _windows(self, sprite: Sprite) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
        """Where the sprite and the frame meet: in the frame's pixels, then in the sprite's."""
        corner = np.array([sprite.y, sprite.x])
        low = corner.clip(0, self._owner.shape)
        high = (corner + sprite.alpha.shape).clip(0, self._owner.shape)
        (top, left), (bottom, right) = (low - corner).clip(0), (high - corner).clip(0)
        return np.s_[low[0] : high[0], low[1] : high[1]], np.s_[top:bottom, left:right]
