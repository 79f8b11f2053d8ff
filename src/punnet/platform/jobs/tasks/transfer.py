"""Jobs that bring labels in and take them out."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from punnet.core.files import sweep_drafts
from punnet.core.images import PHOTO_SUFFIXES
from punnet.core.progress import OnProgress, Progress
from punnet.core.video import VIDEO_SUFFIXES
from punnet.platform.exchange.uploads import Token
from punnet.platform.jobs.tasks.base import Absolute, BaseTask

if TYPE_CHECKING:
    from punnet.platform.project import Project

PICTURES = PHOTO_SUFFIXES | VIDEO_SUFFIXES


class ImportTask(BaseTask, frozen=True):
    """With `photos_only`, whatever else the upload holds is left out.

    `held` is an upload that a dry run reads and then leaves, for the import that may follow.
    """

    kind: Literal["import"] = "import"
    source: Absolute
    author: str | None = None
    model_labelled: bool = False
    split: str | None = None
    site: str | None = None
    class_map: dict[str, str] = Field(default_factory=dict)
    choices: dict[str, str] = Field(default_factory=dict)
    skip: tuple[str, ...] = ()
    photos_only: bool = False
    dry_run: bool = False
    held: Token | None = None

    @property
    def has_fixed_input(self) -> bool:
        return bool(self.upload or self.held)

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        if self.upload and self.photos_only:
            _keep_photos(project.transfers.root / self.upload, on_progress)
        if self.held:
            project.transfers.unzip(self.held)
        options = self.model_dump(exclude={"kind", "upload", "held"})
        report = project.import_(**options, on_progress=on_progress)
        if self.held:
            project.transfers.keep_samples(self.held, report.samples)
        return asdict(report)


def _keep_photos(folder: Path, on_progress: OnProgress) -> None:
    others = [p for p in folder.rglob("*") if p.is_file() and p.suffix.lower() not in PICTURES]
    for path in others:
        path.unlink()
    if others:
        on_progress(Progress(f"Only photos were taken. Other files left out: {len(others):,}."))


class ExportTask(BaseTask, frozen=True):
    kind: Literal["export"] = "export"
    out: Absolute
    format: str
    spare_blind: bool = False
    snapshot: int | None = None

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        from punnet.platform.exchange.exporting import export_labels

        for job in project.jobs.all():
            if isinstance(job.task, ExportTask) and job.state in ("cancelled", "killed"):
                sweep_drafts(job.task.out.parent)
                sweep_drafts(job.task.out)
        report = export_labels(
            project.space,
            self.out,
            self.format,
            on_progress,
            spare_blind=self.spare_blind,
            snapshot=self.snapshot,
        )
        return {"out": str(self.out), **asdict(report)}
