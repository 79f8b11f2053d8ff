"""Tables beside their photos as a dataset: a row for each fruit, or for a photo without any."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice

from punnet.core.masks import MASK
from punnet.formats.bad_labels import BadLabel, validating
from punnet.formats.files.pairing import own_photo
from punnet.formats.files.source import Source, suffix
from punnet.formats.files.splits import across_splits, split_of_file, split_of_folder
from punnet.formats.incoming import IncomingPhoto
from punnet.formats.outgoing import UNGRADED_CLASS
from punnet.formats.pictures import crops
from punnet.formats.pictures.legends import is_only_legend
from punnet.formats.shapes.drawing import Drawing, Shape, read_drawing
from punnet.formats.shapes.geometry import ellipse
from punnet.formats.shapes.placement import Placement
from punnet.formats.sheets import unheaded
from punnet.formats.sheets.cells import MAX_TABLE_MB, TABLE_SUFFIXES
from punnet.formats.sheets.class_column import with_classes
from punnet.formats.sheets.headings import Figure, names_photos
from punnet.formats.sheets.rows import (
    NO_HEADER,
    SINGLE_FRUIT,
    NoHeader,
    Table,
    TableRow,
    is_photo_name,
    read_table,
)
from punnet.formats.stamps import STAMP
from punnet.formats.unread import foreign_format

_NO = frozenset({"0", "false", "no", "n"})
_APART = "import it by itself, as its author's"


def read(source: Source) -> Iterator[tuple[str, IncomingPhoto]]:
    """Each photo that a table covers, with the table's format."""
    for table in _tables(source):
        source.unread.discard(table.name)
        ending = suffix(table.name)
        with source.reporting(table.name):
            if crops.is_crop_table(source, table):
                yield from ((crops.FORMAT, one) for one in crops.read_table(source, table))
            else:
                format = "csv" if ending in (".tsv", ".txt") else ending[1:]
                yield from ((format, photo) for photo in _photos(source, table))


def _tables(source: Source) -> Iterator[Table]:
    alike: dict[tuple[str, str], dict[str, unheaded.Sample]] = defaultdict(dict)
    for name in source.label_files(*TABLE_SUFFIXES, ".txt"):
        with _trying(source, name):
            try:
                yield read_table(source.path(name), name)
            except NoHeader:
                if foreign_format(source, name):
                    continue
                if suffix(name) == ".csv" and not source.text(name, MAX_TABLE_MB).strip():
                    yield Table(name, figure=Figure.CORNERS, of_one_photo=True)
                elif sample := unheaded.sample_of(source, name):
                    folder = across_splits(posixpath.dirname(name))
                    alike[folder, sample.kinds][name] = sample
                elif suffix(name) != ".txt" and not is_only_legend(name):
                    yield read_table(source.path(name), name, names_photos)
    for (folder, _), samples in alike.items():
        first = min(samples)
        about = posixpath.join(folder, f"*{suffix(first)}") if len(samples) > 1 else first
        boxed = unheaded.header_of(source, about, list(samples.values()))
        for name, sample in samples.items():
            with _trying(source, name):
                if boxed:
                    yield read_table(source.path(name), name, sample.is_first_row, boxed)
                elif "p" in sample.kinds:
                    yield _without_boxes(source, name, sample)
                else:
                    raise BadLabel(NO_HEADER)


def _without_boxes(source: Source, name: str, sample: unheaded.Sample) -> Table:
    try:
        return read_table(source.path(name), name, names_photos)
    except NoHeader:
        header = unheaded.plain_header(sample)
        return read_table(source.path(name), name, sample.is_first_row, header)


@contextmanager
def _trying(source: Source, name: str) -> Iterator[None]:
    """Name a table that can't be read. A text file may be anything, so it is left for others."""
    try:
        yield
    except BadLabel as error:
        if suffix(name) != ".txt":
            source.unread.discard(name)
            source.report(name, error)


def _photos(source: Source, table: Table) -> Iterator[IncomingPhoto]:
    if table.predicted and not source.model_labelled:
        raise BadLabel(
            "it has a confidence or score column, so it holds a model's predictions; to keep them,"
            " import it as model-labelled"
        )
    if table.figure is None:
        raise BadLabel(f"it has no boxes; if it answers for fruit in the project, {_APART}")
    table.rows = with_classes(source, table.rows)
    by_photo, lost = _by_photo(source, table)
    if source.labelled.intersection(by_photo):
        raise BadLabel(f"other labels here cover its photos; if it is a second opinion, {_APART}")
    figure = _listed_as(source, table, by_photo) if table.possible_figures else None
    for problem in table.problems:
        source.report(problem.source, problem.cause, left_out=1)
    for row, cause in lost:
        source.report(row.place, cause, left_out=row.xyxy is not None)
    if table.derived:
        source.tally(table.name, f"columns that are no labels: {', '.join(table.derived)}")
    for name, rows in by_photo.items():
        yield from _photo(source, table, figure, name, rows)


