"""The app that is served until there is a project: one form that makes, restores or opens one."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI, Response
from starlette.requests import HTTPConnection

from punnet.annotate.access.guard import Guard
from punnet.annotate.access.identity import Person
from punnet.annotate.app import mount_page
from punnet.annotate.screens.forms import STYLE, button, card, line, on, say, text
from punnet.annotate.screens.scripted import importing
from punnet.annotate.screens.settings import HARVESTS
from punnet.core.errors import PunnetError
from punnet.platform.project import Project
from punnet.platform.upkeep import restore
from punnet.platform.workspace.new_folder import NewFolder

_HEAD = f'<link rel="stylesheet" href="/punnet/app.css">{STYLE}'
_OPEN = f"() => {{ {importing('shared/await-app.js')}.then(m => m.openApp()) }}"
_CROP = "Any fruit, in any language"
_SOURCE = "The folder of another project, or of a bundle, on this computer"
_HARVEST = "While ripeness counts, a fruit with no ripeness grade is skipped."


class Setup:
    """`project` is None until the form has been sent. `finished` is called after that."""

    def __init__(self, place: NewFolder, finished: Callable[[], None]) -> None:
        self.project: Project | None = None
        self._place, self._finished, self._turn = place, finished, threading.Lock()
        self.app = FastAPI(openapi_url=None)
        self.app.add_middleware(Guard, authenticator=self)
        self.app.get("/login")(self._hand_over)
        mount_page(self.app, self._page(), _HEAD)

    def recognise(self, _: HTTPConnection) -> tuple[Person, bool]:
        """There are no accounts, so the guard lets in this computer alone."""
        return Person("set-up", "admin"), False

    def _hand_over(self) -> Response:
        """The page asks for this once it has its result, and until the project's app answers."""
        if self.project:
            self._finished()
        return Response(status_code=503, headers={"Connection": "close"})

    def _page(self) -> gr.Blocks:
        page = gr.Blocks(title="Set up · Punnet", analytics_enabled=False)
        with page, gr.Column(elem_id="pn-setup", elem_classes="pn-forms"):
            text("<h2>Welcome to Punnet</h2>")
            with card("Open a project", visible=False) as listed, gr.Row():
                known = gr.Radio(label="Project", show_label=False)
                open_ = button("Open")
            with card("Make a project", f"It becomes a folder in {self._place.parent}."):
                with gr.Row():
                    name = line("Name", value=self._place.name, autofocus=True)
                    crop = line("Crop", placeholder=_CROP)
                harvest = gr.Radio(HARVESTS, value=False, label="What is harvested", info=_HARVEST)
                source = line("Start from other models, if you have some", placeholder=_SOURCE)
                make = button("Make the project", "primary")
                with gr.Accordion("Or restore a backup under that name", open=False), gr.Row():
                    backup = line("Path of the backup's .zip on this computer")
                    unpack = button("Restore")
            told = text(say("Nothing is written until you press a button.", style="pn-faint"))
            making = [make.click, name.submit, crop.submit, source.submit]
            for triggers, work, inputs in (
                (making, self.make_project, [name, crop, harvest, source]),
                ([unpack.click, backup.submit], self.restore_project, [name, backup]),
                ([open_.click], self.open_project, [known]),
            ):
                event = on(triggers, "admin", work, inputs, [told], show_progress="minimal")
                event.success(None, js=_OPEN)
                on([event.failure], "admin", self.list_projects, outputs=[listed, known])
            on([page.load], "admin", self.list_projects, outputs=[listed, known])
        page.queue()
        return page

    def list_projects(self, _: Person) -> tuple[Any, Any]:
        names = self._place.neighbours()
        return gr.update(visible=bool(names)), gr.update(choices=names)

    def make_project(self, _: Person, name: str, crop: str, reach_only: bool, source: str) -> str:
        def made() -> Project:
            models = self._place.parent / _path(source) if source.strip() else None
            folder = self._place.named(name)
            return Project.create(folder, crop, reach_only=reach_only, from_=models)

        return self._take(made)

    def restore_project(self, _: Person, name: str, backup: str) -> str:
        def restored() -> Project:
            report = restore(_path(backup), folder := self._place.named(name))
            if report.problems:
                raise PunnetError(
                    f"It is restored as {folder.name}, but its check found faults, such as:"
                    f" {report.problems[0].source}: {report.problems[0].cause}. Try another backup"
                    " under another name, or open this one."
                )
            return Project(folder)

        return self._take(restored)

    def open_project(self, _: Person, name: str | None) -> str:
        if name is None:
            raise PunnetError("Choose the project.")
        return self._take(lambda: Project(self._place.parent / name))

    def _take(self, opened: Callable[[], Project]) -> str:
        """Only the first counts, so a second press or a second window makes no second project."""
        with self._turn:
            try:
                self.project = self.project or opened()
            except OSError as error:
                raise PunnetError(f"{error.filename} can't be used: {error.strerror}.") from None
        return say(f"Opening {self.project.folder.name}…")


def _path(typed: str) -> Path:
    """Windows puts quotes around a path that is copied."""
    return Path(os.path.expanduser(typed.strip().strip('"')))  # noqa: PTH111 (Path's can raise)
