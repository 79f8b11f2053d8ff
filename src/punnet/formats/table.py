"""Writes tables as CSV, xlsx or Parquet, chosen by the file's name."""

import codecs
import csv
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from punnet.core.errors import PunnetError
from punnet.core.files import staged_file

if TYPE_CHECKING:
    import pandas

Columns = Mapping[str, type]
_WriteRow = Callable[[Sequence[Any]], object]

XLSX_ROWS = 1_048_576
XLSX_CELL_CHARACTERS = 32_767
_PARQUET_GROUP_ROWS = 20_000

# Where a spreadsheet may start a cell; some locales part cells at semicolons. Text that only looks
# guarded gets a quote too, so that taking one off always restores what was written.
_CELL_START, _FORMULA = r"(?:^|(?<=[;\t\r\n]))", r"(?=(?:[^\S\t\r\n]|')*[=+\-@])"
_UNGUARDED, _GUARD = re.compile(_CELL_START + _FORMULA), re.compile(f"{_CELL_START}'{_FORMULA}")
_CELL_END = re.compile(r"[;\t\r\n]")
# What XML can't hold is spelt _xHHHH_ in a workbook, and so is the start of such a spelling.
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def check_table_path(out: Path) -> None:
    """Refuse a place that a table could not be written to, before the work of making it."""
    if out.suffix.lower() not in _WRITERS:
        raise PunnetError(f"End the table's name '{out.name}' in .csv, .xlsx or .parquet.")
    if out.is_dir():
        raise PunnetError(f"{out} is a folder. Name a file for the table.")
    parent = next(folder for folder in out.absolute().parents if os.path.lexists(folder))
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise PunnetError(f"{parent} is not a folder that you can write in. Choose another place.")


@contextmanager
def table_writer(
    out: Path, columns: Columns
) -> Iterator[Callable[[Iterable[Mapping[str, Any]]], None]]:
    """A function that appends rows, in constant memory. The file appears whole or not at all.

    `columns` gives each one's type: str, int, float or bool. A missing key, None and NaN are all
    an empty cell.
    """
    check_table_path(out)

    def write(rows: Iterable[Mapping[str, Any]]) -> None:
        for row in rows:
            write_row([_cell(row.get(name), kind) for name, kind in columns.items()])

    with staged_file(out) as file, _WRITERS[out.suffix.lower()](file, columns) as write_row:
        yield write


def write_table(frame: "pandas.DataFrame", out: Path) -> None:
    typed = frame.convert_dtypes()  # Whole numbers stay whole in a column that has gaps.
    kinds = {"i": int, "u": int, "f": float, "b": bool}
    columns = {str(name): kinds.get(dtype.kind, str) for name, dtype in typed.dtypes.items()}
    rows = typed.astype(object).where(typed.notna(), None).itertuples(index=False, name=None)
    with table_writer(out, columns) as write:
        write(dict(zip(columns, row, strict=True)) for row in rows)


def unguarded(text: str) -> str:
    """A CSV cell without the quote that kept it from running as a formula."""
    return _GUARD.sub("", text) if "'" in text else text


def _cell(value: Any, kind: type) -> Any:
    return None if value is None or value != value else kind(value)


@contextmanager
def _csv(path: Path, columns: Columns) -> Iterator[_WriteRow]:
    plain = True

    def guarded(value: Any) -> Any:
        nonlocal plain
        if not isinstance(value, str):
            return value
        plain &= value.isascii()
        # Trying every letter of a long text for the start of a cell is slow.
        may_run = _UNGUARDED.match(value) or _CELL_END.search(value)
        return _UNGUARDED.sub("'", value) if may_run else value

    body = path.with_suffix(".rows")
    with body.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(guarded, columns))
        yield lambda row: writer.writerow(map(guarded, row))
    # Excel takes a file for UTF-8 only by its byte-order mark, which trips simple readers. So only
    # a table that needs one gets one.
    if plain:
        body.rename(path)
        return
    with path.open("wb") as marked, body.open("rb") as rows:
        marked.write(codecs.BOM_UTF8)
        shutil.copyfileobj(rows, marked)


@contextmanager
def _xlsx(path: Path, columns: Columns) -> Iterator[_WriteRow]:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet, rows = book.create_sheet("Table"), 0
    sheet.freeze_panes = "A2"

    def stored(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if len(value) == 1 and value in "0123456789":  # A grade, which people sort and filter by.
            return int(value)
        text = _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        if not text.startswith(tuple("=+-@#")):
            return text
        cell = WriteOnlyCell(sheet, text)
        cell.data_type, cell.quotePrefix = "s", True
        return cell

    def write_row(row: Iterable[Any]) -> None:
        nonlocal rows
        if (rows := rows + 1) > XLSX_ROWS:
            raise PunnetError(f"A sheet holds {XLSX_ROWS:,} rows. Write CSV or Parquet instead.")
        sheet.append([stored(value) for value in row])

    try:
        write_row(columns)
        yield write_row
    finally:
        book.save(path)  # Nothing else removes the sheet's temporary file.


@contextmanager
def _parquet(path: Path, columns: Columns) -> Iterator[_WriteRow]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    types = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    schema = pa.schema([(name, types[kind]) for name, kind in columns.items()])
    waiting: list[Sequence[Any]] = []

    def flush() -> None:
        writer.write_table(pa.table(list(map(list, zip(*waiting, strict=True))), schema=schema))
        waiting.clear()

    def write_row(row: Sequence[Any]) -> None:
        waiting.append(row)
        if len(waiting) == _PARQUET_GROUP_ROWS:
            flush()

    with ParquetWriter(path, schema) as writer:
        yield write_row
        if waiting:
            flush()


_WRITERS = {".csv": _csv, ".xlsx": _xlsx, ".parquet": _parquet}
