"""The jobs that run the models on held-out photos."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field

from punnet.core.errors import OpenQuestions, PunnetError
from punnet.core.progress import OnProgress, Progress
from punnet.platform.jobs.tasks.base import Absolute, BaseTask
from punnet.platform.policies.evaluation import FOLDER, Subject
from punnet.platform.policies.named import claim_of

if TYPE_CHECKING:
    from punnet.platform.project import Project


class EvaluateTask(BaseTask, frozen=True):
    """On `val`, it also gives the policy lab its scores. With `on`, it measures that folder."""

    kind: Literal["evaluate"] = "evaluate"
    split: Subject = "test"
    on: Absolute | None = None
    class_map: dict[str, str] = Field(default_factory=dict)

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        def tell(progress: Progress) -> None:  # Several splits may be under way at once.
            on_progress(replace(progress, stage=f"{progress.stage} ({self.split})"))

        split = None if self.split == FOLDER else self.split
        try:
            project.evaluate(split, on_progress=tell, on=self.on, class_map=self.class_map)
        except OpenQuestions as asked:  # Its own words are for the command line.
            questions = " ".join(one.text for one in asked.report.plan.questions)
            raise PunnetError(f"{questions} Say what the classes mean, and try again.") from None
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
