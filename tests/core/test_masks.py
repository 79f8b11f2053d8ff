import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from pydantic import ValidationError

from punnet.core.masks import Bitmap, Polygons


def test_a_bitmap_is_trimmed_and_runs_along_rows():
    inside = np.array([[0, 0, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1]], bool)
    bitmap = Bitmap.from_array(inside, 10, 20)
    assert (bitmap.xyxy, bitmap.runs) == ((11, 21, 14, 23), (0, 2, 2, 2))


@given(arrays(bool, (6, 7)))
def test_a_bitmap_keeps_every_pixel(inside):
    restored = np.zeros_like(inside)
    if bitmap := Bitmap.from_array(inside):
        x1, y1, x2, y2 = bitmap.xyxy
        restored[y1:y2, x1:x2] = bitmap.array()
    assert np.array_equal(restored, inside) and (bitmap is None) == (not inside.any())


def test_runs_must_fill_the_window():
    with pytest.raises(ValidationError):
        Bitmap(x=0, y=0, width=2, height=2, runs=(1, 2))


def test_the_parts_of_an_outline_join():
    outline = Polygons(
        polygons=((10, 20, 14, 20, 14, 23, 10, 23), (16, 20, 18, 20, 18, 22, 16, 22))
    )
    bitmap = outline.bitmap()
    assert outline.xyxy == bitmap.xyxy == (10, 20, 18, 23)
    assert bitmap.array().sum(axis=0).tolist() == [3, 3, 3, 3, 0, 0, 2, 2]
    assert outline.area == bitmap.area == 16


def test_an_outline_is_cut_at_the_top_left_and_may_be_empty():
    assert Polygons(polygons=((-5, -5, 3, -5, 3, 2, -5, 2),)).bitmap().xyxy == (0, 0, 3, 2)
    assert Polygons(polygons=((1, 1, 5, 1, 9, 1),)).bitmap() is None


@pytest.mark.parametrize("parts", [(), ((1, 2, 3, 4),), ((1,) * 7,), ((np.nan,) * 6,)])
def test_what_is_no_polygon(parts):
    with pytest.raises(ValidationError):
        Polygons(polygons=parts)
