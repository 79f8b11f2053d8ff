"""Which cluster to thin first, and which of its fruit (cherry paper, Eqs. 11 to 18).

An unknown value is NaN. A term that none has is left out, and its weight shared among the others.
One that only some lack takes the middle of its range there, so that all stay comparable.
"""

import math

import numpy as np
from numpy.typing import NDArray

from punnet.core.settings.thinning import Thinning, Weights
from punnet.decision.thinning.outlines import Floats
from punnet.decision.thinning.spacing import Flags

TERMS = ("crowding", "ripeness", "shape")


def cluster_risks(
    density: float, spacing: float, contact: float, ripeness: Floats, smi: Floats, rules: Thinning
) -> tuple[float, float, float]:
    """C_crowd, C_mat and C_shape, from D, L_min, CR and the (N,) values of the cluster's fruit."""
    crowding = density + 1 / (max(spacing, rules.spacing_floor) + rules.epsilon) + contact
    ripeness, smi = _known(ripeness), _known(smi)
    maturity = 1 - ripeness.mean() + ripeness.std() if ripeness.size else np.nan
    return crowding, float(maturity), float(1 - smi.mean() if smi.size else np.nan)


def robust_bounds(terms: Floats, rules: Thinning) -> Floats:
    """(2, 3): the low and high percentile of each column of (N, 3) `terms`."""
    bounds = np.full((2, terms.shape[1]), np.nan)
    shares = np.array(rules.percentiles) / 100
    for column, values in enumerate(terms.T):
        if (known := np.sort(_known(values))).size:
            # np.percentile gives the same, at twenty times the cost for a cluster's few fruit.
            bounds[:, column] = np.interp(shares * (known.size - 1), np.arange(known.size), known)
    return bounds


def cluster_scores(risks: Floats, bounds: Floats, rules: Thinning) -> Floats:
    """(N,) clsc, from (N, 3) risks and the dataset's bounds for them."""
    return _fused(_normalised(risks, bounds), rules.cluster_weights)


def fruit_scores(tightness: Floats, ripeness: Floats, smi: Floats, rules: Thinning) -> Floats:
    """(N,) frsc for one cluster."""
    # Eq. 18 uses one minus each normalised value, as S is 1 − SMI.
    terms = np.array([tightness, ripeness, smi]).T
    return _fused(1 - _normalised(terms, robust_bounds(terms, rules)), rules.fruit_weights)


def ranks(scores: Floats) -> NDArray[np.intp]:
    """(N,) places from 1, highest score first; equal scores keep their order."""
    return (-scores).argsort(kind="stable").argsort() + 1


def left_for_later(scores: Floats, wanting: Flags, rules: Thinning) -> Flags:
    """The first level (§5.3.3): of the (N,) clusters `wanting` a removal, the less urgent."""
    most = rules.clusters
    if isinstance(most, str):
        most = math.ceil(float(most.rstrip("%")) * wanting.sum() / 100 - 1e-9)
    later = wanting.copy()
    later[wanting] = ranks(scores[wanting]) > most
    return later


def letters(rank: int) -> str:
    """ImgRank as the paper writes it: A to Z, and on with AA."""
    rest, last = divmod(rank - 1, 26)
    return (letters(rest) if rest else "") + chr(ord("A") + last)


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _normalised(terms: Floats, bounds: Floats) -> Floats:
    """Robust min–max. A term that does not vary gives 0.5."""
    low, high = bounds
    varies = high - low > 1e-6
    terms = np.where(np.isnan(terms), (low + high) / 2, terms)
    scaled = (terms - low) / np.where(varies, high - low, 1)
    # Where nearly all are equal the percentiles meet, and the few others lie beyond them.
    beyond = 0.5 + 0.5 * np.sign(scaled.round(5))
    return np.asarray(np.where(varies, scaled.clip(0, 1), beyond))


def _fused(terms: Floats, weights: Weights) -> Floats:
    unknown = np.isnan(terms)
    shares = ~unknown * np.array([weights.crowding, weights.ripeness, weights.shape])
    total = (np.where(unknown, 0, terms) * shares).sum(axis=1)
    return np.asarray(total / np.maximum(shares.sum(axis=1), 1e-12)).round(6)
