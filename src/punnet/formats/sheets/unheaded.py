"""Works out the columns of tables that have no header, or one in words that we don't know."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from statistics import median

from more_itertools import chunked

from punnet.core.images import Frame
from punnet.core.schema import plain
from punnet.formats.bad_labels import BadLabel
from punnet.formats.files.pairing import own_photo
from punnet.formats.files.source import Source, suffix
from punnet.formats.files.splits import split_of_file, split_of_folder
from punnet.formats.sheets.cells import Cell, IsHeader, read_sheets, text_of
from punnet.formats.sheets.headings import Figure, key_of
from punnet.formats.sheets.numbers import NUMBER, Coordinates, is_row_of_numbers
from punnet.formats.sheets.rows import MAX_SHARE, is_missing, is_photo_name

SAMPLED_ROWS = 300
NO_BOXES = "none"
MEANINGS = {
    Figure.CORNERS: "two opposite corners",
    Figure.CORNER: "the top left corner, then width and height",
    Figure.CENTRE: "the centre, then width and height",
    Figure.SPANS: "left and right, then top and bottom",
    Figure.RADIUS: "a circle's centre and radius",
    Figure.DIAMETER: "a circle's centre and diameter",
}

_INSIDE, _OVERLAPPING = 2, 1
_MOST = 0.9
_OVERHANG = 0.02
_MAX_CLASS_NUMBER = 20
_DOWNWARD = re.compile(r"\b(\w?\w?y\d?|y(min|max|start|end)|(min|max)?row\d?|height)\b")
# The columns of makesense.ai's CSV, which long had no header.
_MAKESENSE = "class,x,y,w,h,photo,image_width,image_height"

Placed = tuple[Frame, Sequence[float]]


@dataclass(frozen=True, slots=True)
class Sample:
    """A table's first rows, each with its photo's frame, and the row `above` them.

    `kinds` has a letter for each column: p for photos, n for numbers, t for text, - for nothing.
    """

    is_first_row: IsHeader
    above: tuple[str, ...]
    kinds: str
    rows: list[tuple[Frame, list[Cell]]]


def sample_of(source: Source, name: str) -> Sample | None:
    """None unless its rows, or else its own name, lead to photos."""
    for is_first_row in (_has_photo, is_row_of_numbers)[: 1 if suffix(name) == ".txt" else 2]:
        for sheet in read_sheets(source.path(name), is_first_row):
            rows = [list[Cell](sheet.header), *(own for _, own in islice(sheet.rows, SAMPLED_ROWS))]
            width = max(map(len, rows))
            rows = [[*row, *[""] * (width - len(row))] for row in rows]
            kinds = "".join(map(_kind, zip(*rows, strict=True)))
            if sheet.separator == " " and (kinds.count("t") > 1 or kinds.startswith("tp")):
                continue  # A sentence that mentions a photo.
            numbers = Coordinates(partial(_cells_of_kind, rows, kinds), ".")
            framed = []
            for row in rows:
                with suppress(BadLabel):
                    if frame := source.frame(_photo(source, name, row, kinds)):
                        framed.append((frame, list(map(partial(_read, numbers), row, kinds))))
            is_header = len(sheet.above) == width and not is_row_of_numbers(sheet.above, 2)
            above = sheet.above if is_header else ()
            if framed:
                return Sample(is_first_row, tuple(above), kinds, framed)
    return None


def header_of(source: Source, about: str, samples: Sequence[Sample]) -> list[str] | None:
    """Headings for tables that are laid out alike. None if their numbers are no boxes."""
    kinds, above = samples[0].kinds, samples[0].above
    columns = [at for at, kind in enumerate(kinds) if kind == "n"]
    every = (one for sample in samples for one in sample.rows)
    full = ((frame, row) for frame, row in every if all(row[at] != "" for at in columns))
    rows = list(islice(full, SAMPLED_ROWS))
    if not rows:
        return None
    values = {at: [float(row[at]) for _, row in rows] for at in columns}
    named = _known_columns(kinds, values, rows)
    free = [at for at in columns if at not in named]
    readings: dict[str, tuple[Figure, list[Placed]]] = {}
    explained = []
    for figure in MEANINGS:
        slots = figure.split(",")
        for start in range(len(free) - len(slots) + 1):
            own = _across_first(free[start : start + len(slots)], above)
            rest = {at: _role(values[at]) for at in free if at not in own}
            if figure.is_round and not all(rest.values()):
                continue
            header = _completed(named | dict(zip(own, slots, strict=True)), rest, kinds, above)
            placed: list[Placed] = [(frame, [float(row[at]) for at in own]) for frame, row in rows]
            readings[",".join(header)] = figure, placed
            if all(rest.values()) and _fit(figure, placed):
                explained.append(",".join(header))
    # Readings that account for every column rule out those that leave some unexplained.
    names = [_MAKESENSE] if _MAKESENSE in readings else explained or readings
    chosen = choose_reading(source, about, {name: readings[name] for name in names})
    return chosen.split(",") if chosen else None


def _across_first(columns: list[int], above: Sequence[str]) -> list[int]:
    """Headings such as `row, col` or `tl_y, tl_x` put each pair the other way round."""
    ordered = []
    for pair in chunked(columns, 2):
        down = [bool(above and _DOWNWARD.search(plain(above[at]))) for at in pair]
        ordered += pair[::-1] if down == [True, False] else pair
    return ordered


def choose_reading(
    source: Source, about: str, readings: Mapping[str, tuple[Figure, Sequence[Placed]]]
) -> str | None:
    """The name of the way to read some numbers as boxes. The user is asked unless it is plain.

    Other numbers seldom pass for corners: the second pair would have to exceed the first in every
    row. But a corner passes for a centre, and a radius for a diameter, in any photo.
    """
    fits = {name: _fit(*reading) for name, reading in readings.items()}
    possible = sorted(filter(fits.__getitem__, fits), key=lambda name: -fits[name])
    if not possible:
        return None
    inside = [name for name in possible if fits[name] == _INSIDE]
    corners = [name for name in inside if readings[name][0] is Figure.CORNERS]
    is_plain = len(possible) == 1 or (len(corners) == 1 and inside == corners)
    options = {name: MEANINGS[readings[name][0]] for name in possible}
    options[NO_BOXES] = "they are not the places of fruit"
    question = f"{about} doesn't say what its numbers are. Which columns does it have?"
    usual = possible[0] if is_plain else None
    answer = source.choose("columns", question, options, usual, about) or possible[0]
    return None if answer == NO_BOXES else answer


def _fit(figure: Figure, rows: Sequence[Placed]) -> int:
    """Whether most boxes lie `_INSIDE` their photos or only `_OVERLAPPING` them, or else 0."""
    numbers = [value for _, own in rows for value in own]
    in_shares = max(numbers) <= MAX_SHARE and not all(value.is_integer() for value in numbers)
    inside, overlapping, sides = 0, 0, []
    for frame, own in rows:
        width, height = (1, 1) if in_shares else (frame.width, frame.height)
        x1, y1, x2, y2 = figure.box(own)
        sides.append(min(x2 - x1, y2 - y1) * frame.width / width)
        x1, y1, x2, y2 = x1 / width, y1 / height, x2 / width, y2 / height
        if x1 <= x2 and y1 <= y2 and min(x2, y2) > 0 and max(x1, y1) < 1:
            overlapping += 1
            inside += min(x1, y1) >= -_OVERHANG and max(x2, y2) <= 1 + _OVERHANG
    # One bad row must not rule out the right reading of a short table.
    if median(sides) < 3 or overlapping < min(_MOST * len(rows), max(len(rows) - 1, 2)):
        return 0
    return _INSIDE if inside >= _MOST * len(rows) else _OVERLAPPING


def _known_columns(
    kinds: str, values: Mapping[int, list[float]], rows: Sequence[tuple[Frame, list[Cell]]]
) -> dict[int, str]:
    """The columns that their content gives away: photos, their sizes and their splits."""
    named = {kinds.index("p"): "photo"} if "p" in kinds else {}
    widths, heights = [one.width for one, _ in rows], [one.height for one, _ in rows]
    sizes = [at for at in values if [values[at], values.get(at + 1)] == [widths, heights]]
    if sizes and len(values) >= 5:  # With fewer, they are a corner of boxes that fill the photos.
        named |= {sizes[-1]: "image_width", sizes[-1] + 1: "image_height"}
    for at, kind in enumerate(kinds):
        if kind == "t" and all(split_of_folder(str(row[at])) for _, row in rows):
            named[at] = "split"
            break
    return named


def _role(values: Sequence[float]) -> str:
    """What a column of numbers beside the box is, if that is plain."""
    if not all(value.is_integer() for value in values):
        return "score" if 0 <= min(values) <= max(values) <= 1 else ""
    if len(values) > 5 and all(value == values[0] + at for at, value in enumerate(values)):
        return "item"
    return "class" if 0 <= min(values) <= max(values) <= _MAX_CLASS_NUMBER else ""


def _completed(
    named: Mapping[int, str], rest: Mapping[int, str], kinds: str, above: Sequence[str]
) -> list[str]:
    """Every column's heading. Words make a better class than numbers do."""
    header = dict(named)
    unnamed = [at for at in range(len(kinds)) if at not in named]
    for at in sorted(unnamed, key=lambda at: kinds[at] != "t"):
        written = above[at].replace(",", " ").replace("=", " ") if above else ""
        role = "class" if kinds[at] == "t" else rest.get(at, "")
        taken = {"", *map(key_of, header.values())}
        is_grade = key_of(written) in ("ripeness", "occlusion")
        choices = (written, role) if is_grade else (role, written)
        header[at] = next((one for one in choices if key_of(one) not in taken), f"column{at + 1}")
    return [header[at] for at in range(len(kinds))]


