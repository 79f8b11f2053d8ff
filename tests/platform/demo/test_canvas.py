import numpy as np

from punnet.platform.demo.canvas import Canvas, Sprite


def patch(x, y, width=10, height=10):
    shape = (height, width)
    return Sprite(x, y, np.full((*shape, 3), 200, np.float32), np.ones(shape, np.float32))


def test_the_edge_leaves_and_other_fruit_all_hide_but_a_fruits_own_calyx_does_not():
    canvas = Canvas(np.zeros((20, 30, 3), np.uint8))
    canvas.add_fruit(patch(-1, 0))
    assert canvas.hidden_share(0) == 0.1
    canvas.add_fruit(patch(7, 0))
    assert canvas.hidden_share(0) == 0.3
    canvas.paint(patch(0, 8, width=7))
    assert canvas.hidden_share(0) == 0.44
    canvas.paint(patch(5, 0, width=6, height=2), part_of=1)
    canvas.paint(patch(-50, 50))
    assert (canvas.hidden_share(0), canvas.hidden_share(1)) == (0.48, 0)
    assert (canvas.visible(0).xyxy, canvas.visible(0).array().sum()) == ((0, 0, 7, 8), 52)
    assert canvas.would_bury(patch(0, 0, width=4)) and not canvas.would_bury(patch(0, 0, width=1))
