"""Scoring runs: the current models' predictions, judged by the gate and stored."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy import Connection, bindparam, insert, select

from punnet.core.boxes import Box, match
from punnet.core.errors import Problem
from punnet.core.scored import ScoredPhoto, attributes_graded
from punnet.db.predictions import Guess, known_fruit_of
from punnet.db.revisions import box_of
from punnet.db.sql import insert_rows, next_id
from punnet.db.tables import predictions, run_photos, runs
from punnet.decision.harvest.cues import Cues
from punnet.decision.harvest.gate import HarvestGate, Verdict
from punnet.platform.modelling.scorers import (
    cluster_scorer,
    gate_for,
    local_scorer,
    models_to_score_with,
)
from punnet.platform.workspace import Workspace

if TYPE_CHECKING:
    from punnet.scoring.cluster import ClusterScorer
    from punnet.scoring.scorer import Scorer

NOT_A_FRUIT = "not-a-fruit"

_COLUMNS = "id, run_id, photo_id, fruit_id, x1, y1, x2, y2, confidence, probabilities, reasons"
_RECORDED = select(run_photos.c.photo_id).where(
    run_photos.c.run_id == bindparam("run"),
    run_photos.c.photo_id.in_(bindparam("photos", expanding=True)),
)


@dataclass(slots=True)
class Prediction:
    """A stored prediction. `fruit_id` is the known fruit that it matches, if any."""

    id: int
    xyxy: Box
    confidence: float
    probabilities: dict[str, dict[str, float]]
    verdict: Verdict
    fruit_id: int | None


class Guessed(NamedTuple):
    """All that the models say of a photo of `area` pixels."""

    photo_id: int
    area: int
    guesses: list[Guess]


class Judged(NamedTuple):
    found: list[Prediction]
    cues: Cues


def guesses_of(photo: ScoredPhoto) -> list[Guess]:
    said = zip(photo.xyxy.tolist(), photo.sureness(), photo.odds(), strict=True)
    return [Guess(0, tuple(box), sure, odds) for box, sure, odds in said]


def judge(db: Connection, gate: HarvestGate, photos: Sequence[Guessed]) -> list[Judged]:
    """Put each photo's guesses through the gate, and match them to the fruit known now."""
    if not photos:
        return []
    cues = [_cues(gate, photo) for photo in photos]
    verdicts = iter(gate.verdicts(Cues.joined(cues)))
    known = known_fruit_of(db, [photo.photo_id for photo in photos])
    judged = []
    for photo, own in zip(photos, cues, strict=True):
        found = [Prediction(*guess, next(verdicts), None) for guess in photo.guesses]
        if fruit := known[photo.photo_id]:
            pairs = match([one.xyxy for one in found], [box_of(row) for row in fruit])
            for one, row in ((found[i], fruit[j]) for i, j in pairs.items()):
                one.fruit_id = row.id
                if row.state == "rejected":
                    reasons = (NOT_A_FRUIT, *one.verdict.reasons)
                    one.verdict = replace(one.verdict, safe=False, reasons=reasons)
        judged.append(Judged(found, own))
    return judged


class ScoringRun:
    """One use of the current models under one policy, on about `photos` photos.

    They are loaded when the first photo is scored. With `ray`, they run on the cluster at that
    address.
    """

    def __init__(
        self, space: Workspace, policy: str | None = None, photos: int = 0, ray: str | None = None
    ) -> None:
        self._space, self._ray, self.photos = space, ray, photos
        settings, self.models = space.settings, models_to_score_with(space)
        self.gate = gate = gate_for(space, self.models, policy)
        self.graded = attributes_graded({name: model.card for name, model in self.models.items()})
        self.policy = policy or settings.gate.policy
        self.model_ids = {name: model.id for name, model in self.models.items()}
        self._settings = settings.model_dump(mode="json", include={"gate", "detection", "review"})
        row = {
            "models": self.model_ids,
            "policy": self.policy,
            "settings": self._settings | {"thresholds": gate.policy.model_dump()},
        }
        with space.db.write() as db:
            self.id: int = db.execute(insert(runs), row).lastrowid

    def score(self, paths: Iterable[Path]) -> Iterator[ScoredPhoto | Problem]:
        return self._scorer.score(paths)

    def alike(self, db: Connection) -> list[int]:
        """The runs with these models and detection settings, whose predictions would be ours."""
        rows = db.execute(select(runs.c.id, runs.c.models, runs.c.settings["detection"]))
        ours = self.model_ids, self._settings["detection"]
        return [row.id for row in rows if row[1:] == ours]

    def record(self, db: Connection, photo_id: int, photo: ScoredPhoto) -> list[Prediction]:
        area = photo.frame.width * photo.frame.height
        return self.record_all(db, [Guessed(photo_id, area, guesses_of(photo))])[0]

    def record_all(self, db: Connection, photos: Sequence[Guessed]) -> list[list[Prediction]]:
        """Store photos' predictions. A photo's second copy in one run is judged, not stored."""
        ids = [photo.photo_id for photo in photos]
        before = set(db.scalars(_RECORDED, {"run": self.id, "photos": ids}))
        judged = [own.found for own in judge(db, self.gate, photos)]
        first: dict[int, list[Prediction]] = {}
        for photo_id, found in zip(ids, judged, strict=True):
            if photo_id not in before:
                first.setdefault(photo_id, found)
        rows: list[tuple[Any, ...]] = []
        start = next_id(db, predictions)
        for photo_id, found in first.items():
            for one in found:
                one.id = start + len(rows)
                said = json.dumps(one.probabilities), json.dumps(one.verdict.reasons)
                rows.append(
                    (one.id, self.id, photo_id, one.fruit_id, *one.xyxy, one.confidence, *said)
                )
        insert_rows(db, run_photos, "photo_id, run_id", [(one, self.id) for one in first])
        insert_rows(db, predictions, _COLUMNS, rows)
        return judged

    @cached_property
    def _scorer(self) -> "Scorer | ClusterScorer":
        if self._ray:
            return cluster_scorer(self._space, self.models, self._ray)
        return local_scorer(self._space, self.models, self.photos)


def photos_scored_by(db: Connection, models: dict[str, int]) -> set[int]:
    """The photos that some run has scored with exactly these model ids."""
    same = [row.id for row in db.execute(select(runs.c.id, runs.c.models)) if row.models == models]
    return set(db.scalars(select(run_photos.c.photo_id).where(run_photos.c.run_id.in_(same))))


def _cues(gate: HarvestGate, photo: Guessed) -> Cues:
    _, boxes, sureness, odds = zip(*photo.guesses, strict=True) if photo.guesses else [()] * 4
    return Cues.of_photo(gate.settings, boxes, None, photo.area, odds, sureness)
