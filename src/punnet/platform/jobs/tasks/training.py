"""Jobs that add models."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Literal, Self

from punnet.core.errors import PunnetError
from punnet.core.progress import OnProgress, Progress
from punnet.platform.jobs.tasks.base import Absolute, BaseTask
from punnet.platform.jobs.tasks.evaluation import EvaluateTask
from punnet.platform.jobs.tasks.scoring import ScoreTask
from punnet.platform.jobs.tasks.thinning import ThinTask
from punnet.platform.modelling.registry import Model
from punnet.platform.modelling.repeating import repeat_of
from punnet.platform.modelling.retraining import Cycle, check_adapting, check_cycle, retrain

if TYPE_CHECKING:
    from punnet.platform.project import Project


class TrainTask(BaseTask, frozen=True):
    """The tasks in `then` follow in order, each as a job, with the models that result."""

    kind: Literal["train"] = "train"
    cycle: Cycle = Cycle()
    then: tuple[ScoreTask | EvaluateTask | ThinTask, ...] = ()

    @property
    def has_fixed_input(self) -> bool:
        return self.cycle.site is None  # its snapshot

    def prepared(self, project: "Project") -> Self:
        if self.cycle.repeat is not None:
            repeat_of(project.models, self.cycle.repeat)
            return self
        check_cycle(project.settings, self.cycle)
        if self.cycle.site is not None:  # Its snapshot waits until the site's photos are copied in.
            check_adapting(project.space, self.cycle.site)
            return self
        pinned = replace(self.cycle, snapshot=self.cycle.snapshot or project.snapshots.freeze())
        return self.model_copy(update={"cycle": pinned})

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        result = retrain(project.space, self.cycle, on_progress)
        _check_in_use(project, result.models)
        for task in self.then:
            with suppress(PunnetError):  # Its own job says why. The training did not fail.
                project.jobs.run(task)
        return {
            "snapshot": result.snapshot,
            "models": [model.summary() for model in result.models],
            "problems": [asdict(problem) for problem in result.problems],
            "fast_form": [asdict(outcome) for outcome in result.fast_form],
        }


class AdoptTask(BaseTask, frozen=True):
    kind: Literal["adopt"] = "adopt"
    weights: Absolute

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        on_progress(Progress("Checking and evaluating the weights", 0, 1))
        model = project.adopt_detector(self.weights)
        _check_in_use(project, [model])
        return {"models": [model.summary()]}


class QuantizeTask(BaseTask, frozen=True):
    kind: Literal["quantize"] = "quantize"

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        return {"outcomes": [asdict(outcome) for outcome in project.quantize(on_progress)]}


def _check_in_use(project: "Project", made: list[Model]) -> None:
    """Work that leaves the project without any of the models asked for has failed."""
    if made and not {model.card.component for model in made} & project.models.current().keys():
        reasons = (f"Model {model.id} ({model.card.component}): {model.why}" for model in made)
        override = "You can still choose one by hand from the list of models."
        raise PunnetError(f"No model was put in use. {' '.join(reasons)} {override}")
