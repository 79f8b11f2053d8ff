"""How well people agree, and how each of them works."""

import gradio as gr

from punnet.annotate.access.identity import Person
from punnet.annotate.screens.forms import on_each, render, say, screen, text
from punnet.annotate.screens.scripted import importing
from punnet.platform.project import Project
from punnet.platform.team.agreement import Annotator

# So that the figures hold the answers that this person has just given.
_AFTER_SAVING = f"async () => {{ await (await {importing('outbox.js')}).outbox.settled() }}"


def build(project: Project, tab: gr.Tab) -> None:
    def show_team(_: Person) -> str:
        report, questions = project.agreement.report(), project.settings.questions
        titles = {one.name: _titled(one) for one in report.annotators}
        return render("team", report=report, questions=questions, titles=titles, titled=_titled)

    with screen():
        figures = text(say("Counting…", style="pn-faint"))
    on_each([tab.select], "reviewer", show_team, outputs=[figures], js=_AFTER_SAVING)


def _titled(author: Annotator) -> str:
    titles = {"model": f"{author.name} (a model)", "unknown": "Unknown author"}
    return titles.get(author.kind, author.name)
