"""A policy's figures on labelled photos (RGHD sections 3.5 to 3.7), and what the paper omits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from punnet.decision.harvest.cues import Values
from punnet.decision.harvest.gate import Flags, HarvestGate
from punnet.decision.harvest.rates import SAFE, UNKNOWN, outcomes, rates, share
from punnet.training.evaluation.detections import STANDARDS, Detections, Standard
from punnet.training.evaluation.models import with_intervals

STRATA = ("low", "medium", "high")
_OUTCOMES = ("safe_accepted", "safe_skipped", "unsafe_accepted", "unsafe_skipped")


def evaluate_gate(found: Detections, gate: HarvestGate) -> dict[str, Any]:
    """JSON values. A standard is left out when no matched fruit has a judgement under it."""
    accepted = gate.accepts(found.cues)
    judged = [name for name in STANDARDS if (found.truth(name) != UNKNOWN).any()]
    return {
        "thresholds": gate.policy.model_dump(exclude_none=True),
        **{name: _against(found, accepted, name) for name in judged},
        "not_fruit": _not_fruit(found, gate, accepted),
        "crowding": _crowding(found, accepted),
    }


def missed_fruit(found: Detections) -> dict[str, Any]:
    """The labelled fruit that no detection matches, which no policy can harvest."""
    missed = np.ones(len(found.fruit_photo), bool)
    missed[found.fruit[found.fruit >= 0]] = False
    counts = _by_photo(found, found.fruit_photo, missed, np.ones_like(missed))
    return {
        "count": int(missed.sum()),
        "safe": {name: int((found.labelled[name][missed] == SAFE).sum()) for name in STANDARDS},
        "figures": with_intervals(found.photos, lambda w: {"share": share(*(w @ counts).T)}),
    }


def crowding_strata(index: Values) -> NDArray[np.intp]:
    """(P,) tertiles 0 to 2 of the photos' crowding index, ties together; -1 where it is NaN."""
    known = ~np.isnan(index)
    cuts = np.quantile(index[known], (1 / 3, 2 / 3)) if known.any() else np.zeros(2)
    return np.where(known, cuts.searchsorted(index), -1)


def _against(found: Detections, accepted: Flags, standard: Standard) -> dict[str, Any]:
    counts = _by_photo(found, found.photo, *outcomes(accepted, found.truth(standard)).T)
    safe = _by_photo(found, found.fruit_photo, found.labelled[standard] == SAFE)[:, 0]

    def figures(weights: Values) -> dict[str, Values]:
        sums = weights @ counts
        return rates(sums) | {"recall_with_missed": share(sums[:, 0], weights @ safe)}

    totals = dict(zip(_OUTCOMES, counts.sum(axis=0).astype(int).tolist(), strict=True))
    unjudged = int((found.fruit >= 0).sum()) - sum(totals.values())
    return {
        "counts": totals,
        "unjudged": unjudged,
        "figures": with_intervals(found.photos, figures),
    }


def _not_fruit(found: Detections, gate: HarvestGate, accepted: Flags) -> dict[str, Any]:
    harvested = gate.harvests(found.cues)
    stray = found.fruit < 0
    counts = _by_photo(found, found.photo, stray & accepted, accepted)
    return {
        "accepted": int((stray & accepted).sum()),
        "harvested": int((stray & harvested).sum()),
        "figures": with_intervals(found.photos, lambda w: {"share": share(*(w @ counts).T)}),
    }


def _crowding(found: Detections, accepted: Flags) -> list[dict[str, Any]]:
    counts = _by_photo(found, found.photo, accepted, np.ones_like(accepted), found.cues.iou)
    strata = crowding_strata(share(counts[:, 2], counts[:, 1]))

    def stratum(number: int) -> dict[str, Any]:
        own = strata == number

        def figures(weights: Values) -> dict[str, Values]:
            taken, fruit, _ = (weights[:, own] @ counts[own]).T
            per_photo = share(fruit, weights[:, own].sum(axis=1))
            return {"accept_rate": share(taken, fruit), "per_photo": per_photo}

        measured = with_intervals(found.photos, figures)
        return {"stratum": STRATA[number], "photos": int(own.sum()), "figures": measured}

    return [stratum(number) for number in range(len(STRATA)) if (strata == number).any()]


def _by_photo(found: Detections, photo: NDArray[np.intp], *columns: NDArray[Any]) -> Values:
    """(P, C) sums of C columns, each as long as `photo`."""
    sums = [np.bincount(photo, column, len(found.photos)) for column in columns]
    return np.column_stack(sums).astype(np.float64)
