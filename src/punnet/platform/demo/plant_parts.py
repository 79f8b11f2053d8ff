"""The parts of a tomato plant as sprites. Points are complex numbers, x + iy, in pixels."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from punnet.platform.demo.canvas import Sprite

Points = NDArray[np.complex128]

# The skin's colour at the blossom end, then at the shoulder, which ripens last.
SKINS = {
    "unripe": ((172, 198, 108), (104, 156, 62)),
    "half": ((238, 118, 40), (196, 184, 70)),
    "ripe": ((204, 34, 24), (216, 56, 30)),
}
_STEM = np.array((104, 142, 62), np.float32)
_SUBPIXEL_BITS = 3


def tomato(rng: Generator, centre: complex, radius: float, up: complex, ripeness: str) -> Sprite:
    """A glossy, slightly lobed fruit lit from the top left, its stalk towards the unit `up`."""
    x, y, grid = _grid(centre + 1.15 * radius * np.array([-1 - 1j, 1 + 1j]))
    seen = (grid - centre) / radius
    own = seen * (-1j / up)
    lobes = 1 + 0.012 * np.cos(rng.integers(3, 6) * np.angle(own) + rng.uniform(0, 6))
    reach = np.hypot(own.real / rng.uniform(1, 1.08), own.imag / rng.uniform(0.9, 1)) / lobes
    depth = np.sqrt((1 - reach**2).clip(0))
    blossom, shoulder = np.array(SKINS[ripeness], np.float32) + rng.normal(0, 6, (2, 3))
    blush = (0.4 - 0.6 * own.imag + 0.14 * _mottle(rng, grid.shape, 6)).clip(0, 1)
    skin = blossom + (shoulder - blossom) * blush[..., None]
    lit = (-0.38 * seen.real - 0.52 * seen.imag + 0.76 * depth).clip(0)
    gleam = np.abs(seen - complex(rng.normal(-0.3, 0.05), rng.normal(-0.34, 0.05))) ** 2
    gloss = (0.75 * np.exp(-gleam / 0.012) + 0.16 * np.exp(-gleam / 0.14))[..., None]
    colour = skin * (0.46 + 0.6 * lit)[..., None] * (1 - gloss) + 255 * gloss
    alpha = ((1 - reach) * radius + 0.5).clip(0, 1)
    return Sprite(x, y, colour.astype(np.float32), alpha.astype(np.float32))


def calyx(rng: Generator, centre: complex, radius: float, up: complex) -> Sprite:
    """The star of sepals around a fruit's stalk, seen from a little above."""
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False) + rng.uniform(0, 1)
    lengths = np.tile((0.56, 0.13), 6) * rng.uniform(0.8, 1.2, 12)
    star = lengths * (np.cos(turns) + 0.55j * np.sin(turns)) + 0.3j * lengths**2
    outline = centre + star * radius * up * 1j
    x, y, grid = _grid(outline)
    shade = 0.56 + 0.5 * np.abs(grid - centre) / radius + 0.1 * _mottle(rng, grid.shape, 5)
    return Sprite(x, y, _STEM * shade[..., None].astype(np.float32), _filled(outline, x, y, grid))


def curve(start: complex, bend: complex, end: complex) -> Points:
    """Points along the curve from `start` to `end` that leans towards `bend`."""
    along = np.linspace(0, 1, 16)
    return np.asarray((1 - along) ** 2 * start + 2 * along * (1 - along) * bend + along**2 * end)


def stem(path: Points, thickness: float) -> Sprite:
    """A round stem along `path`."""
    x, y, grid = _grid(np.concatenate([path - thickness * (1 + 1j), path + thickness * (1 + 1j)]))
    alpha, light = np.zeros((2, *grid.shape), np.uint8)
    _stroke(alpha, path - complex(x, y), thickness)
    _stroke(light, path - complex(x, y) - thickness * (0.16 + 0.16j), thickness * 0.45)
    shade = 0.66 + cv2.blur(light, (3, 3)).astype(np.float32) / 480
    return Sprite(x, y, _STEM * shade[..., None], alpha.astype(np.float32) / 255)


def leaf(rng: Generator, base: complex, tip: complex, light: float) -> Sprite:
    """A toothed, veined leaflet. `light` is 1 in full sun."""
    outline = leaf_outline(rng, base, tip)
    x, y, grid = _grid(outline)
    own = (grid - base) / (tip - base)
    aside = np.abs(own.imag)
    ribs = (own.real - 1.1 * aside) * 6.5 % 1
    veins = np.maximum(1 - aside / 0.014, 0.6 - np.abs(ribs - 0.5) / 0.09).clip(0)
    fold = 0.09 * np.sign(own.imag) + 0.3 * np.abs(ribs - 0.5)
    shade = light * (0.86 + fold + 0.5 * veins + 0.1 * _mottle(rng, grid.shape, 6))
    green = np.array((62, 116, 50)) + rng.normal(0, 5, 3)
    colour = (green * shade[..., None]).astype(np.float32)
    return Sprite(x, y, colour, _filled(outline, x, y, grid))


def leaf_outline(rng: Generator, base: complex, tip: complex) -> Points:
    along = np.linspace(0, 1, 43)
    body = rng.uniform(0.24, 0.31) * np.sin(np.pi * along**0.72).clip(0) ** 1.1
    left, right = body * (0.84 + 0.24 * ((along * 6 + rng.uniform(0, 1, (2, 1))) % 1))
    outline = np.concatenate([along + 1j * left, (along - 1j * right)[::-1]])
    return np.asarray(base + outline * (tip - base))


def fill(image: NDArray[np.uint8], outline: Points, colour: list[float]) -> None:
    cv2.fillPoly(image, [_fixed_point(outline)], colour, cv2.LINE_AA, _SUBPIXEL_BITS)


def _stroke(image: NDArray[np.uint8], path: Points, thickness: float) -> None:
    width = max(1, round(thickness))
    cv2.polylines(image, [_fixed_point(path)], False, [255], width, cv2.LINE_AA, _SUBPIXEL_BITS)


def _fixed_point(points: Points) -> NDArray[np.int32]:
    return np.asarray(np.stack([points.real, points.imag], axis=1) * 2**_SUBPIXEL_BITS, np.int32)


def _filled(outline: Points, x: int, y: int, grid: NDArray[np.complex64]) -> NDArray[np.float32]:
    alpha = np.zeros(grid.shape, np.uint8)
    fill(alpha, outline - complex(x, y), [255])
    return np.asarray(alpha / 255, np.float32)


def _grid(points: Points) -> tuple[int, int, NDArray[np.complex64]]:
    """The top left of a window around `points`, and the (H, W) positions of its pixels."""
    x, y = int(points.real.min()) - 2, int(points.imag.min()) - 2
    across = np.arange(x, int(points.real.max()) + 3, dtype=np.float32)
    down = np.arange(y, int(points.imag.max()) + 3, dtype=np.float32)
    return x, y, (across + 1j * down[:, None]).astype(np.complex64)


def _mottle(rng: Generator, shape: tuple[int, ...], cells: int) -> NDArray[np.float32]:
    """(H, W) smooth noise, roughly within ±1."""
    coarse = rng.uniform(-1, 1, (cells, cells)).astype(np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)
