import subprocess
import sys

import numpy as np
import pytest

from punnet.core.minimums import LIVE_GRADES
from punnet.models.features.describer import BLOCKS, FRUIT_WIDTH, MASK_BLOCKS
from punnet.training.live.curve import learning_curve
from punnet.training.live.grader import MAX_LABELS, fit_live_grader

LEVELS = ("low", "middle", "high")


def fruit(count, block="colour", seed=0, noise=0.0, masked=False):
    """Random features, with a level that rises with the sum of one block."""
    random = np.random.default_rng(seed)
    features = random.standard_normal((count, FRUIT_WIDTH), np.float32)
    values = features[:, BLOCKS[block]]
    score = values.sum(axis=1) / values.shape[1] ** 0.5 + random.normal(0, noise, count)
    return features if masked else unmasked(features), np.take(
        LEVELS, np.digitize(score, (-0.5, 0.5))
    )


def unmasked(features):
    features = features.copy()
    for name in MASK_BLOCKS:
        features[:, BLOCKS[name]] = 0
    return features


def accuracy(grader, features, labels):
    return np.mean(grader.predict(features).likeliest == labels)


@pytest.mark.parametrize("block", ["colour", "surroundings", "outline"])
def test_the_labels_choose_the_block_that_matters(block):
    grader = fit_live_grader(*fruit(200, block, masked=True), LEVELS)
    assert accuracy(grader, *fruit(500, block, seed=1, masked=True)) > 0.8


def test_levels_that_are_kinds_rather_than_degrees():
    features, _ = fruit(400)
    kinds = np.arange(400) % 3
    features[:, BLOCKS["colour"]] += 0.8 * np.random.default_rng(1).normal(size=(3, 28))[kinds]
    labels = np.take(LEVELS, kinds)
    grader = fit_live_grader(features[:100], labels[:100], LEVELS)
    assert accuracy(grader, features[100:], labels[100:]) > 0.93


@pytest.mark.parametrize("noise", [0.3, 1, 30])
def test_it_is_as_sure_as_it_is_right(noise):
    grader = fit_live_grader(*fruit(400, noise=noise), LEVELS)
    features, labels = fruit(2000, seed=1, noise=noise)
    sureness = grader.predict(features).probabilities.max(axis=1).mean()
    assert sureness == pytest.approx(accuracy(grader, features, labels), abs=0.06)


@pytest.mark.parametrize("with_masks", [0, 5, 100, 200])
def test_masks_may_come_and_go(with_masks):
    features, labels = fruit(200, masked=True)
    features[with_masks:] = unmasked(features[with_masks:])
    grader = fit_live_grader(features, labels, LEVELS)
    for masked in (True, False):
        assert accuracy(grader, *fruit(300, seed=1, masked=masked)) > 0.75


@pytest.mark.parametrize(
    "labels",
    [[], ["low", "high"] * 3, ["low"] * 20, ["low"] * 20 + ["high"], ["low", "retired"] * 10],
)
def test_too_few_labels_give_no_grader(labels):
    assert fit_live_grader(fruit(len(labels))[0], labels, LEVELS) is None


def test_identical_fruit_and_an_unseen_level():
    features = np.ones((LIVE_GRADES, FRUIT_WIDTH), np.float32)
    grader = fit_live_grader(features, ["low", "high"] * (LIVE_GRADES // 2), LEVELS)
    low, middle, high = grader.predict(features).probabilities[0]
    assert low + middle + high == pytest.approx(1)
    assert 0 < middle < 0.1 < low == pytest.approx(high, abs=0.01)
    assert grader.predict(features[:0]).probabilities.shape == (0, 3)


def test_many_labels_are_sampled_without_losing_a_rare_level():
    features, _ = fruit(4 * MAX_LABELS)
    grader = fit_live_grader(features, ["low"] * (len(features) - 2) + ["high"] * 2, LEVELS)
    assert grader.label_count <= MAX_LABELS + 2
    assert grader.seen.tolist() == [0, 2]


def test_the_curve_rises_with_labels():
    features, labels = fruit(300)
    counts, f1 = zip(*learning_curve(features, labels, np.arange(300) // 6, LEVELS), strict=True)
    assert counts == (30, 60, 120, 240)
    assert f1[-1] > max(0.8, f1[0] + 0.1)


def test_the_curve_gives_no_credit_for_remembering_a_photo():
    features, labels = (np.repeat(each, 4, axis=0) for each in fruit(60, noise=30))
    assert learning_curve(features, labels, np.arange(240) // 4, LEVELS)[-1][1] < 0.55
    assert learning_curve(features, labels, ["one photo"] * 240, LEVELS) == []


def test_no_torch_is_needed():
    code = "import sys, punnet.training.live.curve; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
