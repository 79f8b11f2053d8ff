"""Reads the cells of a CSV, xlsx or Parquet file, a row at a time."""

import csv
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from io import BytesIO, TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import Any, TextIO
from zipfile import ZipFile

from punnet.formats.bad_labels import BadLabel
from punnet.formats.files.text import read_text
from punnet.formats.table import XLSX_ROWS, unguarded

MAX_TABLE_MB = 512
MAX_ROWS = 2 * XLSX_ROWS
MAX_COLUMNS = 256
TITLE_ROWS = 50

_MAX_ROW_CHARACTERS = 1_000_000
_SEPARATORS = ",;\t| "
_TOO_LARGE = f"over the limit of {MAX_TABLE_MB} MB; split it into smaller tables"
_TOO_LONG = f"over the limit of {MAX_ROWS:,} rows; split it into smaller tables"

Cell = str | float
"""Text without space around it, "" when empty; or a number that the file stores as one."""
IsHeader = Callable[[Sequence[str]], bool]
_Rows = Iterator[tuple[int, list[Cell]]]


@dataclass(frozen=True, slots=True)
class Sheet:
    """A `header` and the rows under it that hold anything, numbered as a spreadsheet shows them.

    `title` tells the sheets of a workbook apart, and `separator` is a CSV file's. `number` is the
    header's own, and `above` the row before it.
    """

    header: list[str]
    rows: _Rows
    title: str = ""
    separator: str = ""
    number: int = 0
    above: Sequence[str] = ()


def read_sheets(path: Path, is_header: IsHeader) -> Iterator[Sheet]:
    """Each sheet that has a header among its first rows. Read one's rows before taking the next."""
    with _readable(path):
        if path.stat().st_size > MAX_TABLE_MB * 2**20:
            raise BadLabel(_TOO_LARGE)
        yield from _READERS[path.suffix.lower()](path, is_header)


def text_of(cell: Cell) -> str:
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except BadLabel:
        raise
    except Exception as error:  # On a damaged file, these libraries raise nearly anything.
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())[:200]
        raise BadLabel(f"can't be read as {path.suffix} ({cause}); save it again") from None


def _csv(path: Path, is_header: IsHeader) -> Iterator[Sheet]:
    # Bytes, as a StringIO would take four for each character.
    with TextIOWrapper(BytesIO(read_text(path).encode()), "utf-8", newline="") as file:
        for separator in _SEPARATORS:
            file.seek(0)
            if sheet := _headed(_numbered(path, _records(file, separator, False)), is_header):
                # From here on, a quote left open is a fault: it would swallow the rows after it.
                rows = _numbered(path, _records(file, separator, True), sheet.number + 1)
                yield replace(sheet, rows=rows, separator=separator)
                return


def _records(file: TextIO, separator: str, strict: bool) -> Iterator[list[str]]:
    size = 0

    def lines() -> Iterator[str]:
        nonlocal size
        while line := file.readline(_MAX_ROW_CHARACTERS + 1):
            if (size := size + len(line)) > _MAX_ROW_CHARACTERS:
                raise BadLabel(f"a row is over the limit of {_MAX_ROW_CHARACTERS:,} characters")
            yield line

    for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=strict):
        size = 0
        yield row and [unguarded(cell) for cell in row[:MAX_COLUMNS]]


def _xlsx(path: Path, is_header: IsHeader) -> Iterator[Sheet]:
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    with ZipFile(path) as archive:
        # Sheets are read a row at a time, but the other parts are held in memory.
        weights = (
            entry.file_size * (0.5 if entry.filename.startswith("xl/worksheets/") else 4)
            for entry in archive.infolist()
        )
        if sum(weights) > MAX_TABLE_MB * 2**20:
            raise BadLabel("too large once unpacked; split it, or save it as CSV")
    with warnings.catch_warnings(action="ignore"):  # They are about styles and drawings.
        book = load_workbook(path, read_only=True, data_only=True, keep_links=False)
    with closing(book):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Many programs state them wrongly.
            cells = (
                [unescape(cell) if isinstance(cell, str) else cell for cell in row[:MAX_COLUMNS]]
                for row in sheet.iter_rows(values_only=True)
            )
            if found := _headed(_numbered(path, cells), is_header):
                yield replace(found, title=sheet.title if len(book.worksheets) > 1 else "")


def _parquet(path: Path, is_header: IsHeader) -> Iterator[Sheet]:
    from pyarrow.parquet import ParquetFile, read_schema

    header = [one.name for one in read_schema(path) if not one.type.num_fields][:MAX_COLUMNS]
    # Repeated text stays packed until its row is taken.
    with ParquetFile(path, read_dictionary=header) as file:
        about = file.metadata
        if about.num_rows > MAX_ROWS:
            raise BadLabel(_TOO_LONG)
        unpacked = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        if unpacked > MAX_TABLE_MB * 2**20:
            raise BadLabel(_TOO_LARGE)
        if is_header(header):
            cells = (
                [value.as_py() for value in row]
                for batch in file.iter_batches(16_384, columns=header)
                for row in zip(*batch.columns, strict=True)
            )
            yield Sheet(header, _numbered(path, cells))


def _numbered(path: Path, rows: Iterable[Sequence[Any]], first: int = 1) -> _Rows:
    size = 0
    with _readable(path):
        for number, row in enumerate(rows, first):
            if number > MAX_ROWS:
                raise BadLabel(_TOO_LONG)
            if not row:
                continue
            cells = [_cell(value) for value in row[:MAX_COLUMNS]]
            # A packed file can repeat one long text, or many empty cells, in every row at no cost.
            size += len(cells) + sum(len(cell) for cell in cells if isinstance(cell, str))
            if size > MAX_TABLE_MB * 2**20:
                raise BadLabel(_TOO_LARGE)
            if cells.count("") < len(cells):
                yield number, cells


def _cell(value: Any) -> Cell:
    if isinstance(value, str):
        return value.strip()
    if value is None or value != value:
        return ""
    return float(value) if type(value) in (int, float) else str(value)


def _headed(rows: _Rows, is_header: IsHeader) -> Sheet | None:
    above: list[str] = []
    for number, cells in islice(rows, TITLE_ROWS):
        if is_header(texts := list(map(text_of, cells))):
            return Sheet(texts, rows, number=number, above=above)
        above = texts
    return None


_READERS = {".csv": _csv, ".tsv": _csv, ".txt": _csv, ".xlsx": _xlsx, ".parquet": _parquet}
TABLE_SUFFIXES = frozenset(_READERS) - {".txt"}
