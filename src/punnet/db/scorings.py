"""The runs that people asked for, the photos that each lists, and the files they came from."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, case, func, insert, select, update

from punnet.core.authors import clean_name
from punnet.core.errors import Problem
from punnet.core.scored import Trust
from punnet.db.photos import KEPT
from punnet.db.sql import among, insert_rows
from punnet.db.tables import photos, run_files, run_photos, runs, scored_files, scorings, sites
from punnet.decision.visits import Visit

_LAST = select(func.max(run_files.c.position)).where(run_files.c.run_id == runs.c.id)
_UNUSED = func.json_array_length(scorings.c.problems)
_SITE = select(sites.c.name).select_from(
    run_files.join(photos).join(sites, sites.c.id == photos.c.site_id)
)
_SITE = _SITE.where(run_files.c.run_id == runs.c.id, run_files.c.position == 0)
_FIRST = select(run_files).where(run_files.c.run_id == runs.c.id, run_files.c.position == 0)
_PHOTOS = func.coalesce(_LAST.scalar_subquery() + 1, 0)
_FIRST_NAME, _FIRST_DAY = (
    _FIRST.with_only_columns(column).scalar_subquery() for column in run_files.c["name", "day"]
)
# A list of loose files makes a poor name.
_WHAT = case(
    (func.instr(scorings.c.source, _FIRST_NAME + ", ") == 1, func.printf("%,d files", _PHOTOS)),
    else_=scorings.c.source,
)
_NAME = func.coalesce(scorings.c.name, _WHAT + ", " + func.nullif(_FIRST_DAY, ""), _WHAT)
_SCORINGS = (
    select(*runs.c["id", "created", "policy", "models"], *scorings.c["source", "finished"])
    .add_columns(_PHOTOS.label("photos"), _NAME.label("name"))
    .add_columns(_UNUSED.label("unused"), _SITE.scalar_subquery().label("site"))
    .join_from(scorings, runs)
    .order_by(scorings.c.run_id.desc())
)
_LISTED = (
    select(*run_files.c["position", "name", "photo_id", "predicted_by", "day", "view"])
    .add_columns(*photos.c["width", "height"])
    .join_from(run_files, photos)
    .where(run_files.c.run_id == bindparam("run"))
    .where(run_files.c.position.in_(bindparam("positions", expanding=True)))
    .order_by(run_files.c.position)
)
_IS_FRAME = run_files.c.view.is_not(None)
_FILES = select(scored_files, *photos.c["hash", "width", "height"]).join(photos)
_AT_PATHS = _FILES.where(scored_files.c.path.in_(bindparam("paths", expanding=True)))
_WITH_HASHES = _FILES.where(photos.c.hash.in_(bindparam("hashes", expanding=True)))
_SIZES = select(scored_files.c.size).where(
    scored_files.c.size.in_(bindparam("sizes", expanding=True))
)
_ALIKE = run_photos.c.run_id.in_(bindparam("runs", expanding=True))
_RUNS_OF = (
    select(run_photos.c.photo_id, func.max(case((_ALIKE, run_photos.c.run_id))))
    .add_columns(func.max(run_photos.c.run_id))
    .where(run_photos.c.photo_id.in_(bindparam("photos", expanding=True)))
    .group_by(run_photos.c.photo_id)
)
_TRUST = select(run_photos).where(
    _ALIKE, run_photos.c.photo_id.in_(bindparam("photos", expanding=True))
)


def scored_in(run: ColumnElement[int], photo_id: ColumnElement[int]) -> ColumnElement[bool]:
    """Whether the run scored a photo, or lists it with the predictions of an earlier one."""
    scored = select(run_photos).filter_by(run_id=run, photo_id=photo_id)
    listed = select(run_files.c.photo_id).where(run_files.c.run_id == run)
    return scored.exists() | photo_id.in_(listed)


def add_run(db: Connection, models: dict[str, int], policy: str, settings: dict[str, Any]) -> int:
    row = {"models": models, "policy": policy, "settings": settings}
    return db.execute(insert(runs), row).lastrowid


def open_scoring(db: Connection, run: int, source: str, name: str | None) -> None:
    db.execute(insert(scorings), {"run_id": run, "source": source})
    name_scoring(db, run, name)


def name_scoring(db: Connection, run: int, name: str | None) -> None:
    """With no name, a run is called after what it scored and the day of its first photo."""
    given = clean_name(name) if name and not name.isspace() else None
    db.execute(update(scorings).where(scorings.c.run_id == run), {"name": given})


def list_files(
    db: Connection, entries: Sequence[tuple[int, int, str, int, int]], visits: Sequence[Visit]
) -> None:
    """Each entry is a run, a position in it, a name, a photo and the run that predicted on that."""
    query = select(*run_files.c["photo_id", "row", "day", "dated_by"]).order_by(run_files.c.run_id)
    listed = db.execute(query.where(among(run_files.c.photo_id, [one[3] for one in entries])))
    earlier = {photo_id: Visit(*visit) for photo_id, *visit in listed}
    rows = [
        (*entry, *visit.after(earlier.get(entry[3], visit)))
        for entry, visit in zip(entries, visits, strict=True)
    ]
    columns = "run_id, position, name, photo_id, predicted_by, row, day, dated_by"
    insert_rows(db, run_files, columns, rows)


def stored_trust(
    db: Connection, wanted: Collection[tuple[int, int]]
) -> dict[tuple[int, int], Trust]:
    """By (photo, run). It may give more than is `wanted`."""
    asked = {"photos": [photo for photo, _ in wanted], "runs": list({run for _, run in wanted})}
    return {(photo, run): Trust(*own) for photo, run, *own in db.execute(_TRUST, asked)}


def unfamiliar_in(db: Connection, run: int) -> list[int]:
    """The ids of the unfamiliar photos that a run lists."""
    own = run_photos.c.run_id == run_files.c.predicted_by
    listed = run_files.join(run_photos, own & (run_photos.c.photo_id == run_files.c.photo_id))
    found = select(run_files.c.photo_id).select_from(listed).where(run_photos.c.unfamiliar)
    return list(db.scalars(found.where(run_files.c.run_id == run)))


def note_views(db: Connection, run: int, views: Mapping[int, dict[str, Any]]) -> None:
    """Mark the photos at these positions of a run as the frames of a walk."""
    entry = update(run_files).filter_by(run_id=run, position=bindparam("at"))
    if views:
        db.execute(entry, [{"at": position, "view": view} for position, view in views.items()])


def has_walks(db: Connection, run: int) -> bool:
    return bool(
        db.scalar(select(select(run_files).where(_IS_FRAME).filter_by(run_id=run).exists()))
    )


def kept_frames(db: Connection, run: int) -> list[Row[Any]]:
    """The frames that a run lists and that are in the project, where people can label them."""
    query = select(*run_files.c["position", "name", "photo_id", "view"]).join(photos)
    own = run_files.c.run_id == run, _IS_FRAME, KEPT
    return list(db.execute(query.where(*own).order_by(run_files.c.position)))


def videos_listed(db: Connection, run: int) -> list[Row[Any]]:
    """The position, name and view of each video's first frame."""
    of_video = _IS_FRAME & run_files.c.view["second"].as_float().is_not(None)
    # SQLite takes the other columns from the row that has the minimum.
    first = select(func.min(run_files.c.position).label("position"), *run_files.c["name", "view"])
    video = func.rtrim(run_files.c.name, "0123456789.jpg")
    query = first.where(run_files.c.run_id == run, of_video).group_by(video)
    return sorted(db.execute(query), key=lambda row: row.position)


