"""Whether more labels still pay."""

from collections.abc import Hashable, Sequence

import numpy as np
from sklearn.model_selection import GroupKFold

from punnet.core.minimums import LIVE_GRADES
from punnet.models.features.describer import Features
from punnet.training.evaluation.metrics import macro_f1
from punnet.training.live.grader import MAX_LABELS, fit_live_grader

_FOLDS = 5
_POINTS = 6


def learning_curve(
    features: Features,
    labels: Sequence[str],
    groups: Sequence[Hashable],
    levels: Sequence[str],
    seed: int = 0,
) -> list[tuple[int, float]]:
    """(label count, macro-F1) of a live grader at doubling counts; empty with too few labels.

    Each fruit is graded by a model that saw nothing of its group, such as its photo.
    """
    random = np.random.default_rng(seed)
    known = random.permutation([index for index, label in enumerate(labels) if label in levels])
    rows = known[:MAX_LABELS].tolist()
    numbers = {group: n for n, group in enumerate(dict.fromkeys(groups[row] for row in rows))}
    if len(numbers) < 2:
        return []
    features, truth = features[rows], np.array([labels[row] for row in rows])
    splitter = GroupKFold(min(_FOLDS, len(numbers)))
    folds = list(splitter.split(rows, groups=[numbers[groups[row]] for row in rows]))
    most = min(len(train) for train, _ in folds)
    curve = []
    for count in (most >> halvings for halvings in reversed(range(_POINTS))):
        if count < 2 * LIVE_GRADES:
            continue
        wanted: list[str] = []
        given: list[str] = []
        for train, held in folds:
            shown = train[:count]
            if grader := fit_live_grader(features[shown], truth[shown].tolist(), levels, seed):
                wanted += truth[held].tolist()
                given += grader.predict(features[held]).likeliest
        if given:
            curve.append((count, macro_f1(wanted, given)))
    return curve
