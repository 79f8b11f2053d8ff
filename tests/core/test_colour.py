"""Whatever space a picture is saved in, it decodes to the sRGB that it was made from."""

import io
import subprocess
import sys

import av
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, PngImagePlugin

from punnet.core import colour
from punnet.core.images import decode, portable
from punnet.core.video import sample_video
from punnet.decision.copies.likeness import is_copy, look_of
from punnet.platform.demo.greenhouse import generate_scene
from punnet.scoring.photo import OpenPhoto
from tests import colours
from tests.colours import in_adobe, in_hlg, in_p3, in_pq, picture
from tests.core.test_images import NOISE, saved, turned
from tests.projects import scene_project

# Ripe, half ripe, unripe, shade and sky.
FRUIT = np.array([(200, 40, 30), (215, 130, 45), (110, 160, 60), (30, 35, 30), (140, 170, 210)])
SWATCHES = FRUIT[None].repeat(32, axis=0).repeat(32, axis=1)
SPACES = {"P3": (in_p3, 12, 13), "HLG": (in_hlg, 9, 18), "PQ": (in_pq, 9, 16)}


def error(pixels):
    step = pixels.shape[1] // len(FRUIT)
    return abs(pixels[len(pixels) // 2, step // 2 :: step] - FRUIT).max()


def as_heic(image, **options):
    file = io.BytesIO()
    pillow_heif.from_pillow(image).save(file, quality=95, **options)
    return file.getvalue()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIC"])
@pytest.mark.parametrize(
    ("encode", "profile"),
    [(in_p3, colours.DISPLAY_P3), (in_adobe, colours.ADOBE_RGB)],
    ids=["P3", "Adobe"],
)
def test_an_embedded_profile_is_applied(format, encode, profile):
    image = picture(encode(SWATCHES))
    assert error(np.asarray(image)) > 14
    if format == "HEIC":
        data = as_heic(image, icc_profile=profile)
    else:
        data = saved(image, format, icc_profile=profile, quality=95 if format != "TIFF" else None)
    assert error(decode(data)) <= 4
    assert error(decode(data, 40)) <= 4
    assert error(decode(portable(data)[0])) <= 4


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("format", ["HEIC", "10-bit HEIC", "AVIF", "PNG"])
def test_code_points_are_applied(format, space):
    encode, primaries, transfer = SPACES[space]
    signal = encode(SWATCHES)
    named = {"color_primaries": primaries, "transfer_characteristics": transfer}
    if format == "HEIC":
        data = as_heic(picture(signal), **named)
    elif format == "10-bit HEIC":
        file, deep = io.BytesIO(), (signal * 65535).round().astype("<u2").tobytes()
        pillow_heif.from_bytes("RGB;16", (160, 32), deep).save(file, quality=95, **named)
        data = file.getvalue()
    elif format == "AVIF":
        data = saved(picture(signal), "AVIF", quality=100)
        data = data.replace(b"nclx\0\1\0\x0d", b"nclx" + bytes([0, primaries, 0, transfer]))
    else:
        chunks = PngImagePlugin.PngInfo()
        chunks.add(b"cICP", bytes([primaries, transfer, 0, 1]))
        data = saved(picture(signal), "PNG", pnginfo=chunks, icc_profile=colours.SRGB)
    # One 8-bit step of PQ is up to three of sRGB, and coding as YCbCr adds a step.
    assert error(decode(data)) <= (8 if space == "PQ" else 4)


def test_a_profile_that_names_an_hdr_space_is_taken_at_its_word():
    assert error(decode(saved(picture(in_pq(SWATCHES)), "PNG", icc_profile=colours.TAGGED_PQ))) <= 4


@pytest.mark.parametrize("byte_order", ["<", ">"])
def test_a_camera_names_adobe_rgb_in_its_exif(byte_order):
    exif = Image.Exif()
    exif.endian = byte_order
    exif[ExifTags.IFD.Exif] = {ExifTags.IFD.Interop: {ExifTags.Interop.InteropIndex: "R03"}}
    assert error(decode(saved(picture(in_adobe(SWATCHES)), "JPEG", exif=exif, quality=95))) <= 4


def test_highlights_keep_their_hue_and_their_order():
    red = np.full((1, 4, 3), FRUIT[0])
    signal = in_hlg(red, exposure=np.reshape([1, 2, 3, 5], (1, 4, 1)))
    [pixels] = colour.from_code_points(9, 18, 16)((signal * 65535).round().astype(np.uint16))
    light = colours.linear(pixels)
    assert (np.diff(light[:, 0]) > 0).all()
    assert light[:, 1] / light[:, 0] == pytest.approx([0.0367] * 4, abs=0.002)


@pytest.mark.parametrize(
    ("mode", "value", "format", "profile", "grey"),
    [
        ("L", 55, "JPEG", colours.LINEAR_GREY, 128),
        ("LA", (55, 255), "PNG", colours.LINEAR_GREY, 128),
        ("I;16", 55 * 257, "PNG", colours.LINEAR_GREY, 128),
        ("CMYK", (0, 0, 0, 0), "JPEG", colours.GREY_INKS, 255),
        ("RGBA", (255, 0, 0, 0), "PNG", colours.DISPLAY_P3, 255),
        # Damaged, or for another kind of picture.
        ("RGB", (55, 55, 55), "JPEG", colours.DISPLAY_P3[:100], 55),
        ("RGB", (55, 55, 55), "JPEG", colours.LINEAR_GREY, 55),
        ("RGB", (55, 55, 55), "JPEG", colours.GREY_INKS, 55),
        ("CMYK", (0, 0, 0, 200), "JPEG", colours.DISPLAY_P3, 55),
    ],
    ids=range(9),
)
def test_profiles_of_other_modes(mode, value, format, profile, grey):
    pixels = decode(saved(Image.new(mode, (8, 8), value), format, icc_profile=profile))
    assert pixels[4, 4].tolist() == pytest.approx([grey] * 3, abs=1)


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_inks_print_as_their_profile_says(format):
    cyan = Image.new("CMYK", (8, 8), (255, 0, 0, 0))
    assert decode(saved(cyan, format))[4, 4].tolist() == [0, 255, 255]
    assert np.ptp(decode(saved(cyan, format, icc_profile=colours.GREY_INKS), 4)[2, 2]) <= 1


def test_the_quick_way_gives_the_colours_of_little_cms():
    for profile in colours.DISPLAY_P3, colours.ADOBE_RGB:
        opened = colour.ImageCms.getOpenProfile(io.BytesIO(profile))
        quick, exact = colour.from_profile(profile, "RGB"), colour._by_lcms(opened, "RGB")
        assert quick.func is colour._through_light
        assert abs(quick(NOISE).astype(int) - exact(NOISE)).max() <= 2


def test_any_other_curve_is_applied_too():
    profile = colours.rgb_profile(colours.P3_COLORANTS, colours.gamma(1.8))
    image = colours.converted(picture(SWATCHES / 255), profile)
    assert error(decode(saved(image, "PNG", icc_profile=profile))) <= 2


def test_srgb_is_left_untouched(tmp_path):
    assert colour.from_profile(colours.SRGB, "RGB") is None
    assert colour.from_code_points(1, 13) is colour.from_code_points(2, 2) is None
    (tmp_path / "plain.png").write_bytes(saved(Image.fromarray(NOISE), "PNG"))
    code = (
        "import sys; from punnet.core.images import decode; decode(open('plain.png', 'rb').read())"
    )
    code += "; sys.exit('punnet.core.colour' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=False).returncode == 0


def test_a_large_turned_photo_is_converted_as_a_small_one_is(monkeypatch):
    data = saved(Image.fromarray(NOISE), "PNG", icc_profile=colours.DISPLAY_P3, exif=turned(6))
    whole = decode(data)
    monkeypatch.setattr("punnet.core.images.LARGE_PIXELS", 100)
    monkeypatch.setattr(colour, "_STRIP_PIXELS", 640)
    assert np.array_equal(decode(data), whole)


@pytest.mark.parametrize("space", SPACES)
def test_a_look_stored_before_colours_were_managed_still_finds_copies(space):
    pixels = generate_scene(0).pixels
    assert is_copy(look_of(np.asarray(picture(SPACES[space][0](pixels)))), look_of(pixels))


@pytest.mark.parametrize(
    ("encode", "primaries", "transfer", "matrix"),
    [(in_hlg, 9, 18, 9), (in_pq, 9, 16, 9), (in_p3, 12, 1, 1), (lambda rgb: rgb / 255, 1, 1, 1)],
    ids=["HLG", "PQ", "P3", "BT.709"],
)
def test_a_video_keeps_its_colours(tmp_path, encode, primaries, transfer, matrix):
    """Ten-bit HEVC of limited range, as phones record."""
    signal, (of_red, of_blue) = encode(SWATCHES), {9: (0.2627, 0.0593), 1: (0.2126, 0.0722)}[matrix]
    luma = signal @ (of_red, 1 - of_red - of_blue, of_blue)
    blue, red = (signal[..., 2] - luma) / (1 - of_blue), (signal[..., 0] - luma) / (1 - of_red)
    planes = 64 + 876 * luma, 512 + 448 * blue[::2, ::2], 512 + 448 * red[::2, ::2]
    frame = av.VideoFrame(160, 32, "yuv420p10le")
    for plane, values in zip(frame.planes, planes, strict=True):
        rows = np.frombuffer(plane, "<u2").reshape(plane.height, -1)
        rows[:, : plane.width] = values.round()
    with av.open(tmp_path / "a.mov", "w") as container:
        options = {"x265-params": "lossless=1:bframes=0:log-level=none"}
        stream = container.add_stream("libx265", rate=1, options=options)
        stream.width, stream.height, stream.pix_fmt = 160, 32, "yuv420p10le"
        coder = stream.codec_context
        coder.color_primaries, coder.color_trc, coder.colorspace = primaries, transfer, matrix
        container.mux([*stream.encode(frame), *stream.encode()])
    [(_, pixels)] = sample_video(tmp_path / "a.mov")
    assert error(pixels) <= 3


def test_the_pages_show_the_colours_that_the_models_see(tmp_path):
    project = scene_project(tmp_path, 0)
    picture(in_p3(SWATCHES)).save(tmp_path / "a.png", icc_profile=colours.DISPLAY_P3)
    project.import_(tmp_path / "a.png")
    shown = Image.open(io.BytesIO(project.pictures.region(1, 160)))
    assert "icc_profile" not in shown.info  # so a browser takes it for sRGB
    assert error(np.asarray(shown)) <= 4
    assert error(OpenPhoto(tmp_path / "a.png").pixels()) <= 2
