import io
import struct
import tracemalloc
import zlib
from datetime import datetime

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

from punnet.core.errors import BadPhoto
from punnet.core.images import (
    content_hash,
    decode,
    encode_jpeg,
    find_photos,
    portable,
    read_frame,
    read_orientation,
    read_photo,
)

STORED = np.array([[1, 2, 3], [4, 5, 6]], np.uint8)
UPRIGHT = {
    1: [[1, 2, 3], [4, 5, 6]],
    2: [[3, 2, 1], [6, 5, 4]],
    3: [[6, 5, 4], [3, 2, 1]],
    4: [[4, 5, 6], [1, 2, 3]],
    5: [[1, 4], [2, 5], [3, 6]],
    6: [[4, 1], [5, 2], [6, 3]],
    7: [[6, 3], [5, 2], [4, 1]],
    8: [[3, 6], [2, 5], [1, 4]],
}
NOISE = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def turned(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", UPRIGHT)
def test_every_orientation_comes_upright(tmp_path, format, orientation):
    blocks = Image.fromarray(np.kron(STORED * 40, np.ones((16, 16), np.uint8)))
    path = tmp_path / "photo"
    path.write_bytes(saved(blocks, format, exif=turned(orientation)))
    for source in (path, path.read_bytes()):
        pixels, frame = decode(source), read_frame(source)
        assert (pixels[8::16, 8::16, 0] / 40).round().tolist() == UPRIGHT[orientation]
        assert pixels.shape == (frame.height, frame.width, 3)
        assert read_orientation(source) == orientation


@pytest.mark.parametrize("orientation", [0, 9])
def test_a_meaningless_orientation_is_ignored(orientation):
    data = saved(Image.fromarray(STORED), "PNG", exif=turned(orientation))
    assert (decode(data)[..., 0].tolist(), read_orientation(data)) == (UPRIGHT[1], 1)


@pytest.mark.parametrize(
    ("mode", "colour", "format", "rgb"),
    [
        ("L", 70, "PNG", [70, 70, 70]),
        ("1", 1, "BMP", [255, 255, 255]),
        ("I;16", 0x8000, "PNG", [128, 128, 128]),
        ("I;16", 0xFFFF, "TIFF", [255, 255, 255]),
        ("CMYK", (0, 255, 255, 0), "JPEG", [255, 0, 0]),
        ("RGBA", (255, 0, 0, 0), "PNG", [255, 255, 255]),
        ("RGBA", (255, 0, 0, 51), "PNG", [255, 204, 204]),
        ("LA", (0, 255), "PNG", [0, 0, 0]),
        ("P", (10, 200, 30), "PNG", [10, 200, 30]),
    ],
)
def test_every_mode_becomes_8_bit_rgb(mode, colour, format, rgb):
    pixels = decode(saved(Image.new(mode, (8, 8), colour), format))
    assert (pixels.dtype, pixels[4, 4].tolist()) == (np.uint8, rgb)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "BMP", "TIFF", "AVIF"])
