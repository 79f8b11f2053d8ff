import pytest
from hypothesis import given
from hypothesis import strategies as st

from punnet.core.images import Frame
from punnet.models.sam.windows import Window

TWELVE_MP = Frame(4032, 3024)


@pytest.mark.parametrize(
    ("frame", "xyxy", "window"),
    [
        (TWELVE_MP, (0, 0, 126, 20), Window(0, 0, 4032, 3024)),
        (TWELVE_MP, (0, 0, 125, 20), Window(0, 0, 2016, 2016)),
        (TWELVE_MP, (2000, 2900, 2100, 3000), Window(1008, 1008, 2016, 2016)),
        (TWELVE_MP, (4030, 3022, 4032, 3024), Window(3024, 2016, 1008, 1008)),
        (Frame(640, 640), (9, 9, 12, 12), Window(0, 0, 640, 640)),
        (Frame(8000, 500), (0, 0, 70, 70), Window(0, 0, 2000, 500)),
    ],
)
def test_the_view_closes_in_only_on_small_fruit_with_pixels_to_gain(frame, xyxy, window):
    assert Window.around(xyxy, frame) == window


def test_a_close_up_keeps_its_fruit_in_the_middle_at_the_photos_edge():
    window = Window.close_up((0, 2950, 100, 3024))
    assert window == Window(-18, 2920, 135, 135)
    assert window.within(TWELVE_MP) == Window(0, 2920, 117, 104)


def test_fruit_all_over_a_photo_share_a_few_windows():
    boxes = [(x, y, x + 90, y + 90) for x in range(0, 3900, 100) for y in range(0, 2900, 100)]
    assert len({Window.around(box, TWELVE_MP) for box in boxes}) == 6


@given(st.integers(1, 15_000), st.integers(1, 15_000), st.data())
def test_a_window_holds_its_fruit_and_stays_in_the_frame(width, height, data):
    x, y = data.draw(st.integers(0, width - 1)), data.draw(st.integers(0, height - 1))
    side = data.draw(st.integers(1, 500))
    box = (x, y, min(x + side, width), min(y + side, height))
    window = Window.around(box, Frame(width, height))
    assert 0 <= window.x <= box[0] < box[2] <= window.x + window.width <= width
    assert 0 <= window.y <= box[1] < box[3] <= window.y + window.height <= height
