"""Draws the photos that check a run, and brings them into the project.

Most go to train, where people correct the models' suggestions and adapting learns from them. A few
go to val, where people get no suggestions and adapting is judged. All of them measure the run.
"""

from collections.abc import Mapping, Sequence

from more_itertools import unique_everseen
from sqlalchemy import Connection, select

from punnet.core.errors import PunnetError
from punnet.core.labelled import HELD_OUT, Split
from punnet.core.minimums import CHECK_PHOTOS, HELD_OUT_SCENES
from punnet.db.checks import add_to_check, next_to_draw
from punnet.db.photos import TAUGHT, kept_photo, place_scene, reserved_scenes
from punnet.db.sites import DEFAULT_SITE_ID
from punnet.db.tables import photos, run_files
from punnet.db.tallies import photo_counts_by_site
from punnet.platform.modelling.pool import only_scored
from punnet.platform.photos.intake import Intake, StoredPhoto
from punnet.platform.photos.originals import keep_originals, original_of
from punnet.platform.workspace import Workspace

# Of each CHECK_PHOTOS, those for val.
FOR_VAL = 3
# Were more of the draw gone, the rest might be only the hard photos that Review kept copies of.
_MAY_BE_GONE = 2
_KEPT_OF_AN_UPLOAD = 3 * CHECK_PHOTOS


def spared(db: Connection, run: int) -> set[int]:
    """The photos that a check would hold out. Queued for review, they would go to train."""
    first = next_to_draw(db, run, CHECK_PHOTOS)
    outside = [row.id for row in first if row.file is None]
    return set(outside[:FOR_VAL]) if len(first) == CHECK_PHOTOS else set()


def keep_for_check(space: Workspace, run: int) -> None:
    """Keep what a check would draw and adapting would take, as the originals are to be deleted."""
    listed = photos.c.id.in_(select(run_files.c.photo_id).filter_by(run_id=run))
    with space.db.read() as db:
        wanted = [*only_scored(db, listed), *reversed(next_to_draw(db, run, _KEPT_OF_AN_UPLOAD))]
    keep_originals(space, unique_everseen(wanted, lambda row: row.id))


def draw(space: Workspace, run: int, count: int) -> None:
    """Add up to `count` photos to the run's check."""
    with space.db.read() as db:
        candidates = next_to_draw(db, run, count + _MAY_BE_GONE)
    if not candidates:
        raise PunnetError(
            f"Run {run} has no photo left to draw: each was drawn before, or trained its detector."
        )
    found = [(row, path) for row in candidates if (path := original_of(space, row))][:count]
    if not found or len(found) < min(count, len(candidates) - _MAY_BE_GONE):
        raise PunnetError(
            f"Photos of run {run} were moved, changed or deleted after scoring. Score them again,"
            " and check the new run."
        )
    intake = Intake(space)
    copies = intake.store([(path, row.name) for row, path in found if row.file is None])
    stored = [one for one in copies if isinstance(one, StoredPhoto)]
    if len(stored) < len(copies):
        raise PunnetError(f"A photo of run {run} could not be copied into the project. Try again.")
    with space.db.write() as db:
        reserved = reserved_scenes(db, space.settings.splits)  # before the new ones swell the pool
        intake.admit(db, stored, [None] * len(stored))
        ids = [row.id for row, _ in found]
        _place(db, ids, reserved)
        add_to_check(db, run, ids)


def _place(db: Connection, ids: Sequence[int], reserved: Mapping[int, Split]) -> None:
    """Reserved photos are the first for val, which leaves the most to learn from."""
    rows = [kept_photo(db, one) for one in ids]
    site = rows[0].site_id
    # The default site's val may all be from another farm.
    has_val = (
        site != DEFAULT_SITE_ID and photo_counts_by_site(db)[site].sound["val"] >= HELD_OUT_SCENES
    )
    places = 0 if has_val else len(ids) * FOR_VAL // CHECK_PHOTOS
    places -= sum(row.split in HELD_OUT for row in rows)
    taught = set(db.scalars(select(photos.c.id).where(photos.c.id.in_(ids), TAUGHT)))
    waiting = [row for row in rows if row.split is None and row.id not in taught]
    waiting.sort(key=lambda row: row.scene not in reserved)
    drawn = [row.scene for row in rows]
    # A scene goes whole, so one that holds most of the draw would leave nothing to learn from.
    for row in waiting:
        if drawn.count(row.scene) <= places and kept_photo(db, row.id).split is None:
            place_scene(db, row.id, "val", "random")
            places -= drawn.count(row.scene)
    for row in rows:
        place_scene(db, row.id, reserved.get(row.scene, "train"), "random")
