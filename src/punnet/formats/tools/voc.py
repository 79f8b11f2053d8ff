"""Pascal VOC: one XML file for each photo, as LabelImg, CVAT and Roboflow write it.

The original counts pixels from 1 and most tools from 0, and nothing in a file says which. Corners
are taken as they stand, which is off by at most one pixel.
"""

import math
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import partial
from xml.etree.ElementTree import Element

from punnet.core.labelled import LabelledFruit, LabelledPhoto, Split
from punnet.core.masks import union
from punnet.formats.attributes import as_text, take_rotation
from punnet.formats.bad_labels import BadLabel
from punnet.formats.files.pairing import own_photo
from punnet.formats.files.photo_index import loosely
from punnet.formats.files.source import Source, ancestors
from punnet.formats.files.splits import split_of_folder
from punnet.formats.files.xml import DECLARATION, as_xml, element, files_with_root, sections
from punnet.formats.incoming import IncomingPhoto
from punnet.formats.outgoing import Outgoing
from punnet.formats.shapes.drawing import Drawing, Shape, read_drawing
from punnet.formats.shapes.geometry import number, polygon, turned_box
from punnet.formats.shapes.placement import Placement
from punnet.formats.sidecar import Extra, Sidecar, write_sidecar

PHOTO_FOLDER = "JPEGImages"

_LABEL_MAP = "labelmap.txt"
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_STRUCTURE = frozenset({"name", "type", "bndbox", "robndbox", "polygon", "part", "attributes"})
_USUAL = {"pose": "unspecified", "truncated": "0", "difficult": "0", "occluded": "0"}
_IMAGE_SET = re.compile(r"(.*?)/?ImageSets/(?:Main/|Segmentation/)?(train|val|valid|test|trainval)")


def read(source: Source) -> Iterator[IncomingPhoto]:
    image_sets = _ImageSets(source)
    covered = set()
    for name in files_with_root(source, "annotation"):
        with source.reporting(name):
            for photo in _read_file(source, name, image_sets):
                covered.add(photo.name)
                yield photo
    for name in source.label_files(".txt") if covered else ():
        if posixpath.basename(name) == _LABEL_MAP:
            source.take(name, "class list")
    if not source.chosen:
        for name in source.photos:
            if name not in covered and (split := image_sets.split(name)) and source.frame(name):
                yield source.incoming(name, split=split)


class _ImageSets:
    """The splits that `ImageSets/` lists. A photo in several keeps the first, so nothing leaks."""

    def __init__(self, source: Source) -> None:
        self._splits: dict[tuple[str, str], Split] = {}
        texts = (name for name in source.unread if name.endswith(".txt"))
        lists = [found for name in texts if (found := _IMAGE_SET.fullmatch(name[:-4]))]
        order = ["train", "val", "valid", "trainval", "test"]
        for found in sorted(lists, key=lambda found: order.index(found[2])):
            name, split = f"{found[0]}.txt", split_of_folder(found[2]) or "train"
            source.unread.remove(name)
            with source.reporting(name):
                for line in source.text(name).splitlines():
                    self._splits.setdefault((found[1], loosely(line)), split)

    def split(self, photo: str) -> Split | None:
        if not self._splits:
            return None
        parts = loosely(posixpath.splitext(photo)[0]).split("/")
        stems = ["/".join(parts[start:]) for start in range(len(parts))]
        keys = ((home, stem) for home in ancestors(photo) for stem in stems)
        return next((self._splits[key] for key in keys if key in self._splits), None)


def _read_file(source: Source, name: str, image_sets: _ImageSets) -> Iterable[IncomingPhoto]:
    root = element("annotation", *sections(source, name, kept=True))
    objects = list(enumerate(root.findall("object"), 1))
    sidecar = Sidecar(source, name)
    try:
        photo = own_photo(source, name, root.findtext("filename", ""), root.findtext("path", ""))
        width, height = (
            number(root.findtext(f"size/{side}", "").strip() or 0, side)
            for side in ("width", "height")
        )
    except BadLabel as error:
        source.report(name, f"{error}; {len(objects)} objects left out", len(objects))
        return ()
    split = image_sets.split(photo) or source.split(name)
    drawing = Drawing(name, photo, (width, height), sidecar.complete, split, "object")
    found = read_drawing(source, drawing, objects, partial(_shape, sidecar))
    return sidecar.follow_edits(found)


