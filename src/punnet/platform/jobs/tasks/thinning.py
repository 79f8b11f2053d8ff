"""The job that plans thinning."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import NonNegativeInt

from punnet.core.progress import OnProgress
from punnet.core.settings.thinning import Thinning
from punnet.platform.jobs.tasks.base import Absolute, BaseTask

if TYPE_CHECKING:
    from punnet.platform.project import Project

SHEET_PHOTOS = 200


class ThinTask(BaseTask, frozen=True):
    """Without `out`, the files are new ones in the project's `scores` folder.

    Uploaded photos are added to the project, so that their plans can be opened and changed. A
    plan that was asked for at a page holds only what that `viewer` may see.
    """

    kind: Literal["thin"] = "thin"
    paths: tuple[Absolute, ...] = ()
    out: Absolute | None = None
    rules: Thinning | None = None
    sam: bool = True
    predicted: bool = False
    sheet_photos: NonNegativeInt = SHEET_PHOTOS
    viewer: str | None = None

    def prepared(self, project: "Project") -> Self:
        from punnet.formats.table import check_table_path

        if self.out is not None:
            check_table_path(self.out)
        return self.model_copy(update={"rules": self.rules or project.settings.thinning})

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        from punnet.core.files import staged_file
        from punnet.formats.table import write_table
        from punnet.platform.scores.outputs import sparing
        from punnet.platform.thinning.pages import plots_page, sheet_page

        plans = project.thinning if self.viewer is None else project.thinning.seen_by(self.viewer)
        keep = self.upload is not None
        plan = plans.plan(self.paths, self.rules, self.sam, self.predicted, on_progress, keep)
        name = f"thinning-{datetime.now():%Y-%m-%d-%H%M%S-%f}.csv"
        out = self.out or project.folder / "scores" / name
        files = {"out": out, "cluster_table": out.with_stem(f"{out.stem}-clusters")}
        for file, table in zip(files.values(), (plan.table, plan.clusters.round(4)), strict=True):
            with sparing(project.space, file, on_progress):
                write_table(table, file)
        pages = {
            "sheet": sheet_page(plan, self.sheet_photos, on_progress),
            "plots": plots_page(plan),
        }
        for page, text in pages.items():
            files[page] = Path(f"{out.with_suffix('')}-{page}.html")
            with sparing(project.space, files[page], on_progress), staged_file(files[page]) as file:
                file.write_text(text, encoding="utf-8")
        about = {"notes": plan.notes(), "basis": plan.basis}
        return plan.summary() | about | {key: str(file) for key, file in files.items()}

    def warning(self, project: "Project", result: dict[str, Any]) -> str | None:
        from punnet.platform.thinning.staleness import OUT_OF_DATE, is_stale

        return OUT_OF_DATE if is_stale(project.space, result.get("basis"), result["run"]) else None

    def download(
        self, project: "Project", result: dict[str, Any], stored: Path, viewer: str, folder: Path
    ) -> Path:
        """Planning again can take an hour, so a plan that no longer holds says so instead."""
        from punnet.platform.thinning.staleness import marked_copy

        return marked_copy(stored, folder) if self.warning(project, result) else stored
