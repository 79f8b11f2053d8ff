"""Writes COCO twice, since its readers disagree on where a label file and its photos lie.

`SPLIT.json` names photos from the export's folder. Datumaro, and so CVAT, reads only
`annotations/instances_SPLIT.json`, which names them from `images/SPLIT/`. Each file ends in its own
checksum, which shows on their return which of the two was edited.
"""

import hashlib
import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from more_itertools import peekable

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
        waiting, parts = peekable(enumerate(photos.items(), 1)), count(1)
        while waiting:
            name = f"{split}-{part}" if (part := next(parts)) > 1 else split
            # Datumaro searches subfolders too, and keeps one file of each name.
            subset = name if outgoing.complete else f"{INCOMPLETE}_{name}"
            with (
                TemporaryFile(dir=outgoing.folder) as own,
                TemporaryFile(dir=outgoing.folder) as copied,
            ):
                images = _take(waiting, outgoing, own, copied)
                _save(outgoing, Path(f"{name}.json"), f"images/{split}/", images, own)
                folder, copy = "" if subset == split else f"{split}/", f"instances_{subset}.json"
                _save(outgoing, Path("annotations", copy), folder, images, copied)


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
    waiting: Iterator[tuple[int, tuple[str, LabelledPhoto]]],
    outgoing: Outgoing,
    own: IO[bytes],
    copied: IO[bytes],
) -> list[dict[str, Any]]:
    """A file's worth of the `waiting` photos. Writes their annotations for each of the two files.

    Those are ASCII only, since pycocotools opens the file in the system's encoding.
    """
    images, ids, size = [], count(1), 0
    for number, (name, photo) in waiting:
        about = {"id": number, "file_name": name, "width": photo.width, "height": photo.height}
        images.append(about | {"complete": photo.complete})
        size += len(json.dumps(images[-1]))
        for fruit in photo.fruit:
            row: dict[str, Any] = {"id": next(ids), "image_id": number}
            row |= {"category_id": outgoing.classes.index(fruit) + 1} | _shape(fruit, photo)
            shared = "," * (row["id"] > 1) + json.dumps(row)[:-1] + ", "
            stamp = {STAMP: fruit.stamp} if fruit.stamp else {}
            ending = json.dumps({"attributes": fruit.grades} | stamp)[1:]
            size += own.write((shared + ending).encode())
            # Datumaro keeps nothing of ours that lies outside `attributes`.
            copied.write((shared + json.dumps({"attributes": fruit.grades | stamp})[1:]).encode())
        if size >= FILE_BYTES:
            break
    return images


def _save(
    outgoing: Outgoing, name: Path, folder: str, images: list[dict[str, Any]], rows: IO[bytes]
) -> None:
    names = enumerate(outgoing.classes.names, 1)
    head = {
        "info": {"description": "Exported from Punnet"},
        "licenses": [],
        "categories": [{"id": number, "name": name} for number, name in names],
        "images": [image | {"file_name": folder + image["file_name"]} for image in images],
    }
    opening, checksum = f'{json.dumps(head)[:-1]}, "annotations": ['.encode(), hashlib.sha256()
    rows.seek(0)
    with (outgoing.folder / name).open("wb") as file:
        for piece in chain([opening], iter(partial(rows.read, 2**20), b""), [b"]"]):
            file.write(piece)
            checksum.update(piece)
        file.writelines((_CHECKSUM, checksum.hexdigest().encode(), b'"}'))


def _shape(fruit: LabelledFruit, photo: LabelledPhoto) -> dict[str, Any]:
    x1, y1, x2, y2 = map(float, fruit.xyxy)
    segmentation: object = []
    if isinstance(fruit.mask, Bitmap):
        segmentation = encode_rle(fruit.mask, photo.width, photo.height)
    elif fruit.mask:
        segmentation = fruit.mask.polygons
    return {
        "bbox": [round(side, 6) for side in (x1, y1, x2 - x1, y2 - y1)],
        "area": (fruit.mask and fruit.mask.area) or round((x2 - x1) * (y2 - y1), 6),
        "segmentation": segmentation,
        "iscrowd": 0,
    }
