"""Learn-then-Test (Angelopoulos et al. 2021) for the share of unsafe fruit that a policy accepts.

The risk is a ratio over photo groups of unequal size, E[accepted] / E[unsafe]. It exceeds the
stated `risk` exactly when a group's margin, risk * unsafe - accepted, has a negative mean. That
is tested by betting on the margins (Waudby-Smith and Ramdas 2024). Hoeffding-Bentkus would need
several times as many groups, as it can't tell that most groups are far smaller than the largest.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from punnet.decision.harvest.cues import Values

# Departure: the bets are constants and not fitted to earlier groups. So wealth can only fall when
# a margin does, and an unanswered fruit can safely be counted as a mistake. The large bet decides
# small samples, and the small ones resolve narrow margins in large samples.
_BETS, _STAKES = np.array([1, 1 / 3, 1 / 9]), np.array([0.8, 0.1, 0.1])
_WHOLE_GROUPS = 0.975
_SPARE_GROUPS = 1.2


@dataclass(frozen=True, slots=True)
class RiskTest:
    """A group with more than `cap` unsafe fruit weighs as much as one with `cap`.

    No test is possible without such a bound: one unseen, huge group could hold any risk.
    """

    risk: float
    confidence: float
    cap: int

    def passes(self, accepted: ArrayLike, unsafe: ArrayLike) -> bool:
        """From each of G groups' unsafe fruit and how many of them were accepted, both (G,).

        If the risk is exceeded, the chance of passing is at most 1 - confidence (Ville's
        inequality), even if the same groups are tested again with more appended.
        """
        counts = np.asarray(unsafe, np.float64)
        margins = (self.risk * counts - np.asarray(accepted)) * self._weights(counts)
        logs = np.log1p(np.outer(margins, self._bet * _BETS)).cumsum(axis=0) + np.log(_STAKES)
        return bool((np.logaddexp.reduce(logs, axis=1) >= self._goal).any())

    def rungs_passed(self, accepted: ArrayLike, unsafe: ArrayLike) -> int:
        """Fixed-sequence testing: from (R, G) counts, how many policies pass before one fails."""
        rungs = list(zip(np.asarray(accepted), np.asarray(unsafe), strict=True))
        return next((row for row, rung in enumerate(rungs) if not self.passes(*rung)), len(rungs))

    def groups_needed(self, unsafe: ArrayLike, expected_risk: float) -> int:
        """How many groups like these (G,) a policy of that risk is likely to pass with."""
        counts = np.asarray(unsafe, np.float64)
        margins = (self.risk - expected_risk) * counts * self._weights(counts)
        growth = float(np.log1p(self._bet * margins).mean())
        return math.ceil(_SPARE_GROUPS * (self._goal - math.log(_STAKES[0])) / growth)

    @property
    def _goal(self) -> float:
        return -math.log(1 - self.confidence)

    @property
    def _bet(self) -> float:
        """The worst group loses 95%. Lone fruit get Kelly's bet for a policy at half the risk."""
        return min(0.95 / self.cap, 0.5) / (1 - self.risk)

    def _weights(self, unsafe: Values) -> Values:
        return self.cap / np.maximum(unsafe, self.cap)


def group_cap(unsafe: ArrayLike) -> int:
    """The least count of unsafe fruit that no more than one in 40 of these (G,) groups exceed."""
    return max(1, int(np.quantile(np.asarray(unsafe), _WHOLE_GROUPS, method="inverted_cdf")))
