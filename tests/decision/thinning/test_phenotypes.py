"""The cherry paper's equations 2 to 18, against values worked by hand."""

from math import exp, nan, pi, sqrt

import numpy as np
import pytest
from pytest import approx

from punnet.core.masks import Bitmap
from punnet.core.settings.thinning import Clustering, ShapeIndex, Thinning
from punnet.decision.thinning.clusters import eps_score, find_clusters, reference_eps
from punnet.decision.thinning.density import Layout
from punnet.decision.thinning.mask_quality import compare_masks
from punnet.decision.thinning.outlines import Outline
from punnet.decision.thinning.priorities import (
    cluster_risks,
    cluster_scores,
    fruit_scores,
    letters,
    robust_bounds,
)
from punnet.decision.thinning.shape import measure_shapes
from punnet.decision.thinning.spacing import Neighbours
from tests.discs import ellipse_mask

RULES = Thinning()


def discs(centres, diameter=10):
    r = diameter / 2
    return Layout([Outline.of_box((x - r, y - r, x + r, y + r)) for x, y in centres])


def shape(mask, **index):
    return measure_shapes([Outline.of_mask(mask)], ShapeIndex(**index))[0]


def block(x, y, width, height):
    return Bitmap.from_array(np.ones((height, width), bool), x, y)


def test_a_mask_gives_its_centroid_and_equivalent_diameter():
    outline = Outline.of_mask(ellipse_mask(200, 100, 40, 10))
    assert (*outline.centre, outline.diameter) == approx((200, 100, 40), rel=0.005)
    assert Outline.of_box((160, 90, 240, 110)).diameter == approx(40)


@pytest.mark.parametrize("radius", [14, 60, 240])
def test_a_disc_scores_a_quarter_of_pi_at_any_resolution(radius):
    # A Gaussian of 2% of its length shrinks a circle, by exp(-(2π · 0.02)² / 2).
    bi = exp((2 * pi * 0.02) ** 2 / 2) - 1
    found = shape(ellipse_mask(300, 300, radius, radius))
    assert found == approx([1, pi / 4, 0, bi, pi / 4 / (1 + bi)], abs=0.025)


@pytest.mark.parametrize("degrees", [0, 35])
def test_the_shape_of_an_ellipse_twice_as_long_as_wide(degrees):
    mask = ellipse_mask(300, 300, 100, 50, degrees)
    c, k, e, bi, smi = shape(mask)
    # Its perimeter is 4.8442 a, so C = 4π · πab / P².
    assert (c, k, e) == approx((2 * pi**2 / 4.8442**2, pi / 4, sqrt(3) / 2), abs=0.006)
    assert smi == approx(c * k * (1 - e) / (1 + bi))
    powers = {"circularity": 2, "compactness": 3, "eccentricity": 0.5}
    weighted = shape(mask, **powers, irregularity=4, irregularity_power=5)[-1]
    assert weighted == approx(c**2 * k**3 * sqrt(1 - e) / (1 + 4 * bi) ** 5)


def test_a_rippled_rim_is_irregular():
    y, x = np.mgrid[-120:120, -120:120] + 0.5
    rippled = np.hypot(x, y) <= 100 * (1 + 0.03 * np.cos(12 * np.arctan2(y, x)))
    # A ripple lengthens a circle by about (0.03 · 12)² / 4, and smoothing leaves 0.32 of it.
    assert shape(Bitmap.from_array(rippled))[3] == approx(0.0324 * (1 - 0.32**2) + 0.008, abs=0.004)


def test_boxes_and_specks_have_no_shape():
    outlines = [Outline.of_box((0, 0, 9, 9)), Outline.of_mask(block(3, 3, 1, 1))]
    assert np.isnan(measure_shapes(outlines, ShapeIndex())).all()


@pytest.mark.parametrize(
    ("centres", "density"),
    [
        ([(50, 50)], pi / 4),
        ([(50, 50), (50, 50)], pi / 4),
        ([(50, 50), (90, 50)], pi / 4),
        ([(50, 50), (98, 114)], 2 * pi * 400 / (120 * 40)),  # 80 apart, on a slant
        ([(50, 50), (70, 50)], (2 * pi - (2 * pi / 3 - sqrt(3) / 2)) * 400 / (60 * 40)),  # a lens
    ],
)
def test_density_is_the_union_over_the_rotated_rectangle(centres, density):
    masked = Layout([Outline.of_mask(ellipse_mask(x, y, 20, 20)) for x, y in centres])
    members = tuple(range(len(centres)))
    assert discs(centres, 40).density(members) == approx(density, abs=0.004)
    assert masked.density(members) == approx(density, abs=0.02)


