"""Puts a scoring run's most doubtful fruit in the review queue, up to its budget."""

import heapq
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select

from punnet.core.boxes import match
from punnet.core.errors import BadPhoto, Problem
from punnet.core.labelled import HELD_OUT
from punnet.core.scored import DETECTOR, ScoredPhoto
from punnet.db.batches import author_id, open_batch
from punnet.db.photos import leave_pool, lookalikes
from punnet.db.predictions import known_fruit
from punnet.db.revisions import Reviser, box_of
from punnet.db.tables import doubts, fruit, grades, photos, predictions
from punnet.decision.doubt import doubts_about
from punnet.decision.scenes import look_clue
from punnet.platform.intake import StoredPhoto, admit_photo, store_photo
from punnet.platform.runs import Prediction
from punnet.platform.workspace import Workspace
from punnet.scoring.parallel import on_all_cores

UNCERTAIN = "uncertain"

_RUN = select(predictions.c.run_id).where(predictions.c.id == bindparam("prediction"))
_MATCHED_IN_RUN = select(predictions.c.fruit_id).where(
    predictions.c.photo_id == bindparam("photo"),
    predictions.c.run_id == _RUN.correlate(None).scalar_subquery(),
)


class _Source(NamedTuple):
    photo_id: int
    path: Path
    name: str
    look: str


@dataclass(order=True, slots=True)
class _Doubted:
    weight: float
    prediction_id: int
    prediction: Prediction = field(compare=False)
    subjects: dict[str, float] = field(compare=False)
    photo: _Source = field(compare=False)


class Queuer:
    def __init__(self, space: Workspace) -> None:
        self._space, self._limits = space, space.settings.review
        self._worst: list[_Doubted] = []
        self.problems: list[Problem] = []
        self.queued = 0

    def consider(
        self, db: Connection, photo_id: int, photo: ScoredPhoto, name: str, found: list[Prediction]
    ) -> None:
        """Weigh a photo's predictions, and drop the older doubts that they put to rest."""
        if db.scalar(select(photos.c.split).where(photos.c.id == photo_id)) in HELD_OUT:
            return
        settled, rejected = self._settled(db, photo_id)
        source = _Source(photo_id, photo.path, name, look_clue(photo.preview))
        for one in found:
            if not one.id or one.fruit_id in rejected:
                continue
            harvest = not one.verdict.reasons
            unsure = doubts_about(one.confidence, one.probabilities, harvest, self._limits)
            unsure = {s: weight for s, weight in unsure.items() if (one.fruit_id, s) not in settled}
            if one.fruit_id is not None:
                own = (doubts.c.fruit_id == one.fruit_id) & (doubts.c.reason == UNCERTAIN)
                db.execute(delete(doubts).where(own, doubts.c.subject.not_in(unsure)))
            if unsure:
                doubted = _Doubted(max(unsure.values()), one.id, one, unsure, source)
                full = len(self._worst) >= self._limits.budget
                (heapq.heappushpop if full else heapq.heappush)(self._worst, doubted)

    def finish(self, detector: int) -> None:
        """Copy in the photos of the fruit that made the budget, and give each fruit an id."""
        by_photo = defaultdict(list)
        for doubted in self._worst:
            by_photo[doubted.photo].append(doubted)
        for source, copy in zip(by_photo, on_all_cores(self._store, by_photo), strict=True):
            if isinstance(copy, Problem):
                self.problems.append(copy)
                continue
            photo_id, chosen = source.photo_id, by_photo[source]
            with self._space.db.write() as db:
                if any(row.split in HELD_OUT for row in lookalikes(db, copy.clues, copy.frame)):
                    continue
                unchanged = admit_photo(db, copy)[0] == photo_id
                if unchanged and leave_pool(db, photo_id, None) not in HELD_OUT:
                    self._queue(db, author_id(db, f"model {detector}", "model"), photo_id, chosen)

    def _store(self, source: _Source) -> StoredPhoto | Problem:
        try:
            return store_photo(self._space, source.path, source.name, source.look)
        except BadPhoto as error:
            return Problem(source.name, f"not queued for review: {error}")

    def _queue(self, db: Connection, author: int, photo_id: int, chosen: list[_Doubted]) -> None:
        reviser = Reviser(db, open_batch(db, "score", author), photo_id, "predicted")
        self._match_again(db, photo_id, [doubted.prediction for doubted in chosen])
        settled, rejected = self._settled(db, photo_id)
        for doubted in chosen:
            one = doubted.prediction
            if one.fruit_id in rejected or all(
                (one.fruit_id, s) in settled for s in doubted.subjects
            ):
                continue
            if one.fruit_id is None:
                one.fruit_id = reviser.add_fruit(one.xyxy, "unconfirmed", prediction=one.id)
            doubt = {"fruit_id": one.fruit_id, "reason": UNCERTAIN, "prediction_id": one.id}
            rows = [doubt | {"subject": s, "weight": w} for s, w in doubted.subjects.items()]
            db.execute(insert(doubts).prefix_with("OR REPLACE"), rows)
            self.queued += 1

    @staticmethod
    def _match_again(db: Connection, photo_id: int, found: list[Prediction]) -> None:
        """People, or another run, may have added fruit since this photo was scored."""
        known = known_fruit(db, photo_id)
        loose = [one for one in found if one.fruit_id is None]
        taken = set(db.scalars(_MATCHED_IN_RUN, {"prediction": found[0].id, "photo": photo_id}))
        free = [row for row in known if row.id not in taken]
        for index, own in match([one.xyxy for one in loose], [box_of(r) for r in free]).items():
            loose[index].fruit_id = free[own].id

    @staticmethod
    def _settled(db: Connection, photo_id: int) -> tuple[set[tuple[int, str]], set[int]]:
        """The (fruit, subject) pairs that a person has answered, and the fruit they rejected."""
        known = known_fruit(db, photo_id)
        settled = {(row.id, DETECTOR) for row in known if row.state == "confirmed"}
        if known:
            answered = select(grades).join(fruit).where(fruit.c.photo_id == photo_id)
            settled |= {
                (row.fruit_id, row.attribute) for row in db.execute(answered) if row.standing
            }
        return settled, {row.id for row in known if row.state == "rejected"}
