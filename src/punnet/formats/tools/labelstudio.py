"""Reads Label Studio's JSON export: a list of tasks, whose regions are in percent of the photo."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, FiniteFloat

from punnet.core.images import PHOTO_SUFFIXES
from punnet.formats.attributes import as_text
from punnet.formats.bad_labels import BadLabel, NoArea, validating
from punnet.formats.files.renamed import path_in
from punnet.formats.files.source import Source, suffix
from punnet.formats.files.splits import split_of_file
from punnet.formats.incoming import IncomingPhoto
from punnet.formats.outgoing import INCOMPLETE
from punnet.formats.shapes.brush import decode_brush
from punnet.formats.shapes.drawing import Drawing, Shape, read_drawing
from punnet.formats.shapes.geometry import cos_sin, ellipse, number, polygon, turned_box
from punnet.formats.shapes.placement import Placement
from punnet.formats.stamps import STAMP

_ADDRESS = re.compile(r"/data/|.*://|.*[?&]d=")
_ANSWERS = ("choices", "taxonomy", "text", "number", "rating")
_OF_VIDEO = ("video", "timeline")
_GEOMETRY = frozenset({"x", "points", "rle", "vertices", "imageDataURL"})


class _Result(BaseModel, coerce_numbers_to_str=True):
    id: str | None = None
    parentID: str | None = None
    type: str = ""
    from_name: str = ""
    original_width: FiniteFloat | None = None
    original_height: FiniteFloat | None = None
    value: dict[str, Any] = {}
    meta: dict[str, Any] | None = None


class _Annotation(BaseModel):
    result: list[_Result] = []
    was_cancelled: bool | None = None
    ground_truth: bool | None = None
    updated_at: str | None = None


class _Task(BaseModel):
    data: dict[str, Any]
    file_upload: str | None = None
    annotations: list[_Annotation] = Field(
        [], validation_alias=AliasChoices("annotations", "completions")
    )
    predictions: list[Any] | None = None
    drafts: list[Any] | None = None


def recognises(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    if not isinstance(first, dict):
        return False
    is_task = bool(first.keys() & {"annotations", "completions", "predictions"})
    return (is_task and isinstance(first.get("data"), dict)) or "annotation_id" in first


def read(source: Source, name: str, document: Any) -> Iterator[IncomingPhoto]:
    tasks = document if isinstance(document, list) else [document]
    if "annotation_id" in tasks[0]:
        raise BadLabel("JSON-MIN does not tie grades to their boxes; export as JSON instead")
    file = _File(source, name)
    for index, row in enumerate(tasks):
        tasks[index] = None  # Frees each task as its fruit are made.
        try:
            with validating():
                task = _Task.model_validate(row)
        except BadLabel as error:
            source.report(name, f"task {index + 1}: {error}")
        else:
            yield from file.read_task(index + 1, task)


class _File:
    def __init__(self, source: Source, name: str) -> None:
        self.source, self.name = source, name
        self.split = split_of_file(name) or source.split(name)

    def read_task(self, task_number: int, task: _Task) -> Iterable[IncomingPhoto]:
        source, name = self.source, self.name
        done = [each for each in task.annotations if not each.was_cancelled]
        done.sort(key=lambda each: (bool(each.ground_truth), each.updated_at or ""))
        regions, answers = _regions(done[-1]) if done else ([], [])
        if any(answer.type.startswith(_OF_VIDEO) for answer in answers):
            cause = "Label Studio's labels on a video are not read; label its frames as photos"
            source.report(name, f"task {task_number}: {cause}", len(answers))
            return ()
        others = sum(len(_regions(each)[0]) for each in done[:-1])
        try:
            photo = self._photo(task)
        except BadLabel as error:
            lost = len(regions) + others
            source.report(name, f"task {task_number}: {error}; {lost} regions left out", lost)
            return ()
        if len(done) > 1:
            kept = "ground truth" if done[-1].ground_truth else "latest"
            fate = "are left out" if done[-1].ground_truth else "only dispute grades that differ"
            cause = f"{photo} has {len(done)} annotations; the {kept} is read"
            source.report(name, f"{cause}, and {others} regions of the rest {fate}", others)
        source.tally(
            name, "predictions are not labels and are left out", len(task.predictions or ())
        )
        source.tally(name, "drafts were never submitted and are left out", len(task.drafts or ()))
        source.tally(name, "skipped annotations are left out", len(task.annotations) - len(done))
        if not done:
            return [source.incoming(photo, split=self.split)] if source.frame(photo) else ()
        marks = sum(answer.value.get("choices") == [INCOMPLETE] for answer in answers)
        source.tally(
            name, "relations and answers on whole photos are left out", len(answers) - marks
        )
        first = regions[0][0] if regions else _Result()
        size = (first.original_width or 0, first.original_height or 0)
        # A photo that was only classified says nothing of where its fruit are.
        complete = not marks and bool(regions or not answers)
        drawing = Drawing(name, photo, size, complete, self.split, "region")
        read = list(read_drawing(source, drawing, list(enumerate(regions, 1)), _shape))
        for other in () if done[-1].ground_truth else done[:-1]:
            rows = list(enumerate(_regions(other)[0], 1))
            found = read_drawing(source, drawing, rows, _shape)
            read += [replace(one, second_opinion=True) for one in found]
        return read

    def _photo(self, task: _Task) -> str:
        texts = [value for value in task.data.values() if isinstance(value, str)]
        paths = (path_in(text) if _ADDRESS.match(text) else text for text in texts)
        named = next((path for path in paths if suffix(path) in PHOTO_SUFFIXES), None)
        reference = named or task.file_upload or next(iter(texts), "")
        return self.source.locate(reference, self.name, self.split)


def _regions(annotation: _Annotation) -> tuple[list[list[_Result]], list[_Result]]:
    """The results of each region, with the one that draws it first; and those of no region."""
    by_id = defaultdict(list)
    for index, result in enumerate(annotation.result):
        by_id[result.id or index].append(result)
    regions, answers = [], []
    for results in by_id.values():
        results.sort(key=lambda result: not _GEOMETRY & result.value.keys())
        if _GEOMETRY & results[0].value.keys():
            regions.append(results)
        else:
            answers += results
    # An outline that was drawn with no class has that of the region which it lies under.
    for results in regions:
        parent = by_id.get(results[0].parentID or "")
        if parent and not any(key.endswith("labels") for one in results for key in one.value):
            classes = {k: v for one in parent for k, v in one.value.items() if k.endswith("labels")}
            results.append(_Result(value=classes))
    return regions, answers


def _shape(results: list[_Result], placement: Placement) -> Shape:
    first = results[0]
    shape = Shape("", group=first.parentID or first.id)
    values = {}
    for result in results:
        if (note := _text((result.meta or {}).get("text"))).startswith(f"{STAMP} {{"):
            values[STAMP] = note.removeprefix(STAMP)
        for key, answer in result.value.items():
            if key.endswith("labels") and answer and not shape.class_name:
                shape.class_name = _text(answer)
            elif key in _ANSWERS or (key.endswith("labels") and _text(answer) != shape.class_name):
                values[result.from_name] = _text(answer)
    shape.attributes = as_text(values)
    _draw(shape, first, placement)
    return shape


def _text(answer: Any) -> str:
    if isinstance(answer, list):
        return ", ".join(map(_text, answer))
    return "" if answer is None else str(answer).strip()


def _draw(shape: Shape, result: _Result, placement: Placement) -> None:
    value, across, down = result.value, placement.width / 100, placement.height / 100

    def pixels(x: str, y: str) -> tuple[float, float]:
        return number(value.get(x), x) * across, number(value.get(y), y) * down

    degrees = number(value.get("rotation") or 0, "rotation")
    if "rle" in value:
        try:
            packed = bytes(list(value["rle"]))
        except (TypeError, ValueError):
            raise BadLabel("its brush mask is not a list of bytes") from None
        shape.mask = decode_brush(packed, int(placement.width), int(placement.height))
        if shape.mask is None:
            raise NoArea("its mask is empty")
    elif "points" in value:
        points = value["points"]
        if not (isinstance(points, list) and all(isinstance(p, list) and p[1:] for p in points)):
            raise BadLabel("its points are not pairs of x and y")
        scaled = ((number(p[0], "x") * across, number(p[1], "y") * down) for p in points)
        shape.mask = polygon(side for point in scaled for side in point)
    elif "radiusX" in value:
        shape.mask = ellipse(*pixels("x", "y"), *pixels("radiusX", "radiusY"), degrees)
    elif "x" not in value:
        raise BadLabel(f"a region of type {result.type} is not read; draw a box or an outline")
    elif not result.type.startswith("keypoint"):
        (x, y), (width, height) = pixels("x", "y"), pixels("width", "height")
        cos, sin = cos_sin(degrees)  # It turns about its first corner, not its centre.
        x, y = x + (width * cos - height * sin) / 2, y + (width * sin + height * cos) / 2
        shape.box = turned_box(x, y, width, height, degrees)
