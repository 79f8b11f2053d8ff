"""SAM's embedding speed against segment-anything's ViT-B, and its masks against people's."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.data import DATA, tomato, tomato_settings
from benchmarks.figures import Figure
from punnet.core.images import Frame, decode, find_photos, read_frame
from punnet.core.labelled import LabelledPhoto
from punnet.core.masks import Bitmap
from punnet.models.sam import CloseUps, PhotoSegmenter, load_segmenter

_TIMED_PHOTOS = 3


def figures() -> Iterator[Figure]:
    segmenter = PhotoSegmenter(load_segmenter(tomato_settings().sam.model))
    ours = _median_seconds(lambda path: segmenter.prepare(path, path.name, read_frame(path)))
    baseline = _vit_b_seconds()
    yield Figure("Embed 12 MP: segment-anything ViT-B, random weights", baseline, "s")
    yield Figure("Embed 12 MP: Punnet", ours, "s")
    yield Figure("Embed 12 MP: speed-up", baseline / ours, "×", at_least=10)
    ious = box_prompt_ious(segmenter, tomato().split("test"))
    name = f"Box-prompt mIoU, {len(ious)} fruit of tomato test"
    yield Figure(name, statistics.mean(ious), at_least=0.85)


def box_prompt_ious(
    segmenter: PhotoSegmenter | CloseUps, photos: Sequence[LabelledPhoto]
) -> list[float]:
    """For each labelled fruit, the IoU of its outline with the mask that its box gives."""
    ious = []
    for photo in photos:
        frame, boxes = Frame(photo.width, photo.height), [fruit.xyxy for fruit in photo.fruit]
        masks = segmenter.segment_boxes(photo.path, photo.hash, frame, boxes)
        for fruit, mask in zip(photo.fruit, masks, strict=True):
            found, true = _in_frame(mask, frame), _in_frame(fruit.mask.bitmap(), frame)
            ious.append(np.count_nonzero(found & true) / np.count_nonzero(found | true))
    return ious


def _in_frame(mask: Bitmap | None, frame: Frame) -> np.ndarray:
    inside = np.zeros((frame.height, frame.width), bool)
    if mask is not None:
        window = inside[mask.y : mask.y + mask.height, mask.x : mask.x + mask.width]
        window[:] = mask.array()[: window.shape[0], : window.shape[1]]
    return inside


def _vit_b_seconds() -> float:
    """The package as it comes, on every core. Its work is the same whatever the weights."""
    import torch
    from segment_anything import SamPredictor, sam_model_registry

    from punnet.scoring.runtime import usable_cores

    torch.set_num_threads(usable_cores())
    predictor = SamPredictor(sam_model_registry["vit_b"]())
    return _median_seconds(lambda path: predictor.set_image(decode(path)))


def _median_seconds(embed: Callable[[Path], None]) -> float:
    """From file to embedding, after one photo to warm up."""
    seconds = []
    for path in find_photos(DATA / "tomato-12mp")[: 1 + _TIMED_PHOTOS]:
        start = time.perf_counter()
        embed(path)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:])