def plain_header(sample: Sample) -> list[str]:
    """Headings for a table that only says something of each photo."""
    named = _known_columns(sample.kinds, {}, sample.rows)
    rest = dict.fromkeys(range(2), "class") if len(sample.kinds) == 2 else {}
    return _completed(named, rest, sample.kinds, sample.above)


def _photo(source: Source, name: str, row: list[Cell], kinds: str) -> str:
    if "p" not in kinds:
        return own_photo(source, name)
    return source.locate(text_of(row[kinds.index("p")]), name, split_of_file(name))


def _has_photo(cells: Sequence[str]) -> bool:
    # A sign of another separator would mean that the row was cut in the wrong places.
    is_whole = not any(";" in cell or "\t" in cell or "|" in cell for cell in cells)
    return is_whole and len(cells) > 1 and any(map(is_photo_name, cells))


def _kind(cells: Sequence[Cell]) -> str:
    texts = [text_of(cell) for cell in cells if not is_missing(cell)]
    for kind, fits in (("p", is_photo_name), ("n", NUMBER.fullmatch)):
        if texts and 2 * sum(bool(fits(text)) for text in texts) >= len(texts):
            return kind
    return "t" if texts else "-"


def _cells_of_kind(rows: list[list[Cell]], kinds: str) -> Iterator[Cell]:
    return (cell for row in rows for cell, kind in zip(row, kinds, strict=True) if kind == "n")


def _read(numbers: Coordinates, cell: Cell, kind: str) -> Cell:
    return "" if is_missing(cell) else numbers.read(cell) if kind == "n" else cell
