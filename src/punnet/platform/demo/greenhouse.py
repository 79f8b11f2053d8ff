"""Lays out one scene: rows out of focus, vines, trusses of fruit, then leaves in front."""

import cmath
from bisect import bisect
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from punnet.core.images import Pixels
from punnet.core.labelled import LabelledFruit
from punnet.core.schema import OCCLUSION, RIPENESS
from punnet.platform.demo import plant_parts
from punnet.platform.demo.canvas import Canvas

_OCCLUSION_STEPS = (0.05, 0.30)
_DOWN = 1j


@dataclass(frozen=True, slots=True)
class Scene:
    """(H, W, 3) RGB `pixels`, and each fruit with the box and mask of what shows of it."""

    pixels: Pixels
    fruit: tuple[LabelledFruit, ...]


@dataclass(frozen=True, slots=True)
class _Tomato:
    centre: complex
    radius: float
    up: complex
    ripeness: str


def generate_scene(seed: int, width: int = 640, height: int = 480) -> Scene:
    """A scene of 4 to 9 tomatoes, the same for the same arguments."""
    rng = np.random.default_rng(seed)
    canvas = Canvas(_far_rows(rng, width, height))
    unit = min(width, height)
    count = int(rng.integers(4, 10))
    trusses = np.array_split(np.arange(count), 2 if count < 7 else 3)
    lane = width / len(trusses)
    tomatoes: list[_Tomato] = []
    hanging = []
    for place, truss in enumerate(trusses):
        top = complex((place + rng.uniform(0.3, 0.7)) * lane, rng.uniform(0.08, 0.56) * height)
        _paint_vine(rng, canvas, top, unit)
        hanging += _hang_truss(rng, canvas, top, len(truss), min(unit, 2.2 * lane))
    for tomato in hanging:
        if _paint_tomato(rng, canvas, tomato, len(tomatoes)):
            tomatoes.append(tomato)
    for tomato in tomatoes:
        if rng.random() < 0.6:
            _paint_leaf_over(rng, canvas, tomato)
    return Scene(_photograph(rng, canvas.pixels), _labels(canvas, tomatoes))


def _labels(canvas: Canvas, tomatoes: list[_Tomato]) -> tuple[LabelledFruit, ...]:
    fruit = []
    for index, tomato in enumerate(tomatoes):
        if mask := canvas.visible(index):
            occlusion = str(bisect(_OCCLUSION_STEPS, canvas.hidden_share(index)))
            grades = {OCCLUSION: occlusion, RIPENESS: tomato.ripeness}
            fruit.append(LabelledFruit(mask.xyxy, grades, mask))
    return tuple(fruit)


def _far_rows(rng: Generator, width: int, height: int) -> Pixels:
    """Glass, posts and two rows of foliage, painted small since they are blurred anyway."""
    across, down = 200, max(1, round(200 * height / width))
    sky = np.linspace((226, 234, 228), (44, 58, 36), down)
    rows = np.repeat(sky[:, None], across, axis=1).astype(np.uint8)
    for x in rng.integers(0, across, 4).tolist():
        cv2.line(rows, (x, 0), (x + 3, down), (206, 210, 204), 2)
    for leaves, length, light, blur in ((110, 24, 1.3, 2.2), (46, 36, 0.78, 1.0)):
        for _ in range(leaves):
            base = complex(rng.uniform(0, across), (rng.random() ** 0.75 - 0.1) * down)
            tip = base + length * rng.uniform(0.6, 1.2) * _turned(rng, _DOWN, 1.5)
            green = np.array((rng.uniform(52, 76), 108, 52)) * light * rng.uniform(0.55, 1.25)
            plant_parts.fill(rows, plant_parts.leaf_outline(rng, base, tip), green.tolist())
        rows = np.asarray(cv2.GaussianBlur(rows, (0, 0), blur), np.uint8)
    return np.asarray(cv2.resize(rows, (width, height), interpolation=cv2.INTER_CUBIC), np.uint8)


