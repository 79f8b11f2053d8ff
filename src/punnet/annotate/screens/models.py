"""The form that starts training, above the list of models."""

from typing import Any

import gradio as gr

from punnet.annotate.access.identity import Person
from punnet.annotate.screens.forms import button, menu, on, on_each, screen, title_of
from punnet.annotate.screens.scripted import scripted
from punnet.core.errors import PunnetError
from punnet.core.scored import DETECTOR
from punnet.platform.jobs.tasks import TrainTask
from punnet.platform.modelling.retraining import DETECTORS, Cycle
from punnet.platform.project import Project

_DETECTOR_TITLES = {
    "auto": "Automatic",
    "yolo11n": "YOLO11n",
    "yolo11n-backbone": "YOLO11n, pretrained backbone",
    "quick": "Quick, for few photos",
    "deim-cmfnet": "DEIM-CMFNet, with ripeness",
}


def build(project: Project, tab: gr.Tab) -> None:
    def offer_training(person: Person) -> tuple[Any, ...]:
        """Attributes can be added while the server runs."""
        settings = project.settings
        names = [DETECTOR, *settings.attributes]
        return (
            gr.update(visible=person.may("reviewer")),
            gr.update(choices=[(title_of(name), name) for name in names], value=names),
            settings.training.detector,
            settings.learning.retrain_minutes,
        )

    def train(_: Person, only: list[str], detector: str, minutes: float | None) -> None:
        if not only:
            raise PunnetError("Tick at least one model to train.")
        for job in project.jobs.all():
            if job.state == "running" and job.task.kind == "train":
                raise PunnetError(f"Job {job.id} is already training. Wait for it, or cancel it.")
        project.jobs.start(TrainTask(cycle=Cycle(only, minutes or 0, detector=detector)))

    with screen(), gr.Row(elem_id="pn-train", elem_classes="pn-form", visible=False) as form:
        only = gr.CheckboxGroup(label="Models to train", interactive=True, scale=3, min_width=340)
        kinds = [(_DETECTOR_TITLES[name], name) for name in DETECTORS]
        detector = menu("Kind of detector", choices=kinds, scale=2, min_width=240)
        minutes = gr.Number(label="Minutes", interactive=True, scale=1, min_width=80)
        start = button("Train", "primary")
    scripted("models")
    asked = [only, detector, minutes]
    on_each([tab.select], "annotator", offer_training, [], [form, *asked])
    started = on([start.click, minutes.submit], "reviewer", train, asked)
    started.success(None, js="() => { dispatchEvent(new Event('pn-job-started')) }")
