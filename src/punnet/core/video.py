"""Samples a video into photos."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from punnet.core.errors import BadPhoto
from punnet.core.images import Pixels

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm"})
MAX_FRAMES = 1000
MAX_SECONDS = 2 * 3600
_MAX_FRAME_PIXELS = 8192 * 4320
# FFmpeg goes by content, and its playlist formats would open other files and addresses.
_OPTIONS = {"format_whitelist": "mov,avi,matroska"}


def sample_video(path: Path) -> Iterator[tuple[int, Pixels]]:
    """Each second's first frame as upright sRGB, with that second; at most about `MAX_FRAMES`.

    A truncated video raises BadPhoto only at its end, so use no frame before then.
    """
    import av

    try:
        with path.open("rb") as file, av.open(file, "r", container_options=_OPTIONS) as container:
            yield from _sampled(container)
    except av.FFmpegError as error:
        raise BadPhoto(
            f"damaged, or not an MP4, MOV, AVI, MKV or WebM video: {error.strerror}"
        ) from None
    except OSError as error:
        raise BadPhoto(error.strerror) from None


def _sampled(container: "InputContainer") -> Iterator[tuple[int, Pixels]]:
    stream = container.streams.best("video")
    if stream is None or stream.codec_context is None:
        raise BadPhoto("it holds no video that can be decoded")
    video = container.streams.video[container.streams.video.index(stream)]
    length = (container.duration or 0) / 1e6
    if length > MAX_SECONDS or video.width * video.height > _MAX_FRAME_PIXELS:
        raise BadPhoto("the video is over the limit of two hours or of 8K; cut or shrink it")
    video.thread_type = "AUTO"
    step = max(1, math.ceil(length / MAX_FRAMES))
    start, due, reached = None, 0, 0.0
    for packet in container.demux():
        if packet.is_corrupt:
            raise BadPhoto("damaged: the video is truncated")
        if packet.pts is not None:  # Sound counts, for it may outlast the picture.
            reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        for frame in video.decode(packet) if packet.stream.index == video.index else ():
            if frame.pts is None:
                continue
            start = frame.time if start is None else start
            if (second := int(frame.time - start + 1e-3)) < due:
                continue
            if second // step > MAX_FRAMES:
                raise BadPhoto("the video runs past the length it states; save it again")
            due = (second // step + 1) * step
            yield second, _upright(frame, float(video.sample_aspect_ratio or 1))
    if start is None or reached < length - 1:
        raise BadPhoto(f"damaged: the video is truncated at {reached:.0f} of {length:.0f} seconds")


def _upright(frame: "VideoFrame", pixel_shape: float) -> Pixels:
    from punnet.core.colour import from_code_points

    width = round(frame.width * min(max(pixel_shape, 0.25), 4))
    to_srgb = from_code_points(frame.color_primaries, frame.color_trc, bits=16)
    signal = frame.to_ndarray(format="rgb48le" if to_srgb else "rgb24", width=width)
    pixels = to_srgb(signal) if to_srgb else np.asarray(signal, np.uint8)
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
