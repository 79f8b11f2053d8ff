"""What a table says of each fruit: which one it means, and the answers given."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from unicodedata import normalize

from punnet.core.boxes import Box
from punnet.core.errors import Problem
from punnet.core.schema import CALL, plain
from punnet.formats.attributes import is_score
from punnet.formats.bad_labels import BadLabel
from punnet.formats.sheets.cells import (
    TABLE_SUFFIXES,
    TITLE_ROWS,
    Cell,
    Sheet,
    read_sheets,
    text_of,
)
from punnet.formats.sheets.numbers import Coordinates, whole_number
from punnet.formats.stamps import STAMP, read_stamp

# Headings are compared without case, spaces or punctuation; the first that a table has is used.
_PHOTO = "photo image filename file photoname imagename imagefile imagepath photopath path img"
_ID = "fruitid"
_CLASS = "class classname label category"
_CORNERS = ("x1 y1 x2 y2", "xmin ymin xmax ymax", "left top right bottom")
_CORNER_AND_SIZE = (
    "x y width height",
    "x y w h",
    "left top width height",
    "xmin ymin width height",
    "bboxx bboxy bboxwidth bboxheight",
)
_CALL = "call manualcall manualdecision decision"
# What `score`, `decide`, `thin` and `review` work out, which is nobody's answer.
_DERIVED = "confidence overlap scale reasons reason subject cluster clusterrank fruitrank remove"
_ABOUT_THE_RUN = ("source", "policy", "warning", "unfamiliar")
_MAX_BAD_ROWS = 10_000
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>", "-"})

_NO_HEADER = (
    f"none of its first {TITLE_ROWS} rows names the columns; it needs fruit_id, or photo with"
    " x1, y1, x2, y2 or x, y, width, height"
)


@dataclass(frozen=True, slots=True)
class TableRow:
    """`answers` has the cells of all other columns, by heading, without the empty ones.

    `size` is the frame that the box was drawn on, where the table gives one. `stamp` is what a
    Punnet export wrote beside the fruit.
    """

    sheet: str
    number: int
    photo: str
    xyxy: Box | None
    fruit_id: int | None
    class_name: str
    answers: dict[str, str]
    size: tuple[float, float] = (0, 0)
    stamp: str = ""

    @property
    def place(self) -> str:
        return f"{self.sheet} row {self.number}"


@dataclass(slots=True)
class Table:
    """A `predicted` table holds a model's output. `derived` are the columns that were passed over.

    `problems` has the rows that could not be read, and `damaged_photos` the photos they name.
    """

    name: str
    rows: list[TableRow] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    damaged_photos: set[str] = field(default_factory=set)
    derived: list[str] = field(default_factory=list)
    predicted: bool = False


def is_table(path: Path) -> bool:
    """Excel saves its Unicode text as .txt, so such a file is a table if it has a header."""
    if path.suffix.lower() != ".txt":
        return path.suffix.lower() in TABLE_SUFFIXES
    try:
        return any(read_sheets(path, _is_header))
    except BadLabel:
        return False


def read_table(path: Path, name: str) -> Table:
    table, columns = Table(name), None
    for sheet in read_sheets(path, _is_header):
        columns = _Columns(sheet, partial(_cells_again, path, sheet.title))
        table.derived += [one for one in columns.derived if one not in table.derived]
        table.predicted |= "confidence" in columns.at
        where = f"{name}, sheet {sheet.title}," if sheet.title else name
        for number, cells in sheet.rows:
            try:
                if row := columns.row(where, number, cells):
                    table.rows.append(row)
            except BadLabel as error:
                table.problems.append(Problem(f"{where} row {number}", str(error)))
                if len(table.problems) > _MAX_BAD_ROWS:
                    first = table.problems[0]
                    raise BadLabel(
                        f"too many bad rows, from {first.source}: {first.cause}"
                    ) from None
                if columns.photo is not None and columns.photo < len(cells):
                    table.damaged_photos.add(text_of(cells[columns.photo]))
    if columns is None:
        raise BadLabel(_NO_HEADER)
    answers = {id(row.answers): row.answers for row in table.rows}.values()
    table.predicted |= any(is_score(*cell) for own in answers for cell in own.items())
    return table


def _key(heading: str) -> str:
    return plain(heading[:80]).removesuffix(" px").replace(" ", "")


def _box_keys(keys: Sequence[str]) -> str | None:
    layouts = (*_CORNERS, *_CORNER_AND_SIZE)
    return next((layout for layout in layouts if set(layout.split()) <= set(keys)), None)


def _is_header(cells: Sequence[str]) -> bool:
    keys = [_key(cell) for cell in cells]
    by_box = _box_keys(keys) and set(_PHOTO.split()) & set(keys)
    return bool(by_box or (_ID in keys and len(keys) > 1))


def _cells_again(path: Path, title: str) -> Iterator[list[Cell]]:
    for sheet in read_sheets(path, _is_header):
        if sheet.title == title:
            yield from (cells for _, cells in sheet.rows)


class _Columns:
    def __init__(self, sheet: Sheet, all_rows: Callable[[], Iterator[list[Cell]]]) -> None:
        self.header = sheet.header
        keys = [_key(heading) for heading in sheet.header]
        if twice := [key for index, key in enumerate(keys) if key and key in keys[:index]]:
            raise BadLabel(f"two columns are called '{twice[0]}'; rename or delete one")
        self.at = {key: index for index, key in enumerate(keys) if key}
        self._free = dict(self.at)
        layout = _box_keys(keys) or ""
        self.box, self.layout = [self._free.pop(key) for key in layout.split()], layout
        has_size = {"width", "height"} <= set(self._free)
        self.size = [self._free.pop(key) for key in ("width", "height") if has_size]
        self.photo, self.id, self.class_name = map(self._take, (_PHOTO, _ID, _CLASS))
        # Beside `reasons`, `decision` is the gate's verdict and not a person's call.
        derived = [*_DERIVED.split(), *(["decision"] if "reasons" in self.at else [])]
        self.derived = [self.header[self._free.pop(key)] for key in derived if key in self._free]
        self.stamp = self._take(STAMP)
        if "reasons" in self.at or "remove" in self.at:
            self._free = {key: at for key, at in self._free.items() if key not in _ABOUT_THE_RUN}
        call = self._take(_CALL)
        self.answers = {index: self.header[index] for index in self._free.values()}
        self.answers |= {} if call is None else {call: CALL}
        self._shared: dict[tuple[tuple[str, str], ...], dict[str, str]] = {}
        self._numbers = Coordinates(
            lambda: (cells[i] for cells in all_rows() for i in self.box if i < len(cells)),
            "." if sheet.separator in ("", ",") else None,
        )

    def row(self, sheet: str, number: int, cells: list[Cell]) -> TableRow | None:
        """None for the header, repeated where tables were pasted together."""
        if cells == self.header:
            return None
        if any(cell != "" for cell in cells[len(self.header) :]):
            raise BadLabel("more cells than the header has; put quotes around text with commas")
        cells = ["" if str(cell).casefold() in _MISSING else cell for cell in cells]
        cells += [""] * (len(self.header) - len(cells))
        photo, class_name, stamp = (
            "" if index is None else sys.intern(text_of(cells[index]))
            for index in (self.photo, self.class_name, self.stamp)
        )
        if stamp:
            read_stamp(stamp)
        given = tuple(
            (name, text_of(cells[i])) for i, name in self.answers.items() if cells[i] != ""
        )
        if given not in self._shared:  # Most rows repeat a few answers, so they share them.
            self._shared[given] = {name: normalize("NFKC", text) for name, text in given}
        id_cell = "" if self.id is None else cells[self.id]
        fruit_id = None if id_cell == "" else whole_number(id_cell)
        width, height = [self._numbers.read(cells[i] or 0.0) for i in self.size] or (0, 0)
        box = self._box([cells[index] for index in self.box])
        answers, size = self._shared[given], (width, height)
        return TableRow(sheet, number, photo, box, fruit_id, class_name, answers, size, stamp)

    def _take(self, keys: str) -> int | None:
        return next((self._free.pop(key) for key in keys.split() if key in self._free), None)

    def _box(self, cells: list[Cell]) -> Box | None:
        if cells.count("") == len(cells):
            return None
        if "" in cells:
            raise BadLabel("part of the box is missing")
        x1, y1, x2, y2 = numbers = [self._numbers.read(cell) for cell in cells]
        if 0 <= min(numbers) <= max(numbers) <= 1:
            raise BadLabel("the box is in shares of the photo; give it in pixels")
        if self.layout in _CORNER_AND_SIZE:
            x2, y2 = x1 + x2, y1 + y2
        return min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)
