"""Every format. A new one is a module with `read` and `write`, and a line here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from punnet.formats import coco, yolo
from punnet.formats.incoming import IncomingPhoto
from punnet.formats.outgoing import Outgoing
from punnet.formats.source import Source


@dataclass(frozen=True, slots=True)
class Format:
    """`read` takes the files it knows out of `Source.unread` and yields the photos they cover."""

    read: Callable[[Source], Iterable[IncomingPhoto]]
    write: Callable[[Outgoing], None]


# Readers run in this order. YOLO goes first to take its sidecars before COCO looks into them.
REGISTRY = {
    "yolo": Format(yolo.read, yolo.write),
    "coco": Format(coco.read, coco.write),
}
