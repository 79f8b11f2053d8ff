"""A bundle's point on the skin against the box's centre, on the labelled boxes of tomato.

People's outlines run across stems and calyxes, so two stricter tests are added. A point is on skin
if it is also in SAM's mask of the box; and on a ripe fruit, if its pixel is red.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from benchmarks.data import tomato, tomato_settings
from benchmarks.figures import Figure
from punnet.core.boxes import as_boxes
from punnet.core.images import Frame, decode
from punnet.core.masks import Bitmap
from punnet.decision.harvest.skin import skin_points
from punnet.models.sam import PhotoSegmenter, load_segmenter

_RED = 138  # Lab's a, where 128 is grey


def run(options: Sequence[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks skin")
    parser.add_argument("--split", choices=("train", "val", "test"), default="val")
    split = parser.parse_args(options).split
    segmenter = PhotoSegmenter(load_segmenter(tomato_settings().sam.model))
    hits: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for photo in tomato().split(split):
        pixels, xyxy = decode(photo.path), as_boxes([fruit.xyxy for fruit in photo.fruit])
        redness = cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB)[..., 1]
        frame = Frame(photo.width, photo.height)
        masks = segmenter.segment_boxes(photo.path, photo.hash, frame, xyxy)
        ways = {"centre": (xyxy[:, :2] + xyxy[:, 2:]) / 2, "point": skin_points(pixels, xyxy)}
        for way, points in ways.items():
            for fruit, mask, (x, y) in zip(photo.fruit, masks, points.astype(int), strict=True):
                inside = _holds(fruit.mask.bitmap(), x, y)
                on_skin = inside and _holds(mask, x, y)
                hits["In the outline", way].append(inside)
                hits["On skin", way].append(on_skin)
                if fruit.grades.get("occlusion") == "2":
                    hits["On skin, over 30% hidden", way].append(on_skin)
                if fruit.grades["ripeness"] == "ripe":
                    hits["On red, ripe fruit", way].append(redness[y, x] > _RED)
    for test in dict.fromkeys(test for test, _ in hits):
        centre, point = (float(np.mean(hits[test, way])) for way in ("centre", "point"))
        name = f"{test} ({len(hits[test, 'point'])} fruit)"
        yield Figure(f"{name}: box centre", centre)
        yield Figure(f"{name}: Punnet's point", point, at_least=centre)


def _holds(mask: Bitmap | None, x: int, y: int) -> bool:
    if mask is None or not (0 <= x - mask.x < mask.width and 0 <= y - mask.y < mask.height):
        return False
    return bool(mask.array()[y - mask.y, x - mask.x])
