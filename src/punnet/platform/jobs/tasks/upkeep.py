"""Jobs that look after the project."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Literal, Self

from punnet.core.errors import PunnetError
from punnet.core.progress import OnProgress
from punnet.platform.jobs.tasks.base import Absolute, BaseTask
from punnet.platform.upkeep.reverts import Target

if TYPE_CHECKING:
    from punnet.platform.project import Project


class BackupTask(BaseTask, frozen=True):
    kind: Literal["backup"] = "backup"
    out: Absolute | None = None

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        made = project.upkeep.backup(self.out, on_progress)
        return asdict(made) | {"out": str(made.out)}


class CheckTask(BaseTask, frozen=True):
    kind: Literal["check"] = "check"

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        return asdict(project.upkeep.check(on_progress))


class RevertTask(BaseTask, frozen=True):
    kind: Literal["revert"] = "revert"
    target: Target
    by: str

    def prepared(self, project: "Project") -> Self:
        if any(job.task.kind == "import" and job.state == "running" for job in project.jobs.all()):
            raise PunnetError("An import is running. Wait for it, or cancel it, before reverting.")
        return self

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        return asdict(project.reverts.revert(self.target, self.by, on_progress))
