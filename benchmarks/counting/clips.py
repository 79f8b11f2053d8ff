"""Generated camera moves over a row of real, labelled photos laid side by side.

The row is flat, so apart from the passing leaves these moves have no parallax.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from punnet.core.boxes import Boxes, as_boxes
from punnet.core.images import Pixels, decode
from punnet.core.labelled import LabelledPhoto

# Of the row's height. The rest leaves room for the hand's shake.
_SHOWN = 0.92
_EXPOSURE_SECONDS = 1 / 120
_PAUSE_SECONDS, _WAY_BACK = 1.5, 1.2
# Leaves hang this many pictures' widths apart, and so near that they cross that much faster.
_BETWEEN_LEAVES, _LEAF_PARALLAX = 1.25, 3
# What a phone spends on each pixel of a frame: 17 Mbit/s at 1080p and 30 frames a second.
_BITS_PER_PIXEL = 0.27


class Row:
    """`xyxy` has its labelled fruit, and `ripeness` their levels."""

    def __init__(self, photos: Sequence[LabelledPhoto], height: int) -> None:
        self.width, self.height = height * 16 // 9, height
        pictures = [decode(photo.path) for photo in photos]
        self.pixels = np.hstack(pictures)
        lefts = np.cumsum([0, *(picture.shape[1] for picture in pictures)])
        placed = [
            (one, left) for photo, left in zip(photos, lefts, strict=False) for one in photo.fruit
        ]
        self.xyxy = as_boxes([np.add(one.xyxy, (left, 0, left, 0)) for one, left in placed])
        self.ripeness = [one.grades["ripeness"] for one, _ in placed]
        self.zoom = height / (_SHOWN * len(self.pixels))
        self.window = self.width / self.zoom

    def camera(self, x: float, sway: Sequence[float] = (0, 0, 0)) -> np.ndarray:
        """(2, 3) from the row to a frame about `x`, with a shake in height, roll and distance."""
        centre = x, len(self.pixels) * (0.5 + 0.02 * sway[0])
        warp = cv2.getRotationMatrix2D(centre, 1.2 * sway[1], self.zoom * (1 + 0.03 * sway[2]))
        warp[:, 2] += np.subtract((self.width / 2, self.height / 2), centre)
        return warp

    def seen(self, warp: np.ndarray) -> Pixels:
        # OpenCV can't warp a picture wider than 32,767 pixels.
        middle = cv2.invertAffineTransform(warp) @ (self.width / 2, self.height / 2, 1)
        left = max(0, int(middle[0] - self.window))
        part = self.pixels[:, left : int(middle[0] + self.window)]
        warp = np.column_stack([warp[:, :2], warp @ (left, 0, 1)])
        return cv2.warpAffine(part, warp, (self.width, self.height), borderValue=(40, 60, 35))


def in_row(xyxy: Boxes, warp: np.ndarray) -> Boxes:
    """Boxes of a frame, in the row's pixels."""
    back, boxes = cv2.invertAffineTransform(warp), as_boxes(xyxy)
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2 @ back[:, :2].T + back[:, 2]
    half = (boxes[:, 2:] - boxes[:, :2]) / 2 * np.hypot(*back[:, 0])
    return np.hstack([centres - half, centres + half])


@dataclass(frozen=True)
class Walk:
    """At `pace` pictures' widths a second. It pauses once, and once goes back over a width."""

    row: Row
    pace: float
    backwards: bool
    rate: int
    seed: int

    def cameras(self) -> list[np.ndarray]:
        """One for each frame."""
        row, random = self.row, np.random.default_rng(self.seed)
        length, speed = row.pixels.shape[1], self.pace * row.window
        first, last = 0.35 * row.window, length - 0.35 * row.window
        pause, turn = first + (last - first) * random.uniform((0.2, 0.6), (0.4, 0.9))
        stops = np.array(
            [first, pause, pause, turn, max(first, turn - _WAY_BACK * row.window), last]
        )
        seconds = abs(np.diff(stops)) / speed + np.array([0, _PAUSE_SECONDS, 0, 0, 0])
        times = np.arange(0, seconds.sum(), 1 / self.rate)
        places = np.interp(times, np.r_[0, seconds.cumsum()], stops)
        # Each stride speeds the camera up, and shakes it.
        waves = np.sin(np.outer(times, (11, 11.5, 4.3, 2.1)) + random.uniform(0, 7, 4))
        places += waves[:, 0] * 0.03 * speed
        places = length - places if self.backwards else places
        return [row.camera(x, sway) for x, sway in zip(places, waves[:, 1:], strict=True)]

    def frames(self) -> Iterator[Pixels]:
        row, cameras = self.row, self.cameras()
        leaves = np.random.default_rng(0).uniform(size=(row.pixels.shape[1], 4))
        for number, warp in enumerate(cameras):
            pixels, second = row.seen(warp), number / self.rate
            place = in_row([0, 0, row.width, row.height], warp)[0, ::2].mean() / row.window
            leaf = round(place / _BETWEEN_LEAVES)
            across = 0.5 + _LEAF_PARALLAX * (leaf * _BETWEEN_LEAVES - place)
            _draw_leaf(pixels, across, *leaves[leaf])
            speed = abs(warp[0, 2] - cameras[number - 1][0, 2]) * self.rate if number else 0
            smear = min(speed, 2 * self.pace * row.width) * _EXPOSURE_SECONDS
            jolted = second % 3.1 > 2.8
            yield cv2.blur(pixels, (1 + round(smear), 1 + jolted * row.height // 30))

    def write(self, path: Path) -> Path:
        with av.open(path, "w") as container:
            stream = container.add_stream("h264", self.rate, {"preset": "superfast"})
            stream.width, stream.height = self.row.width, self.row.height
            stream.bit_rate = round(_BITS_PER_PIXEL * stream.width * stream.height * self.rate)
            for pixels in self.frames():
                planes = cv2.cvtColor(pixels, cv2.COLOR_RGB2YUV_I420)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
            container.mux(stream.encode())
        return path


def _draw_leaf(
    pixels: Pixels, across: float, height: float, size: float, tilt: float, shade: float
):
    """A toothed, veined leaf near the lens, that share of the way `across` the picture."""
    rows, columns = pixels.shape[:2]
    centre = columns * across + 1j * rows * (0.2 + 0.6 * height)
    axis = rows * (0.35 + 0.25 * size) * np.exp(1j * np.pi * tilt)
    along = np.linspace(-1, 1, 41)
    edge = along + 0.55j * (1 - along**2) * (1 + 0.12 * (-1) ** np.arange(41))

    def placed(points: np.ndarray) -> np.ndarray:
        return (centre + axis * points).view(float).reshape(-1, 2).astype(np.int32)

    green = np.array([45, 95, 40]) * (0.7 + 0.7 * shade)
    cv2.fillPoly(pixels, [placed(np.r_[edge, edge[::-1].conj()])], green.tolist())
    ribs = [[along[at - 4], tip] for at in range(6, 40, 6) for tip in (edge[at], edge[at].conj())]
    veins = [placed(np.array(rib, complex)) for rib in ([-1, 1], *ribs)]
    cv2.polylines(pixels, veins, False, (1.4 * green).tolist(), max(1, rows // 200))
