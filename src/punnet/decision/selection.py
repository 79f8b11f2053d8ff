"""Which fruit or photos to label next, and in what order to show them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from punnet.core.errors import PunnetError

Vectors = NDArray[np.float32]
Indices = NDArray[np.intp]

# These bound the work of one call, whatever the size of the project.
_COVERAGE_SAMPLE = 500
_SHORTLIST = 700
_MAX_LABELLED = 1_000

_LABEL_NOISE = 0.7
_FLIP_FAVOUR = 1.5
# Photos are of one kind up to this mean cosine distance. Smaller groups are oddities.
_KIND_DISTANCE = 0.12
_LEAST_OF_A_KIND = 3
# A kind with 16 times the photos gets twice the labels, since a detector must work on all kinds.
_SIZE_FAVOUR = 0.25


@dataclass(frozen=True, slots=True)
class Candidates:
    """N unlabelled fruit or photos, with (N, D) `features` and the (M, D) of those `labelled`.

    `probabilities` are a model's (N, K), or None while there is no model, and for `photos`.
    `could_flip` (N,) marks fruit whose harvest decision differs between their likely grades.
    """

    features: Vectors
    labelled: Vectors
    probabilities: NDArray[np.float32] | None = None
    could_flip: NDArray[np.bool_] | None = None
    photos: bool = False


@dataclass(frozen=True, slots=True)
class Pick:
    """A position among the candidates, and a sentence on why it is worth a label.

    For the first photo of a kind that has no labels, `unseen` is that kind's share of the photos.
    """

    index: int
    why: str
    unseen: float = 0


Strategy = Callable[[Candidates, int, int], list[Pick]]
"""Candidates, a count and a seed give that many different picks, or all there are, best first."""


def at_random(candidates: Candidates, count: int, seed: int) -> list[Pick]:
    """The control that the others have to beat."""
    order = np.random.default_rng(seed).permutation(len(candidates.features))
    return [Pick(index, "Drawn at random.") for index in order[:count].tolist()]


def by_coverage(candidates: Candidates, count: int, seed: int) -> list[Pick]:
    """Typical members of the kinds that have no label yet, as in MaxHerding (Bae et al., 2024)."""
    if candidates.photos:
        return _across_kinds(candidates, count, seed)
    random = np.random.default_rng(seed)
    shortlist = random.permutation(len(candidates.features))[: max(_COVERAGE_SAMPLE, 3 * count)]
    if not len(shortlist):
        return []
    features = candidates.features[shortlist]
    squared = _squared_distances(features, features)
    reach = squared.mean() / 2 + 1e-9
    likeness = np.exp(-squared / reach)
    labelled = _sample(candidates.labelled, random).reshape(-1, features.shape[1])
    covered = np.exp(-_squared_distances(features, labelled).min(axis=1, initial=np.inf) / reach)
    free = np.ones(len(shortlist), bool)
    picks = []
    for _ in range(min(count, len(shortlist))):
        best = np.where(free, np.maximum(likeness, covered).sum(axis=1), -1).argmax()
        covered, free[best] = np.maximum(covered, likeness[best]), False
        picks.append(Pick(int(shortlist[best]), "Typical of a kind that has few labels yet."))
    return picks


def by_doubt(candidates: Candidates, count: int, seed: int) -> list[Pick]:
    """Coverage until there is a model; then the labels that would settle most of its doubts.

    This is greedy variance reduction (Cohn et al., 1996) for a linear model, summed over the
    doubtful candidates. A pick makes its look-alikes less worth asking, and an oddity that
    resembles nothing else is not worth much.
    """
    if candidates.probabilities is None or not len(candidates.features):
        return by_coverage(candidates, count, seed)
    doubt = 2 * (1 - (candidates.probabilities**2).sum(axis=1)) + 1e-3
    flips = np.zeros(len(doubt), bool) if candidates.could_flip is None else candidates.could_flip
    worth = np.where(flips, _FLIP_FAVOUR * doubt, doubt)
    random = np.random.default_rng(seed)
    shortlist = np.lexsort((random.random(len(worth)), -worth))[: max(_SHORTLIST, count)]
    worth = worth[shortlist]
    unknown = _covariance(candidates.features[shortlist], _sample(candidates.labelled, random))
    free = np.ones(len(shortlist), bool)
    picks = []
    for _ in range(min(count, len(shortlist))):
        # A label on a fruit that the model is sure of teaches little, as if it were noisy.
        variance = unknown.diagonal() + _LABEL_NOISE / worth
        best = np.where(free, unknown**2 @ worth / variance, -1).argmax()
        unknown -= np.outer(unknown[best], unknown[best] / variance[best])
        index, free[best] = int(shortlist[best]), False
        picks.append(Pick(index, _why_doubted(candidates.probabilities[index].max(), flips[index])))
    return picks


STRATEGIES: dict[str, Strategy] = {"doubt": by_doubt, "coverage": by_coverage, "random": at_random}
DEFAULT_STRATEGY = "doubt"


def strategy_named(name: str | None) -> Strategy:
    """The default for None."""
    if name is not None and name not in STRATEGIES:
        raise PunnetError(f"There is no strategy '{name}'. Use {', '.join(STRATEGIES)}.")
    return STRATEGIES[name or DEFAULT_STRATEGY]


def order_by_likeness(features: Vectors) -> Indices:
    """An order of a page's (N, D) features in which neighbours look alike."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(features) < 3:
        return np.arange(len(features))
    return np.asarray(leaves_list(linkage(features, "average", optimal_ordering=True)), np.intp)


