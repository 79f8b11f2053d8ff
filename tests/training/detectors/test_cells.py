import numpy as np
import pytest
import torch

from punnet.core.boxes import as_boxes
from punnet.training.detectors.cells import assign, favour_best

# Two fruit side by side, each on four cells that are equally near its middle.
BOXES = as_boxes([(0, 0, 2, 2), (2, 0, 4, 2)])
LEFT, RIGHT = [0, 1, 4, 5], [2, 3, 6, 7]


def test_the_cell_with_the_best_box_gets_most_say():
    assigned = assign(BOXES, 4)
    xyxy, logits = torch.tensor(assigned.xyxy), torch.zeros(16)
    xyxy[1] = torch.tensor([0, 0, 2, 1])  # an IoU of a half, to the fourth power
    logits[4] = torch.tensor(0.125).logit()  # a quarter as sure as the others, to the power of ½
    favoured = favour_best(assigned, xyxy, logits)
    assert favoured.say[LEFT] == pytest.approx([1, 1 / 16, 1 / 2, 1])
    assert favoured.share[LEFT] == pytest.approx(np.array([16, 1, 8, 16]) / 41)
    assert favoured.say[RIGHT] == pytest.approx(1)
    assert not favoured.say[8:].any()


def test_an_unsure_fruit_stays_unsure():
    assigned = assign(BOXES, 4)
    assigned = assigned._replace(say=assigned.say * np.array([0.3, 1])[assigned.fruit])
    favoured = favour_best(assigned, torch.tensor(assigned.xyxy), torch.zeros(16))
    assert favoured.say[LEFT + RIGHT] == pytest.approx([0.3] * 4 + [1] * 4)


def test_a_picture_without_fruit_favours_no_cell():
    favoured = favour_best(assign(as_boxes([]), 4), torch.ones(16, 4), torch.zeros(16))
    assert not favoured.say.any()
    assert not favoured.share.any()
