import cv2
import numpy as np
import pytest

from punnet.decision.harvest.skin import skin_points

LEAF, BOX = (40, 120, 40), (50.0, 50.0, 150.0, 150.0)


def scene(skin):
    pixels = np.full((200, 200, 3), LEAF, np.uint8)
    return cv2.circle(pixels, (100, 100), 50, skin, -1)


@pytest.mark.parametrize("skin", [(200, 30, 30), (120, 170, 60), (40, 40, 110)])
def test_the_point_leaves_the_centre_only_for_what_covers_it(skin):
    pixels, boxes = scene(skin), np.array([BOX])
    assert skin_points(pixels, boxes)[0] == pytest.approx((100, 100), abs=4)
    pixels[:, 85:125] = LEAF  # It leaves 35 pixels on the left, and 25 on the right.
    assert skin_points(pixels, boxes)[0] == pytest.approx((68, 100), abs=6)


def test_a_fruit_in_front_is_not_taken_for_the_one_behind():
    pixels = cv2.circle(scene((200, 30, 30)), (125, 100), 45, (220, 60, 30), -1)
    behind, in_front = skin_points(pixels, np.array([BOX, (80, 55, 170, 145)]))
    assert tuple(pixels[int(behind[1]), int(behind[0])]) == (200, 30, 30)
    assert tuple(pixels[int(in_front[1]), int(in_front[0])]) == (220, 60, 30)


def test_any_box_gets_a_point_inside_it():
    boxes = np.array([(0, 0, 200, 200), (199.6, 199.6, 200, 200), (0, 9, 1, 190), BOX, BOX])
    points = skin_points(np.zeros((200, 200, 3), np.uint8), boxes)
    assert ((boxes[:, :2] < points) & (points < boxes[:, 2:])).all()
    assert skin_points(scene(LEAF), np.empty((0, 4))).shape == (0, 2)
