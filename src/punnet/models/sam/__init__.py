"""Segment Anything: a fruit's mask from clicks or a box."""

from punnet.models.sam.close_ups import CloseUps
from punnet.models.sam.fruit_mask import Outline
from punnet.models.sam.loading import load_close_ups, load_segmenter
from punnet.models.sam.photo_segmenter import Click, PhotoSegmenter
from punnet.models.sam.segmenter import Segmenter

__all__ = [
    "Click",
    "CloseUps",
    "Outline",
    "PhotoSegmenter",
    "Segmenter",
    "load_close_ups",
    "load_segmenter",
]
