"""Orders policies from strict to lenient, each accepting all that the one before it does."""

import math
from dataclasses import dataclass

import numpy as np

from punnet.core.schema import OCCLUSION
from punnet.core.settings import Settings
from punnet.core.settings.gate import Policy
from punnet.decision.harvest.cues import Cues
from punnet.decision.harvest.gate import Flags, HarvestGate

# Even in log-odds, from 0.999 down to 0.02.
CLEAR_STEPS = tuple(round(1 / (1 + math.exp(-quarter / 4)), 4) for quarter in range(28, -17, -1))
# Detected boxes are a little off, so the stricter a policy, the further it keeps from the limits
# on overlap and scale: at these `min_clear`, by these factors. Fitting the three thresholds freely
# did worse on photos that the fit had not seen.
_SURENESS = (0.27, 0.995, 0.999)
_IOU_FACTORS = (1, 0.75, 0.5)
_SCALE_FACTORS = (1, 1, 1.5)
# People may reach for fruit that overlap by more than the project's limit.
_IOU_LIMITS = (1, 2.5)
_LOWEST_IOU = 0.001


@dataclass(frozen=True, slots=True)
class Rung:
    """A policy, and the shares of the unsafe and the safe fruit that it accepted."""

    policy: Policy
    risk: float
    harvest: float


def ladder(settings: Settings, cues: Cues, safe: Flags, aim: float) -> list[Rung]:
    """From N judged fruit, (N,) `safe` or not, with some of each.

    Of the ladders for each occlusion level and overlap limit, it is the one that accepts most over
    the risks around `aim`. It ends once no more safe fruit is gained.
    """

    def rung(policy: Policy) -> Rung:
        accepted = HarvestGate(settings, policy).accepts(cues)
        return Rung(policy, float(accepted[~safe].mean()), float(accepted[safe].mean()))

    def merit(rungs: list[Rung]) -> float:
        best = (best_within(rungs, risk) for risk in np.linspace(0, 2 * aim, 11))
        return sum(one.harvest for one in best if one)

    ladders = [
        [rung(_policy(settings, level, limit, clear)) for clear in CLEAR_STEPS]
        for level in settings.attributes[OCCLUSION].ids[:-1]
        for limit in _IOU_LIMITS
    ]
    rungs = max(ladders, key=merit)
    last = max(range(len(rungs)), key=lambda place: rungs[place].harvest)
    return [one for one in rungs[: last + 1] if one.harvest]


def best_within(rungs: list[Rung], risk: float) -> Rung | None:
    """The strictest of the rungs that accept the most safe fruit at no more than that risk."""
    return max((r for r in rungs if r.risk <= risk), key=lambda rung: rung.harvest, default=None)


def _policy(settings: Settings, level: str, limit: float, clear: float) -> Policy:
    gate = settings.gate
    iou = gate.overlap_thresholds[1] * limit * np.interp(clear, _SURENESS, _IOU_FACTORS)
    scale = gate.min_scale * np.interp(clear, _SURENESS, _SCALE_FACTORS)
    return Policy(
        max_occlusion=level,
        min_clear=clear,
        iou_below=min(1, max(_LOWEST_IOU, round(float(iou), 4))),
        min_scale=min(1, round(float(scale), 9)),
    )
