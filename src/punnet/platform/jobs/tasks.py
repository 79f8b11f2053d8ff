"""The kinds of job. Each can be run again after a kill, and then does only what is left."""

from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter

from punnet.core.errors import Problem, PunnetError
from punnet.core.images import PHOTO_SUFFIXES
from punnet.core.progress import OnProgress, Progress
from punnet.platform.retraining import Cycle, check_cycle, retrain
from punnet.platform.transfers import Token

if TYPE_CHECKING:
    from punnet.platform.project import Project

# A job may be resumed from another working directory.
Absolute = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class BaseTask(BaseModel, frozen=True):
    """`upload` names uploaded files that the task reads, which go once it is done."""

    upload: Token | None = None

    def prepared(self, project: "Project") -> Self:
        """Refuse what can't work, and pin down what must not change if the job is resumed."""
        return self


class TrainTask(BaseTask, frozen=True):
    """The photos in `then_score`, if any, are scored with the models that result."""

    kind: Literal["train"] = "train"
    cycle: Cycle = Cycle()
    then_score: tuple[Absolute, ...] = ()

    def prepared(self, project: "Project") -> Self:
        check_cycle(project.settings, self.cycle)
        pinned = replace(self.cycle, snapshot=self.cycle.snapshot or project.snapshots.freeze())
        return self.model_copy(update={"cycle": pinned})

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        result = retrain(project.space, self.cycle, on_progress)
        if self.then_score:
            project.jobs.run(ScoreTask(paths=self.then_score))
        return {
            "snapshot": result.snapshot,
            "models": [model.summary() for model in result.models],
            "problems": [asdict(problem) for problem in result.problems],
        }


class ScoreTask(BaseTask, frozen=True):
    """Without `out`, the table is a new file in the project's `scores` folder.

    Without `paths`, the project's own unlabelled photos are scored, with no overlays.
    """

    kind: Literal["score"] = "score"
    paths: tuple[Absolute, ...] = ()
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
        own = {} if self.paths else project.gallery.unlabelled()
        if not (self.paths or own):
            raise PunnetError("Every photo is complete or held out. Add photos to score.")
        overlays = out.with_name(f"{out.stem}-overlays") if self.overlays and not own else None
        result = project.score(self.paths or own, self.policy, overlays, on_progress)
        # Stored files are named by their hash, which means nothing to a reader.
        names = {file.name: name for file, name in own.items()}
        result.table["photo"] = [names.get(name, name) for name in result.table["photo"]]
        problems = [Problem(names.get(p.source, p.source), p.cause) for p in result.problems]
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
            "problems": [asdict(problem) for problem in problems],
        }


class ImportTask(BaseTask, frozen=True):
    """With `photos_only`, whatever else the upload holds is left out."""

    kind: Literal["import"] = "import"
    source: Absolute
    author: str | None = None
    model_labelled: bool = False
    split: str | None = None
    class_map: dict[str, str] = {}
    photos_only: bool = False

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        if self.upload and self.photos_only:
            _keep_photos(project.transfers.root / self.upload, on_progress)
        options = self.model_dump(exclude={"kind", "upload", "photos_only"})
        return asdict(project.import_(**options, on_progress=on_progress))


def _keep_photos(folder: Path, on_progress: OnProgress) -> None:
    others = [
        p for p in folder.rglob("*") if p.is_file() and p.suffix.lower() not in PHOTO_SUFFIXES
    ]
    for path in others:
        path.unlink()
    if others:
        on_progress(Progress(f"Only photos were taken. Other files left out: {len(others):,}."))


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


class AdoptTask(BaseTask, frozen=True):
    kind: Literal["adopt"] = "adopt"
    weights: Absolute

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        on_progress(Progress("Checking and evaluating the weights", 0, 1))
        return {"models": [project.adopt_detector(self.weights).summary()]}


Task = TrainTask | ScoreTask | ImportTask | ExportTask | MaskTask | AdoptTask
TASK: TypeAdapter[Task] = TypeAdapter(Annotated[Task, Field(discriminator="kind")])
