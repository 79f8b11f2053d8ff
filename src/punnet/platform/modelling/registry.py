"""A project's models, and which of them is in use for each component."""

import hashlib
import json
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import Row, select

from punnet.core.errors import PunnetError
from punnet.core.files import staged_file, sync
from punnet.core.images import DECODER_VERSION
from punnet.core.schema import RIPENESS
from punnet.core.scored import DETECTOR, ModelCard
from punnet.core.settings import Settings
from punnet.db.models import add_model, add_promotion, reigns, scoring_models
from punnet.db.tables import models, promotions
from punnet.platform.workspace import Workspace
from punnet.scoring.runtime import read_card

CHECKSUMS = "checksums.json"
OLD_COLOURS = (
    "Trained before Punnet applied colour profiles. If its photos came from a phone, it learnt"
    " duller colours than it is now shown: train again."
)


@dataclass(frozen=True, slots=True)
class Model:
    """A stored model. `outcome` and `why` are the latest word on whether to use it.

    `first_outcome` and `first_why` are what promotion found, whatever was done by hand since.
    A fast form is never `current`, but it `scores` in place of the full model that is.
    """

    id: int
    card: ModelCard
    folder: Path
    snapshot: int | None
    parent: int | None
    created: float
    current: bool
    scores: bool
    outcome: str
    why: str
    first_outcome: str
    first_why: str

    def summary(self) -> dict[str, Any]:
        """Everything known of it, as JSON values."""
        own = {name: getattr(self, name) for name in self.__slots__ if name != "card"}
        card = self.card.model_dump(mode="json")
        if self.card.decoder < DECODER_VERSION:
            card["notes"].append(OLD_COLOURS)
        return own | {"folder": str(self.folder)} | card


class Registry:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._folder = space.folder / "models"

    def all(self) -> list[Model]:
        """Every model, newest first."""
        settings = self._space.settings
        with self._space.db.read() as db:
            in_use = {reign[-1] for reign in reigns(db).values()}
            scoring = set(scoring_models(db, settings).values())
            words = defaultdict(list)
            for word in db.execute(select(promotions).order_by("id")):
                words[word.model_id].append(word)
            rows = db.execute(select(models).order_by(models.c.id.desc())).all()
        return [self._model(row, words[row.id], in_use, scoring) for row in rows]

    def get(self, model_id: int) -> Model:
        for model in self.all():
            if model.id == model_id:
                return model
        raise PunnetError(f"There is no model {model_id}. Choose one from the list of models.")

    def current(self) -> dict[str, Model]:
        """The model in use for each component, unless its levels are no longer the project's."""
        return {model.card.component: model for model in self.all() if model.current}

    def scoring(self) -> dict[str, Model]:
        """The models that score photos: those in use, or their fast forms."""
        return {model.card.component: model for model in self.all() if model.scores}

    def current_folders(self) -> dict[str, Path]:
        return {component: model.folder for component, model in self.current().items()}

    def find(self, folder: Path) -> Model | None:
        """The stored copy of the model in `folder`, if there is one."""
        digest = _digest(folder)
        return next((model for model in self.all() if model.folder.name == digest), None)

    def add(
        self, folder: Path, snapshot: int | None, parent: int | None, outcome: str, why: str
    ) -> Model:
        """Copy a model's folder in, with the verdict on promoting it."""
        card = read_card(folder)
        target = self._folder / _digest(folder)
        with FileLock(self._folder.with_suffix(".lock")):
            if not target.exists():
                _store(folder, target)
        with self._space.db.write() as db:
            model_id = add_model(db, target.name, card, snapshot, parent)
            add_promotion(db, model_id, outcome, why)
        return self.get(model_id)

    def use(self, model_id: int) -> Model:
        """Put a model in use, whatever promotion said of it."""
        if not self._usable(model_id).current:
            with self._space.db.write() as db:
                add_promotion(db, model_id, "chosen", "Chosen by hand.")
        return self.get(model_id)

    def roll_back(self, component: str) -> Model:
        """Go back to the model that was in use before the current one."""
        with self._space.db.write() as db:
            reign = reigns(db).get(component, [])
            if len(reign) < 2:
                raise PunnetError(f"No earlier model has been in use for '{component}'.")
            self._usable(reign[-2])
            add_promotion(db, reign[-2], "restored", f"Rolled back from model {reign[-1]}.")
        return self.get(reign[-2])

    def fallbacks(self) -> dict[int, int]:
        """For each model in use that can be rolled back, the model that this would return to."""
        fitting = {model.id for model in self.all() if self.fits(model.card)}
        with self._space.db.read() as db:
            lasts = [reign[-2:] for reign in reigns(db).values() if len(reign) > 1]
        return {now: before for before, now in lasts if {before, now} <= fitting}

    def fits(self, card: ModelCard) -> bool:
        """Whether it gives the levels that the project has now."""
        return fits(card, self._space.settings)

    def _usable(self, model_id: int) -> Model:
        model = self.get(model_id)
        if model.card.made_from:
            raise PunnetError(
                f"Model {model_id} is a fast form of model {model.parent}. If it passed its check,"
                " it scores whenever the models that it was made from are in use."
            )
        if not self.fits(model.card):
            raise PunnetError(
                f"Model {model_id} grades other levels than the project now has. Train a new one."
            )
        return model

    def _model(
        self, row: Row[Any], words: list[Row[Any]], in_use: set[int], scoring: set[int]
    ) -> Model:
        card, folder = ModelCard.model_validate(row.card), self._folder / row.digest
        lineage = (row.snapshot_id, row.parent_id, row.created)
        current, scores = (row.id in own and self.fits(card) for own in (in_use, scoring))
        latest, first = ((word.outcome, word.why) for word in (words[-1], words[0]))
        return Model(row.id, card, folder, *lineage, current, scores, *latest, *first)


def fits(card: ModelCard, settings: Settings) -> bool:
    levels = {name: one.ids for name, one in settings.attributes.items()}
    if card.component == DETECTOR:  # Some detectors grade ripeness too.
        return card.levels in ((), levels.get(RIPENESS))
    return levels.get(card.component) == card.levels


def _store(folder: Path, target: Path) -> None:
    with staged_file(target) as draft:
        shutil.copytree(folder, draft)
        files = [one for one in draft.rglob("*") if one.is_file() and one.name != CHECKSUMS]
        sums = {one.relative_to(draft).as_posix(): file_hash(one) for one in files}
        (draft / CHECKSUMS).write_text(json.dumps(sums), encoding="utf-8")
        sync(*files, draft / CHECKSUMS)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(folder: Path) -> str:
    return file_hash(folder / "model.bin")[:16]
