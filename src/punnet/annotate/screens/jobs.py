"""The Jobs tab: forms that start jobs, beside the list that follows them."""

import gradio as gr

from punnet.annotate.access.identity import acting
from punnet.annotate.screens.scripted import scripted
from punnet.annotate.screens.starting import (
    FOR_REVIEWERS,
    detector_box,
    explaining,
    minutes_box,
    starts_job,
    trains,
)
from punnet.core.scored import DETECTOR
from punnet.formats.writing import FORMATS
from punnet.platform.jobs.tasks import ExportTask
from punnet.platform.project import Project


def build(project: Project) -> None:
    with gr.Row(elem_id="pn-jobs-layout"):
        with gr.Column(elem_id="pn-job-forms", elem_classes=FOR_REVIEWERS, min_width=0):
            _train_form(project)
            _export_form(project)
        with gr.Column(min_width=0):
            scripted("jobs")


def _train_form(project: Project) -> None:
    components = [DETECTOR, *project.settings.attributes]
    with gr.Column(elem_classes="pn-form", min_width=0):
        gr.Markdown("### Train")
        only = gr.CheckboxGroup(components, value=components, label="Models", show_label=False)
        detector, minutes = detector_box(project), minutes_box(project)
        trains(project, gr.Button("Train", variant="primary", size="md"), minutes, detector, only)


def _export_form(project: Project) -> None:
    def export(format: str, request: gr.Request) -> None:
        spare_blind = not acting(request, "reviewer").may("admin")
        with explaining():
            out = project.transfers.new_folder()
            project.jobs.start(ExportTask(out=out, format=format, spare_blind=spare_blind))

    with gr.Column(elem_classes="pn-form", min_width=0):
        gr.Markdown("### Export photos and labels")
        format = gr.Radio(list(FORMATS), value=FORMATS[0], label="Format", show_label=False)
        starts_job(gr.Button("Export", size="md"), export, format)
