"""What helps a reviewer judge a grade: the graders' view, and graded fruit like this one."""

import threading
import time
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import Select, select

from punnet.core.boxes import Box
from punnet.core.errors import PunnetError
from punnet.core.images import encode_jpeg
from punnet.core.labelled import LabelledFruit
from punnet.core.review_reasons import SUSPECT
from punnet.core.scored import DETECTOR
from punnet.core.settings import Detection
from punnet.db.datasets import as_dataset, current_labels
from punnet.db.photos import KEPT, SHUFFLED, kept_photo
from punnet.db.sql import among, unindexed
from punnet.db.tables import doubts, fruit, grades, photos
from punnet.db.visibility import Viewer, awaits_blind_answer
from punnet.platform.modelling.registry import Registry
from punnet.platform.views.fruit import FruitView, fruit_views
from punnet.platform.workspace import Workspace, cache

if TYPE_CHECKING:
    from punnet.platform.live.features import FruitFeatures
    from punnet.scoring.scorer import Scorer

_SHOWN = 4
_PHOTOS_COMPARED = 400
# Describing goes on over later requests, so that none of them waits long.
_SECONDS_PER_REQUEST = 0.4
_HEAT_SIDE = 224


@dataclass(frozen=True, slots=True)
class Lookalike:
    photo: int
    xyxy: Box
    level: str


@dataclass(frozen=True, slots=True)
class Lookalikes:
    """The most alike first. Until `complete`, asking again compares more fruit."""

    fruit: list[Lookalike]
    complete: bool


class ReviewAids:
    """Each loads a network on first use, and none is given for a fruit that is judged blind."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._describing, self._explaining = threading.Lock(), threading.Lock()
        self._features: FruitFeatures | None = None
        self._tried: set[int] = set()

    def probabilities(self, viewer: str, fruit_id: int) -> dict[str, dict[str, float]]:
        """What the graders in use say now, for a fruit that no scoring run has seen."""
        view, folders = self._view(viewer, fruit_id), Registry(self._space).current_folders()
        graders = tuple((name, folder) for name, folder in folders.items() if name != DETECTOR)
        if not graders:
            return {}
        scorer = _scorer(
            graders, self._space.settings.detection, cache.COMPILED.folder(self._space)
        )
        return {
            name: dict(zip(said.levels, said.probabilities[0].tolist(), strict=True))
            for name, said in scorer.grade(self._file(view), [view.xyxy]).items()
        }

    def heat_map(self, viewer: str, fruit_id: int, attribute: str) -> bytes:
        """A JPEG of the grader's crop, with Grad-CAM for its likeliest level."""
        from punnet.scoring.photo import OpenPhoto

        view, model = self._view(viewer, fruit_id), Registry(self._space).current().get(attribute)
        if model is None or attribute not in self._space.settings.attributes:
            raise PunnetError(f"No model grades {attribute} yet. Train the models first.")
        photo, boxes = OpenPhoto(self._file(view)), np.array([view.xyxy])
        seen, shown = (photo.crops(boxes, side)[0] for side in (model.card.input_size, _HEAT_SIDE))
        with self._explaining:
            from punnet.models.gradcam import grad_cam, highlighted

            return encode_jpeg(highlighted(shown, grad_cam(model.folder, seen)))

    def lookalikes(self, viewer: str, fruit_id: int, attribute: str) -> Lookalikes:
        """Fruit of other training photos that look like this one and have an undoubted answer."""
        from punnet.platform.live.features import FruitFeatures

        view, undoubted = self._view(viewer, fruit_id), self._undoubted(attribute)
        with self._space.db.read() as db:
            has_some = undoubted.where(fruit.c.photo_id == photos.c.id).exists()
            some = select(photos.c.id).where(KEPT, photos.c.split == "train", has_some)
            chosen = db.scalars(some.order_by(SHUFFLED).limit(_PHOTOS_COMPARED)).all()
            elsewhere = among(fruit.c.photo_id, set(chosen) - {view.photo})
            answers = {row.id: row for row in db.execute(undoubted.where(elsewhere))}
            labelled = current_labels(db, {}, photos.c.id == view.photo)
            (photo,) = as_dataset(db, self._space.store, {}, labelled, masks=False).photos
        if not answers:
            return Lookalikes([], complete=True)
        around = (LabelledFruit(view.xyxy), *(one for one in photo.fruit if one.id != view.id))
        with self._describing:
            known = self._features = self._features or FruitFeatures(self._space)
            (own,) = known.describer.describe(replace(photo, fruit=around), [0])
            known.stale = [photo_id for photo_id in chosen if photo_id not in self._tried]
            until = time.monotonic() + _SECONDS_PER_REQUEST
            while known.stale and time.monotonic() < until:
                self._tried.add(known.stale[0])
                known.describe_next()
            compared = [
                (gap, Lookalike(photo_id, one.xyxy, answers[one.id].level))
                for photo_id, other in known.fruit.items()
                for one, gap in zip(
                    other.photo.fruit, np.linalg.norm(other.features - own, axis=1), strict=True
                )
                if one.id in answers
            ]
            nearest = sorted(compared, key=lambda pair: pair[0])[:_SHOWN]
            return Lookalikes([alike for _, alike in nearest], complete=not known.stale)

    def _undoubted(self, attribute: str) -> Select[int, str]:
        if attribute not in self._space.settings.questions:
            raise PunnetError(f"There is no attribute '{attribute}' in this project.")
        suspected = select(doubts).where(
            doubts.c.fruit_id == fruit.c.id,
            doubts.c.subject == attribute,
            doubts.c.reason == SUSPECT,
        )
        # Go by fruit, or SQLite reads every grade of the attribute for each photo.
        return (
            select(fruit.c.id, grades.c.level)
            .join(grades)
            .where(unindexed(grades.c.attribute) == attribute, unindexed(grades.c.level) != "")
            .where(fruit.c.state == "confirmed", ~suspected.exists())
            .where(~awaits_blind_answer(self._space.settings.team))
        )

    def _file(self, view: FruitView) -> Path:
        with self._space.db.read() as db:
            return self._space.store.path(kept_photo(db, view.photo).file)

    def _view(self, viewer: str, fruit_id: int) -> FruitView:
        with self._space.db.read() as db:
            who = Viewer.named(db, self._space.settings, viewer)
            views = fruit_views(db, [fruit_id], who)
            if not views:
                raise PunnetError(f"There is no fruit {fruit_id} in this project.")
            kept_photo(db, views[0].photo)
            if who.blind_questions(db, fruit.c.id == fruit_id):
                raise PunnetError("This fruit is judged blind. Give your own answer first.")
        if views[0].held_out:
            raise PunnetError("This photo is held out to test models, so they give no help on it.")
        return views[0]


@lru_cache(maxsize=1)
def _scorer(
    graders: tuple[tuple[str, Path], ...], detection: Detection, compiled: Path
) -> "Scorer":
    from punnet.scoring.scorer import Scorer

    return Scorer(dict(graders), detection, compiled)
