"""What a table says of each fruit: which one it means, and the answers given."""

import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from unicodedata import normalize

from more_itertools import peekable

from punnet.core.boxes import Box
from punnet.core.errors import Problem
from punnet.core.images import PHOTO_SUFFIXES
from punnet.core.schema import CALL
from punnet.formats.attributes import is_score
from punnet.formats.bad_labels import BadLabel
from punnet.formats.files.source import suffix
from punnet.formats.shapes import geometry
from punnet.formats.sheets.cells import (
    TABLE_SUFFIXES,
    TITLE_ROWS,
    Cell,
    IsHeader,
    Sheet,
    read_sheets,
    text_of,
)
from punnet.formats.sheets.headings import (
    CALL_HEADINGS,
    CLASS,
    ID,
    PHOTO,
    PHOTO_SIZES,
    Figure,
    key_of,
    layout_of,
    names_fruit,
)
from punnet.formats.sheets.numbers import Coordinates, is_row_of_numbers, whole_number
from punnet.formats.stamps import STAMP, read_stamp

# What `score`, `decide`, `thin` and `review` work out, which is nobody's answer.
_DERIVED = "confidence overlap scale reasons reason subject cluster clusterrank fruitrank remove"
_ABOUT_THE_RUN = ("source", "policy", "warning", "unfamiliar")
SINGLE_FRUIT = "single_fruit"
# Columns that describe the photo or the shape, or number the rows, and so are no grades.
_LAYOUT_COLUMNS = ("split", "complete", "outline", "singlefruit", "item", "id", "index", "imageid")
_MAX_BAD_ROWS = 10_000
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>", "-"})

# Tools let a box hang over the edge of the photo.
MAX_SHARE = 1.5
NO_HEADER = (
    f"none of its first {TITLE_ROWS} rows names the columns; it needs fruit_id, or photo with"
    " x1, y1, x2, y2 or x, y, width, height"
)


class NoHeader(BadLabel):
    """None of a table's first rows is the header that was looked for."""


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

    @property
    def attributes(self) -> dict[str, str]:
        """Its answers, less the columns that are no grades."""
        return {name: text for name, text in self.answers.items() if not is_layout(name)}

    def with_class_in(self, column: str) -> "TableRow":
        answers = {name: text for name, text in self.answers.items() if name != column}
        return replace(self, class_name=self.answers.get(column, ""), answers=answers)

    def layout(self, column: str) -> str:
        wanted = key_of(column)
        return next((text for name, text in self.answers.items() if key_of(name) == wanted), "")


@dataclass(slots=True)
class Table:
    """A `predicted` table holds a model's output. `derived` are the columns that were passed over.

    `problems` has the rows that could not be read, and `damaged_photos` the photos they name.
    A table `of_one_photo` has no column for photos or ids, so only its own name says what it means.
    Where there are `possible_figures`, a row's `xyxy` holds its four numbers as they were written.
    """

    name: str
    rows: list[TableRow] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    damaged_photos: set[str] = field(default_factory=set)
    derived: list[str] = field(default_factory=list)
    predicted: bool = False
    figure: Figure | None = None
    possible_figures: tuple[Figure, ...] = ()
    in_shares: bool = False
    of_one_photo: bool = False

    @property
    def stands_alone(self) -> bool:
        """Whether its rows can be matched to fruit without a look at their photos."""
        return not (self.of_one_photo or self.in_shares or self.possible_figures)


def is_table(path: Path) -> bool:
    """Excel saves its Unicode text as .txt, so such a file is a table if it has a header."""
    if path.suffix.lower() != ".txt":
        return path.suffix.lower() in TABLE_SUFFIXES
    try:
        return any(read_sheets(path, names_fruit))
    except BadLabel:
        return False


def is_layout(heading: str) -> bool:
    return key_of(heading) in _LAYOUT_COLUMNS


def is_missing(cell: Cell) -> bool:
    return str(cell).casefold() in _MISSING


def is_photo_name(text: str) -> bool:
    return suffix(text) in PHOTO_SUFFIXES


