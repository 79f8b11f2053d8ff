"""How the suggestions have fared lately, and what the last ten minutes of labelling gained.

Each suggestion was made before its answer was known, so the answers are a fair test that costs
nobody any time. Work that was undone or reverted drops out, as only today's values are counted.
"""

from collections import Counter
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, Connection, Select, func, select

from punnet.core.words import counted
from punnet.db.photos import KEPT
from punnet.db.sql import among, next_id, unindexed
from punnet.db.tables import batches, fruit, grades, labels, photos, revisions
from punnet.decision.harvest.gate import HarvestGate
from punnet.decision.worth import BoxRecord, GradeRecord

_SPELL_SECONDS = 600
# These bound the work, whatever the size of the project.
_LATEST_BATCHES, _LATEST_LABELS = 5_000, 10_000
# What "lately" means.
_PHOTOS, _GRADES = 15, 100
# A share of fewer answers is mostly luck.
_LEAST_ANSWERS = 20


@dataclass(frozen=True)
class Recent:
    """`grades` are by attribute. `gained` are sentences on the last ten minutes of labelling."""

    boxes: BoxRecord = field(default_factory=BoxRecord)
    grades: dict[str, GradeRecord] = field(default_factory=dict)
    gained: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Spell:
    """What some edits gave. `graded` counts grades, with a suggestion or without."""

    boxes: BoxRecord
    grades: dict[str, GradeRecord]
    graded: int


def recent_work(db: Connection, gate: HarvestGate) -> Recent:
    edits = select(batches.c.id).where(
        batches.c.id > next_id(db, batches) - _LATEST_BATCHES, unindexed(batches.c.kind) == "edit"
    )
    end = db.scalar(edits.with_only_columns(func.max(batches.c.created)))
    if end is None:
        return Recent()
    spells_ago = (end - batches.c.created) / _SPELL_SECONDS
    now = _spell(db, gate, edits.where(spells_ago < 1))
    before = _spell(db, gate, edits.where(spells_ago >= 1, spells_ago < 2))
    lately = _spell(db, gate, edits, _PHOTOS, _GRADES)
    return Recent(lately.boxes, lately.grades, _in_words(now, before))


def _spell(
    db: Connection,
    gate: HarvestGate,
    edits: Select[int],
    most_photos: int | None = None,
    most_grades: int | None = None,
) -> _Spell:
    answers = {name: _answers(db, edits, name, most_grades) for name in gate.settings.attributes}
    return _Spell(
        _boxes(db, edits, most_photos),
        {name: _grades(gate, name, own) for name, own in answers.items()},
        sum(own.total() for own in answers.values()),
    )


def _teaches() -> ColumnElement[bool]:
    return KEPT & (unindexed(photos.c.split) == "train")


def _boxes(db: Connection, edits: Select[int], most: int | None) -> BoxRecord:
    completed = (
        select(photos.c.id)
        .join_from(revisions, photos)
        .where(revisions.c.batch_id.in_(edits), revisions.c.aspect == "complete")
        .where(_teaches(), photos.c.complete)
        .group_by(photos.c.id)
        .order_by(func.max(revisions.c.id).desc())
    )
    ids = db.scalars(completed.limit(most)).all()
    first_box = (revisions.c.aspect == "box") & revisions.c.parent_id.is_(None)
    origins = (
        select(revisions.c.source, fruit.c.state, func.count())
        .join_from(fruit, revisions)
        .where(among(fruit.c.photo_id, ids), first_box)
        .group_by(revisions.c.source, fruit.c.state)
    )
    found = Counter({(source, state): count for source, state, count in db.execute(origins)})
    right, wrong = (
        found["accepted", state] + found["predicted", state] for state in ("confirmed", "rejected")
    )
    return BoxRecord(len(ids), right, wrong, found["typed", "confirmed"])


def _answers(
    db: Connection, edits: Select[int], attribute: str, most: int | None
) -> Counter[tuple[str | None, str]]:
    """How often each level was suggested for a fruit that now has each grade."""
    newest = func.max(labels.c.id)
    current = (grades.c.fruit_id == labels.c.fruit_id) & (grades.c.attribute == attribute)
    # SQLite takes `suggested` from the row that holds the maximum.
    each = (
        select(labels.c.suggested, grades.c.level, newest)
        .join_from(labels, grades, current)
        .join(fruit, fruit.c.id == labels.c.fruit_id)
        .join(photos, photos.c.id == fruit.c.photo_id)
        .where(labels.c.id > next_id(db, labels) - _LATEST_LABELS, labels.c.batch_id.in_(edits))
        .where(unindexed(labels.c.attribute) == attribute, labels.c.level.is_not(None))
        .where(_teaches(), fruit.c.state == "confirmed", grades.c.level.is_not(None))
        .group_by(unindexed(labels.c.fruit_id))
        .order_by(newest.desc())
        .limit(most)
        .subquery()
    )
    pairs = each.c.suggested, each.c.level
    return Counter(
        {(a, b): n for a, b, n in db.execute(select(*pairs, func.count()).group_by(*pairs))}
    )


def _grades(
    gate: HarvestGate, attribute: str, answers: Counter[tuple[str | None, str]]
) -> GradeRecord:
    if not answers:
        return GradeRecord()
    # By level, the decision for a fruit against which nothing else speaks.
    picked = {
        level: gate.judge([(0, 0, 1, 1)], [{attribute: level}], 1, 1)[0].could_harvest
        for level in gate.settings.attributes[attribute].ids
    }
    known = [(a, b, count) for (a, b), count in answers.items() if a in picked and b in picked]
    return GradeRecord(
        right=sum(count for a, b, count in known if a == b),
        wrong=sum(count for a, b, count in known if a != b),
        flips=sum(count for a, b, count in known if picked[a] != picked[b]),
    )


def _in_words(now: _Spell, before: _Spell) -> list[str]:
    parts = []
    if now.boxes.photos:
        parts.append(
            f"{counted(now.boxes.photos, 'complete photo')} with {now.boxes.fruit:,} fruit"
        )
    if now.graded:
        parts.append(counted(now.graded, "grade"))
    if not parts:
        return []
    said = [f"The models got {' and '.join(parts)} to learn from."]
    found = [_share(one.boxes.right, one.boxes.missed) for one in (now, before)]
    said += _compared("Suggested boxes found {} of the fruit", *found)
    for name in now.grades:
        right = [_share(one.grades[name].right, one.grades[name].wrong) for one in (now, before)]
        said += _compared(f"Suggested {name.replace('_', ' ')} was right for {{}}", *right)
    return said


def _share(right: int, wrong: int) -> str | None:
    return f"{right / (right + wrong):.0%}" if right and right + wrong >= _LEAST_ANSWERS else None


def _compared(sentence: str, now: str | None, before: str | None) -> list[str]:
    earlier = f", against {before} in the ten minutes before" if before else ""
    return [f"{sentence.format(now)}{earlier}."] if now else []
