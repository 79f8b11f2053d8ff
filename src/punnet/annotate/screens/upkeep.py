"""Backups, the check and reverts, above the groups of copies."""

import gradio as gr

from punnet.annotate.access.identity import Person
from punnet.annotate.screens.forms import (
    Updates,
    button,
    card,
    job_line,
    on,
    on_each,
    render,
    screen,
    text,
)
from punnet.annotate.screens.reverts import RevertForm
from punnet.annotate.screens.scripted import scripted
from punnet.platform.jobs.tasks import BackupTask, CheckTask
from punnet.platform.project import Project

_BACKED_UP = (
    "One zip of the labels, photos, models and settings. People can go on working meanwhile."
    " It is kept in the project's folder, so download it to another disk too."
)
_CHECKED = (
    "Tests the database, compares the labels with their history, and reads every photo and model"
    " file for damage. It changes nothing."
)


def build(project: Project, tab: gr.Tab) -> None:
    def show_upkeep(person: Person) -> Updates:
        return show_backups(person) | reverts.show_reverts(person)

    def show_backups(person: Person) -> Updates:
        admin = person.may("admin")
        return {
            backups: render("backups", backups=project.upkeep.backups(), admin=admin),
            backup_button: gr.update(visible=admin),
        }

    def back_up(_: Person) -> str:
        return str(project.jobs.start(BackupTask()).id)

    def check(_: Person) -> str:
        return str(project.jobs.start(CheckTask()).id)

    with screen():
        with gr.Row():
            with gr.Column(min_width=340):
                with card("Backups", _BACKED_UP):
                    backup_button = button("Back up now", "primary")
                    backing_up, backups = job_line("backup"), text()
                with card("Check", _CHECKED):
                    check_button, checking = button("Check the project"), job_line("check")
            with gr.Column(min_width=340):
                reverts = RevertForm(project)
        scripted("upkeep")
    parts = [backups, backup_button]
    on_each([tab.select], "reviewer", show_upkeep, outputs=[*parts, *reverts.parts])
    on_each([backing_up.stop], "reviewer", show_backups, outputs=parts)
    on([backup_button.click], "admin", back_up, outputs=[backing_up])
    on([check_button.click], "reviewer", check, outputs=[checking])
