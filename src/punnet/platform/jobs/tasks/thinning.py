"""The job that plans thinning."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import NonNegativeInt

from punnet.core.progress import OnProgress
from punnet.core.settings.thinning import Thinning
from punnet.platform.jobs.tasks.base import Absolute, BaseTask
from punnet.platform.jobs.tasks.transfer import ImportTask

if TYPE_CHECKING:
    from punnet.platform.project import Project

SHEET_PHOTOS = 200


class ThinTask(BaseTask, frozen=True):
    """Without `out`, the files are new ones in the project's `scores` folder.

    Uploaded photos are added to the project, so that their plans can be opened and changed.
    """

    kind: Literal["thin"] = "thin"
    paths: tuple[Absolute, ...] = ()
    out: Absolute | None = None
    rules: Thinning | None = None
    sam: bool = True
    predicted: bool = False
    sheet_photos: NonNegativeInt = SHEET_PHOTOS

    def prepared(self, project: "Project") -> Self:
        from punnet.formats.table import check_table_path

        if self.out is not None:
            check_table_path(self.out)
        return self.model_copy(update={"rules": self.rules or project.settings.thinning})

    def run(self, project: "Project", on_progress: OnProgress) -> dict[str, Any]:
        from punnet.core.files import staged_file
        from punnet.formats.table import write_table
        from punnet.platform.thinning.pages import plots_page, sheet_page

        if self.upload:
            adding = ImportTask(source=self.paths[0], upload=self.upload, photos_only=True)
            adding.run(project, on_progress)
        plan = project.thinning.plan(self.paths, self.rules, self.sam, self.predicted, on_progress)
        name = f"thinning-{datetime.now():%Y-%m-%d-%H%M%S-%f}.csv"
        out = self.out or project.folder / "scores" / name
        files = {"out": out, "cluster_table": out.with_stem(f"{out.stem}-clusters")}
        write_table(plan.table, out)
        write_table(plan.clusters.round(4), files["cluster_table"])
        pages = {
            "sheet": sheet_page(plan, self.sheet_photos, on_progress),
            "plots": plots_page(plan),
        }
        for page, text in pages.items():
            files[page] = Path(f"{out.with_suffix('')}-{page}.html")
            with staged_file(files[page]) as file:
                file.write_text(text, encoding="utf-8")
        return plan.summary() | {"notes": plan.notes()} | {k: str(v) for k, v in files.items()}
