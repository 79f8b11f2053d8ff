"""Photo rows: their sources, the scene they share with others, and their split."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, func, insert, select, update

from punnet.core.errors import PunnetError
from punnet.core.images import Frame
from punnet.core.labelled import HELD_OUT, Split
from punnet.core.settings import Splits
from punnet.db.tables import photo_sources, photos, scene_clues
from punnet.decision.scenes import burst_clues

# The photos that are in the project, rather than only scored.
KEPT = photos.c.file.is_not(None) & ~photos.c.removed
# A hash's tail is as good as a shuffle, and has no bearing on the lot that its head gives.
SHUFFLED = func.substr(photos.c.hash, -8)
# The order of the draw for val and test, which has no bearing on either.
DRAW = func.substr(photos.c.hash, 9, 8)

_BY_HASH = select(photos).where(photos.c.hash == bindparam("hash"))
_BY_ID = select(photos).where(photos.c.id == bindparam("id"), KEPT)
_ADD_SOURCE = insert(photo_sources).prefix_with("OR IGNORE")


def photo_by_hash(db: Connection, content_hash: str) -> Row[Any] | None:
    return db.execute(_BY_HASH, {"hash": content_hash}).first()


def kept_photo(db: Connection, photo_id: int) -> Row[Any]:
    row = db.execute(_BY_ID, {"id": photo_id}).first()
    if row is None:
        raise PunnetError(f"There is no photo {photo_id} in this project.")
    return row


def note_photo(db: Connection, content_hash: str, name: str, frame: Frame, path: Path) -> int:
    """Record that this photo was seen at `path`, and return its id."""
    known = photo_by_hash(db, content_hash)
    row = {"hash": content_hash, "name": storable(name)}
    size = {"width": frame.width, "height": frame.height}
    taken = {"captured": frame.captured and frame.captured.isoformat()}
    photo_id = known.id if known else db.execute(insert(photos), row | size | taken).lastrowid
    db.execute(_ADD_SOURCE, {"photo_id": photo_id, "path": storable(str(path.absolute()))})
    return photo_id


def storable(name: str) -> str:
    """A file name that may not be valid Unicode, as text that is."""
    return name.encode(errors="backslashreplace").decode()


def keep_photo(
    db: Connection, photo_id: int, file: str, clues: Sequence[str], frame: Frame
) -> None:
    """Take a stored photo into the project, merging every scene that its clues point to."""
    moments, met = _moments(frame), lookalikes(db, clues, frame)
    scenes = {row.scene for row in met}
    scene = min(scenes, default=photo_id)
    db.execute(update(photos).where(photos.c.id == photo_id), {"file": file, "scene": scene})
    if len(scenes) > 1:
        db.execute(update(photos).where(photos.c.scene.in_(scenes)), {"scene": scene})
    # Only a burst's first photo leaves its time, or a camera that never pauses makes one scene.
    opens_burst = not any(row.clue in moments for row in met)
    own = [*clues, *moments[:1]] if opens_burst else clues
    rows = [{"clue": clue, "photo_id": photo_id} for clue in own]
    db.execute(insert(scene_clues).prefix_with("OR IGNORE"), rows)


def lookalikes(db: Connection, clues: Sequence[str], frame: Frame) -> Sequence[Row[Any, Any, Any]]:
    """The `clue`, `scene` and `split` of the photos that may show the same scene."""
    query = select(scene_clues.c.clue, photos.c.scene, photos.c.split).join(photos)
    return db.execute(query.where(scene_clues.c.clue.in_([*clues, *_moments(frame)]))).all()


def _moments(frame: Frame) -> list[str]:
    return burst_clues(frame.captured) if frame.captured else []


def assign_split(db: Connection, photo_id: int, split: Split, reason: str) -> None:
    """Put a pool photo in `split`, even where its scene is elsewhere. Splits stay put."""
    waiting = (photos.c.id == photo_id) & photos.c.split.is_(None)
    db.execute(update(photos).where(waiting), {"split": split, "split_reason": reason})


def spread_split(db: Connection, photo_id: int) -> Split | None:
    """Bring the pool photos of this photo's scene into the scene's split, and return its own.

    Where the scene lies in several splits, its held-out photos are marked leaked.
    """
    same_scene = photos.c.scene == kept_photo(db, photo_id).scene
    placed = select(photos.c.split, photos.c.split_reason).where(photos.c.split.is_not(None))
    reasons = {row.split: row.split_reason for row in db.execute(placed.where(same_scene))}
    if reasons:
        split = "train" if "train" in reasons else min(reasons)
        values = {"split": split, "split_reason": reasons[split]}
        db.execute(update(photos).where(same_scene, photos.c.split.is_(None)), values)
    if len(reasons) > 1:
        db.execute(update(photos).where(same_scene, photos.c.split.in_(HELD_OUT)), {"leaked": True})
    own: Split | None = kept_photo(db, photo_id).split
    return own


def leave_pool(db: Connection, photo_id: int, shares: Splits | None) -> Split:
    """The photo's split. A scene still in the pool gets one first.

    With `shares` that is a random draw; without, a model picked it and it goes to train.
    """
    split = kept_photo(db, photo_id).split or spread_split(db, photo_id)
    if split is None:
        split = _drawn_split(db, photo_id, shares) if shares else "train"
        assign_split(db, photo_id, split, "random" if shares else "picked")
        spread_split(db, photo_id)
    return split


def places_owed(db: Connection, shares: Splits, *, with_pool: bool) -> dict[Split, int]:
    """How far each held-out split is below its share of the photos, in the pool too or not."""
    counted = select(photos.c.split, func.count()).where(KEPT).group_by(photos.c.split)
    sizes = {split: size for split, size in db.execute(counted) if split or with_pool}
    total = sum(sizes.values())
    return {s: max(0, int(total * getattr(shares, s)) - sizes.get(s, 0)) for s in HELD_OUT}


def pickable(db: Connection, shares: Splits) -> ColumnElement[bool]:
    """Leaves out the pool photos that the coming draws will take.

    If a model could pick those first, val and test would be what it had passed over.
    """
    owed = sum(places_owed(db, shares, with_pool=True).values())
    pool = select(photos.c.id).where(KEPT, photos.c.split.is_(None)).correlate(None)
    return photos.c.id.not_in(pool.order_by(DRAW).limit(owed))


def _drawn_split(db: Connection, photo_id: int, shares: Splits) -> Split:
    """Where a random draw sends this photo. Its hash is the lot, so a rerun draws the same."""
    if db.scalar(select(photos.c.id).where(photos.c.split == "train").limit(1)) is None:
        return "train"  # Nothing can be learnt while all there is, is held out.
    lot = int(kept_photo(db, photo_id).hash[:8], 16) / 16**8
    return "val" if lot < shares.val else "test" if lot < shares.val + shares.test else "train"
