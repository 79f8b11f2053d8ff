from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

from punnet import PunnetError
from punnet.core.settings.thinning import Thinning
from punnet.decision.thinning.plan import Fruitlet, PhotoPlan
from punnet.decision.thinning.priorities import left_for_later
from punnet.decision.thinning.removal import removal_cap
from punnet.decision.thinning.worth import Worth
from tests.discs import ellipse_mask

BEST, RANKED = Thinning(), Thinning(method="ranked")


def disc(x, y, r=5, **rest):
    return Fruitlet((x - r, y - r, x + r, y + r), **rest)


def heap(seed, count, **rest):
    """One cluster, however it lies."""
    rng = np.random.default_rng(seed)
    places = rng.uniform(0, 9 * np.sqrt(count), (count, 2))
    return [disc(x, y, rng.uniform(4, 6), group="all", **rest) for x, y in places]


def going(fruit, rules=BEST):
    return [c.members[i] for c in PhotoPlan(fruit, rules).clusters for i in c.removed.nonzero()[0]]


def test_caps():
    assert [removal_cap(n, BEST) for n in (0, 2, 3, 4, 7, 10, 17, 99)] == [0, 0, 0, 1, 2, 3, 5, 5]
    assert [removal_cap(n, Thinning(max_share=1)) for n in (1, 2, 3, 4)] == [0, 0, 1, 2]


@pytest.mark.parametrize("count", [0, 1, 2, 5, 400])
def test_few_and_coincident_fruit(count):
    plan = PhotoPlan([disc(20, 20, mask=ellipse_mask(20, 20, 5, 5))] * count, BEST)
    assert [len(cluster.members) for cluster in plan.clusters] == [count] * (count > 1)
    for cluster in plan.clusters:
        assert (cluster.after.spacing, cluster.after.contact) == (0, 1)
        assert not cluster.removed.any()  # No removal that the caps allow would help.
        assert np.isfinite([*cluster.scores, cluster.risks[0], cluster.risks[2]]).all()


def test_best_finds_the_removal_that_the_ranking_misses():
    # The unripe fruit in the middle ranks first but touches nothing; the last two overlap.
    places = [(0, 0), (-11, 0), (0, 11), (0, -11), (11, 0), (17, 0)]
    fruit = [disc(x, y, ripeness=float(index > 0)) for index, (x, y) in enumerate(places)]
    assert going(fruit, RANKED) == []
    (cluster,) = PhotoPlan(fruit, BEST).clusters
    assert (cluster.scores.argmax(), going(fruit)) == (0, [4])
    assert (cluster.before[1:], cluster.after[1:]) == ((0.6, 2 / 6, False), (1.1, 0, True))
    assert cluster.density_in_place < cluster.before.density


def crowding(fruit):
    centres = np.array([np.add(one.xyxy[:2], one.xyxy[2:]) / 2 for one in fruit])
    apart = np.linalg.norm(centres[:, None] - centres, axis=2) + np.diag([np.inf] * len(fruit))
    spacing = apart.min(axis=1) / [one.xyxy[2] - one.xyxy[0] for one in fruit]
    return np.mean(spacing <= 1), spacing.min()


@given(st.integers(0, 10_000), st.integers(4, 11), st.sampled_from([BEST, RANKED]))
def test_both_methods_agree_with_trying_everything_they_may(seed, count, rules):
    fruit = heap(seed, count)
    (cluster,) = PhotoPlan(fruit, rules).clusters
    order = np.argsort(-cluster.scores, kind="stable").tolist()
    widths = np.array([one.xyxy[2] - one.xyxy[0] for one in fruit])
    second, largest = widths.argsort()[-2:]
    assume(widths[second] < 0.9999 * widths[largest])

    def merit(gone):
        contact, spacing = crowding([one for i, one in enumerate(fruit) if i not in gone])
        meets = contact < 0.4 and spacing >= 0.8
        gain = 0 if meets else round(spacing - contact, 6)
        if rules is RANKED:
            return meets, gain, -len(gone)
        replaced = second not in gone and widths[second] >= 0.9 * widths[largest]
        allowed = largest not in gone or (meets and replaced)
        lost = cluster.worth.values[list(gone)].sum().round(6)
        return allowed, meets, largest not in gone, gain, -lost

    sizes = range(cluster.cap + 1)
    tried = [order[:size] for size in sizes]
    if rules is BEST:
        tried = [gone for size in sizes for gone in combinations(range(count), size)]
    assert merit(cluster.removed.nonzero()[0]) == max(map(merit, tried))


@pytest.mark.parametrize(
    ("first", "second", "gone"),
    [
        ({"r": 6}, {"r": 5}, [1]),
        ({"r": 5.5}, {"r": 5, "ripeness": 1}, [0]),  # Green and a little larger is worth less.
        ({"r": 6}, {"r": 5, "ripeness": 1}, [1]),  # Nothing would stand in for the largest.
        ({"r": 5.5}, {"r": 5, "remove": False}, [0]),
        ({"r": 6}, {"r": 5, "remove": False}, []),
    ],
)
def test_of_two_fruit_that_touch_the_better_stays(first, second, gone):
    fruit = [disc(0, 0, **first), disc(6, 0, **second), disc(0, 30), disc(30, 30)]
    assert going([replace(one, group="all") for one in fruit]) == gone