def _paint_vine(rng: Generator, canvas: Canvas, truss_top: complex, unit: float) -> None:
    """The main stem beside a truss, its shaded leaves, and the branch that carries the truss."""
    x = truss_top.real + rng.choice((-1, 1)) * rng.uniform(0.1, 0.17) * unit
    head, waist, foot = x + rng.normal(0, 0.04 * unit, 3) + np.linspace(-8j, canvas.height * 1j, 3)
    vine = plant_parts.curve(head, waist, foot + 8j)
    for node in rng.choice(vine, 4, replace=False).tolist():
        heading = _turned(rng, rng.choice((-1, 1)) + 0.4j, 0.5)
        base = node + 0.05 * unit * heading
        tip = base + rng.uniform(0.17, 0.26) * unit * _turned(rng, heading + 0.3j, 0.3)
        canvas.paint(plant_parts.stem(np.array([node, base]), 0.006 * unit))
        canvas.paint(plant_parts.leaf(rng, base, tip, rng.uniform(0.62, 0.95)))
    canvas.paint(plant_parts.stem(vine, 0.026 * unit))
    node = vine[np.abs(vine.imag - truss_top.imag + 0.03 * unit).argmin()]
    canvas.paint(
        plant_parts.stem(plant_parts.curve(node, truss_top - 0.08j * unit, truss_top), 0.012 * unit)
    )


def _hang_truss(
    rng: Generator, canvas: Canvas, top: complex, count: int, unit: float
) -> list[_Tomato]:
    """Paint a truss's stalks and say where its fruit hang: alternate sides, ripest first."""
    size = rng.uniform(0.074, 0.108) * unit
    heading, side = _turned(rng, _DOWN, 0.25), rng.choice((-1, 1))
    stages = np.sort(rng.integers(0, len(plant_parts.SKINS), count))[::-1]
    tomatoes, node = [], top
    for stage in stages.tolist():
        radius, side = size * rng.uniform(0.84, 1.1), -side
        outward = heading * cmath.rect(1, side * rng.uniform(0.5, 0.85))
        centre = node + outward * radius * rng.uniform(1.5, 1.85)
        up = _turned(rng, -outward - 0.8j, 0.12)
        stalk = plant_parts.curve(node, centre + 1.45 * radius * up, centre + 0.7 * radius * up)
        canvas.paint(plant_parts.stem(stalk, 0.1 * size))
        tomatoes.append(_Tomato(centre, radius, up, list(plant_parts.SKINS)[stage]))
        if len(tomatoes) < count:
            following = node + _turned(rng, heading, 0.2) * size * rng.uniform(0.75, 1.25)
            canvas.paint(plant_parts.stem(np.array([node, following]), 0.12 * size))
            node = following
    return tomatoes


def _paint_tomato(rng: Generator, canvas: Canvas, tomato: _Tomato, index: int) -> bool:
    """False when there is no room for it."""
    body = plant_parts.tomato(rng, tomato.centre, tomato.radius, tomato.up, tomato.ripeness)
    in_frame = 0 < tomato.centre.real < canvas.width and tomato.centre.imag < canvas.height
    if index >= 4 and (not in_frame or canvas.would_bury(body)):
        return False
    canvas.add_fruit(body)
    crown = tomato.centre + 0.76 * tomato.radius * tomato.up
    stalk = np.array([crown, crown + 0.26 * tomato.radius * tomato.up])
    canvas.paint(plant_parts.calyx(rng, crown, tomato.radius, tomato.up), part_of=index)
    canvas.paint(plant_parts.stem(stalk, 0.1 * tomato.radius), part_of=index)
    return True


def _paint_leaf_over(rng: Generator, canvas: Canvas, tomato: _Tomato) -> None:
    """A leaflet on its stalk, reaching part of the way across a fruit."""
    heading = _turned(rng, _DOWN, 2.0)
    tip = tomato.centre + tomato.radius * heading * complex(*rng.uniform((-0.4, -0.6), (1.4, 0.6)))
    base = tip - heading * tomato.radius * rng.uniform(2.4, 3.2)
    leaf = plant_parts.leaf(rng, base, tip, rng.uniform(1.0, 1.3))
    if not canvas.would_bury(leaf):
        back = -heading * tomato.radius
        stalk = plant_parts.curve(
            base, base + 0.4 * back, base + 0.8 * _turned(rng, back, 0.5) * abs(back)
        )
        canvas.paint(plant_parts.stem(stalk, 0.05 * tomato.radius))
        canvas.paint(leaf)


def _photograph(rng: Generator, pixels: Pixels) -> Pixels:
    """A camera's softness, exposure, white balance and grain."""
    gain = rng.uniform(0.9, 1.1) * rng.uniform(0.96, 1.04, 3)
    exposed = cv2.transform(cv2.GaussianBlur(pixels, (3, 3), 0.55), np.diag(gain))
    grain = rng.integers(0, 6, pixels.shape, np.uint8)
    return np.asarray(cv2.add(exposed, grain), np.uint8)


def _turned(rng: Generator, heading: complex, most: float) -> complex:
    """A unit heading within `most` radians of `heading`."""
    return cmath.rect(1, cmath.phase(heading) + rng.uniform(-most, most))
