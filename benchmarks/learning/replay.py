"""An annotator who gives the stored label of whichever fruit is shown."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from punnet.core.schema import CANT_TELL
from punnet.decision.selection import Candidates, Indices, Strategy, order_by_likeness
from punnet.models.features.describer import Features
from punnet.training.evaluation.metrics import macro_f1
from punnet.training.live.grader import LiveGrader, fit_live_grader

PAGE = 48
COLUMNS = 12


@dataclass(frozen=True, slots=True)
class Fruit:
    """(N, D) features and (N,) labels of one attribute; an ungraded fruit is "can't tell"."""

    features: Features
    labels: NDArray[np.str_]
    levels: tuple[str, ...]

    def graded(self) -> "Fruit":
        known = self.labels != CANT_TELL
        return Fruit(self.features[known], self.labels[known], self.levels)


def pages(
    pool: Fruit, strategy: Strategy, size: int, seed: int
) -> Iterator[tuple[Indices, LiveGrader | None]]:
    """Each page that `strategy` chooses, with the grader fitted to all the pages before it."""
    done, grader = np.zeros(len(pool.labels), bool), None
    while len(waiting := np.flatnonzero(~done)):
        features = pool.features[waiting]
        probabilities = grader.predict(features).probabilities if grader else None
        candidates = Candidates(features, pool.features[done], probabilities)
        picks = strategy(candidates, size, seed * len(done) + len(waiting))
        page = waiting[[pick.index for pick in picks]]
        yield page, grader
        done[page] = True
        grader = fit_live_grader(pool.features[done], pool.labels[done].tolist(), pool.levels, seed)


def f1_curve(pool: Fruit, held: Fruit, strategy: Strategy, counts: range, seed: int) -> list[float]:
    """Macro-F1 on `held` at each of `counts`, which start from 0 labels and no model."""
    return [
        macro_f1(held.labels, grader.predict(held.features).likeliest) if grader else 0
        for _, (_, grader) in zip(counts, pages(pool, strategy, counts.step, seed), strict=False)
    ]


def grid_actions(pool: Fruit, strategy: Strategy, seed: int) -> tuple[int, int]:
    """Actions to get every label right: as the grid is, and if each hover were a click."""
    hovering = clicking = 0
    for page, grader in pages(pool, strategy, PAGE, seed):
        features, labels = pool.features[page], pool.labels[page]
        suggested = np.array(grader.predict(features).likeliest if grader else [""] * len(page))
        runs = []
        for suggestion in np.unique(suggested):
            group = suggested == suggestion
            shown = labels[group][order_by_likeness(features[group])]
            runs += wrong_runs(shown.tolist(), suggestion)
        # One fruit is fixed by a key, a run by a drag and a key; one more key confirms the page.
        hovering += sum(min(length, 2) for length in runs) + 1
        clicking += 2 * len(runs) + 1
    return hovering, clicking


def wrong_runs(labels: list[str], suggestion: str) -> list[int]:
    """The lengths of the runs of neighbours in a row that need the same correction."""
    return [
        len(list(run))
        for start in range(0, len(labels), COLUMNS)
        for label, run in groupby(labels[start : start + COLUMNS])
        if label != suggestion
    ]
