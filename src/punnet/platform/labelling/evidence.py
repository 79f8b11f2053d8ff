"""When photos for val and test are worth a person's time.

They get no suggestions, so they cost the most, and they teach nothing. The pool keeps its random
reserve for them meanwhile, so waiting has no bearing on which photos they are.
"""

from sqlalchemy import Connection, Select, select

from punnet.core.labelled import HELD_OUT, Split
from punnet.core.minimums import HELD_OUT_SCENES
from punnet.core.scored import QUICK_DETECTOR
from punnet.core.settings import Splits
from punnet.db.photos import DRAW, KEPT, TAUGHT, next_drawn, places_owed
from punnet.db.sql import row_count
from punnet.db.tables import jobs, models, photos
from punnet.db.tallies import photo_counts

# With this many in train, a first training gains more from thresholds tuned on val.
_PHOTOS_WITHOUT_EVIDENCE = 100

_POOL = select(photos.c.id).where(KEPT, photos.c.split.is_(None))
_FULL_MODEL = select(models.c.id).where(models.c.card["architecture"].as_string() != QUICK_DETECTOR)
_FULL_TRAINING = select(jobs.c.id).where(
    jobs.c.kind == "train", ~jobs.c.arguments["cycle", "quick"].as_boolean()
)


def held_out_due(db: Connection, shares: Splits, pool: Select[int] = _POOL) -> dict[Split, int]:
    """The splits that want a photo, the most needy first, each with the one drawn from the `pool`.

    None is due until there is a model to judge, or one on its way. Each then gets the fewest
    photos that can judge one, and after that keeps to its share.
    """
    counts = photo_counts(db)
    to_judge = any(row_count(db, query, 1) for query in (_FULL_MODEL, _FULL_TRAINING))
    if not to_judge and counts.teaching < _PHOTOS_WITHOUT_EVIDENCE:
        return {}
    reserve = places_owed(db, shares, with_pool=True)
    too_few = [one for one in HELD_OUT if reserve[one] and counts.sound[one] < HELD_OUT_SCENES]
    drawn = {
        split: next_drawn(db, pool, split, shares) or (split in too_few and first_drawn(db, pool))
        for split in (*too_few, *HELD_OUT)
    }
    return {split: photo_id for split, photo_id in drawn.items() if photo_id}


def first_drawn(db: Connection, pool: Select[int]) -> int | None:
    """The first of the `pool` in the order of the draw, whatever its site."""
    return db.scalar(pool.where(~TAUGHT).order_by(DRAW).limit(1))
