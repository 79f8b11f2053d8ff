"""Label Studio's brush masks: bit-packed runs over the RGBA values of the whole frame.

After the count of values (32 bits), a value's width (5) and four widths of a length (4 each), each
run has: whether one value repeats (1), which width (2), its length, and its value or values.
Widths and lengths are stored less one. The frame is never laid out, only the fruit's rows.
"""

import numpy as np

from punnet.core.masks import Bitmap
from punnet.formats.bad_labels import BadLabel
from punnet.formats.shapes.rle import bitmap_of_runs, frame_runs

_CHANNELS = 4
_LENGTH_BITS = (3, 4, 8, 16)


class _Bits:
    def __init__(self, packed: bytes) -> None:
        self._packed, self._at = packed, 0

    def take(self, count: int) -> int:
        start, end = self._at, self._at + count
        if end > 8 * len(self._packed):
            raise BadLabel("its brush mask is cut short")
        self._at = end
        around = int.from_bytes(self._packed[start // 8 : (end + 7) // 8])
        return (around >> (-end % 8)) & ((1 << count) - 1)


def decode_brush(packed: bytes, width: int, height: int) -> Bitmap | None:
    """The pixels that are at least half opaque. None when there are none."""
    bits = _Bits(packed)
    total, value_bits = bits.take(32), bits.take(5) + 1
    length_bits = [bits.take(4) + 1 for _ in range(4)]
    if total != width * height * _CHANNELS:
        raise BadLabel(f"its brush mask is not of the photo's size, {width}×{height}")
    edges: list[int] = []
    at = 0
    while at < total:
        repeats = bits.take(1)
        length = min(bits.take(length_bits[bits.take(2)]) + 1, total - at)
        step = length if repeats else 1
        for start in range(at, at + length, step):
            # The pixels whose alpha, the last channel, lies in this stretch.
            first, end = start // _CHANNELS, (start + step) // _CHANNELS
            if bits.take(value_bits) >> (value_bits - 1) and first < end:
                if edges and edges[-1] == first:
                    edges[-1] = end
                else:
                    edges += first, end
        at += length
    runs = np.diff(edges, prepend=0).tolist() if edges else []
    return bitmap_of_runs(runs, width, down_columns=False)


def encode_brush(bitmap: Bitmap, width: int, height: int) -> list[int]:
    """A bitmap as the bytes of `value.rle`."""
    fields = [f"{width * height * _CHANNELS:032b}{7:05b}"]
    fields += (f"{bits - 1:04b}" for bits in _LENGTH_BITS)
    longest = 2 ** _LENGTH_BITS[-1]
    for index, run in enumerate(frame_runs(bitmap, width, height, down_columns=False)):
        values = run * _CHANNELS
        for start in range(0, values, longest):
            fields.append(f"111{min(values - start, longest) - 1:016b}{index % 2 * 255:08b}")
    text = "".join(fields)
    text += "0" * (-len(text) % 8)
    return list(int(text, 2).to_bytes(len(text) // 8))
