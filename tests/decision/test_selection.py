import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from punnet.decision.selection import (
    STRATEGIES,
    Candidates,
    by_coverage,
    by_doubt,
    order_by_likeness,
)

NOTHING = np.empty((0, 4), np.float32)


def four_kinds(each=20):
    kinds = np.repeat(np.arange(4), each)
    noise = np.random.default_rng(0).normal(0, 0.02, (len(kinds), 4))
    return (np.eye(4)[kinds] + noise).astype(np.float32), kinds


def odds(first):
    return np.column_stack([first, 1 - first]).astype(np.float32)


def chosen(picks):
    return [pick.index for pick in picks]


@pytest.mark.parametrize("strategy", STRATEGIES.values(), ids=list(STRATEGIES))
@given(
    pool=st.integers(0, 12),
    labelled=st.integers(0, 5),
    count=st.integers(0, 15),
    spread=st.sampled_from([0, 1, 100]),
    model=st.sampled_from(["none", "sure", "unsure"]),
    seed=st.integers(0, 9),
)
def test_contract(strategy, pool, labelled, count, spread, model, seed):
    random = np.random.default_rng(seed)
    features = random.normal(1, spread, (pool + labelled, 4)).astype(np.float32)
    before = features.copy()
    first = {"sure": np.ones(pool), "unsure": random.random(pool)}.get(model)
    probabilities = None if first is None else odds(first)
    flips = random.random(pool) < 0.5 if seed % 2 else None
    candidates = Candidates(features[:pool], features[pool:], probabilities, flips, seed > 5)
    with np.errstate(divide="raise", invalid="raise"):
        picks = strategy(candidates, count, seed)
    assert len(picks) == len(set(chosen(picks))) == min(count, pool)
    assert all(type(pick.index) is int and 0 <= pick.index < pool for pick in picks)
    assert all(pick.why[0].isupper() and pick.why.endswith(".") for pick in picks)
    assert picks == strategy(candidates, count, seed)
    assert (features == before).all()


@pytest.mark.parametrize("strategy", [by_coverage, by_doubt])
def test_without_a_model_the_unlabelled_kinds_come_first(strategy):
    features, kinds = four_kinds()
    picks = strategy(Candidates(features, features[:1]), 3, 0)
    assert sorted(kinds[chosen(picks)]) == [1, 2, 3]


def test_doubt_spreads_over_the_doubtful_kinds():
    features, kinds = four_kinds()
    probabilities = odds(np.array([0.99, 0.5, 0.55, 0.01])[kinds])
    picks = by_doubt(Candidates(features, NOTHING, probabilities), 2, 0)
    assert sorted(kinds[chosen(picks)]) == [1, 2]
    assert {pick.why for pick in picks} == {f"The model is only {n}% sure." for n in (50, 55)}


@pytest.mark.parametrize("kind", range(4))
def test_doubt_favours_decisions_that_could_flip(kind):
    features, kinds = four_kinds()
    candidates = Candidates(features, NOTHING, odds(np.full(len(kinds), 0.6)), kinds == kind)
    (pick,) = by_doubt(candidates, 1, 0)
    assert kinds[pick.index] == kind
    assert "harvest decision" in pick.why


def test_look_alikes_end_up_side_by_side():
    features, kinds = four_kinds(12)
    shuffled = np.random.default_rng(0).permutation(48)
    order = order_by_likeness(features[shuffled])
    assert sorted(order) == list(range(48))
    assert np.count_nonzero(np.diff(kinds[shuffled][order])) == 3
    assert order_by_likeness(NOTHING).tolist() == []


def test_kinds_of_photo_take_turns_and_a_new_one_comes_first():
    kinds = np.repeat([0, 1, 2], [80, 15, 5])
    noise = np.random.default_rng(0).normal(0, 0.02, (100, 3))
    features = (np.eye(3)[kinds] + noise).astype(np.float32)
    picks = by_doubt(Candidates(features[1:], features[:1], photos=True), 8, 0)
    chosen_kinds = kinds[1:][chosen(picks)].tolist()
    assert chosen_kinds[:3] == [1, 2, 0]
    assert [chosen_kinds.count(kind) for kind in range(3)] == [3, 3, 2]
    assert [pick.unseen for pick in picks[:3]] == [0.15, 0.05, 0]