def test_a_truncated_file_is_refused(format):
    data = saved(Image.fromarray(NOISE), format)
    with pytest.raises(BadPhoto):
        decode(data[: len(data) // 2])


def test_trailing_bytes_and_further_pictures_are_ignored():
    image = Image.fromarray(NOISE)
    plain = saved(image, "JPEG")
    stereo = saved(image, "MPO", save_all=True, append_images=[Image.new("RGB", (8, 8))])
    assert np.array_equal(decode(plain + b"a motion photo's video"), decode(plain))
    assert np.array_equal(decode(stereo), decode(plain))


def test_files_that_are_no_photo(tmp_path):
    for source, cause in ((b"", "not a JPEG"), (tmp_path / "gone.jpg", "No such file")):
        with pytest.raises(BadPhoto, match=cause):
            read_frame(source)


def test_the_pixel_limit_is_held_from_the_header():
    data = saved(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", 20_000, 12_501) + data[24:29]
    with pytest.raises(BadPhoto, match="250 megapixels"):
        decode(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


@pytest.mark.parametrize(
    ("long_side", "shape"),
    [(100, (100, 50)), (101, (200, 100)), (401, (800, 400)), (999, (800, 400))],
)
def test_reduced_decode_keeps_the_long_side(long_side, shape):
    data = saved(Image.new("RGB", (800, 400)), "JPEG", exif=turned(6))
    assert decode(data, long_side).shape[:2] == shape


@pytest.mark.parametrize(
    ("written", "captured"),
    [("2024:06:30 14:05:09", datetime(2024, 6, 30, 14, 5, 9)), ("0000:00:00 00:00:00", None)],
)
def test_capture_time(written, captured):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = written
    assert read_frame(saved(Image.new("RGB", (8, 8)), "JPEG", exif=exif)).captured == captured


def test_encoding_keeps_the_channel_order():
    pixels = np.full((8, 8, 3), (200, 100, 0), np.uint8)
    assert decode(encode_jpeg(pixels))[0, 0] == pytest.approx([200, 100, 0], abs=2)


def test_the_hash_is_sha256():
    assert content_hash(b"abc").startswith("ba7816bf8f01cfea")


def test_finding_photos(tmp_path):
    for name in ("b.JPG", "a/c.png", ".d.jpg", ".git/e.jpg", "__MACOSX/f.jpg", "g.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_photos(tmp_path) == [tmp_path / "a/c.png", tmp_path / "b.JPG"]


def heic(pixels, orientation=1):
    file = io.BytesIO()
    pillow_heif.from_pillow(Image.fromarray(pixels)).save(file, exif=turned(orientation).tobytes())
    return file.getvalue()


@pytest.mark.parametrize("orientation", UPRIGHT)
def test_a_heic_comes_upright_and_leaves_as_a_jpeg(orientation):
    data = heic(np.kron(STORED * 40, np.ones((32, 32), np.uint8)), orientation)
    frame, (jpeg, suffix) = read_frame(data), portable(data)
    for pixels in (decode(data), np.asarray(Image.open(io.BytesIO(jpeg), formats=["JPEG"]))):
        assert (pixels[16::32, 16::32, 0] / 40).round().tolist() == UPRIGHT[orientation]
        assert pixels.shape == (frame.height, frame.width, 3)
    assert (suffix, portable(jpeg)) == (".jpg", (jpeg, None))


def test_a_truncated_heic_is_refused():
    data = heic(NOISE)
    for length in (12, 200, len(data) // 2, len(data) - 100):
        with pytest.raises(BadPhoto):
            decode(data[:length], 8)


def test_a_jpeg_cut_off_and_filled_with_zeros_is_refused():
    data = encode_jpeg(NOISE)
    assert np.array_equal(decode(data + bytes(9999)), decode(data))
    with pytest.raises(BadPhoto, match="truncated"):
        decode(data[: len(data) // 2] + bytes(99_999))


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
@pytest.mark.parametrize("orientation", UPRIGHT)
def test_a_large_photo_decodes_as_a_small_one_does(monkeypatch, format, orientation):
    rgba = np.random.default_rng(0).integers(0, 256, (600, 24, 4), np.uint8)
    data = saved(Image.fromarray(rgba), format, exif=turned(orientation))
    whole = [decode(data), decode(data, 150)]
    monkeypatch.setattr("punnet.core.images.LARGE_PIXELS", 100)
    assert np.array_equal(decode(data), whole[0])
    assert np.array_equal(decode(data, 150), whole[1])
    assert sorted(whole[1].shape) == [3, 6, 150]


@pytest.mark.parametrize("orientation", UPRIGHT)
def test_an_avif_comes_upright_and_leaves_as_a_jpeg(orientation):
    blocks = Image.fromarray(np.kron(STORED * 40, np.ones((16, 16), np.uint8))).convert("RGB")
    data = saved(blocks, "AVIF", exif=turned(orientation))
    frame, (jpeg, suffix) = read_frame(data), portable(data)
    for pixels in (decode(data), decode(jpeg)):
        assert (pixels[8::16, 8::16, 0] / 40).round().tolist() == UPRIGHT[orientation]
        assert pixels.shape == (frame.height, frame.width, 3)
    assert suffix == ".jpg"


@pytest.mark.parametrize(
    ("start", "megabytes", "cause"),
    [
        (b"junk", 1500, "limit of 1 GB"),
        (b"junk", 900, "not a JPEG"),
        (encode_jpeg(NOISE)[:2000], 900, "far too much for 64×64"),
        (b"\xff\xd8\xff\xe0", 900, "not a JPEG"),
        (b"RIFF\xff\xff\xff\x7fWEBPVP8 ", 900, "limit of 256 MB"),
        (b"\0\0\0\x18ftypheic", 900, "limit of 256 MB"),
        (b"\0\0\0\x18ftypavif", 900, "limit of 256 MB"),
    ],
    ids=range(7),
)
def test_a_huge_file_that_is_no_photo_is_refused_unread(tmp_path, start, megabytes, cause):
    path = tmp_path / "junk.jpg"
    with path.open("wb") as file:
        file.write(start)
        file.truncate(megabytes << 20)
    tracemalloc.start()
    with pytest.raises(BadPhoto, match=cause):
        read_photo(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20 << 20
