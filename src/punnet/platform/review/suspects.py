"""Searches the labels for wrong grades, missed fruit and misplaced boxes, and queues the worst."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, select

from punnet.core.boxes import Box, as_boxes, iou, match
from punnet.core.errors import Problem
from punnet.core.progress import OnProgress, Progress
from punnet.core.review_reasons import BOX, SUSPECT
from punnet.core.scored import DETECTOR, ScoredPhoto
from punnet.db.batches import author_id, open_batch
from punnet.db.doubts import add_doubt, drop_doubts
from punnet.db.grades import standing_ruling
from punnet.db.photos import KEPT, SHUFFLED
from punnet.db.revisions import Reviser, box_of
from punnet.db.settlements import is_settled
from punnet.db.tables import doubts, fruit, grades, labels, photos, revisions
from punnet.db.visibility import IS_HELD_OUT
from punnet.decision.doubt import box_doubts
from punnet.platform.live.features import FruitFeatures
from punnet.platform.modelling.registry import Registry
from punnet.platform.modelling.scorers import local_scorer
from punnet.platform.workspace import Workspace
from punnet.scoring.scorer import Scorer
from punnet.training.live.suspects import FOLDS, suspicion

# A label that is probably wrong is worth more than most unsure predictions.
_LEAST_WEIGHT = 1.0
_TOO_FEW = "not checked; grade the fruit of more photos first"


@dataclass(frozen=True, slots=True)
class Suspect:
    """`score` is 0 to 1. A missed fruit has no `fruit_id` until it is queued."""

    photo_id: int
    fruit_id: int | None
    subject: str
    score: float
    evidence: dict[str, Any]
    doubted: bool = True


@dataclass(frozen=True, slots=True)
class SuspectReport:
    """How many grades and photos were checked, and what was queued. `beyond_budget` was not."""

    grades_checked: int
    photos_checked: int
    grades: int
    missed: int
    misplaced: int
    beyond_budget: int
    problems: list[Problem]


def find_suspects(space: Workspace, on_progress: OnProgress) -> SuspectReport:
    ranked, problems = rank_grades(space, on_progress)
    found, checked = [one for one in ranked if one.doubted], 0
    detector = Registry(space).current().get(DETECTOR)
    if detector is None:
        problems.append(Problem("boxes", "not checked, as no detector has been trained yet"))
    else:
        scorer = local_scorer(space, {DETECTOR: detector})
        for outcome in _check_boxes(space, scorer, on_progress):
            if isinstance(outcome, Problem):
                problems.append(outcome)
            else:
                found += outcome
                checked += 1
    chosen = heapq.nlargest(space.settings.review.budget, found, key=lambda one: one.score)
    with space.db.write() as db:
        drop_doubts(db, doubts.c.reason == SUSPECT)
        for one in chosen:
            _queue(db, one, detector.id if detector else 0)
    subjects = Counter(one.subject for one in chosen)
    missed, misplaced = subjects.pop(DETECTOR, 0), subjects.pop(BOX, 0)
    left = len(found) - len(chosen)
    return SuspectReport(len(ranked), checked, subjects.total(), missed, misplaced, left, problems)


def rank_grades(space: Workspace, on_progress: OnProgress) -> tuple[list[Suspect], list[Problem]]:
    """Every grade outside val and test that no ruling has settled, the most suspect first."""
    attributes = space.settings.attributes
    ruled = select(labels).where(labels.c.fruit_id == fruit.c.id, standing_ruling()).exists()
    query = (
        select(fruit.c.id, fruit.c.photo_id, grades.c.attribute, grades.c.level)
        .add_columns(ruled.correlate(fruit, grades).label("ruled"))
        .join_from(grades, fruit)
        .join(photos)
        .where(KEPT, ~IS_HELD_OUT, fruit.c.state == "confirmed", grades.c.level.is_not(None))
        .where(grades.c.attribute.in_(list(attributes)))
    )
    with space.db.read() as db:
        rows = db.execute(query.order_by(SHUFFLED, fruit.c.id)).all()
    graded_photos = list(dict.fromkeys(row.photo_id for row in rows))
    if (total := len(graded_photos)) < FOLDS:
        return [], [Problem(name, _TOO_FEW) for name in attributes]
    features_of = FruitFeatures(space)
    features_of.stale = graded_photos
    while features_of.stale:
        features_of.describe_next()
        on_progress(Progress("Describing fruit", total - len(features_of.stale), total))
    described = {
        one.id: (features, own.photo.group)
        for own in features_of.fruit.values()
        for one, features in zip(own.photo.fruit, own.features, strict=True)
    }
    problems = [Problem("grades", features_of.notice)] if features_of.notice else []
    ranked = []
    for done, (name, attribute) in enumerate(attributes.items(), 1):
        own = [r for r in rows if r.attribute == name and r.level in attribute.ids]
        own = [row for row in own if row.id in described]
        features = np.array([described[row.id][0] for row in own])
        groups = [described[row.id][1] for row in own]
        judged = suspicion(features, [row.level for row in own], groups, attribute.ids)
        on_progress(Progress("Checking grades", done, len(attributes)))
        if judged is None:
            problems.append(Problem(name, _TOO_FEW))
            continue
        odds = judged.probabilities.round(3).tolist()
        for row, chances, score, doubted in zip(
            own, odds, judged.score.tolist(), judged.suspect.tolist(), strict=True
        ):
            if not row.ruled:
                seen = {
                    "labelled": row.level,
                    "odds": dict(zip(attribute.ids, chances, strict=True)),
                }
                ranked.append(Suspect(row.photo_id, row.id, name, score, seen, doubted))
    return sorted(ranked, key=lambda one: -one.score), problems


def _check_boxes(
    space: Workspace, scorer: Scorer, on_progress: OnProgress
) -> Iterator[list[Suspect] | Problem]:
    with space.db.read() as db:
        complete = db.execute(select(photos).where(KEPT, ~IS_HELD_OUT, photos.c.complete)).all()
    scored = scorer.score(space.store.path(photo.file) for photo in complete)
    for done, (photo, found) in enumerate(zip(complete, scored, strict=True), 1):
        on_progress(Progress("Checking boxes", done, len(complete)))
        if isinstance(found, Problem):
            yield replace(found, source=photo.name)
        else:
            with space.db.read() as db:
                suspects = list(_box_suspects(db, photo.id, found))
            yield suspects


def _box_suspects(db: Connection, photo_id: int, found: ScoredPhoto) -> Iterator[Suspect]:
    # Rejected and deleted boxes count too: somebody has already looked there.
    everything = db.execute(select(fruit).where(fruit.c.photo_id == photo_id)).all()
    known = [row for row in everything if row.state != "unconfirmed"]
    waiting = [row for row in everything if row.state == "unconfirmed"]
    missed, misplaced = box_doubts(found.xyxy, found.confidence, as_boxes(list(map(box_of, known))))
    queued_before = match(found.xyxy[missed], list(map(box_of, waiting)))

    def seen(row: int) -> tuple[float, dict[str, Any]]:
        sure = round(float(found.confidence[row]), 3)
        return sure, {"confidence": sure, "found": found.xyxy[row].round(2).tolist()}

    for place, row in enumerate(missed):
        fruit_id = waiting[queued_before[place]].id if place in queued_before else None
        yield Suspect(photo_id, fruit_id, DETECTOR, *seen(row))
    for place, row in misplaced.items():
        own, (sure, evidence) = known[place], seen(row)
        basis = ",".join(f"{edge:.1f}" for edge in box_of(own))
        if own.state == "confirmed" and not _box_was_ruled(db, own, basis):
            evidence |= {"labelled": box_of(own), "basis": basis}
            evidence["iou"] = round(iou(found.xyxy[row], box_of(own)).item(), 2)
            yield Suspect(photo_id, own.id, BOX, sure, evidence)


def _box_was_ruled(db: Connection, own: Row[Any], basis: str) -> bool:
    sources = select(revisions.c.source).where(
        revisions.c.fruit_id == own.id, revisions.c.aspect == "box"
    )
    redrawn = db.scalar(sources.order_by(revisions.c.id.desc())) == "ruling"
    return redrawn or bool(db.scalar(select(is_settled(own.photo_id, own.id, BOX, basis))))


def _queue(db: Connection, one: Suspect, detector: int) -> None:
    fruit_id = one.fruit_id
    if fruit_id is None:
        batch = open_batch(db, "score", author_id(db, f"model {detector}", "model"))
        xyxy: Box = tuple(one.evidence["found"])
        fruit_id = Reviser(db, batch, one.photo_id, "predicted").add_fruit(xyxy, "unconfirmed")
    add_doubt(db, fruit_id, one.subject, SUSPECT, _LEAST_WEIGHT + one.score, one.evidence)
