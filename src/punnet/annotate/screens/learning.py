"""Whether more labels still pay, and how the labels changed between trainings."""

from collections.abc import Sequence
from typing import Any

import gradio as gr
import pandas as pd

from punnet.annotate.access.identity import Person
from punnet.annotate.screens import snapshots
from punnet.annotate.screens.forms import button, card, on, on_opening, say, screen, text, title_of
from punnet.core.errors import PunnetError
from punnet.platform.project import Project

_ABOUT = (
    "Teaches the quick grader behind the suggestions with more and more of your grades, and tests"
    " it on photos that it hasn't seen. That hints at what a trained model would gain."
)
_GRADES, _SCORE = "Grades", "Score (macro-F1), where 1 is perfect"
# A smaller gain in macro-F1 from twice the labels is within the noise of a single run.
_WORTHWHILE = 0.02


def verdict(curve: Sequence[tuple[int, float]]) -> str:
    """A sentence on a curve of (label count, macro-F1) points."""
    if len(curve) < 2:
        return "There is too little to draw a curve from. Grade more fruit, in several photos."
    (fewer, before), (more, after) = curve[-2:]
    step = f"from {fewer:,} to {more:,} grades, the score went from {before:.2f} to {after:.2f}."
    if after - before >= _WORTHWHILE:
        return f"More grades still pay: {step}"
    return f"More grades add little: {step} Look for wrong labels among a model's mistakes."


def build(project: Project, tab: gr.Tab) -> None:
    def offer_attributes(_: Person, chosen: str) -> Any:
        names = list(project.settings.attributes)
        choices = [(title_of(name), name) for name in names]
        return gr.update(choices=choices, value=chosen if chosen in names else names[0])

    def announce_curve(_: Person) -> str:
        return say("Working on it. The first time can take some minutes.")

    def draw_curve(_: Person, attribute: str) -> tuple[str, gr.LinePlot]:
        try:
            curve = project.live.learning_curve(attribute)
        except PunnetError as error:
            return say(str(error), style="pn-trouble"), gr.LinePlot(visible=False)
        points = pd.DataFrame(curve, columns=[_GRADES, _SCORE])
        return say(verdict(curve)), gr.LinePlot(points, visible=len(curve) > 1)

    with screen(), gr.Row():
        with gr.Column(), card("Would more grades help?", _ABOUT):
            with gr.Row():
                attribute = gr.Radio(label="Attribute", show_label=False, interactive=True)
                start = button("Draw the curve", "primary")
            sentence = text()
            plot = gr.LinePlot(x=_GRADES, y=_SCORE, height=320, visible=False, show_label=False)
        with gr.Column():
            snapshots.build(project, tab)
    on_opening(tab, "annotator", offer_attributes, [attribute], attribute=attribute)
    begun = on([start.click], "annotator", announce_curve, [], [sentence])
    # One at a time, as each fits dozens of graders on the cores that people label with.
    on([begun.success], "annotator", draw_curve, [attribute], [sentence, plot], concurrency_limit=1)
