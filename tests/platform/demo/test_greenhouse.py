from collections import Counter

import numpy as np
import pytest

from punnet.platform.demo.greenhouse import generate_scene


@pytest.fixture(scope="module")
def scenes():
    return [generate_scene(seed) for seed in range(30)]


def test_a_seed_makes_one_scene(scenes):
    again = generate_scene(0)
    assert np.array_equal(again.pixels, scenes[0].pixels) and again.fruit == scenes[0].fruit
    assert again.fruit != scenes[1].fruit


def test_every_level_is_common(scenes):
    assert all(4 <= len(scene.fruit) <= 9 for scene in scenes)
    fruit = [one for scene in scenes for one in scene.fruit]
    counts = Counter(level for one in fruit for level in one.grades.values())
    assert counts.keys() == {"0", "1", "2", "unripe", "half", "ripe"}
    assert min(counts.values()) > 0.2 * len(fruit)


def test_masks_cover_skin_of_the_stated_ripeness(scenes):
    redness = {"unripe": (0.5, 1), "half": (1, 2.6), "ripe": (2.6, 20)}
    for scene in scenes:
        for fruit in scene.fruit:
            x1, y1, x2, y2 = fruit.xyxy
            red, green, _ = np.median(scene.pixels[y1:y2, x1:x2][fruit.mask.array()], axis=0)
            low, high = redness[fruit.grades["ripeness"]]
            assert low < red / green < high


@pytest.mark.parametrize(("width", "height"), [(96, 64), (240, 640), (1000, 200)])
def test_other_sizes(width, height):
    scene = generate_scene(1, width, height)
    assert (scene.pixels.shape, scene.pixels.dtype) == ((height, width, 3), np.uint8)
    assert 4 <= len(scene.fruit) <= 9
