"""Picks the frames of a video that are worth scoring, and makes a small copy that browsers play.

A frame is picked for each stretch that the camera moves, not for each stretch of time. So a slow
walk gives the same views of a row as a quick one, and a pause costs little.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from punnet.core.crops import resize
from punnet.core.errors import BadPhoto, PunnetError
from punnet.core.images import Pixels, encode_jpeg
from punnet.core.progress import OnProgress, Progress
from punnet.core.video import Video, open_video

if TYPE_CHECKING:
    from av import VideoFrame

_LOOKS_PER_SECOND = 16
# A stretch ends when the picture has moved by this share of itself, or its parts have moved apart,
# as they do when the camera comes closer, or by the clock.
_STRETCH, _STRAIN, _LONGEST_SECONDS = 0.1, 0.04, 1.0
_NEAR_SHARE = 0.75
_COPY_SIDE, _FLOW_SIDE, _GRID = 640, 160, 7
_QUALITY = 92
_MILLISECOND = Fraction(1, 1000)


class Footage(NamedTuple):
    """The picked `frames`, each with its second. `damage` says why they end before the video."""

    frames: dict[Path, float]
    recorded: datetime | None
    damage: str | None


class _Look(NamedTuple):
    sharpness: float
    second: float
    frame: "VideoFrame"


def read_footage(path: Path, folder: Path, copy: Path, on_progress: OnProgress) -> Footage:
    """Writes the frames into `folder`. Raises BadPhoto if there is not even one."""
    frames: dict[Path, float] = {}
    recorded = damage = None
    try:
        with _copying(copy) as add_to_copy, open_video(path) as video:
            recorded = video.recorded
            for _, second, frame in _sharpest_of_each_stretch(video, add_to_copy):
                file = folder / f"{len(frames):06}.jpg"
                with _room_for(file):
                    file.write_bytes(encode_jpeg(video.upright(frame), _QUALITY))
                frames[file] = second
                on_progress(Progress(f"Reading {path.name}", second, max(video.length, second, 1)))
    except BadPhoto as error:
        if not frames:
            raise
        damage = str(error)
    return Footage(frames, recorded, damage)


def _sharpest_of_each_stretch(
    video: Video, add_to_copy: Callable[[float, Pixels], None]
) -> Iterator[_Look]:
    """The first frame and the last are picked too, for the fruit at the ends of the row."""
    best = last = before = None
    still = np.zeros(_GRID**2, np.complex64)
    moved, began = still, -_LONGEST_SECONDS
    try:
        for second, frame in video.frames(every=False):
            if last and second < last.second + 1 / _LOOKS_PER_SECOND:
                continue
            small = video.upright(frame, _COPY_SIDE)
            add_to_copy(second, small)
            grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
            last = _Look(sharpness(np.asarray(grey, np.uint8)), second, frame)
            best = last if best is None or last.sharpness > best.sharpness else best
            now = resize(np.asarray(grey, np.uint8), _FLOW_SIDE, _FLOW_SIDE)
            moved, before = moved + (0 if before is None else _flow(before, now)), now
            if _is_far(moved) or second - began >= _LONGEST_SECONDS:
                yield best
                best, moved, began = None, still, second
    except Exception:
        yield from [best] if best else ()  # What was read before the damage still counts.
        raise
    if best and last:
        yield from (best,) if best is last else (best, last)


def sharpness(grey: Pixels) -> float:
    """How much fine detail there is in the blurrier direction, since a move smears only one."""
    slopes = (cv2.Sobel(grey, cv2.CV_16S, 2 * x, 2 - 2 * x, ksize=1) for x in (0, 1))
    return min(cv2.norm(one, cv2.NORM_L1) for one in slopes) / grey.size


def _flow(before: Pixels, after: Pixels) -> NDArray[np.complex64]:
    """How each point of a grid moved, as x + iy in shares of the picture. 0 where it is blank."""
    steps = (np.arange(_GRID, dtype=np.float32) + 0.5) * _FLOW_SIDE / _GRID
    starts = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, starts, starts.copy(), winSize=(15, 15)
    )
    return np.asarray((ends - starts) * found / _FLOW_SIDE, np.float32).view(np.complex64).ravel()


def _is_far(moved: NDArray[np.complex64]) -> bool:
    """Whether the near plants have moved on, or the picture has changed its shape."""
    if not len(moved := moved[moved != 0]):
        return False
    common = np.median(moved.real) + 1j * np.median(moved.imag)
    quick, apart = np.quantile(abs(np.array([moved, moved - common])), _NEAR_SHARE, axis=1)
    return bool(quick >= _STRETCH or apart >= _STRAIN)


@contextmanager
def _copying(file: Path) -> Iterator[Callable[[float, Pixels], None]]:
    """H.264 in MP4, upright and not HDR. Browsers often can't play a phone's own HEVC."""
    import av

    with _room_for(file), av.open(file, "w", "mp4", options={"movflags": "faststart"}) as copy:
        stream = copy.add_stream("h264", options={"preset": "ultrafast", "crf": "28", "g": "32"})
        stream.codec_context.time_base = _MILLISECOND
        stream.codec_context.thread_count = 1

        def add(second: float, pixels: Pixels) -> None:
            if not stream.codec_context.is_open:
                stream.height, stream.width = pixels.shape[:2]
            planes = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2YUV_I420), np.uint8)
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.pts, frame.time_base = round(second / _MILLISECOND), _MILLISECOND
            with _room_for(file):
                copy.mux(stream.encode(frame))

        try:
            yield add
        finally:
            with suppress(av.FFmpegError):
                copy.mux(stream.encode() if stream.codec_context.is_open else [])


@contextmanager
def _room_for(file: Path) -> Iterator[None]:
    """A full disk must not pass for a damaged video."""
    try:
        yield
    except OSError as error:
        raise PunnetError(
            f"A video's frames can't be written to {file.parent}: {error.strerror}. Make room."
        ) from None
