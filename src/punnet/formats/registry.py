"""Every format. A new one is a module with `read` and perhaps `write`, and a line here for each."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from punnet.core.memory import without_cycle_collection
from punnet.formats import yolo
from punnet.formats.bad_labels import BadLabel
from punnet.formats.files.source import Source
from punnet.formats.incoming import IncomingPhoto
from punnet.formats.outgoing import Outgoing
from punnet.formats.pictures import crops, masks
from punnet.formats.sheets import dataset as table_dataset
from punnet.formats.sheets import export as table_export
from punnet.formats.tools import (
    coco,
    coco_export,
    cvat,
    labelme,
    labelstudio,
    labelstudio_tasks,
    via,
    voc,
)
from punnet.formats.unread import name_foreign_lists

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
    "csv": Writer(table_export.writer(".csv"), takes_crops=True),
    "xlsx": Writer(table_export.writer(".xlsx"), takes_crops=True),
    "parquet": Writer(table_export.writer(".parquet"), takes_crops=True),
}

# A reader takes the files it knows out of `Source.unread` and yields the photos they cover.
_READERS: dict[str, Reader] = {
    "yolo": yolo.read,
    "voc": voc.read,
    "cvat": cvat.read,
    "via": via.read_csv,
}
_JSON_READERS = {
    "coco": (coco.recognises, coco.read),
    "labelme": (labelme.recognises, labelme.read),
    "labelstudio": (labelstudio.recognises, labelstudio.read),
    "via": (via.recognises, via.read),
}


def read_labels(
    source: Source, mask_sets: dict[str, list[str]]
) -> Iterator[tuple[str, IncomingPhoto]]:
    """Each photo that some labels cover, with their format.

    Masks are read after the label files, whose boxes they may outline. Class folders count only
    for photos that nothing else covers.
    """
    found = []
    for format, photo in _read_files(source):
        found.append((format, photo))
        if photo.fruit or photo.complete:
            source.labelled.add(photo.name)
    if mask_sets and not source.chosen:
        found = masks.added_to(found, source, mask_sets)
    yield from found
    labelled = [photo for _, photo in found if photo.fruit or photo.complete]
    yield from ((crops.FORMAT, photo) for photo in crops.read_folders(source, labelled))


def _read_files(source: Source) -> Iterator[tuple[str, IncomingPhoto]]:
    """YOLO and VOC go first to take their sidecars, and tables last to see what others cover."""
    name_foreign_lists(source)
    coco_export.take_spare_copies(source)
    for format, read in _READERS.items():
        yield from ((format, photo) for photo in read(source))
    with without_cycle_collection():
        found = [pair for name in source.label_files(".json") for pair in _read_json(source, name)]
    yield from found
    yield from table_dataset.read(source)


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
