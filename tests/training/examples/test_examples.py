"""With stand-ins for the networks whose answers are known to the pixel."""

import numpy as np
import pytest
from PIL import Image

from punnet.core.boxes import iou
from punnet.core.labelled import LabelledFruit, LabelledPhoto
from punnet.core.masks import Bitmap
from punnet.models.features.backbone import LAYER_WIDTH, PATCH
from punnet.models.sam import Outline
from punnet.training.examples.finder import LookAlikeFinder
from punnet.training.examples.patches import tiles_for
from punnet.training.examples.tightening import learn_box_style

SIDE = 672
RED, ORANGE = (230, 30, 30), (230, 110, 30)
BOXES = [(x, y, x + 70, y + 70) for y in (70, 420) for x in (70, 280, 490)]
_Y, _X = np.mgrid[-34.5:35, -34.5:35]
DISC = np.hypot(_X, _Y) <= 35
MIXING = np.random.default_rng(0).normal(size=(3, LAYER_WIDTH)).astype(np.float32)


class Discs:
    def segment_boxes(self, path, key, frame, xyxy):
        return [self._at(*np.reshape(box, (2, 2)).mean(axis=0)) for box in xyxy]

    def outlines_at(self, path, key, frame, xy, size):
        return [Outline(mask, 0.9, 1)] if (mask := self._at(*xy)) else []

    def _at(self, x, y):
        under = (box for box in BOXES if box[0] < x < box[2] and box[1] < y < box[3])
        return next((Bitmap.from_array(DISC, *box[:2]) for box in under), None)


def colours(pictures):
    return pictures[:, PATCH // 2 :: PATCH, PATCH // 2 :: PATCH] / np.float32(255) @ MIXING


@pytest.fixture
def boxed(tmp_path):
    """A photo with three red discs above three orange ones, and these boxes."""
    pixels = np.full((SIDE, SIDE, 3), (40, 110, 40), np.uint8)
    for x1, y1, x2, y2 in BOXES:
        pixels[y1:y2, x1:x2][DISC] = RED if y1 < 400 else ORANGE
    Image.fromarray(pixels).save(path := tmp_path / "discs.png")

    def photo(boxes):
        fruit = tuple(LabelledFruit(tuple(box)) for box in boxes)
        return LabelledPhoto(path, "discs", SIDE, SIDE, fruit, hash="discs")

    return photo


def test_boxes_are_tightened_only_for_people_whose_boxes_sam_fits(boxed):
    rough, nowhere = (60, 64, 146, 150), (200, 200, 260, 260)
    tight = learn_box_style(Discs(), [boxed(BOXES)])
    boxes, masks = tight.tighten(Discs(), boxed([]), [rough, nowhere])
    assert boxes.tolist() == [list(BOXES[0]), list(nowhere)]
    assert (masks[0].xyxy, masks[1]) == (BOXES[0], None)

    wide = np.add(BOXES, (-8, -8, 8, 8))
    boxes, _ = learn_box_style(Discs(), [boxed(wide)]).tighten(Discs(), boxed([]), [rough])
    assert boxes[0] == pytest.approx(wide[0], abs=1)

    careless = np.add(BOXES, [(-20, -20, 0, 0), (0, 0, 20, 20)] * 3)
    for photos in [boxed(careless)], []:
        boxes, masks = learn_box_style(Discs(), photos).tighten(Discs(), boxed([]), [rough])
        assert (boxes.tolist(), masks) == ([list(rough)], [None])


def test_an_answer_changes_what_else_is_suggested(boxed):
    finder = LookAlikeFinder(Discs(), colours)

    def sureness(accepted, rejected=()):
        photo = boxed(accepted)
        found = finder.find(finder.learn([photo], {"discs": rejected}), photo, rejected)
        return {int(iou(one.xyxy, BOXES).argmax()): one.confidence for one in found}

    first = sureness(BOXES[:1])
    assert sorted(first) == [1, 2, 3, 4, 5]
    rejecting = sureness(BOXES[:1], [BOXES[3]])
    assert 3 not in rejecting
    assert rejecting.get(4, 0) < first[4] < sureness([BOXES[0], BOXES[3]])[4]
    assert rejecting[1] > 0.8
    assert finder.learn([boxed([])], {"discs": [BOXES[3]]}) is None


@pytest.mark.parametrize("box", [(0, 0, SIDE, SIDE), (SIDE - 1, SIDE - 1, SIDE, SIDE)])
def test_any_box_can_be_an_example(boxed, box):
    finder, photo = LookAlikeFinder(Discs(), colours), boxed([box])
    assert all(0 <= one.confidence <= 1 for one in finder.find(finder.learn([photo]), photo))


def test_small_fruit_get_a_closer_look():
    assert [tiles_for(pixels / 4000) for pixels in (2000, 160, 100, 10)] == [1, 1, 2, 3]
