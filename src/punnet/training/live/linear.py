"""Bayesian linear models that tune themselves and give leave-one-out scores without refitting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky, inv, qr, solve_triangular
from scipy.special import expit

Matrix = NDArray[np.float32]

_EVIDENCE_ROWS = 300
_EVIDENCE_ROUNDS = 8
_NEWTON_ROUNDS = 4
_LOGITS_PER_SIGMA = 1.7  # makes the logistic curve match the normal one
_INTERCEPT_SPREAD = 5.0


@dataclass(frozen=True, slots=True)
class LinearScores:
    """(D, S) `weights` for S scores, and the (N, S) scores of each row when it is `left_out`."""

    weights: Matrix
    intercept: Matrix
    left_out: Matrix


def ordinal_score(
    features: Matrix, blocks: Sequence[slice], ranks: NDArray[np.intp], levels: int
) -> LinearScores:
    """One score that rises with the rank: proportional odds, with evenly spaced thresholds.

    Unlike least squares on the rank, it isn't pulled about by fruit far inside an end level.
    """
    scales, noise = _block_scales(features, blocks, ranks[:, None] - ranks.mean())
    gap = _LOGITS_PER_SIGMA / noise
    design = _Design(features, scales * gap)
    middles = (np.arange(levels) - (levels - 1) / 2) * gap
    cuts = np.concatenate([[-np.inf], middles[1:] - gap / 2, [np.inf]])
    score = (0.7 * middles[ranks]).astype(np.float32)
    for _ in range(_NEWTON_ROUNDS):
        low, high = expit(cuts[ranks] - score), expit(cuts[ranks + 1] - score)
        curvature = low * (1 - low) + high * (1 - high) + 1e-3
        score = design.fit((score + (low + high - 1) / curvature)[:, None], curvature)[:, 0]
    return design.scores()


def unordered_scores(
    features: Matrix, blocks: Sequence[slice], ranks: NDArray[np.intp], levels: int
) -> LinearScores:
    """A score for each level, fitted to what rank alone leaves unexplained.

    They matter for levels that are kinds rather than degrees, and otherwise shrink to nothing.
    """
    trend = np.column_stack([np.ones(len(ranks)), ranks])
    chosen = np.eye(levels)[ranks]
    rest = chosen - trend @ np.linalg.lstsq(trend, chosen)[0]
    scales, noise = _block_scales(features, blocks, rest)
    design = _Design(features, scales / noise)
    design.fit(rest / noise, np.ones(len(ranks)))
    return design.scores()


def _block_scales(
    features: Matrix, blocks: Sequence[slice], targets: NDArray[np.float64]
) -> tuple[Matrix, float]:
    """The (D,) prior spread of each weight, one value per block, and the spread of the noise.

    They maximise the evidence (MacKay, 1992) for the first rows of the centred (N, T) `targets`.
    A weak prior keeps a handful of labels from ruling a block out.
    """
    rows, spread = features[:_EVIDENCE_ROWS], float(targets.std())
    count = len(rows)
    wanted = (targets[:count] / spread).astype(np.float32)
    kernels = [rows[:, block] @ rows[:, block].T for block in blocks]
    flat = np.stack([*kernels, np.eye(count, dtype=np.float32)]).reshape(len(blocks) + 1, -1)
    shares = np.array([0.7 / len(blocks)] * len(blocks) + [0.3], np.float32)
    prior = 0.2 * shares
    for _ in range(_EVIDENCE_ROUNDS):
        inverse = inv((shares @ flat).reshape(count, count) + 1, assume_a="pos")
        dual = inverse @ wanted
        explained = shares**2 * (flat @ (dual @ dual.T).ravel()) / wanted.shape[1]
        shares = (explained + prior) / (shares * (flat @ inverse.ravel()) + 1)
        shares[-1] = max(shares[-1], 0.01)  # Some labels are wrong, even if none is yet.
    scales = np.zeros(features.shape[1], np.float32)
    for block, share in zip(blocks, shares, strict=False):
        scales[block] = share**0.5 * spread
    return scales, float(shares[-1] ** 0.5 * spread)


class _Design:
    """Weighted ridge regression with a unit prior, in the smaller of N and D dimensions."""

    def __init__(self, features: Matrix, scales: Matrix) -> None:
        self._scales = scales
        constant = np.full((len(features), 1), _INTERCEPT_SPREAD, np.float32)
        self._rows = np.hstack([features * scales, constant])
        self._basis: Matrix | None = None
        if len(self._rows) < self._rows.shape[1] / 2:
            self._basis, triangle = qr(self._rows.T, mode="economic")
            self._rows = triangle.T

    def fit(self, targets: NDArray[np.float64], precision: NDArray[np.float64]) -> Matrix:
        """The (N, T) fitted values of `targets`, given each row's (N,) precision."""
        root = np.sqrt(precision, dtype=np.float32)[:, None]
        self._targets, self._weighted = targets.astype(np.float32), self._rows * root
        gram = self._weighted.T @ self._weighted
        self._factor = cholesky(gram + np.eye(len(gram), dtype=np.float32), lower=True)
        self._weights = cho_solve((self._factor, True), self._weighted.T @ (self._targets * root))
        return np.asarray(self._rows @ self._weights)

    def scores(self) -> LinearScores:
        """The last fit."""
        whitened = solve_triangular(self._factor, self._weighted.T, lower=True)
        leverage = (whitened**2).sum(axis=0).clip(max=0.999)[:, None]
        left_out = self._targets - (self._targets - self._rows @ self._weights) / (1 - leverage)
        weights = self._weights if self._basis is None else self._basis @ self._weights
        slopes = weights[:-1] * self._scales[:, None]
        return LinearScores(slopes, weights[-1] * _INTERCEPT_SPREAD, left_out)
