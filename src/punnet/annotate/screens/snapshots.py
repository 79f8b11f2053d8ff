"""Compares two snapshots."""

from collections.abc import Sequence
from datetime import datetime

import gradio as gr

from punnet.annotate.access.identity import acting
from punnet.annotate.screens.starting import explaining
from punnet.platform.project import Project

_ABOUT = "A snapshot is the frozen copy of the labels that a model was trained from."


def build(project: Project, opened_by: Sequence[gr.Tab]) -> None:
    def offer(request: gr.Request) -> tuple[gr.Dropdown, gr.Dropdown]:
        acting(request, "annotator")
        choices = [
            (
                f"{one.id}: {datetime.fromtimestamp(one.created):%Y-%m-%d %H:%M},"
                f" {one.photos:,} photos, {one.fruit:,} fruit",
                one.id,
            )
            for one in project.snapshots.all()
        ]
        latest: list[int | None] = [snapshot for _, snapshot in choices[:2]] or [None]
        return (
            gr.Dropdown(choices=choices, value=latest[-1]),
            gr.Dropdown(choices=choices, value=latest[0]),
        )

    def compare(old: int | None, new: int | None, request: gr.Request) -> tuple[str, gr.Dataframe]:
        acting(request, "annotator")
        if old is None or new is None or old == new:
            advice = "Choose two. Training makes a new one whenever the labels have changed."
            return f"{_ABOUT} {advice}", gr.Dataframe(visible=False)
        with explaining():
            rows = [list(change) for change in project.snapshots.compare(old, new).items()]
        summary = _ABOUT if rows else "These two hold the same labels."
        return summary, gr.Dataframe(rows, visible=bool(rows))

    with gr.Column(elem_classes="pn-form"):
        note = gr.Markdown(_ABOUT)
        with gr.Row():
            pair = [
                gr.Dropdown(label=end, filterable=False, interactive=True) for end in ("From", "To")
            ]
        changes = gr.Dataframe(
            headers=["Change", "Count"],
            interactive=False,
            visible=False,
            buttons=[],
            max_height=460,
        )
    offered = gr.on([tab.select for tab in opened_by], offer, None, pair, show_progress="hidden")
    offered.success(compare, pair, [note, changes], show_progress="hidden")
    gr.on([end.input for end in pair], compare, pair, [note, changes], show_progress="hidden")
