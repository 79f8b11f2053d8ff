"""Photo rows: their sources, the scene they share with others, and their split."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    bindparam,
    case,
    exists,
    func,
    insert,
    literal_column,
    select,
    update,
)

from punnet.core.errors import PunnetError
from punnet.core.images import Frame
from punnet.core.labelled import HELD_OUT, Split
from punnet.core.settings import Splits
from punnet.db.sql import among, unindexed
from punnet.db.tables import fruit, looks, photo_sources, photos, run_photos
from punnet.db.tallies import POOL, PhotoCounts, photo_counts_by_site

# The photos that are in the project, rather than only scored.
KEPT = photos.c.file.is_not(None) & ~photos.c.removed
# The photos in which there may be fruit yet to box.
UNFINISHED = ~photos.c.complete & ~photos.c.crop
# Two random but repeatable orders of photos, each from its own part of the content hash so that
# they are independent. SQLite uses their indexes only if the numbers are in the statement's text.
SHUFFLED = func.substr(photos.c.hash, literal_column("-8"))  # for samples
DRAW = func.substr(photos.c.hash, literal_column("9"), literal_column("8"))  # for val and test
# A photo that a model has learnt from without labels, in the pool. No draw may hold its scene out.
# If an import or a merge of scenes does, the photo keeps this mark, and so is leaked for good.
_TAUGHT = "taught"
TAUGHT = photos.c.split_reason.is_not_distinct_from(_TAUGHT)

_SPLIT = unindexed(photos.c.split)
_IN_POOL = _SPLIT.is_(None)
_UPDATE = update(photos).where(photos.c.id == bindparam("photo"))
_TO = bindparam("to", type_=photos.c.split.type)
_PLACE = update(photos).values(
    split=_TO, split_reason=case((TAUGHT & (_TO != "train"), _TAUGHT), else_=bindparam("why"))
)
_PLACE_PHOTO = _PLACE.where(photos.c.id == bindparam("photo"))
_PLACE_SCENE = _PLACE.where(photos.c.scene == bindparam("own"), _IN_POOL)
_MARK_LEAKED = (
    update(photos)
    .where(photos.c.scene == bindparam("own"), _SPLIT != "train", ~photos.c.leaked)
    .values(leaked=True)
)
_BY_ID = select(photos).where(photos.c.id == bindparam("id"), KEPT)
_BY_HASHES = select(photos).where(photos.c.hash.in_(bindparam("hashes", expanding=True)))
_ADD_PHOTO = insert(photos).prefix_with("OR IGNORE")
_ADD_SOURCE = insert(photo_sources).prefix_with("OR IGNORE")


def kept_photo(db: Connection, photo_id: int) -> Row[Any]:
    row = db.execute(_BY_ID, {"id": photo_id}).first()
    if row is None:
        raise PunnetError(f"There is no photo {photo_id} in this project.")
    return row


def note_photos(
    db: Connection, seen: Sequence[tuple[str, str, Frame, Path]]
) -> dict[str, Row[Any]]:
    """Record where each (hash, name, frame, path) was seen, and return the rows by hash."""
    if not seen:
        return {}
    fresh = [
        {"hash": own, "name": storable(name), "width": frame.width, "height": frame.height}
        | {"captured": frame.captured and frame.captured.isoformat()}
        for own, name, frame, _ in seen
    ]
    db.execute(_ADD_PHOTO, fresh)
    rows = {row.hash: row for row in db.execute(_BY_HASHES, {"hashes": [one[0] for one in seen]})}
    sources = [
        {"photo_id": rows[own].id, "path": storable(str(path.absolute()))}
        for own, _, _, path in seen
    ]
    db.execute(_ADD_SOURCE, sources)
    return rows


def keep_photos(db: Connection, placed: Mapping[int, tuple[str, int, Split | None]]) -> None:
    """Give each photo, by id, its (file in the store, scene, the split that an import asks for)."""
    rows = [
        {"photo": photo_id, "file": file, "scene": scene, "to": split, "why": split and "import"}
        for photo_id, (file, scene, split) in placed.items()
    ]
    if rows:
        db.execute(_PLACE_PHOTO, rows)


def mark_crops(db: Connection, wanted: Mapping[int, bool]) -> set[int]:
    """Say by id whether each photo is a crop, and return those that then are.

    One that has fruit or is complete stays what it is, since its labels were made for that.
    """
    labelled = exists().where(fruit.c.photo_id == photos.c.id, fruit.c.state != "deleted")
    found = db.execute(select(*photos.c["id", "crop"]).where(among(photos.c.id, wanted))).all()
    crops = {row.id for row in found if row.crop}
    if others := [row.id for row in found if row.crop != wanted[row.id]]:
        free = update(photos).where(among(photos.c.id, others), ~photos.c.complete, ~labelled)
        crops ^= set(db.scalars(free.values(crop=~photos.c.crop).returning(photos.c.id)))
    return crops


def note_import(db: Connection, photo_ids: Collection[int], batch: int) -> None:
    """Record the import that first brought these photos in."""
    db.execute(update(photos).where(among(photos.c.id, photo_ids)), {"import_batch": batch})


def form_scene(db: Connection, photo_ids: Collection[int]) -> None:
    """Make these photos a scene of their own. Its number is the id of its first photo."""
    first = min(photo_ids)
    db.execute(_UPDATE, [{"photo": one, "scene": first, "leaked": False} for one in photo_ids])
    db.execute(update(looks).where(looks.c.photo_id == first), {"joined_by": None})
    align_scenes(db, [first])


def storable(name: str) -> str:
    """A file name that may not be valid Unicode, as text that is."""
    return name.encode(errors="backslashreplace").decode()


def leave_pool(db: Connection, photo_id: int, shares: Splits) -> Split:
    """The photo's split. One in the pool goes to val or test if it is reserved, else to train.

    So the choice of which photos to open and label has no bearing on which are held out.
    """
    photo = kept_photo(db, photo_id)
    split: Split | None = photo.split
    if split is None:
        split = reserved_scenes(db, shares).get(photo.scene, "train")
        place_scene(db, photo_id, split, "random" if split in HELD_OUT else "picked")
    return split


def pick_for_training(db: Connection, photo_id: int, shares: Splits) -> bool:
    """Move a pool photo that a model has singled out to train. Returns whether it is in train.

    One that is reserved for val or test stays in the pool.
    """
    photo = kept_photo(db, photo_id)
    if photo.split is not None:
        return bool(photo.split == "train")
    if photo.scene in reserved_scenes(db, shares):
        return False
    place_scene(db, photo_id, "train", "picked")
    return True


def place_scene(db: Connection, photo_id: int, split: Split, reason: str) -> None:
    """Put a pool photo in `split`, with the rest of its scene."""
    scene = kept_photo(db, photo_id).scene
    db.execute(_PLACE_SCENE, {"own": scene, "to": split, "why": reason})


def mark_taught(db: Connection, scenes: Collection[int]) -> None:
    """Record that models learn from these scenes' photos. Those in the pool go on waiting there."""
    waiting = update(photos).where(among(photos.c.scene, scenes), _IN_POOL)
    db.execute(waiting, {"split_reason": _TAUGHT})


