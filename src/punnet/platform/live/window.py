"""Which photos live learning holds, once a project has more fruit than it can.

Some are there to learn from: those graded last, then a random sample of the graded. The others are
there to pick work from. They are a stretch of a shuffled list of all the train photos with work
left. The stretch moves along with every answer and wraps round, so each photo gets its turn.
"""

from collections.abc import Sequence

from more_itertools import chunked
from sqlalchemy import Connection, Select, exists, func, select

from punnet.db.grades import ANSWER_COUNT
from punnet.db.photos import KEPT, SHUFFLED
from punnet.db.sql import next_id
from punnet.db.tables import fruit, grades, labels, photos
from punnet.db.tallies import fruit_count

_TEACHING_SHARE = 0.3
# How far one answer moves the stretch, in fruit. Each that comes in has to be described.
_FRUIT_PER_ANSWER = 10
_LATEST_ANSWERS = 1_000
_PHOTOS_AT_ONCE = 1_000
_RING = 16**8


def choose_window(db: Connection, attributes: Sequence[str], most_fruit: int) -> list[int]:
    """Photos with up to `most_fruit` fruit in all. Any first part of them is a fair mix too."""
    newest = next_id(db, labels)
    start = f"{newest * _FRUIT_PER_ANSWER * _RING // max(1, fruit_count(db)) % _RING:08x}"
    own = (fruit.c.photo_id == photos.c.id) & (fruit.c.state == "confirmed")
    sized = select(photos.c.id, select(func.count()).where(own).scalar_subquery())
    train = select(photos.c.id).where(KEPT, photos.c.split == "train")
    ring = db.scalars(train.order_by(start > SHUFFLED, SHUFFLED)).all()
    latest = select(fruit.c.photo_id).join_from(labels, fruit).order_by(labels.c.id.desc())
    latest = latest.where(labels.c.id >= newest - _LATEST_ANSWERS, labels.c.source != "import")
    in_train = set(ring)
    just_graded = [one for one in db.scalars(latest) if one in in_train]
    # The sample of the graded doesn't move with the stretch, so it isn't described anew.
    teachers = [*just_graded, *db.scalars(train.order_by(SHUFFLED))]
    share, parts = most_fruit / max(1, len(attributes)), []
    for name in attributes:
        question = (grades.c.fruit_id == fruit.c.id) & (grades.c.attribute == name)
        each = select(fruit.c.id).outerjoin(grades, question).where(own)
        graded = sized.where(exists(each.where(grades.c.level.is_not(None))))
        waiting = sized.where(exists(each.where(ANSWER_COUNT == 0)))
        parts.append(_first(db, graded, teachers, share * _TEACHING_SHARE))
        parts.append(_first(db, waiting, ring, share * (1 - _TEACHING_SHARE)))
    mixed = sorted((place / len(part), one) for part in parts for place, one in enumerate(part))
    return list(dict.fromkeys(photo_id for _, photo_id in mixed))


def _first(
    db: Connection, sized: Select[int, int], order: Sequence[int], most_fruit: float
) -> list[int]:
    """In that `order`, the photos that the query gives, for as long as their fruit fit."""
    chosen: list[int] = []
    for part in chunked(dict.fromkeys(order), _PHOTOS_AT_ONCE):
        sizes = {row[0]: row[1] for row in db.execute(sized.where(photos.c.id.in_(part)))}
        for photo_id in filter(sizes.__contains__, part):
            if (most_fruit := most_fruit - sizes[photo_id]) < 0:
                return chosen
            chosen.append(photo_id)
    return chosen
