"""Which fruit of a cluster to remove: the paper's ranked prefix (§5.3.3), or the cheapest set."""

import math
from functools import lru_cache
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from punnet.core.settings.thinning import Thinning
from punnet.decision.thinning.outlines import Floats
from punnet.decision.thinning.spacing import Crowding, Flags, Neighbours
from punnet.decision.thinning.worth import Worth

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
    neighbours: Neighbours,
    scores: Floats,
    worth: Worth,
    rules: Thinning,
    kept: Flags,
    doomed: Flags,
) -> Removal:
    """Removals that meet the targets, or else those that improve the cluster most.

    The `kept` and the `doomed` are a person's choices, and the doomed count against the cap.
    """
    cap, start = removal_cap(neighbours.count, rules), neighbours.measure(doomed[None])
    if cap <= doomed.sum() or start.meets(rules)[0]:
        return Removal(doomed)
    if rules.method == "ranked":
        order = (-scores).argsort(kind="stable")
        order = order[~(kept | doomed)[order]][: cap - doomed.sum()]
        plans = np.repeat(doomed[None], len(order) + 1, axis=0)
        plans[:, order] = np.tri(len(plans), len(order), -1, bool)
        crowding = neighbours.measure(plans)
        meets = crowding.meets(rules)
        return Removal(plans[(meets if meets.any() else _gain(start, crowding)).argmax()])
    return _Search(neighbours, scores, worth, rules, start).best(kept, doomed)


class _Search:
    """Tries sets of fruit for the one that does the job and gives up the least value."""

    def __init__(
        self, neighbours: Neighbours, scores: Floats, worth: Worth, rules: Thinning, start: Crowding
    ) -> None:
        self._neighbours, self._scores, self._worth = neighbours, scores, worth
        self._rules, self._start, self._exact = rules, start, True

    def best(self, kept: Flags, doomed: Flags) -> Removal:
        """The largest fruit goes only if one nearly as large stays, and only to meet the targets
        or to meet them without losing a ripe fruit. Short of the targets, ripe fruit stay too.
        """
        worth, fruit = self._worth, np.arange(len(kept))
        first, second, likeness = worth.leaders(~doomed)
        largest = (fruit == first) & (likeness < 1)
        meeting, improving = self._sparing(kept | largest, doomed)
        painless = meeting and not (meeting[0] & worth.ripe & ~doomed).any()
        if not painless and (largest & ~kept).any() and likeness >= self._rules.nearly_as_large:
            meeting += self._sparing(kept | (fruit == second), doomed | largest)[0]
        chosen = min(meeting, key=lambda plan: plan @ worth.values, default=improving)
        return Removal(chosen, self._exact)

    def _sparing(self, kept: Flags, doomed: Flags) -> tuple[list[Flags], Flags]:
        """The cheapest plan that meets the targets, if any, and the one that improves most.

        Among equals, the higher scores go.
        """
        neighbours, values = self._neighbours, self._worth.values
        order = np.lexsort((-self._scores, values))
        useful = order[(neighbours.involved & ~(kept | doomed))[order]]
        room = min(removal_cap(neighbours.count, self._rules) - int(doomed.sum()), len(useful))
        plans, ripe = doomed[None], self._worth.ripe & ~doomed
        crowding = neighbours.measure(plans)
        meeting = [doomed] if crowding.meets(self._rules)[0] else []
        improving, greatest = doomed, 0.0
        for count in range(1, room + 1):
            least = (meeting[0] @ values).round(6) if meeting else np.inf
            if doomed @ values + values[useful[:count]].sum() >= least:
                break
            if math.comb(len(useful), count) * neighbours.cost <= _EXACT_WORK:
                plans = _taking(doomed, useful[_subsets(len(useful), count)])
            else:
                plans = _grown(plans, crowding, useful, _BEAM_WORK // neighbours.cost)
                self._exact = False
            crowding = neighbours.measure(plans)
            lost, preference = (plans @ values).round(6), (plans @ self._scores).round(6)
            gain = _gain(self._start, crowding)
            if (cheaper := crowding.meets(self._rules) & (lost < least)).any():
                meeting = [plans[np.lexsort((-gain, -preference, lost, ~cheaper))[0]].copy()]
            elif not meeting:
                gain[plans @ ripe] = 0
                top = np.lexsort((-preference, lost, -gain))[0]
                if gain[top] > greatest:
                    improving, greatest = plans[top].copy(), gain[top]
        return meeting, improving


def _gain(start: Crowding, crowding: Crowding) -> Floats:
    return (start.contact - crowding.contact + crowding.spacing - start.spacing).round(9)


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
