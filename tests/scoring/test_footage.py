from datetime import datetime
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from punnet.core.images import decode
from punnet.core.progress import quietly
from punnet.scoring.footage import read_footage
from tests.videos import write_video

ROW = cv2.resize(np.random.default_rng(0).integers(0, 256, (8, 60, 3), np.uint8), None, fx=8, fy=8)


def read(video):
    return read_footage(video, video.parent, video.with_name("copy.mp4"), quietly)


def passing(places):
    return [np.ascontiguousarray(ROW[:, x : x + 96]) for x in places]


def test_frames_are_picked_by_the_way_moved_and_blurred_ones_are_passed_over(tmp_path):
    def picked(frames):
        video = write_video(tmp_path / "a.mp4", frames, 15, codec="h264")
        return [round(15 * second) for second in read(video).frames.values()]

    slow, quick = passing(range(0, 97)), passing(range(0, 97, 2))
    assert [len(picked(slow)), len(picked(quick))] == pytest.approx([11, 11], abs=1)  # in tenths
    quick[1::2] = [cv2.blur(one, (9, 1)) for one in quick[1::2]]
    assert {number % 2 for number in picked(quick)} == {0}


def test_a_phones_upright_hdr_video_of_varying_rate_gets_a_copy_that_browsers_play(tmp_path):
    times = [0, 100, 150, 400, 1500]
    options = {"movflags": "use_metadata_tags"}
    with av.open(tmp_path / "a.mov", "w", options=options) as container:
        container.metadata["com.apple.quicktime.creationdate"] = "2026-07-31T23:30:00+0900"
        stream = container.add_stream("hevc", 30, {"x265-params": "log-level=none"})
        stream.width, stream.height, stream.pix_fmt = 96, 64, "yuv420p10le"
        stream.codec_context.time_base = Fraction(1, 1000)
        stream.codec_context.color_primaries, stream.codec_context.color_trc = 9, 18
        stream.set_display_rotation(-90)
        for time, pixels in zip(times, passing(range(0, 60, 12)), strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    frames, recorded, damage = read(tmp_path / "a.mov")
    assert (recorded, damage) == (datetime(2026, 7, 31, 23, 30), None)
    assert list(frames.values()) == pytest.approx([0, 0.1, 0.4, 1.5])
    with av.open(tmp_path / "copy.mp4") as copy:
        played = list(copy.decode())
        assert (copy.streams[0].codec_context.name, played[0].format.name) == ("h264", "yuv420p")
    assert [frame.time for frame in played] == pytest.approx(list(frames.values()))
    first = decode(next(iter(frames)))
    assert first.shape == (96, 64, 3)
    assert abs(played[0].to_ndarray(format="rgb24") - first.astype(int)).mean() < 15


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_a_cut_off_video_gives_the_frames_before_the_cut(tmp_path, name, options):
    video = write_video(tmp_path / name, passing(range(0, 360, 12)), 3, codec="h264", **options)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    frames, _, damage = read(video)
    assert 1 < max(frames.values()) < 6 and "truncated at" in damage
    with av.open(tmp_path / "copy.mp4") as copy:
        assert len(list(copy.decode())) == len(frames)
