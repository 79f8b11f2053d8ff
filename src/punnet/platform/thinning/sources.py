"""Where the photos of a plan come from: the project, or the current models on new files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from sqlalchemy import select

from punnet.core.errors import Problem, PunnetError
from punnet.core.scored import DETECTOR, ScoredPhoto
from punnet.db.photos import KEPT, note_photo
from punnet.db.predictions import known_fruit
from punnet.db.tables import doubts, fruit, photos, predictions
from punnet.platform.modelling.runs import Prediction, ScoringRun
from punnet.platform.photos.masks import Source
from punnet.platform.review.doubts import DoubtQueuer
from punnet.platform.scores.sources import name_photos
from punnet.platform.thinning.inputs import Candidate, Guess, PlanInput, describe, own_photo
from punnet.platform.workspace import Workspace

_WHY_QUEUED = "Which fruit a thinning plan removes depends on this one."
_OWN_FRUIT = select(fruit.c.id).where(fruit.c.photo_id == photos.c.id).correlate(photos)
_LABELLED = _OWN_FRUIT.where(fruit.c.state == "confirmed").exists()
_SCORED = select(predictions.c.id).where(predictions.c.photo_id == photos.c.id).exists()
PLANNABLE = KEPT & (_LABELLED | (~photos.c.complete & _SCORED))


class OwnPhotos:
    """Nothing of these is queued: their disputes and doubts are in the review queue already."""

    def __init__(self, space: Workspace, predicted: bool) -> None:
        self._space, self._predicted = space, predicted
        query = select(photos.c.id).where(PLANNABLE if predicted else KEPT & _LABELLED)
        with space.db.read() as db:
            self._ids = list(db.scalars(query.order_by(photos.c.id)))

    def __len__(self) -> int:
        return len(self._ids)

    def __iter__(self) -> Iterator[PlanInput | Problem]:
        return (own_photo(self._space, photo_id, self._predicted) for photo_id in self._ids)


class NewPhotos:
    """Scores files in a run of their own, which the plan can be traced to."""

    def __init__(self, space: Workspace, sources: Sequence[Path]) -> None:
        self._space, self._names = space, name_photos(sources, space.folder)
        self.run, self.queuer = ScoringRun(space), DoubtQueuer(space, _WHY_QUEUED)
        self._latest: tuple[ScoredPhoto, list[Prediction]] | None = None

    def __len__(self) -> int:
        return len(self._names)

    def __iter__(self) -> Iterator[PlanInput | Problem]:
        failed = []
        for name, photo in zip(self._names.values(), self.run.score(self._names), strict=True):
            if isinstance(photo, Problem):
                failed.append(Problem(name, photo.cause))
                yield failed[-1]
            else:
                yield self._record(name, photo)
        if len(failed) == len(self):
            raise PunnetError(f"No photo could be read. {failed[0].source}: {failed[0].cause}.")

    def doubt(self, subject: PlanInput, indices: Sequence[int]) -> None:
        """Put these fruit of the latest photo forward for review."""
        assert self._latest is not None
        photo, found = self._latest
        boxes = {subject.candidates[index].xyxy for index in indices}
        doubted = [one for one in found if one.xyxy in boxes]
        with self._space.db.write() as db:
            self.queuer.consider(db, subject.photo_id, photo, subject.name, doubted)

    def finish(self) -> dict[int, int]:
        """Queue what made the review budget. Returns each queued prediction's fruit id."""
        self.queuer.finish(self.run.models[DETECTOR].id)
        queued = select(*doubts.c["prediction_id", "fruit_id"]).join(predictions)
        with self._space.db.read() as db:
            rows = db.execute(queued.where(predictions.c.run_id == self.run.id))
            return {row.prediction_id: row.fruit_id for row in rows}

    def _record(self, name: str, photo: ScoredPhoto) -> PlanInput:
        with self._space.db.write() as db:
            photo_id = note_photo(db, photo.hash, name, photo.frame, photo.path)
            found = self.run.record(db, photo_id, photo)
        with self._space.db.read() as db:
            states = {row.id: row.state for row in known_fruit(db, photo_id)}
            found = [one for one in found if states.get(one.fruit_id) != "rejected"]
            candidates = [
                Candidate(
                    one.xyxy,
                    one.fruit_id,
                    Guess(one.id, one.confidence, one.probabilities),
                    confirmed=states.get(one.fruit_id) == "confirmed",
                )
                for one in found
            ]
            describe(db, self._space.settings, photo_id, candidates, {})
        self._latest = photo, found
        source = Source(photo.path, photo.hash, photo.frame)
        return PlanInput(photo_id, name, source, candidates, stored=False)
