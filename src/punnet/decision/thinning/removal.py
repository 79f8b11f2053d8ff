"""Which fruit of a cluster to remove: the paper's ranked prefix (§5.3.3), or the best subset."""

import math
from functools import lru_cache
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from punnet.core.settings.thinning import Thinning
from punnet.decision.thinning.outlines import Floats
from punnet.decision.thinning.spacing import Crowding, Flags, Neighbours

Indices = NDArray[np.intp]

# Limits on the work for each number of removals. Work, unlike time, gives the same plan anywhere.
# The first covers every choice of 5 among 20 fruit.
_EXACT_WORK, _BEAM_WORK = 2_000_000, 200_000


class Removal(NamedTuple):
    """(N,) `removed`. It is not `exact` when a huge cluster was searched only in part."""

    removed: Flags
    exact: bool = True


def removal_cap(count: int, rules: Thinning) -> int:
    return max(0, min(math.floor(rules.max_share * count + 1e-9), rules.max_removed, count - 2))


def choose_removal(
    neighbours: Neighbours, scores: Floats, rules: Thinning, kept: Flags, doomed: Flags
) -> Removal:
    """The fewest removals that meet the targets, or else those that improve the cluster most.

    `ranked` tries only the top of the order; `best` tries every set, and takes the one with the
    highest scores among equals. The `kept` and the `doomed` are a person's choices, and the
    doomed count against the cap.
    """
    plans = doomed[None]
    start = crowding = neighbours.measure(plans)
    room = removal_cap(neighbours.count, rules) - int(doomed.sum())
    if room < 1 or start.meets(rules)[0]:
        return Removal(doomed)
    order = (-scores).argsort(kind="stable")
    order = order[~(kept | doomed)[order]]
    useful = order[neighbours.involved[order]]
    chosen, greatest, exact = doomed, 0.0, True
    for count in range(1, min(room, len(order)) + 1):
        prefix = _taking(doomed, order[None, :count])
        if rules.method == "ranked" or count > len(useful):
            plans = prefix
        elif math.comb(len(useful), count) * neighbours.cost <= _EXACT_WORK:
            plans = _taking(doomed, useful[_subsets(len(useful), count)])
        else:
            # With the prefix among them, the search never does worse than `ranked`.
            grown = _grown(plans, crowding, useful, _BEAM_WORK // neighbours.cost)
            plans, exact = np.concatenate([grown, prefix]), False
        crowding = neighbours.measure(plans)
        gain = (start.contact - crowding.contact + crowding.spacing - start.spacing).round(9)
        preference = (plans @ scores).round(6)
        if (meets := crowding.meets(rules)).any():
            return Removal(plans[np.lexsort((-gain, -preference, ~meets))[0]].copy(), exact)
        top = np.lexsort((-preference, -gain))[0]
        if gain[top] > greatest:
            chosen, greatest = plans[top].copy(), gain[top]
    return Removal(chosen, exact)


def _taking(already: Flags, more: Indices) -> Flags:
    """(P, N) plans that each add a row of (P, K) `more` to what is `already` removed."""
    plans = np.repeat(already[None], len(more), axis=0)
    plans[np.arange(len(more))[:, None], more] = True
    return plans


@lru_cache(maxsize=64)
def _subsets(among: int, count: int) -> Indices:
    every = chain.from_iterable(combinations(range(among), count))
    return np.fromiter(every, np.intp).reshape(-1, count)


def _grown(plans: Flags, crowding: Crowding, useful: Indices, limit: int) -> Flags:
    """One step of a beam search: about `limit` plans, each a promising one and one more fruit."""
    useful = useful[: max(limit, 1)]
    promise = np.lexsort((-crowding.spacing, crowding.contact, crowding.too_close))
    beam = plans[promise[: max(limit // len(useful), 1)]]
    parent, fruit = (~beam[:, useful]).nonzero()
    grown = beam[parent]
    grown[np.arange(len(grown)), useful[fruit]] = True
    distinct = {plan.tobytes(): index for index, plan in enumerate(grown)}
    return grown[list(distinct.values())]
