"""Writes small videos for tests."""

import av
import numpy as np

from punnet.platform.demo.greenhouse import generate_scene


def write_video(path, frames, rate=2, rotation=0, codec="mpeg4", **options):
    """`frames` are (H, W, 3) RGB; players turn them `rotation` degrees anticlockwise."""
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, rate=rate)
        stream.height, stream.width = frames[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    return path


def walk_along(seeds, places):
    """The frames of a camera at these places along generated scenes, and the scenes' fruit."""
    scenes = [generate_scene(seed, 320, 256) for seed in seeds]
    row = np.hstack([scene.pixels for scene in scenes])
    frames = [np.ascontiguousarray(row[:, x : x + 320]) for x in places]
    return frames, [one for scene in scenes for one in scene.fruit]
