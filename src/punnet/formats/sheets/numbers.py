"""Numbers in cells, as people in different countries write them."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from punnet.formats.bad_labels import BadLabel
from punnet.formats.sheets.cells import Cell

NUMBER = re.compile(
    r"[-+\N{MINUS SIGN}]?\d+([.,' \u00a0\u202f]\d{3})*([.,]\d+)?([eE][-+]?\d+)?( ?px)?"
)
_DECORATION = re.compile(r"[\s'’]|px$", re.IGNORECASE)
# No photo is 100,000 pixels wide, so 355,125 is a fraction, but 1,234 may be either.
_EITHER = re.compile(r"[+-]?[1-9]\d?[.,]\d{3}")
_GROUPED = re.compile(r"\d{1,3}([.,]\d{3})+")


class Coordinates:
    """Reads one sheet's pixel positions. `others` gives all of them, to show its decimal mark."""

    def __init__(self, others: Callable[[], Iterable[Cell]], usual_mark: str | None) -> None:
        self._others, self._usual_mark = others, usual_mark

    def read(self, cell: Cell) -> float:
        if not isinstance(cell, str):
            return _finite(cell, cell)
        text = _digits(cell)
        if not _EITHER.fullmatch(text):
            mark = _last_mark(text)
        elif not (mark := self._mark or (self._usual_mark if "." in text else None)):
            raise BadLabel(
                f"'{cell}' could be a fraction or over a thousand; write it without a thousands"
                " separator, or with another number of decimals"
            )
        grouping = "," if mark == "." else "."
        return _finite(text.replace(grouping, "").replace(",", "."), cell)

    @cached_property
    def _mark(self) -> str | None:
        texts = (_digits(cell) for cell in self._others() if isinstance(cell, str))
        marks = (_last_mark(text) for text in texts if not _EITHER.fullmatch(text))
        return next(filter(None, marks), None)


def is_row_of_numbers(cells: Sequence[str], least: int = 3) -> bool:
    """Not the 0, 1, 2, … that pandas writes as the header of columns with no names."""
    filled = [cell for cell in cells if cell]
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in filled)
    is_counting = filled == list(map(str, range(len(filled))))
    return numbers >= max(least, len(filled) - 2) and not is_counting


def whole_number(cell: Cell) -> int:
    text = _digits(cell) if isinstance(cell, str) else repr(cell)
    if isinstance(cell, str) and _GROUPED.fullmatch(text):
        text = re.sub("[.,]", "", text)
    value = _finite(text.replace(",", "."), cell)
    if not (value.is_integer() and 0 <= value < 2**53):
        raise BadLabel(f"'{cell}' is not a fruit's id")
    return int(value)


def _digits(text: str) -> str:
    return _DECORATION.sub("", text).replace("\N{MINUS SIGN}", "-")


def _last_mark(text: str) -> str | None:
    at = max(text.rfind("."), text.rfind(","))
    return text[at] if at >= 0 else None


def _finite(number: Cell, written: Cell) -> float:
    try:
        if math.isfinite(value := float(number)):
            return value
    except ValueError:
        pass
    raise BadLabel(f"'{str(written)[:40]}' is not a number")
