"""CVAT XML 1.1: one file for many photos. Read for images or video, and written for images."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from punnet.core.images import MAX_PIXELS, PHOTO_SUFFIXES
from punnet.core.labelled import LabelledFruit
from punnet.core.masks import Bitmap
from punnet.formats.attributes import UNDEFINED, as_text
from punnet.formats.bad_labels import BadLabel, validating
from punnet.formats.files.source import Source, suffix
from punnet.formats.files.splits import split_of_file, split_of_folder
from punnet.formats.files.xml import DECLARATION, as_xml, element, files_with_root, sections
from punnet.formats.incoming import IncomingPhoto
from punnet.formats.outgoing import INCOMPLETE, Outgoing
from punnet.formats.shapes.drawing import Drawing, Shape, read_drawing
from punnet.formats.shapes.geometry import ellipse, number, polygon, turned_box, window
from punnet.formats.shapes.placement import Placement
from punnet.formats.stamps import STAMP


def read(source: Source) -> Iterator[IncomingPhoto]:
    for name in files_with_root(source, "annotations"):
        try:
            photos = list(_read_file(source, name))  # A file that is cut short is not half used.
        except BadLabel as error:
            source.report(name, error)
        else:
            yield from photos


def _read_file(source: Source, name: str) -> Iterator[IncomingPhoto]:
    frames: dict[str, Element] = defaultdict(lambda: Element("image"))
    size = {}
    for section in sections(source, name):
        if section.tag == "image":
            yield from _read_image(source, name, section)
        elif section.tag == "meta":
            names = section.iterfind(".//labels/label/name")
            source.listed_classes.update((one.text or "").strip() for one in names)
            sides = ("width", "height")
            size = {side: section.findtext(f".//original_size/{side}", "0") for side in sides}
        elif section.tag == "track":
            for drawn in section.iterfind("*[@frame]"):
                if drawn.get("outside") != "1":
                    drawn.attrib = section.attrib | drawn.attrib
                    frames[drawn.attrib["frame"]].append(drawn)
    if frames and not any("frame_" in photo for photo in source.photo_names()):
        cause = "CVAT's tracks on a video are not read without its frames; export with the images"
        source.report(name, cause, sum(map(len, frames.values())))
        return
    for frame, image in frames.items():
        image.attrib = {"name": f"frame_{frame.zfill(6)}", **size}
        yield from _read_image(source, name, image)


def _read_image(source: Source, name: str, image: Element) -> Iterable[IncomingPhoto]:
    rows = list(enumerate((drawn for drawn in image if drawn.tag != "tag"), 1))
    tags = [tag.get("label") for tag in image.findall("tag")]
    reference = image.get("name", "")
    split = split_of_folder(image.get("subset", "")) or split_of_file(name) or source.split(name)
    try:
        is_stem = suffix(reference) not in PHOTO_SUFFIXES  # As the frames of a video are named.
        photo = source.locate(reference, name, split, is_stem=is_stem)
        width, height = (number(image.get(side) or 0, side) for side in ("width", "height"))
    except BadLabel as error:
        source.report(name, f"{error}; {len(rows)} shapes left out", len(rows))
        return ()
    source.tally(name, "tags on whole photos are left out", len(tags) - tags.count(INCOMPLETE))
    drawing = Drawing(name, photo, (width, height), INCOMPLETE not in tags, split)
    return read_drawing(source, drawing, rows, _shape)


def _shape(drawn: Element, placement: Placement) -> Shape:
    def numbers(*names: str) -> Iterator[float]:
        return (number(drawn.get(name), name) for name in names)

    values = {each.get("name", ""): each.text for each in drawn.findall("attribute")}
    flags = {"occluded": "true"} if drawn.get("occluded") == "1" else {}
    shape = Shape(drawn.get("label", "").strip(), flags | as_text(values))
    if (group := drawn.get("group_id", "0")) != "0":
        shape.group = group
    degrees = number(drawn.get("rotation", 0), "rotation")
    if drawn.tag == "box":
        x1, y1, x2, y2 = numbers("xtl", "ytl", "xbr", "ybr")
        shape.box = turned_box((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1, degrees)
    elif drawn.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        shape.mask = ellipse(x, y, across, down, degrees)
    elif drawn.tag == "polygon":
        points = drawn.get("points", "").replace(";", ",").split(",")
        shape.mask = polygon(number(text, "a point") for text in points)
    elif drawn.tag == "mask":
        left, top, width, height = map(int, numbers("left", "top", "width", "height"))
        runs = tuple(int(number(run, "a run")) for run in drawn.get("rle", "").split(","))
        if width * height > MAX_PIXELS:
            raise BadLabel("its mask is larger than any photo")
        with validating():
            inside = Bitmap(x=0, y=0, width=width, height=height, runs=runs).array()
        shape.mask = window(inside, left, top, placement)
    elif drawn.tag not in ("points", "polyline", "skeleton"):
        raise BadLabel(f"a {drawn.tag} is not read; draw a box or an outline")
    return shape


def write(outgoing: Outgoing) -> None:
    """One `SPLIT.xml` for each split, to upload to a task made of `images/SPLIT/`."""
    for split, photos in outgoing.splits.items():
        with (outgoing.folder / f"{split}.xml").open("w", encoding="utf-8") as file:
            file.write(f"{DECLARATION}<annotations>\n<version>1.1</version>\n")
            file.write(as_xml(_meta(outgoing, split, len(photos))))
            for index, (name, photo) in enumerate(photos.items()):
                size = {"width": photo.width, "height": photo.height}
                image = element("image", id=index, name=name, subset=split, **size)
                for group, fruit in enumerate(photo.fruit, 1):
                    image.extend(_shapes(outgoing, fruit, group))
                if not photo.complete:
                    image.append(element("tag", label=INCOMPLETE, source="manual"))
                file.write(as_xml(image))
            file.write("</annotations>\n")


def _meta(outgoing: Outgoing, split: str, photos: int) -> Element:
    """Each grade's default is "undefined", or CVAT would give ungraded fruit the first level."""

    def label(name: str, *attributes: Element) -> Element:
        return element("label", element("name", name), element("attributes", *attributes))

    questions = [
        element(
            "attribute",
            element("name", name),
            element("mutable", "False"),
            element("input_type", "select"),
            element("default_value", UNDEFINED),
            element("values", "\n".join((UNDEFINED, *levels))),
        )
        for name, levels in outgoing.questions.items()
    ]
    about = {"name": STAMP, "mutable": "False", "input_type": "text", "default_value": ""}
    stamp = element("attribute", *(element(*pair) for pair in about.items()), element("values"))
    labels = [label(name, *questions, stamp) for name in outgoing.classes.names]
    if not outgoing.complete:
        labels.append(label(INCOMPLETE))
    facts = (element("name", split), element("size", str(photos)))
    mode = element("mode", "annotation")
    return element("meta", element("task", *facts, mode, element("labels", *labels)))


def _shapes(outgoing: Outgoing, fruit: LabelledFruit, group: int) -> Iterator[Element]:
    """The box, which carries the grades, grouped with the parts of the outline."""
    shared = {"label": outgoing.classes.name(fruit), "source": "manual", "occluded": 0}
    shared |= {"z_order": 0} | ({"group_id": group} if fruit.mask else {})
    grades = (
        element("attribute", fruit.grades.get(name, UNDEFINED), name=name)
        for name in outgoing.questions
    )
    x1, y1, x2, y2 = fruit.xyxy
    stamp = element("attribute", fruit.stamp, name=STAMP)
    yield element("box", *grades, stamp, **shared, xtl=x1, ytl=y1, xbr=x2, ybr=y2)
    if isinstance(mask := fruit.mask, Bitmap):
        place = {"left": mask.x, "top": mask.y, "width": mask.width, "height": mask.height}
        yield element("mask", **shared, rle=", ".join(map(str, mask.runs)), **place)
    elif mask:
        for part in mask.polygons:
            points = ";".join(f"{x},{y}" for x, y in zip(part[::2], part[1::2], strict=True))
            yield element("polygon", **shared, points=points)
