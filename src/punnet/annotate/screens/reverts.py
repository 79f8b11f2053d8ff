"""The part of Upkeep that takes back an import or a person's work."""

import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import gradio as gr

from punnet.annotate.access.identity import Person
from punnet.annotate.screens.forms import (
    Updates,
    button,
    card,
    job_line,
    line,
    on,
    on_each,
    render,
    say,
    text,
)
from punnet.core.errors import PunnetError
from punnet.platform.jobs.tasks import RevertTask
from punnet.platform.project import Project
from punnet.platform.upkeep.reverts import AuthorSummary, BatchSummary, Target

_ABOUT = "An admin can take work back, and first sees what would go. What others built on it stays."
_SPANS = [("All of it", False), ("From a day on", True)]
# A choice's value is one of these, a colon, and a name or a batch's id.
_VERBS = {"author": "Revert", "import": "Revert", "finish": "Finish reverting", "undo": "Undo"}


class RevertForm:
    def __init__(self, project: Project) -> None:
        self._project = project
        with card("Revert", _ABOUT):
            self.table = text()
            self.what = gr.Dropdown(label="What to take back", interactive=True)
            self.partly = gr.Radio(_SPANS, value=False, label="How much", visible=False)
            with gr.Row(visible=False) as self.start:
                self.day = gr.DateTime(label="Day", include_time=False, type="string")
                self.hour = line(f"Time ({time.strftime('%Z')})", placeholder="00:00")
            self.effects = text()
            self.confirm = button("Revert", "primary", visible=False)
            self.running = job_line("revert")
        # Not a `gr.State`, for which every open page would hold a connection to the server.
        self.previewed = gr.Textbox(visible=False)
        asked = [self.what, self.partly, self.day, self.hour]
        self.parts = [*asked, self.table, self.start, self.effects, self.confirm, self.previewed]
        verdict = [self.effects, self.confirm, self.previewed]
        changes = [self.what.input, self.partly.input, self.day.change, self.hour.input]
        # Counting can take a while, so the form first says that it has begun.
        begun = on_each(changes, "admin", self.ask_revert, asked[:2], self.parts)
        on_each([begun.success], "admin", self.preview_revert, asked, verdict)
        sent = [self.previewed, *asked]
        on([self.confirm.click], "admin", self.revert, sent, [self.running, *verdict])
        on_each([self.running.stop], "reviewer", self.show_reverts, outputs=self.parts)

    def show_reverts(self, person: Person) -> Updates:
        batches, authors = self._project.reverts.batches(), self._project.reverts.authors()
        choices = list(_choices(batches, authors))
        offered = bool(choices) and person.may("admin")
        return self.ask_revert(person, None, False) | {
            self.table: render("reverts", batches=batches, authors=authors),
            self.what: gr.update(choices=choices, value=None, visible=offered),
        }

    def ask_revert(self, _: Person, what: str | None, partly: bool) -> Updates:
        personal = what is not None and what.startswith("author:")
        return self._verdict(say("Counting…") if what else "") | {
            self.partly: gr.update(visible=personal),
            self.start: gr.update(visible=personal and partly),
        }

    def preview_revert(self, _: Person, what: str | None, *span: Any) -> Updates:
        if what is None:
            return self._verdict("")
        try:
            target = chosen_target(what, *span)
            reversal = self._project.reverts.preview(target)
        except PunnetError as error:
            return self._verdict(say(str(error), style="pn-trouble"))
        verb = _VERBS[what.partition(":")[0]]
        return self._verdict(render("reversal", reversal=reversal, verb=verb), target, verb)

    def revert(self, person: Person, previewed: str, *asked: Any) -> Updates:
        if not previewed or previewed != str(target := chosen_target(*asked)):
            raise PunnetError("Wait until the page shows what would go, then press again.")
        job = self._project.jobs.start(RevertTask(target=target, by=person.name))
        return self._verdict("") | {self.running: str(job.id)}

    def _verdict(self, told: str, target: Target | None = None, verb: str = "") -> Updates:
        confirm = gr.update(value=verb, visible=target is not None)
        return {self.effects: told, self.confirm: confirm, self.previewed: str(target or "")}


def chosen_target(what: str, partly: bool, day: str | None, hour: str) -> Target:
    """A day with no time means from that day's start. No day never means all."""
    kind, _, name = what.partition(":")
    if kind != "author":
        return Target(batch=int(name), finish=kind == "finish")
    if not partly:
        return Target(author=name)
    try:
        start = datetime.strptime(f"{day} {hour.strip() or '0:00'}", "%Y-%m-%d %H:%M")
    except ValueError:
        start = None
    if start is None or not 2000 <= start.year < 3000:
        raise PunnetError("Give the day as in 2027-03-01 and, if you like, the time as in 14:00.")
    return Target(author=name, since=start.timestamp())


def _choices(
    batches: list[BatchSummary], authors: list[AuthorSummary]
) -> Iterator[tuple[str, str]]:
    reverts = [one for one in batches if one.kind == "revert"]
    for one in reverts:
        if one.unfinished:
            yield f"Finish the revert of {one.note}", f"finish:{one.id}"
    for author in authors:
        yield f"{author.name}'s work", f"author:{author.name}"
    for one in batches:
        if one.kind == "import" and not one.reverted:
            yield f"Import {one.id}: {one.note}", f"import:{one.id}"
    for one in reverts:
        if not (one.reverted or one.undoing):
            yield f"Undo the revert of {one.note}", f"undo:{one.id}"
