"""Photos and labels, in another tool's format."""

from typing import Any

import gradio as gr

from punnet.annotate.access.identity import Person
from punnet.annotate.screens.forms import button, card, job_line, menu, on, on_each, screen
from punnet.annotate.screens.snapshots import snapshot_choices
from punnet.formats.writing import FORMATS
from punnet.platform.jobs.tasks import ExportTask
from punnet.platform.project import Project

_ABOUT = (
    "One zip of the photos and their labels, with who made each. Disputed grades"
    " and suggestions that nobody has confirmed are left out."
)
_NOW = ("As they stand now", 0)
# A format that is not here is offered under its own name.
_TITLES = {
    "coco": "COCO",
    "yolo": "YOLO",
    "voc": "Pascal VOC",
    "cvat": "CVAT",
    "labelme": "LabelMe",
    "labelstudio": "Label Studio",
    "csv": "CSV table",
    "xlsx": "Excel table",
    "parquet": "Parquet table",
    "crops": "A picture of each fruit",
}


def build(project: Project, tab: gr.Tab) -> None:
    def offer_exports(_: Person) -> Any:
        frozen = [(f"Snapshot {title}", number) for title, number in snapshot_choices(project)]
        return gr.update(choices=[_NOW, *frozen], value=_NOW[1], visible=bool(frozen))

    def export(person: Person, format: str, snapshot: int | None) -> str:
        out, spare_blind = project.transfers.new_folder(), not person.may("admin")
        task = ExportTask(
            out=out, format=format, spare_blind=spare_blind, snapshot=snapshot or None
        )
        return str(project.jobs.start(task).id)

    with screen(), card("Export photos and labels", _ABOUT):
        format = gr.Radio(
            [(_TITLES.get(name, name), name) for name in FORMATS],
            value=FORMATS[0],
            label="Format",
            info="Most tools read COCO. A table has one row for each fruit.",
        )
        labels = menu("Labels", info="A snapshot holds what a training learnt from.", visible=False)
        start = button("Export", "primary")
        running = job_line("export", recall=True)
    on_each([tab.select], "reviewer", offer_exports, [], [labels])
    on([start.click], "reviewer", export, [format, labels], [running])
