"""Whether more labels still pay."""

from collections.abc import Sequence

import gradio as gr
import pandas as pd

from punnet.annotate.access.identity import acting
from punnet.annotate.screens.starting import explaining
from punnet.platform.project import Project

_ABOUT = "Fits the live grader on more and more of the labels, testing it on photos it hasn't seen."
# A smaller gain in macro-F1 from twice the labels is within the noise of a single run.
_WORTHWHILE = 0.02


def verdict(curve: Sequence[tuple[int, float]]) -> str:
    """A sentence on a curve of (label count, macro-F1) points."""
    if len(curve) < 2:
        return "There is too little to draw a curve from. Grade more fruit, in several photos."
    (fewer, before), (more, after) = curve[-2:]
    step = f"from {fewer:,} to {more:,} labels, macro-F1 went from {before:.2f} to {after:.2f}."
    if after - before >= _WORTHWHILE:
        return f"**More labels still pay:** {step}"
    return f"**More labels add little to the live grader:** {step} Check the worst examples."


def build(project: Project) -> None:
    def draw(attribute: str, request: gr.Request) -> tuple[str, gr.LinePlot]:
        acting(request, "annotator")
        with explaining():
            curve = project.live.learning_curve(attribute)
        points = pd.DataFrame(curve, columns=["Labels", "Macro-F1"])
        return verdict(curve), gr.LinePlot(points, visible=len(curve) > 1)

    attributes = list(project.settings.attributes)
    with gr.Column(elem_classes="pn-form"):
        with gr.Row(equal_height=True):
            attribute = gr.Radio(attributes, value=attributes[0], label="Grader", show_label=False)
            button = gr.Button("Draw the curve", variant="primary", size="md", scale=0)
        sentence = gr.Markdown(_ABOUT)
        plot = gr.LinePlot(x="Labels", y="Macro-F1", height=420, visible=False, show_label=False)
    # One at a time, as each fits dozens of graders on the cores that people label with.
    button.click(draw, attribute, [sentence, plot], concurrency_limit=1)