def test_spacing_contact_and_tightness_are_in_each_fruits_own_diameters():
    centres, diameters = (
        np.array([[0, 0], [8, 0], [8, 15], [48, 15.0]]),
        np.array([10, 8, 10, 20.0]),
    )
    neighbours = Neighbours(centres, diameters, RULES, removals=1)
    assert neighbours.spacing == approx([0.8, 1, 1.5, 2])
    assert neighbours.tightness[0] == approx((8 + 17 + sqrt(48**2 + 15**2)) / 30)
    plans = np.array([[0, 0, 0, 0], [0, 1, 0, 0]], bool)
    crowding = neighbours.measure(plans)
    assert (*crowding.contact, *crowding.spacing) == approx((2 / 4, 0, 0.8, 1.7))
    by_pairs = Neighbours(centres, diameters, Thinning(contacts="pairs"), 1).measure(plans)
    assert by_pairs.contact == approx([1 / 6, 0])


def test_the_eps_score_and_its_reference():
    layout = discs([(0, 0), (10, 0), (100, 0), (110, 0), (300, 0)])
    score = eps_score(layout, [(0, 1), (2, 3)], 1.2, Clustering())
    assert score == approx(pi / 4 + 0.02 * 2 - 0.1 * 1.2 - 2 / 5, abs=1e-4)
    pairs = [discs([(0, 0), (apart, 0)]) for apart in (10, 40, 400)]
    assert [reference_eps(pair, Clustering()) for pair in pairs] == approx([17.5, 20, 22.5])


@pytest.mark.parametrize(
    ("xs", "rules", "clusters"),
    [
        ([], {}, []),
        ([0], {}, []),
        ([0, 0], {}, [(0, 1)]),
        ([0, 28], {}, []),
        ([0, 9, 100, 109, 300], {}, [(0, 1), (2, 3)]),
        ([0, 6, 19, 25, 37], {}, [(0, 1), (2, 3, 4)]),  # a branch splits; the stray joins a part
        ([0, 6, 19, 25, 37], {"max_aspect": 5}, [(0, 1, 2, 3, 4)]),
        ([0, 6, 19, 25, 37], {"max_aspect": 5, "max_fruit": 4}, [(0, 1), (2, 3, 4)]),
        ([0, 12, 24, 36], {}, [(0, 1, 2, 3)]),  # half the EPS finds no parts
        ([0, 15, 30, 200, 209], {"min_samples": 3}, [(0, 1, 2)]),
    ],
)
def test_clusters(xs, rules, clusters):
    assert find_clusters(discs([(x, 0) for x in xs]), Clustering(**rules)) == clusters


def test_cluster_risks():
    ripeness, smi = np.array([0, 1, nan]), np.array([0.2, 0.4, 0.6])
    assert cluster_risks(0.6, 0.5, 0.4, ripeness, smi, RULES) == approx((3, 1, 0.6), abs=1e-4)
    unknown = np.array([nan, nan])
    coincident = cluster_risks(0.5, 0, 1, unknown, unknown, RULES)
    assert coincident == approx((11.5, nan, nan), abs=1e-3, nan_ok=True)


def test_cluster_scores_clip_outliers_and_leave_out_what_none_has():
    risks = np.column_stack([np.arange(101.0), np.ones(101), np.arange(101.0)[::-1]])
    risks[100, 0] = 1e6
    bounds = robust_bounds(risks, RULES)
    assert bounds.T.tolist() == [[5, 95], [1, 1], [5, 95]]
    expected = [0.15 + 0.2, 0.5 * 0.2 + 0.15 + 0.2 * 0.8, 0.5 + 0.15]
    assert cluster_scores(risks, bounds, RULES)[[0, 23, 100]] == approx(expected)
    risks[:, 1] = risks[0, 2] = nan
    scores = cluster_scores(risks, robust_bounds(risks, RULES), RULES)
    assert scores[[0, 100]] == approx([0.2 * 0.5 / 0.7, 0.5 / 0.7], abs=1e-5)
    assert [letters(rank) for rank in (1, 26, 27, 703)] == ["A", "Z", "AA", "AAA"]


def test_fruit_scores_favour_the_tight_the_unripe_and_the_misshapen():
    tightness, ripeness = np.array([1, 2, 3.0]), np.array([1, 0, 0.5])
    scores = fruit_scores(tightness, ripeness, np.array([0.6, 0.4, 0.2]), RULES)
    assert scores == approx([0.5, 0.25 + 0.3 + 0.1, 0.15 + 0.2])
    unknown = np.full(3, nan)
    assert fruit_scores(tightness, unknown, unknown, RULES) == approx([1, 0.5, 0])


def test_mask_figures():
    square = block(0, 0, 10, 10)
    assert compare_masks(square, square) == (1, 1, 1)
    assert compare_masks(block(2, 0, 10, 10), square) == approx((80 / 120, 0.8, 1))
    # Of each rim's 36 pixels, 7 at the top, 7 at the bottom and 4 of one side are near the other.
    assert compare_masks(block(5, 0, 10, 10), square) == approx((1 / 3, 0.5, 0.5))
    assert compare_masks(block(50, 0, 10, 10), square) == compare_masks(None, square) == (0, 0, 0)