def _shape(sidecar: Sidecar, drawn: Element, placement: Placement) -> Shape:
    shape = Shape(drawn.findtext("name", "").strip(), _attributes(drawn))
    if outlines := drawn.findall("polygon"):
        shape.mask = union([polygon(_points(outline)) for outline in outlines])
    if parts := drawn.findall("part"):
        shape.remark = f"its {len(parts)} parts are left out"
    degrees = take_rotation(shape.attributes)
    if (turned := drawn.find("robndbox")) is not None:
        x, y, width, height, radians = (
            number(turned.findtext(tag), tag) for tag in ("cx", "cy", "w", "h", "angle")
        )
        shape.box = turned_box(x, y, width, height, math.degrees(radians))
    elif (box := drawn.find("bndbox")) is not None:
        x1, y1, x2, y2 = row = tuple(number(box.findtext(tag), tag) for tag in _CORNERS)
        if max(row) <= 1 and not all(side.is_integer() for side in row):
            raise BadLabel("bndbox is in fractions of the photo, and VOC's is in pixels")
        shape.box = turned_box((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1, degrees)
        if extra := sidecar.take(row):
            shape.attributes = extra.texts() | shape.attributes
            shape.box, shape.mask = extra.xyxy or shape.box, extra.mask or shape.mask
    elif not shape.mask:
        raise BadLabel("it has no bndbox")
    return shape


def _attributes(drawn: Element) -> dict[str, str]:
    """VOC's own flags unless they have their usual value, any other tag, and CVAT's list."""
    values: dict[str, str | None] = {}
    for child in drawn:
        if child.tag == "attributes":
            values |= {each.findtext("name", ""): each.findtext("value") for each in child}
        elif child.tag not in _STRUCTURE:
            text = " ".join("".join(child.itertext()).split())
            if text.lower() != _USUAL.get(child.tag):
                values[child.tag] = text
    return as_text(values)


def _points(outline: Element) -> Iterator[float]:
    """From <x1> <y1> <x2> …, or from <pt> elements that each hold an <x> and a <y>."""
    leaves = (leaf for leaf in outline.iter() if re.fullmatch(r"[xy]\d*", leaf.tag))
    return (number(leaf.text, leaf.tag) for leaf in leaves)


def write(outgoing: Outgoing) -> None:
    """`Annotations/`, `ImageSets/Main/`, `classes.txt`, and `labelmap.txt` for Datumaro."""
    annotations, lists = outgoing.folder / "Annotations", outgoing.folder / "ImageSets/Main"
    annotations.mkdir()
    lists.mkdir(parents=True)
    outgoing.write_class_list("classes.txt")
    label_map = "".join(f"{name}:::\n" for name in ("background", *outgoing.classes.names))
    (outgoing.folder / _LABEL_MAP).write_text(label_map, encoding="utf-8")
    for split, photos in outgoing.splits.items():
        stems = [posixpath.splitext(name)[0] for name in photos]
        (lists / f"{split}.txt").write_text("\n".join(stems) + "\n", encoding="utf-8")
        for stem, (name, photo) in zip(stems, photos.items(), strict=True):
            if photo.complete or photo.fruit:
                file = annotations / f"{stem}.xml"
                extras = [_extra(outgoing, fruit, photo) for fruit in photo.fruit]
                document = _annotation(outgoing, name, photo, extras)
                file.write_text(DECLARATION + as_xml(document), encoding="utf-8")
                write_sidecar(file, photo, extras)


def _extra(outgoing: Outgoing, fruit: LabelledFruit, photo: LabelledPhoto) -> Extra:
    """Its row is in whole pixels, since many readers of VOC fail on decimals."""
    x1, y1, x2, y2 = map(round, fruit.xyxy)
    x1, y1 = min(x1, photo.width - 1), min(y1, photo.height - 1)
    row = (x1, y1, max(x2, x1 + 1), max(y2, y1 + 1))
    grades = outgoing.classes.other_grades(fruit)
    return Extra(
        row=row, attributes=grades, xyxy=fruit.xyxy, mask=fruit.mask, stamp=fruit.stamp or None
    )


def _annotation(
    outgoing: Outgoing, name: str, photo: LabelledPhoto, extras: list[Extra]
) -> Element:
    def tags(**values: object) -> list[Element]:
        return [element(tag, str(value)) for tag, value in values.items()]

    objects = []
    for fruit, extra in zip(photo.fruit, extras, strict=True):
        grades = (element("attribute", *tags(name=k, value=v)) for k, v in extra.attributes.items())
        box = element("bndbox", *tags(**dict(zip(_CORNERS, map(int, extra.row), strict=True))))
        flags = tags(
            name=outgoing.classes.name(fruit), pose="Unspecified", truncated=0, difficult=0
        )
        objects.append(element("object", *flags, box, element("attributes", *grades)))
    size = element("size", *tags(width=photo.width, height=photo.height, depth=3))
    header = (*tags(folder=PHOTO_FOLDER, filename=name), size, *tags(segmented=0))
    return element("annotation", *header, *objects)
