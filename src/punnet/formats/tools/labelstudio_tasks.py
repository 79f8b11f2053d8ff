"""Writes Label Studio tasks, and the labelling setup that shows them."""

import json
from collections.abc import Iterator
from itertools import count
from typing import Any
from urllib.parse import quote

from punnet.core.labelled import LabelledFruit, LabelledPhoto
from punnet.core.masks import Bitmap
from punnet.formats.files.xml import as_xml, element
from punnet.formats.outgoing import INCOMPLETE, Outgoing
from punnet.formats.shapes.brush import encode_brush
from punnet.formats.stamps import STAMP

# Keeps each file within what Label Studio takes in one upload, and Punnet reads at once.
_FILE_BYTES = 40 * 2**20
_IMAGE, _MARK, _PART = "image", "photo_state", "outline_of_box"
_TOOLS = {"RectangleLabels": "label", "PolygonLabels": "outline", "BrushLabels": "brush"}


def write(outgoing: Outgoing) -> None:
    """`SPLIT.json`, going on in `SPLIT-2.json` when it is large, and `label_config.xml`."""
    (outgoing.folder / "label_config.xml").write_text(_setup(outgoing), encoding="utf-8")
    ids = count(1)
    for split, photos in outgoing.splits.items():
        tasks = (
            {"id": next(ids)} | _task(outgoing, f"images/{split}/{name}", photo)
            for name, photo in photos.items()
        )
        for part, texts in enumerate(_by_size(map(json.dumps, tasks)), 1):
            file = outgoing.folder / (f"{split}-{part}.json" if part > 1 else f"{split}.json")
            file.write_text("[" + ",\n".join(texts) + "]", encoding="ascii")


def _by_size(texts: Iterator[str]) -> Iterator[list[str]]:
    part: list[str] = []
    size = 0
    for text in texts:
        if part and size + len(text) > _FILE_BYTES:
            yield part
            part, size = [], 0
        part.append(text)
        size += len(text)
    yield part


def _setup(outgoing: Outgoing) -> str:
    view = element("View", element("Image", name=_IMAGE, value=f"${_IMAGE}", zoom="true"))
    for tool, name in _TOOLS.items():
        labels = (element("Label", value=each) for each in outgoing.classes.names)
        view.append(element(tool, *labels, name=name, toName=_IMAGE))
    for number, label in enumerate(view.iterfind("RectangleLabels/Label")):
        label.set("category", str(number))  # Or its converter numbers classes by the alphabet.
    view.append(element("Polygon", name=_PART, toName=_IMAGE))
    for name, levels in outgoing.questions.items():
        choices = (element("Choice", value=level) for level in levels)
        question = element("Choices", *choices, name=name, toName=_IMAGE, perRegion="true")
        header = element("Header", value=name)
        view.append(element("View", header, question, visibleWhen="region-selected"))
    mark = element("Choice", value=INCOMPLETE)
    view.append(element("Choices", mark, name=_MARK, toName=_IMAGE, choice="multiple"))
    return as_xml(view)


def _task(outgoing: Outgoing, path: str, photo: LabelledPhoto) -> dict[str, Any]:
    numbered = enumerate(photo.fruit, 1)
    results = [each for n, fruit in numbered for each in _results(outgoing, f"f{n}", fruit, photo)]
    if results and not photo.complete:
        mark = {"type": "choices", "value": {"choices": [INCOMPLETE]}}
        results.append({"id": _MARK, "from_name": _MARK, "to_name": _IMAGE} | mark)
    return {
        "data": {_IMAGE: f"/data/local-files/?d={quote(path)}"},
        "annotations": [{"result": results}] if results or photo.complete else [],
    }


def _results(
    outgoing: Outgoing, region: str, fruit: LabelledFruit, photo: LabelledPhoto
) -> Iterator[dict[str, Any]]:
    """The box, a result for each of its grades, and the parts of its outline as its children."""

    def result(from_name: str, kind: str, value: dict[str, Any], part: int = 0) -> dict[str, Any]:
        ids = {"id": f"{region}p{part}", "parentID": region} if part else {"id": region}
        size = {"original_width": photo.width, "original_height": photo.height}
        names = {"from_name": from_name, "to_name": _IMAGE, "type": kind}
        return ids | names | size | {"image_rotation": 0, "value": value}

    def drawn(tool: str, value: dict[str, Any], part: int = 0) -> dict[str, Any]:
        kind = tool.lower()
        return result(_TOOLS[tool], kind, value | {kind: [outgoing.classes.name(fruit)]}, part)

    def percent(x: float, y: float) -> tuple[float, float]:
        return round(100 * x / photo.width, 10), round(100 * y / photo.height, 10)

    x1, y1, x2, y2 = fruit.xyxy
    (x, y), (width, height) = percent(x1, y1), percent(x2 - x1, y2 - y1)
    box: dict[str, Any] = {"x": x, "y": y, "width": width, "height": height, "rotation": 0}
    # Label Studio keeps a region's note, whatever the labelling setup.
    note = {"meta": {"text": [f"{STAMP} {fruit.stamp}"]}} if fruit.stamp else {}
    yield drawn("RectangleLabels", box) | note
    for name, level in outgoing.classes.other_grades(fruit).items():
        yield result(name, "choices", box | {"choices": [level]})
    if isinstance(fruit.mask, Bitmap):
        packed = encode_brush(fruit.mask, photo.width, photo.height)
        yield drawn("BrushLabels", {"format": "rle", "rle": packed}, 1)
    elif fruit.mask:
        for part, flat in enumerate(fruit.mask.polygons, 1):
            points = list(map(percent, flat[::2], flat[1::2]))
            # With no class, or Label Studio's converter would count it as another fruit.
            yield result(_PART, "polygon", {"points": points, "closed": True}, part)
