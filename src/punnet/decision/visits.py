"""Which row a photo shows and on what day, read from its camera's time, its path and its file."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from typing import Literal, NamedTuple

from punnet.core.video import VIDEO_SUFFIXES

DatedBy = Literal["camera", "name", "file", ""]

_YEAR_FIRST = re.compile(
    r"(?<!\d)(?P<year>20\d\d)(?P<gap>[-_./ ]?)(?P<month>0[1-9]|1[0-2])(?P=gap)(?P<day>[0-3]\d)"
    r"(?:[-_T ]?\d\d[-_.]?\d\d[-_.]?\d{2,5})?(?![0-9a-z])",  # a time may follow
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)([-_.])(\d\d?)\2(20\d\d)(?!\d)")
_WEEK = re.compile(r"(?<![a-z])(?:week|wk)[-_ ]?\d\d?(?!\d)", re.IGNORECASE)
_CAMERA_FOLDER = re.compile(r"DCIM|\d{3}[A-Z_]{5}")
_UNNAMED_VIDEO = re.compile(r"(VID|IMG|PXL|MVI|DJI|GOPR|G[HX])[-_]?\d{4}")
_GAPS = "-_., "
_EMPTY_BRACKETS = re.compile(r"\([-_., ]*\)")


class Visit(NamedTuple):
    """`row` is a path of names, the row's own last. `day` is as 2026-07-31. Either may be empty."""

    row: str
    day: str
    dated_by: DatedBy

    def after(self, earlier: "Visit") -> "Visit":
        """This, for a photo seen before. A copy may have lost its folder and its file's date."""
        better = self.dated_by in ("camera", "name") or not earlier.day
        dated = self if better else earlier
        return Visit(self.row or earlier.row, dated.day, dated.dated_by)


def visit_of(above: Sequence[str], name: str, captured: str | None, modified: date | None) -> Visit:
    """For the photo called `name`, a path, in the source whose folders from the root are `above`.

    `captured` is the camera's time, in ISO 8601. Dates and weeks are no part of a row's name, so
    `week-1/row-3`, `row-3/2026-07-08` and `row-3 2026-07-15` are all one. A video's frames are
    named as if it were their folder.
    """
    *folders, file = name.split("/")
    for folder in reversed(above):
        folders.insert(0, folder)
        if _names_of([folder]) and not folder.isdecimal():  # which may be part of 2026/07/31
            break
    row = "/".join(_names_of(folders))
    if captured:
        return Visit(row, captured.partition("T")[0], "camera")
    if written := [day for day in _dates_in("/".join([*folders, file])) if day <= date.today()]:
        return Visit(row, written[-1].isoformat(), "name")
    return Visit(row, modified.isoformat(), "file") if modified else Visit(row, "", "")


def row_names(visits: Iterable[tuple[str, str, str]]) -> dict[tuple[str, str], str]:
    """By site and `Visit.row`, what to call each row, given (site, row, day) of every visit.

    That is its own folder, however spelt. Folders above it are added only to tell apart two that
    were photographed on one day, as `east/row-1` and `west/row-1`, or to place a video that
    only its camera has named.
    """
    visits = list(visits)
    paths = {(site, row): tuple(map(row_handle, row.split("/"))) for site, row, _ in visits}
    above = defaultdict(set)
    for site, row, day in visits:
        path = paths[site, row]
        for depth in range(1, len(path)):
            above[site, day, path[-depth:]].add(path[-depth - 1 :])
    needed = {(key[0], path) for key, own in above.items() if len(own) > 1 for path in own}
    names, spelt = {}, dict[tuple[str, tuple[str, ...]], str]()
    for (site, row), path in paths.items():
        depth = max((n for n in range(2, len(path) + 1) if (site, path[-n:]) in needed), default=1)
        depth = max(depth, 2) if _UNNAMED_VIDEO.match(row.rpartition("/")[2]) else depth
        own = "/".join(row.split("/")[-depth:])
        names[site, row] = spelt.setdefault((site, path[-depth:]), own)
    return names


def row_handle(name: str) -> str:
    """The same for `Row 3`, `row-03` and `row3`."""
    text = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"(?<!\d)(?:[-_ ]+|0+(?=\d))", "", text)


def in_row_order(name: str) -> list[str]:
    """A sort key that puts row 2 before row 10."""
    return [
        part.zfill(12) if part.isdecimal() else part
        for part in re.split(r"(\d+)", row_handle(name))
    ]


def _names_of(folders: Sequence[str]) -> list[str]:
    """A video is a row even if its name is no more than a date."""
    *outer, last = folders or [""]
    stem, dot, ending = last.rpartition(".")
    if f"{dot}{ending.lower()}" in VIDEO_SUFFIXES:
        own = [] if _UNNAMED_VIDEO.match(stem) else _names_of([stem])
        return [*_names_of(outer), *(own or [stem])]
    path = "/".join(folders)
    for pattern in (_YEAR_FIRST, _YEAR_LAST, _WEEK, _EMPTY_BRACKETS):
        path = pattern.sub("", path)
    names = (" ".join(name.strip(_GAPS).split()) for name in path.split("/"))
    return [name for name in names if name and not _CAMERA_FOLDER.fullmatch(name)]


def _dates_in(path: str) -> Iterator[date]:
    """Outermost first. 03-04-2026 is none, since countries read it differently."""
    found = [(m.end(), m["year"], m["month"], m["day"]) for m in _YEAR_FIRST.finditer(path)]
    for match in _YEAR_LAST.finditer(path):
        first, gap, second, year = match.groups()
        if int(second) > 12:
            found.append((match.end(), year, first, second))
        elif gap == "." or int(first) > 12 or first == second:
            found.append((match.end(), year, second, first))
    for _, *parts in sorted(found):
        with suppress(ValueError):
            yield date(*map(int, parts))
