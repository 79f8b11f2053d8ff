"""The app's places, one for each job, and the screens in them."""

from collections.abc import Callable
from dataclasses import dataclass

import gradio as gr

from punnet.annotate.access.identity import Role
from punnet.annotate.screens import (
    evaluation,
    export,
    learning,
    models,
    people,
    settings,
    team,
    upkeep,
)
from punnet.platform.project import Project


@dataclass(frozen=True)
class Screen:
    """`name` is its address, `use` says when to come here, and `manual` is its page in docs/.

    `role` is the lowest one whose menu lists it. That only spares people what isn't their job:
    routes and handlers check roles for themselves. A link opens it for a lower role too, unless it
    is `closed`, as it would have nothing to show them.

    Without a `build`, it is drawn by `static/<name>/screen.js`.
    """

    name: str
    title: str
    use: str
    manual: str
    role: Role = "annotator"
    build: Callable[[Project, gr.Tab], None] | None = None
    closed: bool = False


PLACES = {
    "Home": (Screen("home", "Home", "what to do next", "app"),),
    "Label": (
        Screen("photos", "Photos", "add and find", "photos"),
        Screen("editor", "Editor", "box the fruit", "editor"),
        Screen("verify", "Verify", "check boxes", "grading"),
        Screen("grade", "One by one", "give grades", "grading"),
        Screen("grid", "Grid", "check grades", "grading"),
    ),
    "Review": (
        Screen("review", "Queue", "settle doubts and disputes", "review", "reviewer", closed=True),
        Screen(
            "team", "Team", "progress and agreement", "team", "reviewer", team.build, closed=True
        ),
    ),
    "Models": (
        Screen("models", "Train", "make models", "guides/retrain", "reviewer", models.build),
        Screen(
            "evaluation",
            "Evaluate",
            "test them",
            "evaluation",
            "reviewer",
            evaluation.build,
        ),
        Screen("learning", "Learning", "label more?", "jobs", "reviewer", learning.build),
        Screen("jobs", "Jobs", "long work", "jobs", "reviewer"),
    ),
    "Field": (
        Screen("score", "Score", "which fruit to harvest", "scoring"),
        Screen("check", "Check", "a new farm", "guides/new-farm"),
        Screen("thin", "Thin", "which fruit to remove", "thinning"),
        Screen("policy", "Policy", "how careful to be", "policies", "reviewer"),
    ),
    "Project": (
        Screen(
            "settings",
            "Settings",
            "harvest and levels",
            "settings",
            "reviewer",
            settings.build,
            closed=True,
        ),
        Screen(
            "people", "People", "accounts and tokens", "team", "admin", people.build, closed=True
        ),
        Screen(
            "export",
            "Export",
            "labels for other tools",
            "formats",
            "reviewer",
            export.build,
            closed=True,
        ),
        Screen(
            "upkeep",
            "Upkeep",
            "back up, check and revert",
            "upkeep",
            "reviewer",
            upkeep.build,
            closed=True,
        ),
    ),
}
