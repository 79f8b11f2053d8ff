"""Writes COCO twice, since its readers disagree on where a label file and its photos lie.

`SPLIT.json` names photos from the export's folder. Datumaro, and so CVAT, reads only
`annotations/instances_SPLIT.json`, which names them from `images/SPLIT/`. Each file ends in its own
checksum, which shows on their return which of the two was edited.
"""

import hashlib
import json
import posixpath
import re
from collections import deque
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from punnet.core.labelled import LabelledFruit, LabelledPhoto
from punnet.core.masks import Bitmap
from punnet.formats.bad_labels import BadLabel, readable
from punnet.formats.files.source import MAX_JSON_MB, Source
from punnet.formats.outgoing import INCOMPLETE, Outgoing
from punnet.formats.shapes.rle import encode_rle
from punnet.formats.stamps import STAMP

# Small enough to be read back, whether it holds boxes or outlines.
FILE_BYTES = 180 * 2**20

_CHECKSUM = b', "punnet_checksum": "'
_COPY = re.compile(rf"(.*/)?annotations/instances_(?:{INCOMPLETE}_)?([^/]+\.json)")


def write(outgoing: Outgoing) -> None:
    """A huge split is continued in `SPLIT-2.json` and so on."""
    (outgoing.folder / "annotations").mkdir()
    for split, photos in outgoing.splits.items():
        waiting, parts = deque(enumerate(photos.items(), 1)), count(1)
        while waiting:
            name = f"{split}-{part}" if (part := next(parts)) > 1 else split
            # Datumaro searches subfolders too, and keeps one file of each name.
            subset = (
                name if all(one.complete for one in photos.values()) else f"{INCOMPLETE}_{name}"
            )
            images, own, copied = _take(waiting, outgoing)
            _save(outgoing, Path(f"{name}.json"), f"images/{split}/", images, own)
            folder = "" if subset == split else f"{split}/"
            _save(outgoing, Path(f"annotations/instances_{subset}.json"), folder, images, copied)


def take_spare_copies(source: Source) -> None:
    """Of an export's two files for a split, take one that nobody edited, so the other is read."""
    for name in source.label_files(".json"):
        if not source.chosen and (found := _COPY.fullmatch(name)):
            pair = (name, posixpath.join(found[1] or "", found[2]))
            if pair[1] in source.unread:
                with suppress(BadLabel):  # Reading it will name the cause.
                    if spare := next((one for one in pair if _is_unedited(source, one)), None):
                        source.take(spare, "spare copy")


def _is_unedited(source: Source, name: str) -> bool:
    with readable():
        body, _, ending = source.sized(name, MAX_JSON_MB).read_bytes().rpartition(_CHECKSUM)
    return ending.startswith(hashlib.sha256(body).hexdigest().encode())


def _take(
    waiting: deque[tuple[int, tuple[str, LabelledPhoto]]], outgoing: Outgoing
) -> tuple[list[dict[str, Any]], list[str], list[str]]:
    """A file's worth of the `waiting` photos, and their annotations for each of the two files."""
    images: list[dict[str, Any]] = []
    own: list[str] = []
    copied, size = [], 0
    while waiting and size < FILE_BYTES:
        number, (name, photo) = waiting.popleft()
        about = {"id": number, "file_name": name, "width": photo.width, "height": photo.height}
        images.append(about | {"complete": photo.complete})
        size += len(json.dumps(images[-1]))
        for fruit in photo.fruit:
            row: dict[str, Any] = {"id": len(own) + 1, "image_id": number}
            row |= {"category_id": outgoing.classes.index(fruit) + 1} | _shape(fruit, photo)
            stamp = {STAMP: fruit.stamp} if fruit.stamp else {}
            own.append(json.dumps(row | {"attributes": fruit.grades} | stamp))
            # Datumaro keeps nothing of ours that lies outside `attributes`.
            copied.append(json.dumps(row | {"attributes": fruit.grades | stamp}))
            size += len(own[-1])
    return images, own, copied


def _save(
    outgoing: Outgoing, name: Path, folder: str, images: list[dict[str, Any]], rows: list[str]
) -> None:
    """ASCII only, since pycocotools opens the file in the system's encoding."""
    names = enumerate(outgoing.classes.names, 1)
    head = {
        "info": {"description": "Exported from Punnet"},
        "licenses": [],
        "categories": [{"id": number, "name": name} for number, name in names],
        "images": [image | {"file_name": folder + image["file_name"]} for image in images],
    }
    body = f'{json.dumps(head)[:-1]}, "annotations": [{",".join(rows)}]'.encode("ascii")
    with (outgoing.folder / name).open("wb") as file:
        file.writelines((body, _CHECKSUM, hashlib.sha256(body).hexdigest().encode(), b'"}'))


def _shape(fruit: LabelledFruit, photo: LabelledPhoto) -> dict[str, Any]:
    x1, y1, x2, y2 = map(float, fruit.xyxy)
    segmentation: object = []
    if isinstance(fruit.mask, Bitmap):
        segmentation = encode_rle(fruit.mask, photo.width, photo.height)
    elif fruit.mask:
        segmentation = fruit.mask.polygons
    bitmap = fruit.mask.bitmap() if fruit.mask else None
    return {
        "bbox": [round(side, 6) for side in (x1, y1, x2 - x1, y2 - y1)],
        "area": sum(bitmap.runs[1::2]) if bitmap else round((x2 - x1) * (y2 - y1), 6),
        "segmentation": segmentation,
        "iscrowd": 0,
    }
