"""Tells whether a plan's files still hold, and marks the copies of those that don't."""

import csv
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sqlalchemy import select

from punnet.core.errors import PunnetError
from punnet.core.files import staged_file
from punnet.core.images import DECODER_VERSION
from punnet.db.changes import Changes, Cursor
from punnet.db.tables import batches, run_photos
from punnet.platform.modelling.registry import Registry
from punnet.platform.views.table import WARNING
from punnet.platform.workspace import Workspace

OUT_OF_DATE = (
    "Out of date: labels, choices or models have changed since this plan was made."
    " Plan again before you remove any fruit."
)
_BANNER = f'<p class="note" style="color: #b00"><b>{OUT_OF_DATE}</b></p>'
# The top of the page, and of each photo, since a sheet's pages are handed out one by one.
_BANNER_PLACES = re.compile('(?<=<main>)|(?<=<section class="photo">)')


def follow_changes(cursor: Cursor | None = None) -> Changes:
    return Changes("labels", "revisions", "choices", cursor=cursor)


def basis_of(space: Workspace, cursor: Cursor | None) -> dict[str, Any]:
    """What a plan rests on, as JSON. It has seen the labels and choices up to `cursor`."""
    return {
        "cursor": cursor and asdict(cursor),
        "models": {name: model.id for name, model in Registry(space).scoring().items()},
        "levels": {name: list(one.ids) for name, one in space.settings.attributes.items()},
        "decoder": DECODER_VERSION,
    }


def is_stale(space: Workspace, basis: dict[str, Any] | None, run: int | None) -> bool:
    """`run` scored the plan's photos. A plan without one is of all the project's photos."""
    if not (basis and basis["cursor"]):
        return True
    cursor = Cursor(**basis["cursor"])
    reverts = select(batches.c.id).where(batches.c.id > cursor.batches, batches.c.kind == "revert")
    with space.db.read() as db:
        changed = follow_changes(cursor).photos(db)
        if changed and run:
            changed &= set(db.scalars(select(run_photos.c.photo_id).filter_by(run_id=run)))
        reverted = db.scalar(reverts.limit(1)) is not None
    return changed != set() or reverted or basis != basis_of(space, cursor)


def marked_copy(stored: Path, folder: Path) -> Path:
    """A plan's table or page, in `folder`, saying that it is out of date."""
    if stored.suffix not in (".csv", ".html"):
        raise PunnetError(OUT_OF_DATE)
    marked = folder / stored.with_stem(f"{stored.stem}-out-of-date").name
    with (
        staged_file(marked) as draft,
        stored.open(encoding="utf-8", newline="") as old,
        draft.open("w", encoding="utf-8", newline="") as new,
    ):
        if stored.suffix == ".html":
            new.writelines(_BANNER_PLACES.sub(_BANNER, line) for line in old)
        else:
            rows = enumerate(csv.reader(old))
            csv.writer(new).writerows([*row, OUT_OF_DATE if at else WARNING] for at, row in rows)
    return marked