def align_scenes(db: Connection, scenes: Collection[int]) -> None:
    """Bring each scene's pool photos into its split.

    Where a scene lies in several splits, or has taught, its held-out photos are marked leaked.
    """
    found = select(*photos.c["scene", "split", "split_reason"]).where(among(photos.c.scene, scenes))
    taught = set()
    reasons: dict[int, dict[str | None, str]] = defaultdict(dict)
    for scene, split, reason in db.execute(found.distinct()):
        reasons[scene][split] = reason or reasons[scene].get(split, reason)
        if reason == _TAUGHT:
            taught.add(scene)
    for scene, own in reasons.items():
        placed = {split for split in own if split}
        if placed and None in own:
            split = "train" if "train" in placed else min(placed)
            db.execute(_PLACE_SCENE, {"own": scene, "to": split, "why": own[split]})
        elif not placed and scene in taught:
            mark_taught(db, [scene])
        if len(placed) > 1 or (placed and scene in taught):
            db.execute(_MARK_LEAKED, {"own": scene})


def draw_splits(db: Connection, photo_ids: Sequence[int], shares: Splits) -> None:
    """Give the pool photos among these, whose labels are being imported, a split at random.

    Those that were scored are what a model has left in the pool, so only the reserve is held out.
    """
    scored = exists().where(run_photos.c.photo_id == photos.c.id).label("scored")
    query = select(photos.c.scene, photos.c.hash, scored, TAUGHT.label("taught"))
    query = query.order_by(photos.c.id)
    waiting = db.execute(query.where(photos.c.id.in_(photo_ids), _IN_POOL)).all()
    reserved = reserved_scenes(db, shares) if any(row.scored for row in waiting) else {}
    trains = db.scalar(select(photos.c.id).where(photos.c.split == "train").limit(1)) is not None
    drawn: dict[int, Split] = {}
    for row in waiting:
        split = reserved.get(row.scene, "train") if row.scored else _drawn_split(row.hash, shares)
        # Nothing could be learnt if the only photo were held out.
        drawn.setdefault(row.scene, split if (trains or drawn) and not row.taught else "train")
    if drawn:
        rows = [{"own": scene, "to": s, "why": "random"} for scene, s in drawn.items()]
        db.execute(_PLACE_SCENE, rows)


