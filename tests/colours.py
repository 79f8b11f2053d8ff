"""Colour spaces worked out from their standards, to write test pictures in."""

import io
import struct

import numpy as np
from PIL import Image, ImageCms

# Linear sRGB to each space's linear RGB, from CSS Color 4 and ITU-R BT.2087.
TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
TO_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
TO_ADOBE = np.array([[0.7151, 0.2849, 0], [0, 1, 0], [0, 0.0412, 0.9588]])

_D50 = (0.9642, 1, 0.8249)


def linear(srgb):
    signal = np.asarray(srgb) / 255
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def in_p3(srgb):
    light = linear(srgb) @ TO_P3.T
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def in_adobe(srgb):
    return (linear(srgb) @ TO_ADOBE.T) ** (1 / 2.2)


def in_hlg(srgb, exposure=1):
    """With white at 75% of the signal."""
    light = linear(srgb) @ TO_2020.T * 0.265 * exposure
    high = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-9)) + 0.55991073
    return np.where(light <= 1 / 12, np.sqrt(3 * light), high)


def in_pq(srgb):
    """With white at 203 nits."""
    power = (linear(srgb) @ TO_2020.T * 0.0203) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def picture(signal):
    """From (H, W, 3) or (H, W) values of 0 to 1."""
    return Image.fromarray((np.asarray(signal) * 255).round().astype(np.uint8))


def converted(image, profile):
    """An sRGB picture in the space of an ICC profile, by Little CMS."""
    return ImageCms.profileToProfile(image, ImageCms.createProfile("sRGB"), io.BytesIO(profile))


def _numbers(kind, *values):
    return kind + struct.pack(f">{len(values)}i", *(round(one * 65536) for one in values))


def _profile(space, tags, kind=b"mntr", joins=b"XYZ "):
    tags = {b"wtpt": _numbers(b"XYZ \0\0\0\0", *_D50), **tags}
    table, body, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for name, data in tags.items():
        table += name + struct.pack(">II", start + len(body), len(data))
        body += data + bytes(-len(data) % 4)
    head = struct.pack(">I4x4s", start + len(body), b"\4\0\0\0") + kind + space + joins
    head += bytes(12) + b"acsp" + bytes(28) + _numbers(b"", *_D50) + bytes(48)
    return head + table + body


def rgb_profile(colorants, curve, **more):
    tags = {name.encode(): data for name, data in more.items()}
    for letter, xyz in zip((b"r", b"g", b"b"), colorants, strict=True):
        tags |= {letter + b"XYZ": _numbers(b"XYZ \0\0\0\0", *xyz), letter + b"TRC": curve}
    return _profile(b"RGB ", tags)


def gamma(power):
    return _numbers(b"para" + bytes(8), power)


def _inks():
    """A press whose paper is white, and whose every ink prints the grey of L* 50."""
    ramps = bytes(range(256))
    corners = bytes([255, 128, 128] + [128, 128, 128] * 15)
    table = _numbers(b"mft1\0\0\0\0\4\3\2\0", *np.eye(3).ravel()) + ramps * 4 + corners + ramps * 3
    return _profile(b"CMYK", {b"A2B0": table, b"A2B1": table}, b"prtr", b"Lab ")


_SRGB_CURVE = _numbers(b"para\0\0\0\0\0\3\0\0", 2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
P3_COLORANTS = [
    (0.51512, 0.2412, -0.00105),
    (0.29198, 0.69225, 0.04189),
    (0.1571, 0.06657, 0.78407),
]
_ADOBE = [(0.60974, 0.31111, 0.01947), (0.20528, 0.62567, 0.06087), (0.14919, 0.06322, 0.74457)]

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
DISPLAY_P3 = rgb_profile(P3_COLORANTS, _SRGB_CURVE)
ADOBE_RGB = rgb_profile(_ADOBE, gamma(2.2))
TAGGED_PQ = rgb_profile(P3_COLORANTS, _SRGB_CURVE, cicp=b"cicp\0\0\0\0\x09\x10\0\1")
LINEAR_GREY = _profile(b"GRAY", {b"kTRC": gamma(1)})
GREY_INKS = _inks()
