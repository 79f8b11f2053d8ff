"""The jobs that run the models on held-out photos."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Literal, Self

from punnet.core.labelled import Split
from punnet.core.progress import OnProgress, Progress
from punnet.platform.jobs.tasks.base import BaseTask
from punnet.platform.policies.named import claim_of

if TYPE_CHECKING:
    from punnet.platform.project import Project


class EvaluateTask(BaseTask, frozen=True):
    """On `val`, it also gives the policy lab its scores."""

    kind: Literal["evaluate"] = "evaluate"
    split: Split = "test"

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        def tell(progress: Progress) -> None:  # Several splits may be under way at once.
            on_progress(replace(progress, stage=f"{progress.stage} ({self.split})"))

        project.evaluate(self.split, on_progress=tell)
        return {"summary": f"The report on {self.split} is ready.", "split": self.split}


class CertifyTask(BaseTask, frozen=True):
    kind: Literal["certify"] = "certify"
    risk: float
    confidence: float
    truth: str
    groups: int = 0
    author: str | None = None
    site: str | None = None

    def prepared(self, project: "Project") -> Self:
        claim_of(self.risk, self.confidence, self.truth)
        return self

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        asked = self.model_dump(exclude={"kind", "upload"})
        return asdict(project.policies.certify(**asked, on_progress=on_progress))