def places_owed(
    db: Connection, shares: Splits, *, with_pool: bool, site: int | None = None
) -> dict[Split, int]:
    """How far each held-out split is below its share of the photos, in the pool too or not.

    Each site owes its own share, so a large one can't stand in for a new one.
    """
    sites = [counts for own, counts in photo_counts_by_site(db).items() if site in (None, own)]
    return {s: sum(_owed(counts, shares, with_pool)[s] for counts in sites) for s in HELD_OUT}


def _owed(counts: PhotoCounts, shares: Splits, with_pool: bool) -> dict[Split, int]:
    """Crops and leaked photos don't count, or they would take places without testing a detector."""
    sizes = counts.sound
    total = sum(size for split, size in sizes.items() if split != POOL or with_pool)
    return {s: max(0, int(total * getattr(shares, s)) - sizes[s]) for s in HELD_OUT}


def next_drawn(db: Connection, pool: Select[int], split: Split, shares: Splits) -> int | None:
    """The next of the `pool` photos for `split`, from a site whose labelling owes it one."""
    sites = photo_counts_by_site(db).items()
    owing = [site for site, counts in sites if _owed(counts, shares, with_pool=False)[split]]
    drawn = pool.where(~TAUGHT, photos.c.site_id.in_(owing)).order_by(DRAW).limit(1)
    return db.scalar(drawn) if owing else None


def reserved_scenes(db: Connection, shares: Splits) -> dict[int, Split]:
    """The pool's scenes that val and test are owed, in the order of each site's draw.

    If a model or a person could pick from them first, val and test would be the leftovers.
    """
    sites = photo_counts_by_site(db).items()
    debts = {site: _owed(own, shares, with_pool=True) for site, own in sites if POOL in own.splits}
    reserved: dict[int, Split] = {}
    if not any(places for owed in debts.values() for places in owed.values()):
        return reserved
    later_photos = select(photos.c.scene, func.count()).where(photos.c.scene != photos.c.id)
    extra = {row[0]: row[1] for row in db.execute(later_photos.group_by(photos.c.scene))}
    pool = select(photos.c.scene).where(KEPT, photos.c.split.is_(None))
    for site, owed in debts.items():
        untaught = pool.where(~TAUGHT, photos.c.site_id == site).order_by(DRAW, photos.c.id)
        scenes = iter(dict.fromkeys(db.scalars(untaught.limit(sum(owed.values()) + 1))))
        for split, places in owed.items():
            while places > 0 and (scene := next(scenes, None)):
                reserved[scene] = split
                places -= 1 + extra.get(scene, 0)
    trains = db.scalar(select(photos.c.id).where(photos.c.split == "train").limit(1))
    if not trains and not db.scalar(pool.where(~among(photos.c.scene, reserved)).limit(1)):
        reserved.popitem()  # Nothing could be learnt if every scene were held out.
    return reserved


def pickable(db: Connection, shares: Splits) -> ColumnElement[bool]:
    """A row of `photos` that is not reserved for val or test."""
    return ~among(photos.c.scene, reserved_scenes(db, shares))


def _drawn_split(content_hash: str, shares: Splits) -> Split:
    """Where a random draw sends this photo. The hash decides, so a rerun draws the same."""
    at = int(content_hash[:8], 16) / 16**8
    return "val" if at < shares.val else "test" if at < shares.val + shares.test else "train"
