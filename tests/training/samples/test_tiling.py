import math
from dataclasses import replace

import pytest

from punnet.core.images import decode
from punnet.core.labelled import Dataset, LabelledFruit, LabelledPhoto
from punnet.core.progress import quietly
from punnet.scoring.runtime import read_card
from punnet.training.samples.tiling import Framing, as_tiles, choose_tile
from tests.scoring.test_scorer import RED, painted
from tests.training.test_cycle import SETTINGS, cycle, limit_steps


@pytest.mark.parametrize(
    ("photo", "fruit", "tile"),
    [
        (640, 70, None),
        (4032, 300, None),
        (640, 28, 640),
        (8192, 28, 640),
        (8192, 96, 1920),
    ],
)
def test_tiles_are_chosen_from_the_size_of_the_fruit(tmp_path, photo, fruit, tile):
    one = LabelledFruit((0, 0, fruit, fruit))
    assert choose_tile([LabelledPhoto(tmp_path, "", photo, photo * 3 // 4, (one,))]) == tile


@pytest.mark.parametrize(
    ("tile", "site", "photo", "side"),
    [
        (None, "home", 1600, None),
        (None, "far", 1600, 400),
        (None, "far", 600, 320),  # enlarged no more than twice
        (1000, "home", 1200, None),
        (4000, "far", 8000, 1000),
    ],
)
def test_a_site_is_learnt_in_the_tiles_that_score_it(tmp_path, tile, site, photo, side):
    one = LabelledPhoto(tmp_path, "", photo, 100, site=site)
    assert Framing(tile, {"far": 4}, 640).side(one) == side


@pytest.fixture
def orchard(tmp_path):
    boxes = [(x, 100, x + 24, 124) for x in range(100, 1300, 200)]
    painted((3000, 2000), [(box, RED) for box in boxes]).save(tmp_path / "a.png")
    fruit = tuple(LabelledFruit(box, {"ripeness": "ripe"}) for box in boxes)
    return LabelledPhoto(tmp_path / "a.png", "a", 3000, 2000, fruit, True, "train", "", "a")


@pytest.mark.parametrize("side", [640, 1280])
def test_boxes_and_grades_follow_their_fruit_into_the_tiles(tmp_path, orchard, side):
    tiles, left_out = as_tiles([orchard], Framing(side), tmp_path, math.inf, quietly)

    assert left_out == 0
    assert sum(not tile.fruit for tile in tiles) == 4
    assert sum(len(tile.fruit) for tile in tiles) >= len(orchard.fruit)
    for tile in tiles:
        red = decode(tile.path)[..., 0] > 127
        assert red.shape == (tile.height, tile.width) == (640, 640)
        for fruit in tile.fruit:
            x1, y1, x2, y2 = map(round, fruit.xyxy)
            assert red[y1:y2, x1:x2].mean() > 0.8
            assert fruit.grades == {"ripeness": "ripe"}
            red[y1:y2, x1:x2] = False
        assert red.sum() < 0.2 * 24**2


def test_when_time_is_up_only_tiles_cut_before_are_used(tmp_path, orchard):
    photos = [orchard, replace(orchard, hash="b")]
    assert as_tiles(photos, Framing(640), tmp_path, 0, quietly)[1] == 1
    as_tiles(photos, Framing(640), tmp_path, math.inf, quietly)
    assert as_tiles(photos, Framing(640), tmp_path, 0, quietly)[1] == 0


def test_a_cycle_on_small_fruit_gives_a_detector_that_tiles(tmp_path, orchard, monkeypatch):
    limit_steps(monkeypatch, 1)
    [model] = cycle(Dataset(SETTINGS.attributes, (orchard,)), tmp_path, "detector")
    assert read_card(model).tile == 640
    assert read_card(model).recipe["photos"] > 4