def _by_photo(
    source: Source, table: Table
) -> tuple[dict[str, list[TableRow]], list[tuple[TableRow, str]]]:
    if table.of_one_photo:
        try:
            return {own_photo(source, table.name): table.rows}, []
        except BadLabel as error:
            source.left_out += len(table.rows)
            raise BadLabel(f"it has no column of photos, and {error}") from None
    by_reference = defaultdict(list)
    for row in table.rows:
        by_reference[row.photo].append(row)
    found: dict[str, list[TableRow]] = defaultdict(list)
    lost = []
    for reference, rows in by_reference.items():
        try:
            if not reference:
                raise BadLabel("it names no photo")
            split = split_of_folder(rows[0].layout("split"), split_of_file(table.name))
            is_stem = not is_photo_name(reference)
            found[source.locate(reference, table.name, split, is_stem=is_stem)] += rows
        except BadLabel as error:
            lost += [(row, str(error)) for row in rows]
    return found, lost


def _listed_as(source: Source, table: Table, by_photo: dict[str, list[TableRow]]) -> Figure:
    """What four numbers stand for, where their headings don't say."""
    every = ((source.frame(name), row.xyxy) for name, rows in by_photo.items() for row in rows)
    placed = [
        (frame, xyxy) for frame, xyxy in islice(every, unheaded.SAMPLED_ROWS) if frame and xyxy
    ]
    if not placed:
        return Figure.CORNERS
    readings = {one.value: (one, placed) for one in table.possible_figures}
    if not (chosen := unheaded.choose_reading(source, table.name, readings)):
        raise BadLabel("its numbers are no boxes on these photos")
    return Figure(chosen)


def _photo(
    source: Source, table: Table, figure: Figure | None, name: str, rows: list[TableRow]
) -> Iterable[IncomingPhoto]:
    first = rows[0] if rows else None
    # Punnet's other tables have ids too, and list fruit whether or not their photo is complete.
    marks = {row.layout("complete") or ("yes" if row.fruit_id is None else "no") for row in rows}
    complete = not any(mark.casefold() in _NO for mark in marks)
    complete &= (first.photo if first else "") not in table.damaged_photos
    if first and first.layout("complete"):
        source.vouched.add(table.name)
    split = source.split(name) or split_of_file(table.name)
    split = split_of_folder(first.layout("split") if first else "", split)
    sheet = first.sheet.removeprefix(table.name).strip(", ") if first else ""
    size, noun = first.size if first else (0, 0), f"{sheet} row".strip()
    drawing = Drawing(table.name, name, size, complete, split, noun, table.predicted)
    drawn = [
        (row.number, row)
        for row in rows
        if row.xyxy or row.attributes or row.class_name or row.fruit_id is not None
    ]
    found = read_drawing(source, drawing, drawn, partial(_shape, source, table, figure))
    if len(drawn) == 1 and rows[0].layout(SINGLE_FRUIT).casefold() not in {"", *_NO}:
        return [replace(photo, complete=False, crop=True) for photo in found]
    return found


def _shape(
    source: Source, table: Table, figure: Figure | None, row: TableRow, placement: Placement
) -> Shape:
    if row.xyxy is None:
        raise BadLabel("it describes a fruit but has no box")
    x1, y1, x2, y2 = figure.box(row.xyxy) if figure else row.xyxy
    across, down = (placement.width, placement.height) if table.in_shares else (1, 1)
    shape = Shape(row.class_name or UNGRADED_CLASS, row.attributes)
    shape.box = x1 * across, y1 * down, x2 * across, y2 * down
    if row.stamp:
        shape.attributes[STAMP] = row.stamp
    if outline := row.layout("outline"):
        file = source.find(posixpath.join(posixpath.dirname(table.name), outline[:300]))
        try:
            with validating():
                shape.mask = MASK.validate_json(source.text(file) if file else outline)
        except BadLabel as error:
            shape.remark = f"the outline is left out: {error}"
        if file:
            source.take(file, "outlines")
    elif table.figure and table.figure.is_round:
        shape.mask = ellipse((x1 + x2) / 2, (y1 + y2) / 2, (x2 - x1) / 2, (y2 - y1) / 2)
    return shape
