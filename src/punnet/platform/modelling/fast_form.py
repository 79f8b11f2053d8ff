"""Gives the models in use their fast form: the fastest that passes the accuracy check on `val`.

Each part is a model of its own, so scores and certificates name it. It scores in place of a full
model, which stays in use for training, promotion and `form = "full"`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from punnet.core.errors import PunnetError
from punnet.core.labelled import LabelledPhoto
from punnet.core.progress import OnProgress, Progress
from punnet.core.scored import DETECTOR, SMALL_DETECTOR, write_card
from punnet.db.models import FAST
from punnet.platform.modelling.registry import Model, Registry
from punnet.platform.workspace import Workspace, cache
from punnet.scoring.runtime import read_card

if TYPE_CHECKING:
    from punnet.training.fast.check import Pass

# With fewer, a loss of 0.01 could hardly be told from one of 0.03.
MIN_FRUIT = 200
MIN_SPEED_UP = 1.05
# Names the original of an INT8 copy that an earlier version put in use as a full model.
INT8_OF = "int8_of"
_CALIBRATION_SAMPLE = 64


@dataclass(frozen=True, slots=True)
class FormOutcome:
    """`model` is the fast form that now scores for this component, if a new one passed."""

    component: str
    model: int | None
    why: str


def checking_photos(space: Workspace) -> list[LabelledPhoto]:
    """The complete photos of val. Raises PunnetError where no fast form is to be made."""
    from punnet.platform.modelling.held_out import labelled_photos

    if space.settings.form == "full":
        raise PunnetError("The settings ask for the full models. Choose the fast form there first.")
    val = [photo for photo in labelled_photos(space, "val") if photo.complete]
    if (fruit := sum(len(photo.fruit) for photo in val)) < MIN_FRUIT:
        raise PunnetError(
            f"Checking a fast form takes {MIN_FRUIT} fruit on complete val photos, and there are"
            f" {fruit}. Label more, or go on with the full models."
        )
    return val


def unchecked_site(train: Sequence[LabelledPhoto], val: Sequence[LabelledPhoto]) -> str | None:
    """A site that the detector has learnt, where val could not show that a small one is worse."""
    from punnet.training.evaluation.models import MIN_FRUIT as ENOUGH

    fruit = Counter(photo.site for photo in val for _ in photo.fruit)
    return next((one.site for one in train if one.complete and fruit[one.site] < ENOUGH), None)


def latest_small_detector(registry: Registry) -> Model | None:
    """The one to train on from, whether or not it passed."""
    return next((one for one in registry.all() if one.card.architecture == SMALL_DETECTOR), None)


def float_original(registry: Registry, model: Model) -> Model:
    return registry.get(model.card.recipe[INT8_OF]) if INT8_OF in model.card.recipe else model


class FormChooser:
    """Tries faster forms of the models that are in use when it is made."""

    def __init__(self, space: Workspace, on_progress: OnProgress) -> None:
        from punnet.platform.modelling.held_out import in_split, labelled_sample

        self._space, self._say, self._registry = space, on_progress, Registry(space)
        self.full = self._registry.current()
        if DETECTOR not in self.full:
            raise PunnetError("There is no detector yet. Label some photos, then train one.")
        self._wanted: Pass | None = None
        self.val = checking_photos(space)
        sample = labelled_sample(space, in_split("train"), _CALIBRATION_SAMPLE)
        self._train = [photo for photo in sample if photo.fruit]
        if not self._train:
            raise PunnetError("A fast form is fitted to the training photos. Label some first.")

    @property
    def folders(self) -> dict[str, Path]:
        return {name: model.folder for name, model in self.full.items()}

    def choose(self, small: Path | None = None, snapshot: int | None = None) -> list[FormOutcome]:
        """`small` is the folder of a small detector, which was trained on that `snapshot`."""
        outcomes = []
        # The detector costs most, so it has first call on the loss that is allowed.
        for done, name in enumerate(sorted(self.full, key=lambda name: (name != DETECTOR, name))):
            self._say(Progress("Checking fast forms", done, len(self.full)))
            kept, said = (
                self._try_small(small, snapshot) if small and name == DETECTOR else (None, [])
            )
            if not kept:
                kept, why = self._try_int8(self.full[name])
                said.append(why)
            outcomes.append(FormOutcome(name, kept.id if kept else None, " ".join(said)))
        return outcomes

    def _try_small(self, small: Path, snapshot: int | None) -> tuple[Model | None, list[str]]:
        """One that fails is kept too, for the next cycle to train on."""
        from punnet.training.fast.int8 import int8_copy

        said, full = [], self.full[DETECTOR].folder
        with cache.scratch(self._space) as scratch:
            int8_copy(small, self._train, copy := scratch / "model")
            forms = (copy, small, "A small detector in INT8"), (small, full, "A small detector")
            for folder, rival, title in forms:
                passed, why = self._check(folder, rival, title)
                said.append(why)
                if passed:
                    return self._store(folder, snapshot, FAST, why), said
        self._store(small, snapshot, "refused", f"Held back: {why}")
        return None, said

    def _try_int8(self, full: Model) -> tuple[Model | None, str]:
        from punnet.training.fast.int8 import int8_copy

        scoring = self._registry.scoring()[full.card.component]
        if scoring.id != full.id or INT8_OF in full.card.recipe:
            return None, f"Model {scoring.id} stays its fast form."
        with cache.scratch(self._space) as scratch:
            int8_copy(full.folder, self._train, copy := scratch / "model")
            passed, why = self._check(copy, full.folder, "An INT8 copy")
            return self._store(copy, full.snapshot, FAST, why) if passed else None, why

    def _check(self, folder: Path, rival: Path, title: str) -> tuple[bool, str]:
        """Whether it beats the `rival` for speed and is as good as the full models, and why."""
        from punnet.training.fast.check import compare, run_pass
        from punnet.training.fast.int8 import speed_ups

        name, gate = read_card(folder).component, self._space.current_gate()
        on_full, on_rival = speed_ups(folder, [self.full[name].folder, rival], self._train[0])
        said = f"{title} runs {on_full:.2f} times as fast here"
        if min(on_full, on_rival) < MIN_SPEED_UP:
            return False, f"{said}, which gains too little."
        if stored := self._registry.find(folder):
            return False, f"{title} is the same as model {stored.id}."
        self._wanted = self._wanted or run_pass(self.folders, self.val, gate)
        scoring = {key: model.folder for key, model in self._registry.scoring().items()}
        found = compare(run_pass(scoring | {name: folder}, self.val, gate), self._wanted)
        return found.holds, f"{said}{'. On' if found.holds else ', but on'} val, {found}."

    def _store(self, folder: Path, snapshot: int | None, outcome: str, why: str) -> Model:
        from punnet.platform.modelling.held_out import labelled_splits
        from punnet.training.evaluation.card import fill_card

        if stored := self._registry.find(folder):
            return stored
        card = read_card(folder)
        full, is_small = self.full[card.component], card.architecture == SMALL_DETECTOR
        teachers = self.full.values() if is_small else [full]
        card.made_from, card.cycle = {one.card.component: one.id for one in teachers}, None
        write_card(card, folder)
        fill_card(folder, labelled_splits(self._space), self._space.settings, choose=False)
        return self._registry.add(folder, snapshot, full.id, outcome, why)
