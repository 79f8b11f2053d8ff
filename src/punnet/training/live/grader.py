"""Graders that refit between two pages of labels, on the features of `models.features`.

Each is a linear model that weighs the blocks of features by how well they explain its labels. One
score follows the order of the levels, and others pick up levels that are kinds rather than degrees.
Probabilities are calibrated on leave-one-out scores.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from punnet.core.minimums import LIVE_GRADES, LIVE_GRADES_PER_LEVEL, has_two_levels
from punnet.core.scored import Grades
from punnet.models.features.describer import BLOCKS, MASK_BLOCKS, Features, has_mask
from punnet.training.live.linear import Matrix, ordinal_score, unordered_scores

MAX_LABELS = 3_000
_MIN_MASKED = 30
_MIN_SPREAD = 1e-4


@dataclass(frozen=True, slots=True)
class _Head:
    """Features to scores by (D, S) `weights`, then scores to probabilities by `calibration`."""

    weights: Matrix
    intercept: Matrix
    calibration: LogisticRegression

    def __call__(self, features: Features) -> NDArray[np.float64]:
        return np.asarray(self.calibration.predict_proba(features @ self.weights + self.intercept))


@dataclass(frozen=True, slots=True)
class LiveGrader:
    """One attribute's grader. `seen` are the positions in `levels` that have labels."""

    levels: tuple[str, ...]
    seen: NDArray[np.intp]
    label_count: int
    for_boxes: _Head
    for_masks: _Head | None

    def predict(self, features: Features) -> Grades:
        """Calibrated probabilities for (N, FRUIT_WIDTH) features, with or without masks."""
        probabilities = np.zeros((len(features), len(self.levels)), np.float32)
        if len(features):
            known = self.for_boxes(features)
            if self.for_masks:
                known = np.where(has_mask(features)[:, None], self.for_masks(features), known)
            probabilities[:, self.seen] = known
        # As if each level had half a label more: few labels can't make any level impossible.
        doubt = 0.5 / self.label_count
        return Grades(self.levels, (probabilities + doubt) / (1 + doubt * len(self.levels)))


def fit_live_grader(
    features: Features, labels: Sequence[str], levels: Sequence[str], seed: int = 0
) -> LiveGrader | None:
    """Fit to (N, FRUIT_WIDTH) features and N level ids; labels of other levels are left out.

    None until there are LIVE_GRADES labels, with two levels that have two each. Of more than
    MAX_LABELS, a random sample is used, which keeps a few of even the rarest level.
    """
    position = {level: index for index, level in enumerate(levels)}
    ranks = np.array([position.get(label, -1) for label in labels], np.intp)
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(ranks >= 0))
    counts = Counter(ranks[rows].tolist())
    if len(rows) < LIVE_GRADES or not has_two_levels(counts.values(), LIVE_GRADES_PER_LEVEL):
        return None
    kept = np.arange(len(rows)) < MAX_LABELS
    for rank in counts:
        kept[np.flatnonzero(ranks[rows] == rank)[:LIVE_GRADES]] = True
    features = features[rows[kept]]
    seen, ranks = np.unique(ranks[rows[kept]], return_inverse=True)

    everyone, masked = np.ones(len(ranks), bool), has_mask(features)
    shared = {name: everyone for name in BLOCKS if name not in MASK_BLOCKS}
    for_masks = None
    # On matrices this small, NumPy's and SciPy's thread pools only get in each other's way.
    with threadpool_limits(1):
        if masked.sum() >= min(_MIN_MASKED, len(ranks)):
            for_masks = _fit_head(features, ranks, shared | dict.fromkeys(MASK_BLOCKS, masked))
        for_boxes = _fit_head(features, ranks, shared)
    return LiveGrader(tuple(levels), seen, len(ranks), for_boxes, for_masks)


def _fit_head(
    features: Features, ranks: NDArray[np.intp], rows_with: dict[str, NDArray[np.bool_]]
) -> _Head:
    """Fit on the blocks named in `rows_with`. A row that lacks one counts as average in it."""
    mean, gain = np.zeros((2, features.shape[1]), np.float32)
    standard = np.zeros_like(features)
    for name, rows in rows_with.items():
        block = BLOCKS[name]
        values = features[rows, block]
        spread = values.std(axis=0)
        # The floor keeps a column that has barely varied yet from swamping its block later.
        floored = np.maximum(spread, max(0.2 * np.median(spread), _MIN_SPREAD))
        mean[block], gain[block] = values.mean(axis=0), 1 / floored / len(spread) ** 0.5
        standard[rows, block] = (values - mean[block]) * gain[block]

    blocks, levels = [BLOCKS[name] for name in rows_with], int(ranks.max()) + 1
    parts = [ordinal_score(standard, blocks, ranks, levels)]
    if levels > 2:
        parts.append(unordered_scores(standard, blocks, ranks, levels))
    weights = np.hstack([part.weights for part in parts]) * gain[:, None]
    intercept = np.hstack([part.intercept for part in parts]) - mean @ weights
    left_out = np.hstack([part.left_out for part in parts]).astype(np.float64)
    return _Head(weights, intercept, LogisticRegression(max_iter=1000).fit(left_out, ranks))
