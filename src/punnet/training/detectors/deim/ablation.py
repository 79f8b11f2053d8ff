"""The cherry paper's ablation (its table 3), and the figures of one row."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from punnet.core.boxes import as_boxes
from punnet.core.errors import Problem, PunnetError
from punnet.core.labelled import LabelledPhoto
from punnet.core.schema import RIPENESS
from punnet.core.scored import DETECTOR, attributes_graded
from punnet.core.settings import Settings
from punnet.core.settings.deim import DEIM_CMFNET
from punnet.core.settings.training import Recipe
from punnet.models.detectors import load_detector
from punnet.models.grader import load_grader
from punnet.scoring.scorer import Scorer
from punnet.training.evaluation.metrics import Matches

PLAIN = "DEIM"
FULL = "+U+V+W (DEIM-CMFNet)"

_U, _V = ("dilated_reparam",), ("dyt", "cglu")
_VARIANTS = {
    PLAIN: (),
    "+U": _U,
    "+U+V1": (*_U, "dyt"),
    "+U+V2": (*_U, "cglu"),
    "+U+V": (*_U, *_V),
    "+U+V+W1": (*_U, *_V, "ssfusion"),
    "+U+V+W1+W2": (*_U, *_V, "ssfusion", "mona"),
    "+U+V+W1+W3": (*_U, *_V, "ssfusion", "sefn"),
    FULL: (*_U, *_V, "ssfusion", "mona", "sefn"),
}
_LOWEST_CONFIDENCE = 0.001
_BOXES_PER_CLASS = 100
_TIMED_PHOTOS = 20


def variants(recipe: Recipe) -> dict[str, Recipe]:
    """Each variant's recipe, which differs from `recipe` in the detector and its switches alone."""
    recipes = {}
    for name, on in _VARIANTS.items():
        deim = recipe.deim.model_copy(update={part: part in on for part in _VARIANTS[FULL]})
        recipes[name] = recipe.model_copy(update={"detector": DEIM_CMFNET, "deim": deim})
    return recipes


def measure_detector(
    folder: Path, photos: Sequence[LabelledPhoto], settings: Settings, grader: Path | None = None
) -> dict[str, float]:
    """COCO's figures over the ripeness classes, and the cost of a photo from file to grades.

    `grader` gives ripeness for a detector that has none; without either, fruit are one class.
    The parameters and GFLOPs include the grader's, for the mean number of fruit in a photo.
    """
    photos = [photo for photo in photos if photo.complete]
    folders = {DETECTOR: folder} | ({RIPENESS: grader} if grader else {})
    floor = settings.detection.model_copy(update={"confidence": _LOWEST_CONFIDENCE})
    accuracy = _coco(Scorer(folders, floor), photos)

    scorer, seconds = Scorer(folders, settings.detection), []
    for photo in photos[:_TIMED_PHOTOS]:
        started = time.perf_counter()
        list(scorer.score([photo.path]))
        seconds.append(time.perf_counter() - started)
    cost = _cost(load_detector(folder), scorer.cards[DETECTOR].input_size)
    if grader:
        fruit = np.mean([len(photo.fruit) for photo in photos])
        cost += _cost(load_grader(grader), scorer.cards[RIPENESS].input_size) * (1, fruit)
    speed = {"ms_per_photo": 1000 * float(np.median(seconds))}
    return accuracy | {"parameters": int(cost[0]), "gflops": float(cost[1])} | speed


def _coco(scorer: Scorer, photos: Sequence[LabelledPhoto]) -> dict[str, float]:
    """Each box counts in its likeliest class. Photos with an ungraded fruit can't judge that."""
    graded = RIPENESS in attributes_graded(scorer.cards)
    if graded:
        photos = [p for p in photos if all(RIPENESS in fruit.grades for fruit in p.fruit)]
    true = [np.array([f.grades[RIPENESS] if graded else "" for f in p.fruit], str) for p in photos]
    levels = {level for own in true for level in own}
    if not levels:
        raise PunnetError(
            "No complete photo in that split has a ripeness grade on each of its fruit. Grade some."
        )
    rows: dict[str, list[tuple[np.ndarray, ...]]] = {level: [] for level in levels}
    scores = scorer.score(photo.path for photo in photos)
    for photo, labelled, scored in zip(photos, true, scores, strict=True):
        if isinstance(scored, Problem):
            raise PunnetError(f"Can't test on {photo.name}: {scored.cause}. Import it again.")
        said = np.array(scored.grades[RIPENESS].likeliest if graded else [""] * len(scored.xyxy))
        truth = as_boxes([fruit.xyxy for fruit in photo.fruit])
        for level in levels:
            kept = np.flatnonzero(said.astype(str) == level)[:_BOXES_PER_CLASS]
            rows[level].append(
                (scored.xyxy[kept], scored.confidence[kept], truth[labelled == level])
            )
    matches = [Matches.of(*zip(*own, strict=True)) for own in rows.values()]
    ap = np.mean([own.average_precision(np.ones((1, len(photos))))[0] for own in matches], axis=0)
    recall = [(own.fruit >= 0).sum(axis=1) / own.labelled.sum() for own in matches]
    figures = {"ap50": float(ap[0]), "ap": float(ap.mean()), "ar": float(np.mean(recall))}
    return {"photos": len(photos)} | figures


def _cost(network: nn.Module, size: int) -> np.ndarray:
    """The parameters, and the GFLOPs of one square picture at two for each multiply-add."""
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, size, size, 3, dtype=torch.uint8))
    return np.array([sum(p.numel() for p in network.parameters()), counter.get_total_flops() / 1e9])
