import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco

from punnet.core.masks import Bitmap
from punnet.formats.shapes.rle import decode_rle, encode_rle


@given(arrays(bool, st.tuples(st.integers(1, 40), st.integers(1, 40))))
def test_agrees_with_pycocotools(inside):
    height, width = inside.shape
    counts = coco.encode(np.asfortranarray(inside, np.uint8))["counts"].decode()
    bitmap = Bitmap.from_array(inside)
    assert decode_rle(counts, width, height) == bitmap
    if bitmap:
        assert encode_rle(bitmap, width, height) == {"size": [height, width], "counts": counts}
