"""A model's figures on labelled photos, with intervals and its worst mistakes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from more_itertools import map_reduce
from numpy.typing import NDArray

from punnet.core.labelled import LabelledPhoto
from punnet.core.minimums import HELD_OUT_SCENES
from punnet.core.scored import DETECTOR
from punnet.core.settings import Settings
from punnet.decision.harvest.cues import Values
from punnet.scoring.runtime import read_card
from punnet.training.evaluation.trials import Trial, run_trial, testing

# From (B, P) photo weights to (B,) values of each figure.
Figures = Callable[[Values], dict[str, Values]]

RESAMPLES = 1000
# With HELD_OUT_SCENES, the least on which resampling means anything or thresholds can be chosen.
MIN_FRUIT = 30
_TAIL = 0.025
_RESAMPLES_AT_ONCE = 25
_WORST = 12


def evaluate_model(
    folder: Path, photos: Sequence[LabelledPhoto], settings: Settings, *, curves: bool = False
) -> dict[str, Any]:
    """A JSON-safe report on the exported model in `folder`; empty when no label can test it.

    Each of its `figures` has a `value` and a 95% interval from `low` to `high`. A figure that the
    labels can't give, such as the recall of a level that no fruit has, is left out.
    """
    if not (usable := testing(read_card(folder).component, photos)):
        return {}
    trial = run_trial(folder, usable, settings)
    worst = sorted(trial.mistakes(), key=lambda mistake: -mistake.badness)[:_WORST]
    return {
        "photos": len(trial.photos),
        "fruit": trial.fruit,
        "figures": with_intervals(trial.photos, trial.figures),
        **_by_site(trial),
        **trial.details(),
        **({"curves": trial.curves()} if curves else {}),
        "worst": [
            {
                "hash": mistake.photo.hash,
                "fruit_id": mistake.fruit_id,
                "xyxy": [float(edge) for edge in mistake.xyxy],
                "why": mistake.why,
            }
            for mistake in worst
        ],
    }


def _by_site(trial: Trial) -> dict[str, Any]:
    """Each site's own photos and figures, under "sites". Nothing where there is only one."""
    rows = map_reduce(range(len(trial.photos)), lambda row: trial.photos[row].site)

    def measured(own: list[int]) -> dict[str, Any]:
        def figures(weights: Values) -> dict[str, Values]:
            of_all = np.zeros((len(weights), len(trial.photos)))
            of_all[:, own] = weights
            return trial.figures(of_all)

        photos = [trial.photos[row] for row in own]
        return {"photos": len(own), "figures": with_intervals(photos, figures)}

    return {"sites": {site: measured(own) for site, own in rows.items()}} if len(rows) > 1 else {}


def with_intervals(
    photos: Sequence[LabelledPhoto], figures: Figures
) -> dict[str, dict[str, float]]:
    """Each figure that the photos can give, as its `value` and a 95% interval, `low` to `high`."""
    resamples, measured = _resampled(photos, figures), {}
    scenes = int(group_numbers(photos).max()) + 1
    for name, value in _plain(photos, figures).items():
        low, high = np.nanquantile(resamples[name], (_TAIL, 1 - _TAIL)).tolist()
        # If k of n scenes bear on a figure, a resample lacks them all with chance (1 - k/n)^n.
        bearing = max(1, round(scenes * (1 - np.isnan(resamples[name]).mean() ** (1 / scenes))))
        if value <= 1 and (bearing < HELD_OUT_SCENES or np.isclose(low, high)):
            least, most = _cautious_interval(value, bearing)
            low, high = min(low, least), max(high, most)
        measured[name] = {"value": value, "low": min(low, value), "high": max(high, value)}
    return measured


def _cautious_interval(share: float, scenes: int) -> tuple[float, float]:
    """Clopper and Pearson's, counting each scene as one observation.

    Resamples of few scenes, or of scenes that all agree, can't show how far others may differ.
    """
    from scipy.special import betaincinv

    right, wrong = share * scenes, (1 - share) * scenes
    low = betaincinv(right, wrong + 1, _TAIL) if right else 0
    high = betaincinv(right + 1, wrong, 1 - _TAIL) if wrong else 1
    return float(low), float(high)


def are_enough(component: str, photos: Sequence[LabelledPhoto]) -> bool:
    """Whether the photos that `testing` gave hold enough scenes and fruit to choose by."""
    fruit = sum(component == DETECTOR or component in f.grades for p in photos for f in p.fruit)
    return fruit >= MIN_FRUIT and int(group_numbers(photos).max()) + 1 >= HELD_OUT_SCENES


def plain_figures(trial: Trial) -> dict[str, float]:
    """The figures that the photos can give, each photo counted once."""
    return _plain(trial.photos, trial.figures)


def resampled_figures(trial: Trial) -> dict[str, Values]:
    """(RESAMPLES,) values of each figure, drawing whole groups of photos with replacement.

    The draws depend on the photos alone, so two models' values on the same photos are paired.
    """
    return _resampled(trial.photos, trial.figures)


def _plain(photos: Sequence[LabelledPhoto], figures: Figures) -> dict[str, float]:
    values = figures(np.ones((1, len(photos))))
    return {name: value.item() for name, value in values.items() if not np.isnan(value).item()}


def _resampled(photos: Sequence[LabelledPhoto], figures: Figures) -> dict[str, Values]:
    group = group_numbers(photos)
    groups, random = int(group.max()) + 1, np.random.default_rng(0)
    parts = []
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        draws = random.multinomial(groups, np.full(groups, 1 / groups), _RESAMPLES_AT_ONCE)
        parts.append(figures(draws[:, group].astype(np.float64)))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def group_numbers(photos: Sequence[LabelledPhoto]) -> NDArray[np.intp]:
    """(P,) each photo's group, counted from 0. A photo in no group is a group by itself."""
    numbers: dict[str | int, int] = {}
    keys = (photo.group or row for row, photo in enumerate(photos))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)
