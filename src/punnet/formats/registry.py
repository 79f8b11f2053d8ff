"""Every format. A new one is a module with `read` and `write`, and a line here for each."""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from punnet.formats import yolo
from punnet.formats.bad_labels import BadLabel
from punnet.formats.files.source import Source
from punnet.formats.incoming import IncomingPhoto
from punnet.formats.outgoing import Outgoing
from punnet.formats.sheets import dataset as table_dataset
from punnet.formats.tools import (
    coco,
    coco_export,
    cvat,
    labelme,
    labelstudio,
    labelstudio_tasks,
    voc,
)

Reader = Callable[[Source], Iterable[IncomingPhoto]]


@dataclass(frozen=True, slots=True)
class Writer:
    """`write` adds the labels, once the photos are in `photo_folder`.

    Only a format that can tell a crop from a whole photo `takes_crops`.
    """

    write: Callable[[Outgoing], None]
    photo_folder: str = "images/{split}"
    takes_crops: bool = False


WRITERS = {
    "coco": Writer(coco_export.write),
    "yolo": Writer(yolo.write),
    "voc": Writer(voc.write, voc.PHOTO_FOLDER),
    "cvat": Writer(cvat.write),
    "labelme": Writer(labelme.write),
    "labelstudio": Writer(labelstudio_tasks.write),
    "csv": Writer(table_dataset.writer(".csv"), takes_crops=True),
    "xlsx": Writer(table_dataset.writer(".xlsx"), takes_crops=True),
    "parquet": Writer(table_dataset.writer(".parquet"), takes_crops=True),
}

# A reader takes the files it knows out of `Source.unread` and yields the photos they cover.
_READERS: dict[str, Reader] = {"yolo": yolo.read, "voc": voc.read, "cvat": cvat.read}
_JSON_READERS = {
    "coco": (coco.recognises, coco.read),
    "labelme": (labelme.recognises, labelme.read),
    "labelstudio": (labelstudio.recognises, labelstudio.read),
}
_TABLE_READERS: dict[str, Reader] = {
    "csv": table_dataset.reader(".csv", ".tsv", ".txt"),
    "xlsx": table_dataset.reader(".xlsx"),
    "parquet": table_dataset.reader(".parquet"),
}


def read_labels(source: Source) -> Iterator[tuple[str, IncomingPhoto]]:
    """Each photo that a label file covers, with that file's format.

    YOLO and VOC go first to take their sidecars, and tables last to see what the others cover.
    """
    coco_export.take_spare_copies(source)
    for format, read in _READERS.items():
        yield from ((format, photo) for photo in read(source))
    with _without_cycle_collection():
        found = [pair for name in source.label_files(".json") for pair in _read_json(source, name)]
    yield from found
    for format, read in _TABLE_READERS.items():
        yield from ((format, photo) for photo in read(source))


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """Parsed JSON has no cycles, and searching its millions of objects for them is slow."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _read_json(source: Source, name: str) -> Iterator[tuple[str, IncomingPhoto]]:
    try:
        document = source.json(name)
        for format, (recognises, read) in _JSON_READERS.items():
            if recognises(document):
                source.unread.remove(name)
                yield from ((format, photo) for photo in read(source, name, document))
                return
    except BadLabel as error:
        source.unread.discard(name)
        source.report(name, error)
