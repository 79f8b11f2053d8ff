"""A few of an import's photos with their boxes, for checking the plan by eye."""

from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass

from punnet.core.boxes import Box
from punnet.core.errors import BadPhoto
from punnet.core.images import decode, encode_jpeg, read_frame
from punnet.formats.incoming import IncomingPhoto

_COUNT, _SIDE, _MAX_BOXES = 4, 480, 300


@dataclass(frozen=True, slots=True)
class SampleBox:
    xyxy: Box
    class_name: str


@dataclass(frozen=True, slots=True)
class Sample:
    """`picture` is a small JPEG as a data URL. Boxes are in the photo's `width` × `height`."""

    name: str
    picture: str
    width: int
    height: int
    boxes: list[SampleBox]


def samples_of(photos: list[IncomingPhoto], doubted: set[str]) -> list[Sample]:
    """Photos that between them show the `doubted` classes first, and then the others."""
    shows = {
        at: {one.class_name for one in photo.fruit}
        for at, photo in enumerate(photos)
        if photo.fruit
    }
    seen: set[str] = set()
    found: list[Sample] = []
    for turn in range(min(_COUNT, len(shows))):
        spread = len(photos) * turn // _COUNT
        at = max(
            shows,
            key=lambda at: (len(new := shows[at] - seen) + 9 * len(new & doubted), at >= spread),
        )
        seen |= shows.pop(at)
        with suppress(BadPhoto):  # The report names it.
            found.append(_sample(photos[at]))
    return found


def _sample(photo: IncomingPhoto) -> Sample:
    frame, small = read_frame(photo.path), encode_jpeg(decode(photo.path, _SIDE), 75)
    boxes = [SampleBox(one.xyxy, one.class_name) for one in (photo.fruit or ())[:_MAX_BOXES]]
    picture = f"data:image/jpeg;base64,{b64encode(small).decode()}"
    return Sample(photo.name, picture, frame.width, frame.height, boxes)
