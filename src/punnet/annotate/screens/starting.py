"""What the forms that start jobs share."""

import html
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import gradio as gr

from punnet.annotate.access.identity import acting
from punnet.core.errors import PunnetError
from punnet.platform.jobs.tasks import TrainTask
from punnet.platform.modelling.retraining import DETECTORS, Cycle
from punnet.platform.project import Project

FOR_REVIEWERS = "pn-for-reviewers"
_DETECTOR_TITLES = {
    "auto": "Automatic",
    "yolo11n": "YOLO11n",
    "yolo11n-backbone": "YOLO11n, pretrained backbone",
    "quick": "Quick, for few photos",
    "deim-cmfnet": "DEIM-CMFNet, with ripeness",
}


@contextmanager
def explaining() -> Iterator[None]:
    """Show a failure's cause and remedy on the page, where Gradio reads it as HTML."""
    try:
        yield
    except PunnetError as error:
        raise gr.Error(html.escape(str(error)), print_exception=False) from None


def starts_job(button: gr.Button, start: Callable[..., None], *inputs: Any) -> None:
    """Have the button call `start`, and then tell the page to look for the new job."""
    clicked = button.click(start, list(inputs), show_progress="hidden")
    clicked.success(None, js="() => { dispatchEvent(new Event('pn-job-started')) }")


def minutes_box(project: Project) -> gr.Number:
    return gr.Number(project.settings.learning.retrain_minutes, label="Minutes", min_width=80)


def detector_box(project: Project) -> gr.Dropdown:
    choices = [(_DETECTOR_TITLES[name], name) for name in DETECTORS]
    chosen = project.settings.training.detector
    return gr.Dropdown(choices, value=chosen, label="Detector", filterable=False)


def trains(
    project: Project,
    button: gr.Button,
    minutes: gr.Number,
    detector: gr.Dropdown,
    only: gr.CheckboxGroup | gr.State,
) -> None:
    """Have the button train the models named by `only`, or all of them if it holds None."""

    def train(
        minutes: float | None, detector: str, only: list[str] | None, request: gr.Request
    ) -> None:
        acting(request, "reviewer")
        with explaining():
            if only == []:
                raise PunnetError("Tick at least one model to train.")
            for job in project.jobs.all():
                if job.state == "running" and job.task.kind == "train":
                    raise PunnetError(
                        f"Job {job.id} is already training. Wait for it, or cancel it."
                    )
            job = project.jobs.start(TrainTask(cycle=Cycle(only, minutes or 0, detector=detector)))
        gr.Info(f"Training has started as job {job.id}.", duration=3)

    starts_job(button, train, minutes, detector, only)