def _across_kinds(candidates: Candidates, count: int, seed: int) -> list[Pick]:
    """Coverage within each kind of photo, with the kinds taking turns.

    Coverage alone goes by numbers, and would leave a small field or a rare light for last.
    """
    waiting = len(candidates.features)
    if not waiting:
        return []
    labelled = candidates.labelled.reshape(-1, candidates.features.shape[1])
    kinds = _kinds(np.vstack([candidates.features, labelled]))
    turns = []
    for kind in np.unique(kinds[:waiting]):
        own, known = np.flatnonzero(kinds[:waiting] == kind), labelled[kinds[waiting:] == kind]
        share = float(np.mean(kinds == kind))
        picks = by_coverage(Candidates(candidates.features[own], known), count, seed)
        if len(labelled) and not len(known):
            why = f"Unlike every photo labelled so far, and like {share:.0%} of the photos."
            picks[0] = Pick(picks[0].index, why, share)
        turns += [
            (had / share**_SIZE_FAVOUR, -share, replace(pick, index=int(own[pick.index])))
            for had, pick in enumerate(picks, len(known))
        ]
    return [turn[2] for turn in sorted(turns, key=lambda turn: turn[:2])[:count]]


def _kinds(features: Vectors) -> Indices:
    """(N,) a number for each photo's kind. An oddity joins the kind of the nearest other photo."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(features) < 2 * _LEAST_OF_A_KIND:
        return np.zeros(len(features), np.intp)
    unit = features / (np.linalg.norm(features, axis=1, keepdims=True) + 1e-9)
    apart = (1 - unit @ unit.T).clip(0)
    tree = linkage(apart[np.triu_indices(len(apart), 1)], "average")
    kinds = np.asarray(fcluster(tree, _KIND_DISTANCE, "distance"), np.intp)
    common = np.bincount(kinds)[kinds] >= _LEAST_OF_A_KIND
    return np.asarray(kinds[np.where(common, apart, np.inf).argmin(axis=1)])


def _why_doubted(sureness: float, could_flip: bool) -> str:
    if could_flip:
        return f"Its grade could change the harvest decision, and the model is {sureness:.0%} sure."
    if sureness < 0.8:
        return f"The model is only {sureness:.0%} sure."
    return "It resembles others that the model is less sure of."


def _sample(labelled: Vectors, random: np.random.Generator) -> Vectors:
    return labelled[random.permutation(len(labelled))[:_MAX_LABELLED]]


def _covariance(features: Vectors, labelled: Vectors) -> Vectors:
    """(N, N) covariance of a Bayesian linear model's scores, once it has seen `labelled`."""
    mean = features.mean(axis=0)
    length = np.linalg.norm(features - mean) / len(features) ** 0.5 + 1e-3
    own = (features - mean) / length
    known = ((labelled.reshape(-1, len(mean)) - mean) / length).astype(np.float64)
    shared = known @ own.T
    explained = shared.T @ np.linalg.solve(known @ known.T + np.eye(len(known)), shared)
    return np.asarray(own @ own.T - explained, np.float32)


def _squared_distances(first: Vectors, second: Vectors) -> Vectors:
    lengths = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1)
    return np.asarray((lengths - 2 * first @ second.T).clip(0))
