"""The latest report on a split, and the button that makes a new one."""

from pathlib import Path
from typing import Any

import gradio as gr

from punnet.annotate.access.identity import Person
from punnet.annotate.screens.forms import (
    button,
    job_line,
    line,
    on,
    on_each,
    on_opening,
    render,
    screen,
    text,
)
from punnet.core.errors import PunnetError
from punnet.platform.jobs.tasks import EvaluateTask
from punnet.platform.policies.evaluation import FOLDER, Subject
from punnet.platform.project import Project

_SPLITS: list[tuple[str, Subject]] = [
    ("Test photos", "test"),
    ("Val photos", "val"),
    ("Training photos", "train"),
    ("A labelled folder", FOLDER),
]


def build(project: Project, tab: gr.Tab) -> None:
    def show_evaluation(person: Person, split: Subject) -> tuple[Any, ...]:
        """Only an admin may have the server read its own folders."""
        report = render("evaluation", report=project.reports.latest(split))
        may = person.may("admin" if split == FOLDER else "reviewer")
        return report, gr.update(visible=may), gr.update(visible=may and split == FOLDER)

    def open_evaluation(person: Person, asked: str) -> tuple[Any, ...]:
        split: Subject = next((name for _, name in _SPLITS if name == asked), "test")
        return split, *show_evaluation(person, split)

    def evaluate(person: Person, split: Subject, path: str, classes: str) -> str:
        task = _on_folder(person, path, classes) if split == FOLDER else EvaluateTask(split=split)
        if any(job.state == "running" and job.task == task for job in project.jobs.all()):
            raise PunnetError(f"The {split} photos are being evaluated. Wait for that, or stop it.")
        return str(project.jobs.start(task).id)

    with screen():
        with gr.Column(elem_classes="pn-form"):
            with gr.Row():
                split = gr.Radio(_SPLITS, value="test", label="Photos", show_label=False)
                start = button("Evaluate", "primary")
            with gr.Row(visible=False) as folder:
                path = line("The folder's whole path on the server. Nothing of it is stored.")
                classes = line(
                    "What its classes mean, if asked", placeholder="red=ripe, leaf=ignore"
                )
            running = job_line("evaluate", outcome=False)
        report = text()
    shown = [report, start, folder]
    on_opening(tab, "annotator", open_evaluation, [split, *shown], split=split)
    on_each([split.input, running.stop], "annotator", show_evaluation, [split], shown)
    on([start.click, path.submit], "reviewer", evaluate, [split, path, classes], [running])


def _on_folder(person: Person, path: str, classes: str) -> EvaluateTask:
    if not person.may("admin"):
        raise PunnetError("Evaluating on a folder of the server needs the admin role.")
    if "\0" in path or not (folder := Path(path.strip())).is_absolute():
        raise PunnetError("Give the folder's whole path, as the server sees it.")
    pairs = [one.rpartition("=") for one in classes.split(",") if one.strip()]
    class_map = {name.strip(): level.strip() for name, _, level in pairs}
    if "" in (*class_map, *class_map.values()):
        raise PunnetError("Write each class and its meaning like this: red=ripe, leaf=ignore.")
    return EvaluateTask(split=FOLDER, on=folder, class_map=class_map)
