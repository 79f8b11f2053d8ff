"""Where the photos of a plan come from: the project, or the current models on new files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from more_itertools import chunked
from sqlalchemy import func, select

from punnet.core.errors import Problem, PunnetError
from punnet.core.scored import DETECTOR, ScoredPhoto
from punnet.db.doubts import queued_predictions
from punnet.db.photos import KEPT, UNFINISHED, note_photos
from punnet.db.predictions import Guess
from punnet.db.tables import fruit, photos, predictions
from punnet.platform.modelling.runs import Prediction, ScoringRun
from punnet.platform.photos.intake import Intake, StoredPhoto
from punnet.platform.photos.masks import Source
from punnet.platform.review.doubts import DoubtQueuer
from punnet.platform.scores.sources import find_inputs
from punnet.platform.thinning.inputs import PlanInput, own_photo, plan_input
from punnet.platform.workspace import Workspace
from punnet.platform.workspace.short_writes import transaction

_WHY_QUEUED = "Which fruit a thinning plan removes depends on this one."
_KEPT_AT_ONCE = 16
_OWN_FRUIT = select(fruit.c.id).where(fruit.c.photo_id == photos.c.id).correlate(photos)
_LABELLED = _OWN_FRUIT.where(fruit.c.state == "confirmed").exists() & ~photos.c.crop
_SCORED = select(predictions.c.id).where(predictions.c.photo_id == photos.c.id).exists()
PLANNABLE = KEPT & (_LABELLED | (UNFINISHED & _SCORED))


class OwnPhotos:
    """Nothing of these is queued: their disputes and doubts are in the review queue already.

    `unboxed` counts the unfinished photos that have no fruit to plan for.
    """

    def __init__(self, space: Workspace, predicted: bool, viewer: str | None) -> None:
        self._space, self._predicted, self._viewer = space, predicted, viewer
        wanted = PLANNABLE if predicted else KEPT & _LABELLED
        others = select(func.count()).where(KEPT, UNFINISHED, ~wanted)
        with space.db.read() as db:
            self._ids = list(db.scalars(select(photos.c.id).where(wanted).order_by(photos.c.id)))
            self.unboxed = db.execute(others).scalar_one()

    def __len__(self) -> int:
        return len(self._ids)

    def __iter__(self) -> Iterator[PlanInput | Problem]:
        return (own_photo(self._space, one, self._predicted, self._viewer) for one in self._ids)


class NewPhotos:
    """Scores files in a run of their own, which the plan can be traced to."""

    unboxed = 0

    def __init__(self, space: Workspace, sources: Sequence[Path], viewer: str | None) -> None:
        self._space, self._viewer = space, viewer
        self._names, self._passed_over = find_inputs(sources, space.folder)
        self.run, self.queuer = ScoringRun(space), DoubtQueuer(space, _WHY_QUEUED)
        self.unfamiliar = 0
        self._latest: tuple[ScoredPhoto, list[Prediction]] | None = None

    def __len__(self) -> int:
        return len(self._names) + len(self._passed_over)

    def __iter__(self) -> Iterator[PlanInput | Problem]:
        yield from self._passed_over
        failed = []
        for name, photo in zip(self._names.values(), self.run.score(self._names), strict=True):
            if isinstance(photo, Problem):
                failed.append(Problem(name, photo.cause))
                yield failed[-1]
            else:
                yield self._record(name, photo)
        if len(failed) == len(self._names):
            raise PunnetError(f"No photo could be read. {failed[0].source}: {failed[0].cause}.")

    def keep(self) -> None:
        """Copy the photos into the project's pool, whatever their folders are called.

        A file that can't be read is named when it is scored.
        """
        intake = Intake(self._space)
        for part in chunked(self._names.items(), _KEPT_AT_ONCE):
            stored = [one for one in intake.store(part) if isinstance(one, StoredPhoto)]
            with transaction(self._space, dry_run=False) as db:
                intake.admit(db, stored, [None] * len(stored))

    def doubt(self, photo: PlanInput, indices: Sequence[int]) -> None:
        """Put these fruit of the latest photo forward for review."""
        assert self._latest is not None
        scored, found = self._latest
        ids = {guess.id for index in indices if (guess := photo.candidates[index].guess)}
        doubted = [one for one in found if one.id in ids]
        with self._space.db.write() as db:
            self.queuer.consider(db, photo.photo_id, scored, photo.name, doubted)

    def finish(self) -> dict[int, int]:
        """Queue what made the review budget. Returns each queued prediction's fruit id."""
        self.queuer.finish(self.run.models[DETECTOR].id)
        with self._space.db.read() as db:
            return queued_predictions(db, self.run.id)

    def _record(self, name: str, scored: ScoredPhoto) -> PlanInput:
        with self._space.db.write() as db:
            row = note_photos(db, [(scored.hash, name, scored.frame, scored.path)])[scored.hash]
            found = self.run.record(db, row.id, scored)
        self._latest = scored, found
        self.unfamiliar += bool(scored.unfamiliar)
        guesses = [Guess(one.id, one.xyxy, one.confidence, one.probabilities) for one in found]
        source = Source(scored.path, scored.hash, scored.frame)
        with self._space.db.read() as db:
            return plan_input(db, self._space.settings, row, name, source, guesses, self._viewer)
