"""Writes a dataset as one table beside its photos."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from punnet.core.labelled import LabelledFruit
from punnet.formats.outgoing import Outgoing
from punnet.formats.sheets.rows import SINGLE_FRUIT
from punnet.formats.stamps import STAMP
from punnet.formats.table import XLSX_CELL_CHARACTERS, table_writer

_EDGES = ("x1", "y1", "x2", "y2")


def writer(ending: str) -> Callable[[Outgoing], None]:
    def write(outgoing: Outgoing) -> None:
        spooled = [one for split in outgoing.splits.values() for one in split.spooled.values()]
        graded = sorted({name for one in spooled for name in one.graded})
        columns: dict[str, type] = {"photo": str, **dict.fromkeys(_EDGES, float), "fruit_id": int}
        columns |= dict.fromkeys(graded, str) | {"split": str, "complete": int, "outline": str}
        columns |= {SINGLE_FRUIT: int} if any(one.photo.crop for one in spooled) else {}
        columns[STAMP] = str
        with table_writer(outgoing.folder / f"labels{ending}", columns) as write_rows:
            for split, named in outgoing.splits.items():
                for name, photo in named.items():
                    about = {"photo": f"images/{split}/{name}", "split": photo.split and split}
                    marks = {"complete": photo.complete, SINGLE_FRUIT: photo.crop}
                    cells = [_cells(one, outgoing.folder) for one in photo.fruit] or [{}]
                    write_rows(own | about | marks for own in cells)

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
