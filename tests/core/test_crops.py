import numpy as np
import pytest

from punnet.core.crops import crop_fruit

# Each pixel's red is its x and its green its y.
PHOTO = np.dstack([*np.meshgrid(np.arange(200), np.arange(100)), np.zeros((100, 200))]).astype(
    np.uint8
)


def test_the_box_grows_by_a_tenth_about_its_centre():
    assert np.array_equal(crop_fruit(PHOTO, (50, 20, 90, 60), size=44), PHOTO[18:62, 48:92])


def test_a_wide_box_keeps_its_shape_between_grey_bars():
    crop = crop_fruit(PHOTO, (50, 20, 90, 40), size=44)
    assert np.array_equal(crop[11:33], PHOTO[19:41, 48:92])
    assert (crop[:11] == 114).all() and (crop[33:] == 114).all()


def test_growth_stops_at_the_edge():
    assert np.array_equal(crop_fruit(PHOTO, (160, 0, 200, 40), size=42), PHOTO[:42, 158:])


def test_shrinking_averages():
    stripes = np.tile(np.array([0, 0, 0, 200], np.uint8)[None, :, None], (16, 4, 3))
    assert (crop_fruit(stripes, (0, 0, 16, 16), size=4, expansion=1) == 50).all()


@pytest.mark.parametrize(
    ("xyxy", "pixel"), [((7, 9, 7, 9), [7, 9, 0]), ((300, 300, 310, 310), [199, 99, 0])]
)
def test_a_box_without_pixels_takes_the_nearest_one(xyxy, pixel):
    crop = crop_fruit(PHOTO, xyxy)
    assert crop.shape == (224, 224, 3) and (crop == pixel).all()
