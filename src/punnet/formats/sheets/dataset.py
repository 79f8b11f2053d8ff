"""A table beside its photos as a dataset: a row for each fruit, or for a photo without any."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import TypeAdapter

from punnet.core.labelled import LabelledFruit
from punnet.core.masks import Mask
from punnet.formats.bad_labels import BadLabel, validating
from punnet.formats.files.source import Source
from punnet.formats.files.splits import split_of_file, split_of_folder
from punnet.formats.incoming import IncomingFruit, IncomingPhoto
from punnet.formats.outgoing import UNGRADED_CLASS, Outgoing
from punnet.formats.shapes.placement import Placement, check_fruit_count, place
from punnet.formats.sheets.rows import Table, TableRow, is_table, read_table
from punnet.formats.stamps import STAMP
from punnet.formats.table import XLSX_CELL_CHARACTERS, table_writer

_EDGES = ("x1", "y1", "x2", "y2")
# Columns that describe the photo or the shape, and so are no grades.
LAYOUT_COLUMNS = ("split", "complete", "outline")
_NO = frozenset({"0", "false", "no", "n"})
_MASK: TypeAdapter[Mask] = TypeAdapter(Mask)
_APART = "import it by itself, with --as NAME"


def reader(*suffixes: str) -> Callable[[Source], Iterator[IncomingPhoto]]:
    def read(source: Source) -> Iterator[IncomingPhoto]:
        for name in source.label_files(*suffixes):
            if not is_table(source.root / name):
                continue
            source.unread.remove(name)
            with source.reporting(name):
                yield from _photos(source, read_table(source.root / name, name))

    return read


def writer(ending: str) -> Callable[[Outgoing], None]:
    def write(outgoing: Outgoing) -> None:
        photos = [photo for split in outgoing.splits.values() for photo in split.values()]
        graded = sorted({name for photo in photos for one in photo.fruit for name in one.grades})
        columns: dict[str, type] = {"photo": str, **dict.fromkeys(_EDGES, float), "fruit_id": int}
        columns |= dict.fromkeys(graded, str) | {"split": str, "complete": int, "outline": str}
        columns[STAMP] = str
        with table_writer(outgoing.folder / f"labels{ending}", columns) as write_rows:
            for split, named in outgoing.splits.items():
                for name, photo in named.items():
                    about = {"photo": f"images/{split}/{name}", "split": photo.split and split}
                    cells = [_cells(one, outgoing.folder) for one in photo.fruit] or [{}]
                    write_rows(own | about | {"complete": photo.complete} for own in cells)

    return write


def _cells(one: LabelledFruit, folder: Path) -> dict[str, Any]:
    outline = one.mask.model_dump_json() if one.mask else ""
    if len(outline) > XLSX_CELL_CHARACTERS:
        name = f"outlines/{hashlib.sha256(outline.encode()).hexdigest()[:16]}.outline"
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(outline, encoding="utf-8")
        outline = name
    edges = dict(zip(_EDGES, one.xyxy, strict=True))
    return {**one.grades, **edges, "fruit_id": one.id, "outline": outline or None, STAMP: one.stamp}


def _photos(source: Source, table: Table) -> Iterator[IncomingPhoto]:
    if table.predicted:
        raise BadLabel(
            f"it has a confidence or score column, so it holds a model's predictions; {_APART}"
        )
    if table.rows and not any(row.xyxy or _layout(row, "complete") for row in table.rows):
        raise BadLabel(f"it has no boxes; if it answers for fruit in the project, {_APART}")
    by_photo, lost = _by_photo(source, table)
    if source.labelled.intersection(by_photo):
        raise BadLabel(f"other labels here cover its photos; if it is a second opinion, {_APART}")
    for problem in table.problems:
        source.report(problem.source, problem.cause, left_out=1)
    for row, cause in lost:
        source.report(row.place, cause, left_out=row.xyxy is not None)
    if table.derived:
        source.report(table.name, f"columns that are no labels: {', '.join(table.derived)}")
    for name, rows in by_photo.items():
        try:
            check_fruit_count(name, len(rows))
            yield _photo(source, table, name, rows)
        except BadLabel as error:
            source.report(table.name, error, left_out=sum(row.xyxy is not None for row in rows))


def _by_photo(
    source: Source, table: Table
) -> tuple[dict[str, list[TableRow]], list[tuple[TableRow, str]]]:
    by_reference = defaultdict(list)
    for row in table.rows:
        by_reference[row.photo].append(row)
    found: dict[str, list[TableRow]] = defaultdict(list)
    lost = []
    for reference, rows in by_reference.items():
        try:
            if not reference:
                raise BadLabel("it names no photo")
            split = split_of_folder(_layout(rows[0], "split"), split_of_file(table.name))
            found[source.locate(reference, table.name, split)] += rows
        except BadLabel as error:
            lost += [(row, str(error)) for row in rows]
    return found, lost


def _photo(source: Source, table: Table, name: str, rows: list[TableRow]) -> IncomingPhoto:
    if not (frame := source.frame(name)):
        raise BadLabel(f"its rows for {name} were left out with that file")
    placement = place(source, name, frame, *rows[0].size)
    whole = rows[0].photo not in table.damaged_photos
    fruit: dict[object, IncomingFruit] = {}
    for row in rows:
        try:
            if one := _fruit(source, table, placement, row):
                if (twin := (one.xyxy, row.fruit_id)) in fruit:
                    source.report(row.place, "an earlier row has the same box, and is kept", 1)
                fruit.setdefault(twin, one)
        except BadLabel as error:
            source.report(row.place, error, left_out=1)
            whole = False
    # Punnet's other tables have ids too, and list fruit whether or not their photo is complete.
    marks = {_layout(row, "complete") or ("yes" if row.fruit_id is None else "no") for row in rows}
    complete = whole and not any(mark.casefold() in _NO for mark in marks)
    otherwise = source.split(name) or split_of_file(table.name)
    split = split_of_folder(_layout(rows[0], "split"), otherwise)
    return source.incoming(name, tuple(fruit.values()), complete, split, table.name)


def _fruit(
    source: Source, table: Table, placement: Placement, row: TableRow
) -> IncomingFruit | None:
    answers = row.answers
    if layout := [name for name in answers if name.casefold() in LAYOUT_COLUMNS]:
        answers = {name: value for name, value in answers.items() if name not in layout}
    if row.xyxy is None:
        if answers or row.class_name or row.fruit_id is not None:
            raise BadLabel("it describes a fruit but has no box")
        return None
    mask = None
    if outline := _layout(row, "outline"):
        file = source.find(str(PurePosixPath(table.name).parent / outline[:300]))
        with source.reporting(row.place), validating():
            mask = placement.mask(_MASK.validate_json(source.text(file) if file else outline))
    class_name = row.class_name or UNGRADED_CLASS
    return IncomingFruit(placement.box(*row.xyxy), class_name, answers, mask, row.stamp)


def _layout(row: TableRow, column: str) -> str:
    return next((value for name, value in row.answers.items() if name.casefold() == column), "")
