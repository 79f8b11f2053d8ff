"""The accuracy check: whether a fast form finds, grades and decides as well as the full models."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from punnet.core.labelled import LabelledPhoto
from punnet.core.scored import DETECTOR
from punnet.decision.harvest.gate import HarvestGate
from punnet.decision.harvest.rates import UNSAFE
from punnet.scoring.parallel import on_all_cores
from punnet.scoring.scorer import Scorer
from punnet.training.evaluation.detections import STANDARDS, Detections, Found
from punnet.training.evaluation.metrics import macro_f1
from punnet.training.evaluation.trials import F1, DetectorTrial, scored_by

MAX_LOSS = 0.01
MAX_SITE_LOSS = 0.02


@dataclass(frozen=True, slots=True)
class Pass:
    """One set of models over complete photos, as scoring runs them. `f1` is by site."""

    ap: float
    f1: dict[str, float]
    macro_f1: dict[str, float]
    unsafe_accepted: int


@dataclass(frozen=True, slots=True)
class Comparison:
    """What a fast form gains on the full models; a loss is negative. `f1` is the worst site's."""

    ap: float
    f1: float
    macro_f1: dict[str, float]
    more_unsafe: int

    @property
    def holds(self) -> bool:
        is_as_good = min([self.ap, *self.macro_f1.values()]) >= -MAX_LOSS
        return is_as_good and self.f1 >= -MAX_SITE_LOSS and self.more_unsafe <= 0

    def __str__(self) -> str:
        grades = "".join(f", {name} macro-F1 by {own:+.3f}" for name, own in self.macro_f1.items())
        return (
            f"AP changes by {self.ap:+.3f}, F1 by {self.f1:+.3f}{grades} and unsafe acceptances by"
            f" {self.more_unsafe:+}"
        )


def run_pass(
    folders: Mapping[str, Path], photos: Sequence[LabelledPhoto], gate: HarvestGate
) -> Pass:
    settings = gate.settings
    scorer = Scorer(folders, settings.detection)
    found = [Found.of(one) for one in scored_by(scorer, photos)]
    detections = Detections.of(photos, found, settings)
    unsafe = np.any([detections.truth(standard) == UNSAFE for standard in STANDARDS], axis=0)
    sites = sorted({photo.site for photo in photos if photo.fruit})
    rows = [[site in (None, photo.site) for photo in photos] for site in (None, *sites)]
    figures = DetectorTrial(folders[DETECTOR], photos, settings).figures(np.array(rows, float))
    return Pass(
        float(figures["ap"][0]),
        dict(zip(sites, figures[F1][1:].tolist(), strict=True)),
        _macro_f1(scorer, detections),
        int((gate.accepts(detections.cues) & unsafe).sum()),
    )


def compare(fast: Pass, full: Pass) -> Comparison:
    gains = {name: fast.macro_f1.get(name, 0) - own for name, own in full.macro_f1.items()}
    worst = min(fast.f1[site] - own for site, own in full.f1.items())
    return Comparison(fast.ap - full.ap, worst, gains, fast.unsafe_accepted - full.unsafe_accepted)


def _macro_f1(scorer: Scorer, found: Detections) -> dict[str, float]:
    """On the labelled boxes, like a grader's own figure, but a grade that is certain stands.

    That takes in every shortcut. On found boxes, a pixel's difference between two detectors moves
    the figure by more than MAX_LOSS, up or down.
    """
    said = (odds for one in found.found for odds in one.odds)
    scored = dict(zip(found.fruit.tolist(), said, strict=True))
    graded = on_all_cores(lambda p: scorer.grade(p.path, [f.xyxy for f in p.fruit]), found.photos)
    pairs, numbers = defaultdict(list), count()
    for photo, grades in zip(found.photos, graded, strict=True):
        likeliest = {name: own.likeliest for name, own in grades.items()}
        for row, fruit in enumerate(photo.fruit):
            odds = scored.get(next(numbers), {})
            for name in likeliest.keys() & fruit.grades.keys():
                certain = (level for level, own in odds.get(name, {}).items() if own == 1)
                pairs[name].append((fruit.grades[name], next(certain, likeliest[name][row])))
    return {name: macro_f1(*zip(*own, strict=True)) for name, own in sorted(pairs.items())}