def frames_of_walk(db: Connection, walk: str, runs: Collection[int]) -> list[Row[Any]]:
    """As the latest of these runs to have that walk listed them."""
    own = _IS_FRAME & (run_files.c.view["walk"].as_string() == walk)
    latest = db.scalar(
        select(func.max(run_files.c.run_id)).where(among(run_files.c.run_id, runs), own)
    )
    query = select(run_files, *photos.c["hash", "width", "height"]).join(photos)
    return list(
        db.execute(query.where(run_files.c.run_id == latest, own).order_by(run_files.c.position))
    )


def note_files(db: Connection, files: Sequence[dict[str, Any]]) -> None:
    db.execute(insert(scored_files).prefix_with("OR REPLACE"), files)


def note_unused_inputs(db: Connection, run: int, problems: Sequence[Problem]) -> None:
    pairs = [(one.source, one.cause) for one in problems]
    db.execute(update(scorings).where(scorings.c.run_id == run), {"problems": pairs})


def unused_inputs(db: Connection, run: int) -> list[Problem]:
    pairs = db.scalar(select(scorings.c.problems).where(scorings.c.run_id == run))
    return [Problem(*pair) for pair in pairs or ()]


def close_scoring(db: Connection, run: int) -> None:
    db.execute(update(scorings).where(scorings.c.run_id == run), {"finished": True})


def newest_scorings(db: Connection, limit: int | None) -> list[Row[Any]]:
    """Those that list any photo, or name a file that they could not use."""
    has_content = _LAST.scalar_subquery().is_not(None) | (_UNUSED > 0)
    return list(db.execute(_SCORINGS.where(has_content).limit(limit)))


def scoring(db: Connection, run: int) -> Row[Any] | None:
    return db.execute(_SCORINGS.where(runs.c.id == run)).first()


def listed_photos(db: Connection, run: int, positions: Sequence[int]) -> list[Row[Any]]:
    return list(db.execute(_LISTED, {"run": run, "positions": list(positions)}))


def files_at(db: Connection, paths: Collection[str]) -> dict[str, Row[Any]]:
    return {row.path: row for row in db.execute(_AT_PATHS, {"paths": list(paths)})}


def files_with(db: Connection, hashes: Collection[str]) -> dict[str, Row[Any]]:
    """For each hash, some scored file that had it."""
    return {row.hash: row for row in db.execute(_WITH_HASHES, {"hashes": list(hashes)})}


def sizes_seen(db: Connection, sizes: Collection[int]) -> set[int]:
    return set(db.scalars(_SIZES.distinct(), {"sizes": list(sizes)}))


def latest_among(
    db: Connection, photo_ids: Collection[int], among: Collection[int]
) -> dict[int, tuple[int, bool]]:
    """For each photo, the last of these runs to score it, and whether another has since."""
    rows = db.execute(_RUNS_OF, {"photos": list(photo_ids), "runs": list(among)})
    return {photo: (own, latest != own) for photo, own, latest in rows if own}
