"""Brings pixels from the colour space that their file names to 8-bit sRGB.

A file names its space by an ICC profile, or by the code points of ITU-T H.273 (CICP, or nclx).
Each function gives None where the pixels are sRGB already.
"""

import io
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

Values = NDArray[np.float64]
# From a signal of 0 to 1 to linear light, in which a white card is 1.
Curve = Callable[[Values], Values]
Conversion = Callable[[NDArray[Any]], NDArray[np.uint8]]

# The xy chromaticities of red, green and blue. White is D65 in all of them.
_SRGB = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06))
_ADOBE = ((0.64, 0.33), (0.21, 0.71), (0.15, 0.06))
_P3 = ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06))
_BT2020 = ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046))
_D65 = (0.3127, 0.329)
_PRIMARIES = {1: _SRGB, 9: _BT2020, 11: _P3, 12: _P3}

# HDR light is kept as it is up to this share of white. All that is brighter shares the rest.
_KNEE = 0.75
# Of 255. Makers' profiles of one space differ by this much.
_SAME_COLOUR = 2
# Converted at a time, so that each step finds the last one's result in the processor's cache.
_STRIP_PIXELS = 65_536


def _srgb(signal: Values) -> Values:
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _adobe(signal: Values) -> Values:
    return np.asarray(signal ** (563 / 256))


def _pq(signal: Values) -> Values:
    """ITU-R BT.2100, with white at BT.2408's 203 nits."""
    root = signal ** (1 / 78.84375)
    ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    return np.asarray(ratio ** (1 / 0.1593017578125) * 10_000 / 203)


def _hlg(signal: Values) -> Values:
    """ITU-R BT.2100's scene light, as a photo would record it, with white at a signal of 0.75."""
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, bright) / 0.26496256


# Players show video of the other transfers, such as BT.709's, with the curve of sRGB.
_CURVES: dict[int, Curve] = {8: np.asarray, 16: _pq, 18: _hlg}
_HDR = (_pq, _hlg)
# From 16-bit linear light to the nearest sRGB value.
_ENCODED = (
    _srgb((np.arange(255) + 0.5) / 255).searchsorted(np.linspace(0, 1, 65_536)).astype(np.uint8)
)


@lru_cache(maxsize=8)
def from_code_points(primaries: int, transfer: int, bits: int = 8) -> Conversion | None:
    """For (H, W, 3) RGB of 8 or 16 `bits`."""
    curve = _CURVES.get(transfer, _srgb)
    corners = _PRIMARIES.get(primaries, _BT2020 if curve in _HDR else _SRGB)
    if (corners, curve) == (_SRGB, _srgb):
        return None
    return _by_matrix(curve, np.linalg.solve(_to_xyz(_SRGB), _to_xyz(corners)), bits)


def from_adobe_rgb() -> Conversion:
    return _by_matrix(_adobe, np.linalg.solve(_to_xyz(_SRGB), _to_xyz(_ADOBE)))


@lru_cache(maxsize=8)
def from_profile(data: bytes, mode: str) -> Conversion | None:
    """For a picture of Pillow's `mode`: (H, W, 4) if that is CMYK, and otherwise (H, W, 3).

    A profile that is damaged, or made for another kind of picture, is ignored, as viewers do.
    """
    try:
        profile = ImageCms.getOpenProfile(io.BytesIO(data))
        if profile.profile.xcolor_space == "GRAY" and Image.getmodebase(mode) == "L":
            shades = _by_lcms(profile, "L")(np.arange(256, dtype=np.uint8)[None])[0, :, 0].copy()
            return lambda pixels: np.asarray(cv2.LUT(pixels, shades), np.uint8)
        if mode == "CMYK":
            return _by_lcms(profile, mode)
        exact = _by_lcms(profile, "RGB")
    except ImageCms.PyCMSError:
        return None
    # An HDR profile names its space in this tag, which Little CMS does not apply.
    if tag := re.search(rb"cicp\0{4}(.)([\x10\x12])", data, re.DOTALL):
        return from_code_points(ord(tag[1]), ord(tag[2]))
    return _quickest_like(exact, profile.profile)


def _quickest_like(exact: Conversion, profile: Any) -> Conversion | None:
    """Little CMS takes longer than decoding does, so use what gives its colours sooner."""
    steps = np.arange(0, 256, 15, dtype=np.uint8)
    samples = np.stack(np.meshgrid(steps, steps, steps), axis=-1).reshape(1, -1, 3)
    wanted = exact(samples).astype(int)
    if abs(samples - wanted).max() <= _SAME_COLOUR:
        return None
    if profile.is_matrix_shaper:
        matrix = np.linalg.solve(_colorants(ImageCms.createProfile("sRGB")), _colorants(profile))
        for quick in (_by_matrix(curve, matrix) for curve in (_srgb, _adobe)):
            if abs(quick(samples) - wanted).max() <= _SAME_COLOUR:
                return quick
    return exact


def _by_lcms(profile: ImageCms.ImageCmsProfile, mode: str) -> Conversion:
    flags = ImageCms.Flags.BLACKPOINTCOMPENSATION
    if mode == "L":  # Its shortcut for grey loses the darkest shades.
        flags |= ImageCms.Flags.NOOPTIMIZE
    intent, srgb = ImageCms.Intent.RELATIVE_COLORIMETRIC, ImageCms.createProfile("sRGB")
    transform = ImageCms.buildTransform(profile, srgb, mode, "RGB", intent, flags)
    return lambda pixels: np.asarray(
        transform.apply(Image.frombytes(mode, pixels.shape[1::-1], pixels.tobytes()))
    )


def _by_matrix(curve: Curve, to_srgb: NDArray[Any], bits: int = 8) -> Conversion:
    light = curve(np.linspace(0, 1, 2**bits))
    table = light.astype(np.float32) if curve in _HDR else (light * 65_535).round().astype("u2")
    return partial(_through_light, table, to_srgb)


def _through_light(table: NDArray[Any], to_srgb: NDArray[Any], pixels: NDArray[Any]) -> Any:
    out = np.empty(pixels.shape, np.uint8)
    rows = max(1, _STRIP_PIXELS // pixels.shape[1])
    for top in range(0, len(pixels), rows):
        # On integers this also clips the colours that sRGB can't show.
        light = cv2.transform(cv2.LUT(pixels[top : top + rows], table), to_srgb)
        if light.dtype == np.float32:
            light = _rolled_off(light)
        cv2.LUT(light, _ENCODED, out[top : top + rows])
    return out


def _rolled_off(light: NDArray[Any]) -> NDArray[np.uint16]:
    """Dims all three channels alike, since clipping each would turn sunlit red into yellow."""
    red, green, blue = cv2.split(light)
    peak = np.maximum(np.maximum(red, green), np.maximum(blue, _KNEE))
    gain = (1 - (1 - _KNEE) ** 2 / (peak + 1 - 2 * _KNEE)) / peak * 65_535
    return np.asarray(cv2.multiply(light, cv2.merge([gain] * 3), dtype=cv2.CV_16U), np.uint16)


def _colorants(profile: Any) -> Values:
    return np.transpose(
        [getattr(profile, f"{one}_colorant")[0] for one in ("red", "green", "blue")]
    )


def _to_xyz(corners: tuple[tuple[float, float], ...]) -> Values:
    """(3, 3) from linear RGB."""
    columns = np.transpose([(x / y, 1, (1 - x - y) / y) for x, y in (*corners, _D65)])
    return np.asarray(columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3]))