def read_table(
    path: Path, name: str, is_header: IsHeader = names_fruit, header: list[str] | None = None
) -> Table:
    """Given a `header`, the row that `is_header` finds is the first of the data."""

    def sheets() -> Iterator[Sheet]:
        for sheet in read_sheets(path, is_header):
            first: list[tuple[int, list[Cell]]] = [(sheet.number, [*sheet.header])]
            if is_row_of_numbers(sheet.above, 2):  # A damaged first row is no title.
                first.insert(0, (sheet.number - 1, [*sheet.above]))
            yield replace(sheet, header=header, rows=chain(first, sheet.rows)) if header else sheet

    def cells_again(title: str) -> Iterator[list[Cell]]:
        return (cells for sheet in sheets() if sheet.title == title for _, cells in sheet.rows)

    table, columns = Table(name), None
    for sheet in sheets():
        rows = peekable(sheet.rows)
        columns = _Columns(sheet, rows.peek((0, []))[1], partial(cells_again, sheet.title))
        table.derived += [one for one in columns.derived if one not in table.derived]
        table.predicted |= "confidence" in columns.at
        table.figure = table.figure or columns.figure
        table.of_one_photo = columns.photo is None and columns.id is None
        where = f"{name}, sheet {sheet.title}," if sheet.title else name
        for number, cells in rows:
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
                has_photo = columns.photo is not None and columns.photo < len(cells)
                table.damaged_photos.add(text_of(cells[columns.photo or 0]) if has_photo else "")
    if columns is None:
        raise NoHeader(NO_HEADER)
    answers = {id(row.answers): row.answers for row in table.rows}.values()
    table.predicted |= any(is_score(*cell) for own in answers for cell in own.items())
    _settle_shares(table)
    if table.figure is Figure.LISTED:
        table.possible_figures = (Figure.CORNERS, Figure.CORNER, Figure.CENTRE)
    elif table.in_shares and table.figure is Figure.CORNER and "x" in columns.at:
        # In shares, as YOLO has them, x and y are as often the centre.
        table.possible_figures = (Figure.CENTRE, Figure.CORNER)
        table.rows = [replace(row, xyxy=row.xyxy and _with_size(*row.xyxy)) for row in table.rows]
    return table


def _with_size(x1: float, y1: float, x2: float, y2: float) -> Box:
    return x1, y1, x2 - x1, y2 - y1


def _settle_shares(table: Table) -> None:
    """Boxes are all in pixels or all in shares of the photo. A radius can't be a share of both."""
    sized = [row for row in table.rows if row.xyxy and any(row.xyxy)]
    small = [row for row in sized if row.xyxy and max(row.xyxy) <= MAX_SHARE]
    is_round = table.figure is not None and table.figure.is_round
    table.in_shares = bool(small) and len(small) == len(sized) and not is_round
    if small and not table.in_shares:
        cause = "the box is in shares of the photo; give it in pixels"
        table.problems += [Problem(row.place, cause) for row in small]
        table.damaged_photos.update(row.photo for row in small)
        lost = set(map(id, small))
        table.rows = [row for row in table.rows if id(row) not in lost]


class _Columns:
    def __init__(
        self, sheet: Sheet, first_row: list[Cell], all_rows: Callable[[], Iterator[list[Cell]]]
    ) -> None:
        self.header = sheet.header
        keys = tuple(map(key_of, sheet.header))
        if twice := [key for index, key in enumerate(keys) if key and key in keys[:index]]:
            raise BadLabel(f"two columns are called '{twice[0]}'; rename or delete one")
        self.at = {key: index for index, key in enumerate(keys) if key}
        self._free = dict(self.at)
        self.figure: Figure | None
        self.figure, box_keys = layout_of(keys) or (None, [])
        self.box = [self._free.pop(key) for key in box_keys]
        sizes = (pair.split() for pair in PHOTO_SIZES if self._free.keys() >= set(pair.split()))
        self.size = [self._free.pop(key) for key in next(sizes, [])]
        files = [
            key for key, cell in zip(keys, first_row, strict=False) if is_photo_name(str(cell))
        ]
        # Of several headings that may mean the photo, one with a file's name under it is surest.
        headings = sorted([*PHOTO.split(), *files], key=lambda key: key not in files)
        headings += [] if self.figure or ID in keys else ["id", "name"]
        self.photo, self.id, self.class_name = map(self._take, (" ".join(headings), ID, CLASS))
        # Beside `reasons`, `decision` is the gate's verdict and not a person's call.
        derived = [*_DERIVED.split(), *(["decision"] if "reasons" in self.at else [])]
        self.derived = [self.header[self._free.pop(key)] for key in derived if key in self._free]
        self.stamp = self._take(STAMP)
        if "reasons" in self.at or "remove" in self.at:
            self._free = {key: at for key, at in self._free.items() if key not in _ABOUT_THE_RUN}
        call = self._take(CALL_HEADINGS)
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
        cells = ["" if is_missing(cell) else cell for cell in cells]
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
        if self.figure is None or cells.count("") == len(cells):
            return None
        if self.figure is Figure.LISTED:
            if not (listed := re.findall(r"[^\s,;\[\]()]+", text_of(cells[0]))):
                return None
            if len(listed) != 4:
                raise BadLabel(f"its box has {len(listed)} numbers, not 4")
            return self.figure.box([geometry.number(text, "part of the box") for text in listed])
        if "" in cells:
            raise BadLabel("part of the box is missing")
        x1, y1, x2, y2 = self.figure.box([self._numbers.read(cell) for cell in cells])
        return min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)
