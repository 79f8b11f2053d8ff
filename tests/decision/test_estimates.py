import pytest

from punnet.decision.estimates import Estimate, Proportion, corrected_count, share_of


def test_a_count_is_scaled_by_what_the_sample_shows():
    # Each photo counts 10 + 1 + 1 for the models and 24 for people, and 6 photos are left: 144.
    # The variance is 8² / 4 × (4 × 1.5² + 6) = 240, so with t = 2.353 the reach is 36.5.
    assert corrected_count([10] * 4, [24] * 4, 100, 10, 24) == Estimate(100, 240, 205, 279)
    assert corrected_count([1, 2], [3, 4], 3, 2, 3.5) == Estimate(3, 7, 7, 7)


def test_models_that_find_nothing_and_photos_that_show_nothing_still_give_a_range():
    blind = corrected_count([0] * 4, [4, 6, 5, 5], 0, 40, 5)
    assert blind.low < blind.value == 200 < blind.high
    bare = corrected_count([0] * 4, [0] * 4, 300, 40, 0)
    assert bare.low == bare.value == 0 < bare.high


def test_fruit_that_go_together_give_a_wider_range():
    even, lumpy = (share_of(hits, [10] * 8, 1000) for hits in ([5] * 8, [0, 10] * 4))
    assert even.value == lumpy.value == pytest.approx(0.5)
    assert lumpy.low < 0.25 < 0.35 < even.low
    assert share_of([1, 2], [2, 2], 2) == Proportion(0.75, 0.75, 0.75)
    assert share_of([0], [0], 9) is None
