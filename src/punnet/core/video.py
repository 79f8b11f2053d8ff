"""Reads a video's frames as upright sRGB."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from punnet.core.errors import BadPhoto
from punnet.core.images import Pixels

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer
    from av.video.reformatter import VideoReformatter

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm"})
MAX_FRAMES = 1000
MAX_SECONDS = 2 * 3600
_MAX_FRAME_PIXELS = 8192 * 4320
# FFmpeg goes by content, and its playlist formats would open other files and addresses.
_OPTIONS = {"format_whitelist": "mov,avi,matroska"}
# A camera whose clock was never set starts at 1904, 1970 or 2000.
_EARLIEST_YEAR = 2001
_SMOOTH_RATE = 28


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


class Video:
    """An open video of `length` seconds, which is 0 if it doesn't say."""

    def __init__(self, container: "InputContainer") -> None:
        stream = container.streams.best("video")
        if stream is None or stream.codec_context is None:
            raise BadPhoto("it holds no video that can be decoded")
        self._container = container
        self._stream = video = container.streams.video[container.streams.video.index(stream)]
        self.length = (container.duration or 0) / 1e6
        if self.length > MAX_SECONDS or video.width * video.height > _MAX_FRAME_PIXELS:
            raise BadPhoto("the video is over the limit of two hours or of 8K; cut or shrink it")
        video.thread_type = "AUTO"
        # Setting one up takes longer than converting a frame, so each size keeps its own.
        self._converters: dict[int | None, VideoReformatter] = {}

    @property
    def recorded(self) -> datetime | None:
        """Its start in local time. Only Apple's tag names a zone; others get this computer's."""
        tags = self._container.metadata
        for tag, is_local in (("com.apple.quicktime.creationdate", True), ("creation_time", False)):
            with suppress(KeyError, ValueError, OverflowError):
                if (time := datetime.fromisoformat(tags[tag])).year >= _EARLIEST_YEAR:
                    return (time if is_local else time.astimezone()).replace(tzinfo=None)
        return None

    def frames(self, every: bool = True) -> Iterator[tuple[float, "VideoFrame"]]:
        """Each with its second. A truncated video raises BadPhoto only at its end.

        Unless `every` one is wanted, a smooth video's frames that no other builds on are skipped.
        """
        video, start, reached, cut = self._stream, None, 0.0, False
        if not every and (video.average_rate or 0) >= _SMOOTH_RATE:
            video.codec_context.skip_frame = "NONREF"
        for packet in self._container.demux():
            if not (cut := packet.is_corrupt) and packet.pts is not None:
                # Sound counts, for it may outlast the picture.
                end = (packet.pts + (packet.duration or 0)) * packet.time_base
                reached = max(reached, float(end))
            if cut or packet.stream.index == video.index:
                for frame in video.decode(None if cut else packet):
                    if frame.pts is None:
                        continue
                    start = frame.time if start is None else start
                    if frame.time - start > MAX_SECONDS:
                        raise BadPhoto("the video runs past the length it states; save it again")
                    yield frame.time - start, frame
            if cut:
                break
        if cut or start is None or reached < self.length - 1:
            raise BadPhoto(
                f"damaged: the video is truncated at {reached:.0f} of {self.length:.0f} seconds"
            )

    def upright(self, frame: "VideoFrame", long_side: int | None = None) -> Pixels:
        """(H, W, 3) sRGB. With `long_side`, it is no larger than that, and its sides are even."""
        from av.video.reformatter import VideoReformatter

        from punnet.core.colour import from_code_points

        pixel_shape = min(max(float(self._stream.sample_aspect_ratio or 1), 0.25), 4)
        width, height = round(frame.width * pixel_shape), frame.height
        if long_side:
            zoom = min(1, long_side / max(width, height))
            width, height = (2 * max(1, round(side * zoom / 2)) for side in (width, height))
        to_srgb = from_code_points(frame.color_primaries, frame.color_trc, bits=16)
        converter = self._converters.setdefault(long_side, VideoReformatter())
        signal = converter.reformat(frame, width, height, "rgb48le" if to_srgb else "rgb24")
        pixels = to_srgb(signal.to_ndarray()) if to_srgb else signal.to_ndarray()
        return _turned(np.asarray(pixels, np.uint8), round(frame.rotation / 90) % 4)


@contextmanager
def open_video(path: Path) -> Iterator[Video]:
    """Whatever can't be opened or decoded raises BadPhoto."""
    import av

    try:
        with path.open("rb") as file, av.open(file, "r", container_options=_OPTIONS) as container:
            yield Video(container)
    except av.FFmpegError as error:
        raise BadPhoto(
            f"damaged, or not an MP4, MOV, AVI, MKV or WebM video: {error.strerror}"
        ) from None
    except OSError as error:
        raise BadPhoto(error.strerror) from None


def sample_video(path: Path) -> Iterator[tuple[int, Pixels]]:
    """Each second's first frame, with that second; at most about `MAX_FRAMES`.

    A truncated video raises BadPhoto only at its end, so use no frame before then.
    """
    with open_video(path) as video:
        step, due = max(1, math.ceil(video.length / MAX_FRAMES)), 0
        for time, frame in video.frames():
            if (second := int(time + 1e-3)) < due:
                continue
            if second // step > MAX_FRAMES:
                raise BadPhoto("the video runs past the length it states; save it again")
            due = (second // step + 1) * step
            yield second, video.upright(frame)


def _turned(pixels: Pixels, quarters: int) -> Pixels:
    """Anticlockwise. NumPy takes ten times as long to copy a turned picture."""
    import cv2

    ways = (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)
    return np.ascontiguousarray(cv2.rotate(pixels, ways[quarters - 1]) if quarters else pixels)
