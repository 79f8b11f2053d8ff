"""Result tables as files."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from punnet.core.errors import PunnetError
from punnet.formats.staging import staged_file

if TYPE_CHECKING:
    import pandas

# Where a spreadsheet may start a cell with a formula; some locales part cells at semicolons.
_FORMULA_START = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=\s*[=+\-@])")


def check_table_path(out: Path) -> None:
    """Refuse a place that `write_table` could not write, before the work of making the table."""
    if out.suffix.lower() != ".csv":
        raise PunnetError(f"Tables are written as CSV. End the name '{out.name}' in .csv.")
    if out.is_dir():
        raise PunnetError(f"{out} is a folder. Name a file for the table.")
    parent = next(folder for folder in out.absolute().parents if os.path.lexists(folder))
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise PunnetError(f"{parent} is not a folder that you can write in. Choose another place.")


def write_table(frame: "pandas.DataFrame", out: Path) -> None:
    """Write UTF-8 CSV, whole or not at all, with unknown values as empty cells.

    There is no byte-order mark, which `csv.DictReader` would take for part of the first header.
    """
    check_table_path(out)
    table = frame.convert_dtypes()  # Whole numbers stay whole in a column that has gaps.
    for column in table.select_dtypes(exclude=["number", "boolean"]):
        table[column] = table[column].map(_as_text)
    table = table.rename(columns=_as_text)
    with staged_file(out) as file:
        table.to_csv(file, index=False, encoding="utf-8", lineterminator="\r\n")


def _as_text(value: object) -> object:
    return _FORMULA_START.sub("'", value) if isinstance(value, str) else value
