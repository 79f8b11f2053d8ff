"""A plan's outlines against SAM 2.1 as transformers runs it, and as the editor does."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence

from benchmarks.data import tomato, tomato_settings
from benchmarks.figures import Figure
from benchmarks.sam import box_prompt_ious
from punnet.core.images import decode
from punnet.core.labelled import LabelledPhoto
from punnet.models.sam import CloseUps, PhotoSegmenter, load_segmenter

_TIMED_PHOTOS, _PLAIN_PHOTOS = 16, 3


def figures() -> Iterator[Figure]:
    model, photos = tomato_settings().sam.model, tomato().split("test")
    timed = [photo for photo in photos if photo.fruit][:: len(photos) // _TIMED_PHOTOS]
    close_ups, editors = CloseUps(model), PhotoSegmenter(load_segmenter(model, "cpu"), capacity=1)
    ours = _seconds(lambda photo: box_prompt_ious(close_ups, [photo]), timed)
    yield Figure("Outlining a photo of tomato test: close-ups", ours, "s")
    whole = _seconds(lambda photo: box_prompt_ious(editors, [photo]), timed)
    plain = _seconds(_plain_sam(model), timed[: 1 + _PLAIN_PHOTOS])
    for name, seconds in (("the editor's whole photo", whole), ("transformers", plain)):
        yield Figure(f"The same by {name}", seconds, "s")
        yield Figure(f"Speed-up over {name}", seconds / ours, "×", at_least=2)
    ious = box_prompt_ious(close_ups, photos)
    yield Figure(f"Close-ups' mIoU, {len(ious)} fruit", statistics.mean(ious), at_least=0.85)


def _seconds(outline: Callable[[LabelledPhoto], object], photos: Sequence[LabelledPhoto]) -> float:
    """The mean from file to masks, after one photo to warm up."""
    outline(photos[0])
    start = time.perf_counter()
    for photo in photos[1:]:
        outline(photo)
    return (time.perf_counter() - start) / (len(photos) - 1)


def _plain_sam(model: str) -> Callable[[LabelledPhoto], object]:
    """As its model card shows, with all of a photo's boxes in one call, on every core."""
    import torch
    from transformers import Sam2ImageProcessor, Sam2Processor

    from punnet.models.sam.sam2_torch import load_sam2
    from punnet.models.weights import fetch
    from punnet.scoring.runtime import usable_cores

    torch.set_num_threads(usable_cores())
    sam, processor = load_sam2(fetch(model)), Sam2Processor(Sam2ImageProcessor())

    def outline(photo: LabelledPhoto) -> object:
        boxes = [[list(fruit.xyxy) for fruit in photo.fruit]]
        given = processor(decode(photo.path).copy(), input_boxes=boxes, return_tensors="pt")
        found = sam(**given, multimask_output=False)
        return processor.post_process_masks(found.pred_masks, given["original_sizes"])

    return outline
