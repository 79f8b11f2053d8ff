from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.data import tomato
from punnet.core.boxes import as_boxes
from punnet.core.labelled import LabelledFruit, LabelledPhoto
from punnet.core.masks import Bitmap, Polygons
from punnet.models.features import backbone as features_backbone
from punnet.models.features.describer import (
    BLOCKS,
    FRUIT_WIDTH,
    PHOTO_WIDTH,
    FruitDescriber,
    has_mask,
)
from punnet.models.features.measured import outline, surroundings
from punnet.training.evaluation.metrics import macro_f1
from punnet.training.live.grader import fit_live_grader

SQUARE = Polygons(polygons=[(20, 20, 60, 20, 60, 60, 20, 60)])


@pytest.fixture(scope="module")
def describer():
    return FruitDescriber()


@pytest.fixture
def photo(tmp_path):
    pixels = np.full((100, 200, 3), (30, 160, 30), np.uint8)
    pixels[20:60, 20:60] = (200, 30, 30)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    fruit = LabelledFruit((20, 20, 60, 60), mask=SQUARE), LabelledFruit((120, 20, 160, 60))
    return LabelledPhoto(tmp_path / "a.png", "a.png", 200, 100, fruit)


def test_rows_follow_the_fruit_asked_for(describer, photo):
    both = describer.describe(photo, [0, 1])
    assert (both.shape, both.dtype, describer.notice) == ((2, FRUIT_WIDTH), np.float32, None)
    assert has_mask(both).tolist() == [True, False]
    assert describer.describe(photo, [1])[0] == pytest.approx(both[1], abs=0.02)
    assert describer.describe(photo, []).shape == (0, FRUIT_WIDTH)
    red, green = both[:, BLOCKS["colour"]][:, 3]
    assert green < 0 < red


def test_odd_boxes_and_masks(describer, photo):
    speck = Bitmap(x=199, y=99, width=1, height=1, runs=(0, 1))
    line = Polygons(polygons=[(0, 0, 5, 0, 9, 0)])
    boxes = (199, 99, 200, 100), (0, 0, 200, 100), (0, 50, 200, 50.2), (190, 90, 260, 150)
    fruit = [LabelledFruit(box, mask=mask) for box in boxes for mask in (speck, line)]
    assert np.isfinite(describer.describe(replace(photo, fruit=tuple(fruit)), range(8))).all()


def test_without_weights_the_rest_works(describer, photo, tmp_path, monkeypatch):
    monkeypatch.setattr(features_backbone, "WEIGHTS", "facebook/absent")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("punnet.models.weights._unreachable", {})
    plain = FruitDescriber()
    assert "colour and shape alone" in plain.notice
    assert plain.version != describer.version
    features, full = plain.describe(photo, [0]), describer.describe(photo, [0])
    assert not features[:, BLOCKS["centre"]].any()
    assert (features[:, BLOCKS["colour"]] == full[:, BLOCKS["colour"]]).all()
    assert plain.describe_photo(photo).shape == describer.describe_photo(photo).shape
    assert plain.describe_photo(photo).shape == (PHOTO_WIDTH,)


def test_a_bite_shows_in_the_outline():
    whole = cv2.circle(np.zeros((81, 81), np.uint8), (40, 40), 40, 1, -1)
    bitten = cv2.circle(whole.copy(), (80, 40), 35, 0, -1)
    (hollow, fill, *_), (bitten_hollow, bitten_fill, *_) = outline(whole > 0), outline(bitten > 0)
    assert fill > 0.95 > 0.75 > bitten_fill
    assert hollow < 0.2 < 0.35 < bitten_hollow


def test_surroundings_by_hand():
    boxes = as_boxes([(0, 10, 10, 30), (5, 20, 45, 60)])
    two, quarter = np.log(2), 0.25**0.5
    wanted = [-two, two, np.log(0.02), np.log(200 / 900), quarter, quarter, 0, quarter, 1, -two]
    assert surroundings(boxes, 0, 100, 100) == pytest.approx(wanted)


def test_real_fruit_are_graded_from_a_hundred_labels(real_data, describer):
    photos = tomato().split("train")[::8]
    features = np.vstack([describer.describe(each, range(len(each.fruit))) for each in photos])
    for name, levels in ("occlusion", "012"), ("ripeness", ("unripe", "half", "ripe")):
        labels = np.array([fruit.grades.get(name, "") for each in photos for fruit in each.fruit])
        taught, tested = np.split(np.flatnonzero(labels != ""), [100])
        grader = fit_live_grader(features[taught], labels[taught], levels)
        assert macro_f1(labels[tested], grader.predict(features[tested]).likeliest) > 0.7
