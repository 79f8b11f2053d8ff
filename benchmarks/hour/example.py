"""One example is enough: look-alikes from one fruit, and from one photo.

The examples are drawn at random, so some are tiny or mostly hidden. Each seed starts afresh; only
the networks' answers are remembered, which changes no figure.
"""

from argparse import Namespace, _ArgumentGroup
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np
from cachetools import LRUCache

from benchmarks.figures import Figure

if TYPE_CHECKING:
    from punnet.core.labelled import LabelledPhoto
    from punnet.training.examples.finder import LookAlike

F1_TARGETS = {"tomato": 0.70, "apple": 0.70}
AP50_TARGETS = {"tomato": 0.72, "apple": 0.76, "pear": 0.68}
AP_TARGETS = {"tomato": 0.52}
SECONDS = 3


def add_options(parser: _ArgumentGroup) -> None:
    parser.add_argument("--scored", type=int, help="score only so many photos, evenly spaced")


def measure(arguments: Namespace, scratch: Path) -> Iterator[Figure]:
    from benchmarks.data import crop_dataset

    for crop in arguments.crops:
        dataset = crop_dataset(crop)
        train, held = (
            [_boxes_only(one) for one in dataset.split(name)] for name in ("train", arguments.split)
        )
        spaced = np.linspace(0, len(held) - 1, min(arguments.scored or len(held), len(held)))
        held = [held[round(at)] for at in spaced]
        yield from _figures(crop, [one for one in train if one.fruit], held, arguments.seeds)


def _figures(
    crop: str, train: "list[LabelledPhoto]", held: "list[LabelledPhoto]", seeds: int
) -> Iterator[Figure]:
    from benchmarks.data import tomato_settings
    from benchmarks.learning.trials import over_seeds
    from punnet.core.images import Frame
    from punnet.core.schema import OCCLUSION
    from punnet.core.settings import Sam
    from punnet.decision.hidden_share import guess_occlusion, hidden_share
    from punnet.models.features.backbone import DeepBackbone
    from punnet.models.sam import PhotoSegmenter, load_segmenter
    from punnet.training.evaluation.metrics import Matches, average_precision, macro_f1
    from punnet.training.examples.finder import WORTH_SHOWING, LookAlikeFinder
    from punnet.training.examples.tightening import outlines_in

    sam: Any = PhotoSegmenter(load_segmenter(Sam().model, "cpu"), capacity=2)
    sam.outlines_at = cache(sam.outlines_at)
    backbone: Any = _Remembering(DeepBackbone(threads=0))
    randoms = [np.random.default_rng(seed) for seed in range(seeds)]
    lessons = [
        LookAlikeFinder(sam, backbone).learn([train[r.integers(len(train))]]) for r in randoms
    ]
    from_fruit: list[list[Any]] = [[] for _ in randoms]
    from_photo: list[list[Any]] = [[] for _ in randoms]
    waits, hidden = [], []
    for photo in held:
        for seed, (random, lesson) in enumerate(zip(randoms, lessons, strict=True)):
            if len(photo.fruit) > 1:
                given, *rest = (photo.fruit[at] for at in random.permutation(len(photo.fruit)))
                begun = replace(photo, fruit=(given,), complete=False)
                # The editor has a photo read while the person draws the first box.
                finder = LookAlikeFinder(sam, backbone)
                sam.prepare(photo.path, photo.hash, Frame(photo.width, photo.height))
                finder.prepare(photo)
                started, taught = perf_counter(), finder.learn([begun])
                assert taught
                from_fruit[seed].append(_outcome(finder.find(taught, begun), rest))
                waits += [] if seed else [perf_counter() - started]
            assert lesson
            unlabelled = replace(photo, fruit=(), complete=False)
            found = LookAlikeFinder(sam, backbone).find(lesson, unlabelled)
            from_photo[seed].append(_outcome(found, photo.fruit))
        graded = [one for one in photo.fruit if OCCLUSION in one.grades]
        masks = outlines_in(sam, photo, [one.xyxy for one in graded])
        for one, mask in zip(graded, masks, strict=True):
            hidden += [(hidden_share(mask.array()), one.grades[OCCLUSION])] if mask else []

    def f1(outcomes: list[Any]) -> float:
        return Matches.of(*zip(*outcomes, strict=True)).f1(WORTH_SHOWING)

    by_photo = [float(np.mean([f1([one]) for one in own])) for own in from_fruit]
    title = f"One {crop} given, {len(from_fruit[0])} photos"
    yield over_seeds(f"{title}: mean F1 on the rest", by_photo, at_least=F1_TARGETS.get(crop))
    yield over_seeds(f"{title}: F1 of all their fruit together", [f1(own) for own in from_fruit])
    yield Figure(f"{title}: longest wait", max(waits), "s", at_most=SECONDS)
    ap50, ap = zip(*(average_precision(*zip(*own, strict=True)) for own in from_photo), strict=True)
    title = f"One {crop} photo, on {len(held)} others"
    yield over_seeds(f"{title}: AP50", ap50, at_least=AP50_TARGETS[crop])
    yield over_seeds(f"{title}: AP", ap, at_least=AP_TARGETS.get(crop))
    if hidden:
        shares, levels = zip(*hidden, strict=True)
        guessed = guess_occlusion(shares, tomato_settings().attributes[OCCLUSION])
        assert guessed
        title = f"Occlusion of {len(levels)} {crop} from SAM's outline alone"
        yield Figure(f"{title}: macro-F1", macro_f1(levels, guessed.likeliest))


class _Remembering:
    """A network that keeps its last few answers."""

    def __init__(self, network: Any) -> None:
        self._network, self._answers = network, LRUCache[bytes, Any](16)

    def __call__(self, pictures: Any) -> Any:
        if (key := pictures.tobytes()) not in self._answers:
            self._answers[key] = self._network(pictures)
        return self._answers[key]


def _boxes_only(photo: "LabelledPhoto") -> "LabelledPhoto":
    return replace(photo, fruit=tuple(replace(one, mask=None) for one in photo.fruit))


def _outcome(found: "list[LookAlike]", truth: Sequence[Any]) -> tuple[Any, Any, Any]:
    boxes, sureness = [one.xyxy for one in found], [one.confidence for one in found]
    return boxes, sureness, [one.xyxy for one in truth]
