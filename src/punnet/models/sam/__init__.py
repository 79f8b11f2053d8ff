"""Segment Anything: a fruit's mask from clicks or a box."""

from punnet.models.sam.fruit_mask import Outline
from punnet.models.sam.loading import load_segmenter
from punnet.models.sam.photo_segmenter import Click, PhotoSegmenter
from punnet.models.sam.segmenter import Segmenter

__all__ = ["Click", "Outline", "PhotoSegmenter", "Segmenter", "load_segmenter"]
