from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from punnet.core.labelled import Dataset, LabelledFruit, LabelledPhoto
from punnet.core.masks import Bitmap
from punnet.core.settings.training import Recipe
from punnet.training.cycle import pool_pays
from punnet.training.detectors.lessons import Lessons, Mixture, Scale, agreed, boxed

BARE = LabelledPhoto(Path(), "", 64, 64)


def with_fruit(*fruit):
    return replace(BARE, fruit=fruit)


def as_rows(photo):
    return [[*fruit.xyxy, fruit.sureness] for fruit in photo.fruit]


def test_a_persons_boxes_outrank_the_teachers():
    drawn, stale = LabelledFruit((0, 0, 10, 10), id=1), LabelledFruit((50, 50, 60, 60))
    rows = [[1, 0, 11, 10, 0.9], [20, 0, 30, 10, 0.9], [40, 0, 50, 10, 0.3], [0, 20, 9, 29, 0.2]]
    photo = boxed(with_fruit(drawn, stale), np.array(rows), Scale(0.2, 0.6))
    expected = [[0, 0, 10, 10, 1], [20, 0, 30, 10, 1], [40, 0, 50, 10, 0.25]]
    np.testing.assert_allclose(as_rows(photo), expected)


def test_two_looks_are_averaged_and_fitted_boxes_stay():
    mask = Bitmap(x=20, y=0, width=10, height=10, runs=(0, 100))
    first = with_fruit(
        LabelledFruit((0, 0, 10, 10)),
        LabelledFruit(mask.xyxy, mask=mask, sureness=0.4),
        LabelledFruit((40, 0, 50, 10), sureness=0.8),
        LabelledFruit((40, 40, 50, 50), sureness=0.1),
    )
    second = with_fruit(*map(LabelledFruit, [(0, 0, 14, 10), (21, 0, 31, 10), (0, 40, 9, 49)]))
    np.testing.assert_allclose(
        as_rows(agreed(first, second, lambda _: 0.25)),
        [[0, 0, 13, 10, 1], [20, 0, 30, 10, 0.85], [40, 0, 50, 10, 0.2], [0, 40, 9, 49, 0.75]],
    )


def test_a_site_gets_half_the_attention_and_its_pool_only_once_boxed_anew(tmp_path):
    def grey(shade, count, site):
        Image.new("L", (64, 64), shade).save(tmp_path / f"{shade}.png")
        return [replace(BARE, path=tmp_path / f"{shade}.png", site=site)] * count

    def shares():
        mixture.refresh()
        drawn = Counter(int(mixture.draw().pixels[0, 0, 0]) for _ in range(2000))
        return pytest.approx([drawn[shade] / 2000 for shade in (1, 2, 3)], abs=0.04)

    lessons = Lessons(grey(1, 50, "home") + grey(2, 2, "farm"), grey(3, 4, "farm"), "farm", True)
    mixture = Mixture(lessons, 64, np.random.default_rng(0))
    assert shares() == [0.45, 0.55, 0]
    mixture.look_again(lambda _: np.array([[0, 0, 9, 9, 0.9]]))
    assert shares() == [0.45, 0.275, 0.275]


@pytest.mark.parametrize(
    ("labelled", "unlabelled", "recipe", "site", "pays"),
    [
        (10, 10, {}, None, True),
        (4, 100, {}, None, False),  # too few fruit for a teacher
        (10, 9, {}, None, False),
        (30, 29, {}, None, False),
        (60, 500, {}, None, False),
        (10, 1, {}, "main", True),
        (10, 100, {}, "elsewhere", False),
        (10, 100, {"detector": "quick"}, None, False),
        (10, 100, {"learn_from_pool": False}, None, False),
    ],
)
def test_when_the_pool_pays(labelled, unlabelled, recipe, site, pays):
    photo = replace(with_fruit(LabelledFruit((0, 0, 9, 9))), complete=True, split="train")
    dataset = Dataset({}, (photo,) * labelled)
    assert pool_pays(dataset, Recipe(**recipe), None, unlabelled, site) == pays
