import numpy as np
import pytest

from punnet.decision.harvest.certificate import RiskTest, group_cap
from punnet.decision.harvest.cues import Cues
from punnet.decision.harvest.gate import HarvestGate
from punnet.decision.harvest.ladder import best_within, ladder
from punnet.decision.harvest.rates import SAFE, UNKNOWN, UNSAFE, outcomes, rates
from punnet.platform.workspace.presets import preset_settings

TEST = RiskTest(risk=0.2, confidence=0.9, cap=8)


def independent(random, unsafe, risk):
    return random.binomial(unsafe, risk)


def whole_groups(random, unsafe, risk):
    return unsafe * (random.random(unsafe.shape) < risk)


def only_crowded_groups(random, unsafe, risk):
    """Sizes are 0, 1, 1, 2 and 8, so the largest hold two thirds of the fruit."""
    return whole_groups(random, unsafe, 1.5 * risk) * (unsafe == 8)


def share_passed(mistakes, risk, groups):
    random = np.random.default_rng(0)
    unsafe = random.choice([0, 1, 1, 2, 8], (1000, groups))
    return np.mean(list(map(TEST.passes, mistakes(random, unsafe, risk), unsafe)))


@pytest.mark.parametrize("mistakes", [independent, whole_groups, only_crowded_groups])
@pytest.mark.parametrize("groups", [60, 600])
def test_a_policy_just_over_the_risk_rarely_passes(mistakes, groups):
    assert share_passed(mistakes, 0.201, groups) <= 0.1


def test_a_good_policy_passes_with_the_sample_that_is_asked_for():
    needed = TEST.groups_needed([0, 1, 1, 2, 8], expected_risk=0.05)
    assert needed < 80
    assert share_passed(independent, 0.05, needed) > 0.7


def test_lone_fruit_by_hand():
    # Each skipped fruit multiplies the stakes 0.8, 0.1, 0.1 by 1.125, 1.0417 and 1.0139.
    test = RiskTest(0.2, 0.9, cap=1)
    assert [test.passes([0] * n, [1] * n) for n in (0, 21, 22)] == [False, False, True]
    assert not test.passes([0], [10_000])
    assert test.rungs_passed([[0] * 22, [1] * 22, [0] * 22], [[1] * 22] * 3) == 1


def test_one_crowded_photo_does_not_set_the_cap():
    assert [group_cap([3] * others + [200]) for others in (38, 39, 49)] == [200, 3, 3]
    assert group_cap([0, 0]) == 1


def test_table_9_of_the_paper():
    counts = [915, 110, 38, 963, 7]
    accepted = np.repeat([True, False, True, False, True], counts)
    truth = np.repeat([SAFE, SAFE, UNSAFE, UNSAFE, UNKNOWN], counts)
    figures = rates(outcomes(accepted, truth).sum(axis=0))
    assert {name: round(100 * float(value), 1) for name, value in figures.items()} == {
        **{"agreement": 92.7, "precision": 96.0, "recall": 89.3, "fpr": 3.8},
        **{"fnr": 10.7, "f1": 92.5, "fp_of_all": 1.9, "fn_of_all": 5.4},
    }


@pytest.mark.parametrize("level", [0, 1])
def test_the_ladder_is_nested_and_finds_the_level_that_people_go_by(level):
    settings, random = preset_settings("tomato"), np.random.default_rng(0)
    odds = random.dirichlet([0.2] * 3, 500)
    cues = Cues(odds, odds, random.random(500) / 8, np.full(500, 0.1), np.ones(500))
    rungs = ladder(settings, cues, odds[:, : level + 1].sum(axis=1) > 0.6, aim=0.05)
    accepted = np.array([HarvestGate(settings, r.policy).accepts(cues) for r in rungs])
    assert (accepted[1:] >= accepted[:-1]).all()
    best = best_within(rungs, 0.05)
    assert best.policy.max_occlusion == str(level)
    assert best.harvest > 0.95
