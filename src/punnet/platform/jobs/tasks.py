"""The kinds of job. Each can be run again after a kill, and then does only what is left."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter

from punnet.core.progress import OnProgress
from punnet.platform.retraining import Cycle, check_cycle, retrain

if TYPE_CHECKING:
    from punnet.platform.project import Project

# A job may be resumed from another working directory.
Absolute = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class BaseTask(BaseModel, frozen=True):
    def prepared(self, project: "Project") -> Self:
        """Refuse what can't work, and pin down what must not change if the job is resumed."""
        return self


class TrainTask(BaseTask, frozen=True):
    kind: Literal["train"] = "train"
    cycle: Cycle = Cycle()

    def prepared(self, project: "Project") -> Self:
        check_cycle(project.settings, self.cycle)
        pinned = asdict(self.cycle) | {
            "snapshot": self.cycle.snapshot or project.snapshots.freeze()
        }
        return self.model_copy(update={"cycle": Cycle(**pinned)})

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        result = retrain(project.space, self.cycle, on_progress)
        return {
            "snapshot": result.snapshot,
            "models": [model.summary() for model in result.models],
            "problems": [asdict(problem) for problem in result.problems],
        }


class ScoreTask(BaseTask, frozen=True):
    """Without `out`, the table is a new file in the project's `scores` folder."""

    kind: Literal["score"] = "score"
    paths: tuple[Absolute, ...]
    out: Absolute | None = None
    policy: str | None = None
    overlays: bool = True

    def prepared(self, project: "Project") -> Self:
        from punnet.formats.table import check_table_path

        project.settings.gate.named(self.policy)
        if self.out is not None:
            check_table_path(self.out)
        return self

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        from punnet.formats.table import write_table

        out = self.out or project.folder / "scores" / f"{datetime.now():%Y-%m-%d-%H%M%S-%f}.csv"
        out.parent.mkdir(parents=True, exist_ok=True)
        overlays = out.with_name(f"{out.stem}-overlays") if self.overlays else None
        result = project.score(self.paths, self.policy, overlays, on_progress)
        write_table(result.table, out)
        return {
            "run": result.run,
            "policy": result.policy,
            "models": result.models,
            "photos": result.photos,
            "fruit": len(result.table),
            "harvest": int((result.table["decision"] == "harvest").sum()),
            "queued": result.queued,
            "out": str(out),
            "overlays": overlays and str(overlays),
            "problems": [asdict(problem) for problem in result.problems],
        }


class ImportTask(BaseTask, frozen=True):
    kind: Literal["import"] = "import"
    source: Absolute
    author: str | None = None
    model_labelled: bool = False
    split: str | None = None
    class_map: dict[str, str] = {}

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        options = self.model_dump(exclude={"kind"})
        return asdict(project.import_(**options, on_progress=on_progress))


class ExportTask(BaseTask, frozen=True):
    kind: Literal["export"] = "export"
    out: Absolute
    format: str

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        problems = project.export(self.out, self.format, on_progress)
        status = project.status()
        return {
            "out": str(self.out),
            "format": self.format,
            "photos": status.photos,
            "fruit": status.fruit,
            "problems": [asdict(problem) for problem in problems],
        }


class MaskTask(BaseTask, frozen=True):
    kind: Literal["mask"] = "mask"

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        return {"masks": project.masks.suggest_all(on_progress)}


Task = TrainTask | ScoreTask | ImportTask | ExportTask | MaskTask
TASK: TypeAdapter[Task] = TypeAdapter(Annotated[Task, Field(discriminator="kind")])
