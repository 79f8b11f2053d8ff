import io

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from punnet.core.images import decode, read_frame

PICTURE = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8)
GREY = PICTURE[..., 0]


def deepened(pixels, bits):
    return pixels.astype(np.uint16) << (bits - 8)


def saved(pixels, kind, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("suffix", [".tif", ".png"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_a_cameras_few_bits_in_a_file_of_sixteen_fill_the_range(bits, suffix):
    def decoded(pixels):
        return decode(cv2.imencode(suffix, pixels)[1].tobytes())

    bgr = deepened(PICTURE[..., ::-1], bits)
    assert np.array_equal(decoded(bgr), PICTURE)
    assert np.array_equal(decoded(deepened(GREY, bits))[..., 1], GREY)
    for opaque in (2**bits - 1, 2**16 - 1):
        with_alpha = np.dstack([bgr, np.full(GREY.shape, opaque, np.uint16)])
        assert np.array_equal(decoded(with_alpha), PICTURE)


@pytest.mark.parametrize(
    "pixels", [GREY / np.float32(255), GREY * np.float32(16), GREY.astype(np.int32) << 16]
)
def test_fractions_and_wider_numbers_do_too(pixels):
    assert np.array_equal(decode(saved(pixels, "TIFF"))[..., 0], GREY)


@pytest.mark.parametrize("orientation", [2, 3, 6, 7])
def test_they_are_turned_upright(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    upright = decode(saved(PICTURE, "PNG", exif=exif))
    files = [saved(deepened(GREY, 12), kind, exif=exif) for kind in ("PNG", "TIFF")]
    # OpenCV writes no orientation, so the tag that says "no predictor" is made into one.
    options = (cv2.IMWRITE_TIFF_PREDICTOR, 1)
    tiff = cv2.imencode(".tif", deepened(PICTURE[..., ::-1], 12), options)[1].tobytes()
    predictor = b"\x3d\x01\3\0\1\0\0\0\1"
    assert tiff.count(predictor) == 1
    files.append(tiff.replace(predictor, b"\x12\x01\3\0\1\0\0\0" + bytes([orientation])))
    for file in files:
        assert np.array_equal(decode(file)[..., 0], upright[..., 0])
        assert read_frame(file).width == upright.shape[1]


def test_a_dark_picture_with_a_profile_is_meant_to_be_dark():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert decode(saved(deepened(GREY, 12), "TIFF", icc_profile=profile)).max() == GREY.max() >> 4
