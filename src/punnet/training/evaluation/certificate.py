"""The two steps of a certificate: fix the test on `val`, then run it on a sample of `test`."""

from typing import NamedTuple

from pydantic import BaseModel

from punnet.core.settings import Settings
from punnet.core.settings.gate import Policy
from punnet.decision.harvest.certificate import RiskTest, group_cap
from punnet.decision.harvest.gate import HarvestGate
from punnet.decision.harvest.ladder import Rung, ladder
from punnet.decision.harvest.rates import SAFE, UNKNOWN, UNSAFE
from punnet.training.evaluation.detections import Detections, Standard

# The sample is sized for the strictest policy that is worth having.
_WORTHWHILE_HARVEST = 0.5


class Claim(BaseModel, frozen=True):
    """At most `risk` of the fruit that `truth` finds unsafe are accepted, with `confidence`."""

    risk: float
    confidence: float
    truth: Standard


class Design(BaseModel, frozen=True):
    """All that is fixed before a test photo is looked at. `groups` is the least sample."""

    policies: tuple[Policy, ...]
    cap: int
    groups: int


class Outcome(NamedTuple):
    """The most lenient policy that passed, and what it did to the sample's detections."""

    policy: Policy | None
    counts: dict[str, int]


def rungs_on(found: Detections, truth: Standard, settings: Settings, aim: float) -> list[Rung]:
    """Empty unless some of the matched fruit are safe and some unsafe."""
    known = found.truth(truth)
    if not ((known == SAFE).any() and (known == UNSAFE).any()):
        return []
    return ladder(settings, found.cues[known != UNKNOWN], known[known != UNKNOWN] == SAFE, aim)


def design(val: Detections, claim: Claim, settings: Settings) -> Design | None:
    """None when no policy keeps to the risk even on `val`."""
    rungs = rungs_on(val, claim.truth, settings, claim.risk / 2)
    if not rungs or rungs[0].risk >= claim.risk:
        return None
    unsafe = val.by_group(val.truth(claim.truth) == UNSAFE)
    test = RiskTest(claim.risk, claim.confidence, group_cap(unsafe))
    worthwhile = next((rung for rung in rungs if rung.harvest >= _WORTHWHILE_HARVEST), rungs[0])
    groups = test.groups_needed(unsafe, min(worthwhile.risk, claim.risk / 2))
    return Design(policies=tuple(rung.policy for rung in rungs), cap=test.cap, groups=groups)


def learn_then_test(sample: Detections, claim: Claim, plan: Design, settings: Settings) -> Outcome:
    """The groups count in the order of the sample's photos."""
    truth = sample.truth(claim.truth)
    # Whatever the truth about an unjudged fruit, this is no kinder to the policy.
    doubtful = (truth == UNKNOWN) & (sample.fruit >= 0)
    unsafe = truth == UNSAFE
    accepted = [HarvestGate(settings, policy).accepts(sample.cues) for policy in plan.policies]
    passed = RiskTest(claim.risk, claim.confidence, plan.cap).rungs_passed(
        [sample.by_group(taken & (unsafe | doubtful)) for taken in accepted],
        [sample.by_group(unsafe | (taken & doubtful)) for taken in accepted],
    )
    taken = accepted[max(passed, 1) - 1]
    counts = {
        "unsafe": unsafe,
        "unsafe_accepted": unsafe & taken,
        "safe": truth == SAFE,
        "safe_accepted": (truth == SAFE) & taken,
        "unjudged_accepted": doubtful & taken,
        "not_fruit_accepted": (sample.fruit < 0) & taken,
        "capped_groups": sample.by_group(unsafe) > plan.cap,
    }
    policy = plan.policies[passed - 1] if passed else None
    return Outcome(policy, {name: int(flags.sum()) for name, flags in counts.items()})