def test_no_ripe_fruit_goes_for_a_cluster_that_stays_crowded():
    def pairs(ripeness):
        places = [(0, 0), (3, 0), (0, 20), (6, 20)]
        return [disc(x, y, group="all", ripeness=ripeness) for x, y in places]

    assert (len(going(pairs(0.5))), going(pairs(1))) == (1, [])


def test_value_goes_by_weight_ripeness_and_shape():
    widths, unknown = np.array([10.0, 5, 10, 10]), np.nan
    worth = Worth.of(widths, widths, np.array([unknown, 0, 1, 0]), np.array([2, 1, unknown, 0.5]))
    assert worth.values.tolist() == [1, 0.125, 2, 0.75]
    sliver = Fruitlet((6, 0, 8, 10), obscured=True)
    assert PhotoPlan([disc(0, 5), sliver], BEST).clusters[0].worth.values == approx([1, 1])


@pytest.mark.parametrize(
    ("clusters", "later"),
    [(0, [0, 2, 3]), ("2", [0]), (9, []), ("34%", [0]), (1 / 3, [0, 3]), (1.0, [])],
)
def test_only_the_most_urgent_clusters_that_need_it_are_thinned(clusters, later):
    scores, wanting = np.array([0.1, 0.9, 0.8, 0.5]), np.array([True, False, True, True])
    found = left_for_later(scores, wanting, BEST.but(clusters=clusters))
    assert found.nonzero()[0].tolist() == later


@pytest.mark.parametrize("clusters", [-1, 2.5, "101%", "some", "", True])
def test_clusters_are_a_number_or_a_share(clusters):
    with pytest.raises(PunnetError, match="such as 20, or a share"):
        BEST.but(clusters=clusters)


def test_a_huge_cluster_is_searched_in_part_and_beats_the_ranking():
    (best,), (ranked,) = (PhotoPlan(heap(1, 60), rules).clusters for rules in (BEST, RANKED))
    assert not best.exact and best.removed.sum() <= 5
    assert best.after.spacing - best.after.contact > ranked.after.spacing - ranked.after.contact
    assert PhotoPlan(heap(1, 20), BEST).clusters[0].exact


@pytest.mark.parametrize("masked", [False, True])
def test_the_plan_does_not_change_with_the_images_scale(masked):
    rng = np.random.default_rng(3)
    ellipses = np.column_stack([rng.uniform(50, 420, (30, 2)), rng.uniform(18, 28, (30, 2))])

    def plan(scale):
        fruit = [
            Fruitlet((x - a, y - b, x + a, y + b), ellipse_mask(x, y, a, b) if masked else None)
            for x, y, a, b in ellipses * scale
        ]
        return PhotoPlan(fruit, BEST).clusters

    small, large = plan(1), plan(4.3)
    assert any(cluster.removed.any() for cluster in small)
    for one, other in zip(small, large, strict=True):
        assert (one.members, one.removed.tolist()) == (other.members, other.removed.tolist())
        assert one.risks == approx(other.risks, abs=0.03 if masked else 1e-5, nan_ok=True)


def test_an_obscured_fruit_is_not_taken_for_misshapen():
    masks = [ellipse_mask(30, 30, 20, 20), ellipse_mask(70, 30, 20, 8)]
    whole, sliver = (Fruitlet(mask.xyxy, mask) for mask in masks)
    risks = [
        PhotoPlan([whole, other], BEST).clusters[0].risks[2]
        for other in (sliver, replace(sliver, obscured=True), replace(sliver, mask=None))
    ]
    assert risks == approx([0.59, 0.22, 0.22], abs=0.02)


def test_peoples_choices_come_first_and_count_against_the_cap():
    fruit = [disc(0, 0), disc(6, 0), disc(0, 12), disc(12, 12), disc(90, 0)]

    def choosing(changes):
        return [replace(one, **changes.get(index, {})) for index, one in enumerate(fruit)]

    assert going(fruit) == [1]
    assert going(choosing({1: {"remove": False}})) == [0]
    assert going(choosing({3: {"remove": True}})) == [3]
    assert PhotoPlan(choosing({3: {"remove": True}}), BEST).unaided() == [1]
    bare = PhotoPlan(choosing({index: {"remove": True} for index in range(4)}), BEST).clusters[0]
    assert bare.after == approx((0, np.nan, 0, True), nan_ok=True)
    regrouped = PhotoPlan(choosing({3: {"group": "a"}, 4: {"group": "a"}}), BEST)
    assert [cluster.members for cluster in regrouped.clusters] == [(0, 1, 2), (3, 4)]
