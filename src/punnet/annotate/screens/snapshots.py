"""Compares two snapshots."""

from typing import Any

import gradio as gr

from punnet.annotate.access.identity import Person
from punnet.annotate.screens.forms import card, menu, on_each, render, say, text, when
from punnet.platform.project import Project

_ABOUT = "Each training first freezes the labels as a snapshot."


def snapshot_choices(project: Project) -> list[tuple[str, int]]:
    return [
        (f"{one.id}: {when(one.created)}, {one.photos:,} photos, {one.fruit:,} fruit", one.id)
        for one in project.snapshots.all()
    ]


def build(project: Project, tab: gr.Tab) -> None:
    def offer_snapshots(_: Person) -> tuple[Any, Any]:
        choices = snapshot_choices(project)
        latest: list[int | None] = [snapshot for _, snapshot in choices[:2]] or [None]
        older, newer = (gr.update(choices=choices, value=latest[place]) for place in (-1, 0))
        return older, newer

    def compare_snapshots(_: Person, old: int | None, new: int | None) -> str:
        if old is None or new is None or old == new:
            return say("Choose two. Training makes a new one whenever the labels have changed.")
        return render("snapshots", changes=project.snapshots.compare(old, new))

    with card("What changed between trainings?", _ABOUT):
        pair = [menu(end) for end in ("From", "To")]
        changes = text()
    offered = on_each([tab.select], "annotator", offer_snapshots, [], pair)
    for triggers in ([offered.success], [end.input for end in pair]):
        on_each(triggers, "annotator", compare_snapshots, pair, [changes])
