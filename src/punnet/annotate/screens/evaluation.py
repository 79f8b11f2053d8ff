"""The latest report on a split, and the button that makes a new one."""

from typing import Any

import gradio as gr

from punnet.annotate.access.identity import Person
from punnet.annotate.screens.forms import (
    button,
    job_line,
    on,
    on_each,
    on_opening,
    render,
    screen,
    text,
)
from punnet.core.errors import PunnetError
from punnet.core.labelled import Split
from punnet.platform.jobs.tasks import EvaluateTask
from punnet.platform.project import Project

_SPLITS: list[tuple[str, Split]] = [
    ("Test photos", "test"),
    ("Val photos", "val"),
    ("Training photos", "train"),
]


def build(project: Project, tab: gr.Tab) -> None:
    def show_evaluation(person: Person, split: Split) -> tuple[str, Any]:
        report = render("evaluation", report=project.reports.latest(split))
        return report, gr.update(visible=person.may("reviewer"))

    def open_evaluation(person: Person, asked: str) -> tuple[Any, ...]:
        split: Split = next((name for _, name in _SPLITS if name == asked), "test")
        return split, *show_evaluation(person, split)

    def evaluate(_: Person, split: Split) -> str:
        task = EvaluateTask(split=split)
        if any(job.state == "running" and job.task == task for job in project.jobs.all()):
            raise PunnetError(f"The {split} photos are being evaluated. Wait for that, or stop it.")
        return str(project.jobs.start(task).id)

    with screen():
        with gr.Column(elem_classes="pn-form"):
            with gr.Row():
                split = gr.Radio(_SPLITS, value="test", label="Photos", show_label=False)
                start = button("Evaluate", "primary")
            running = job_line("evaluate", outcome=False)
        report = text()
    on_opening(tab, "annotator", open_evaluation, [split, report, start], split=split)
    on_each([split.input, running.stop], "annotator", show_evaluation, [split], [report, start])
    on([start.click], "reviewer", evaluate, [split], [running])
