"""Accounts, roles, passwords and robots' tokens."""

from collections.abc import Callable
from typing import Any

import gradio as gr

from punnet.annotate.access.identity import ROLES, Person, Role
from punnet.annotate.screens.forms import (
    Updates,
    button,
    calling,
    card,
    line,
    on,
    on_each,
    say,
    screen,
    text,
)
from punnet.core.errors import PunnetError
from punnet.platform.project import Project
from punnet.platform.team.accounts import MIN_PASSWORD, Accounts, typed_twice

_ROLES = (
    "Annotators label. Reviewers also settle disputes, train, score and export. Admins also"
    " manage people, settings and backups."
)
_FIRST = (
    "There are no accounts, so Punnet asks only for a name and answers on this computer alone."
    " Make your own account first: it is an admin's, and from then on everybody signs in."
)
_ROBOTS = "A token lets a robot or a program send photos to be scored, and do nothing else."


def build(project: Project, tab: gr.Tab) -> None:
    with screen(), gr.Row():
        left, right = gr.Column(min_width=340), gr.Column(min_width=340)
        people = _People(project.accounts, left, right)
        with right:
            robots = _Robots(project.accounts)

    def show_people(person: Person) -> Updates:
        return people.listed(person) | robots.listed()

    on_each([tab.select], "admin", show_people, outputs=[*people.parts, *robots.parts])


class _People:
    def __init__(self, accounts: Accounts, left: gr.Column, right: gr.Column) -> None:
        self._accounts = accounts
        with left, card("Add an account"):
            self.first = text()
            self.name = line("Name", info="Labels made under this name become the account's.")
            self.role = gr.Radio(ROLES, value=ROLES[0], label="Role", info=_ROLES)
            self.passwords = _password_boxes("Password")
            add = button("Add the account", "primary")
            self.added = text()
        with right, card("Change an account", visible=False) as self.existing:
            self.who = gr.Radio(label="Account", show_label=False, interactive=True)
            with gr.Row():
                self.new_role = gr.Radio(ROLES, label="New role")
                change = button("Change the role")
            self.new_passwords = _password_boxes("New password")
            with gr.Row():
                reset, remove = button("Set the password"), button("Remove the account")
            self.changed = text()
        self.parts: list[Any] = [self.first, self.name, self.role, *self.passwords, self.added]
        self.parts += [self.existing, self.who, self.new_role, *self.new_passwords, self.changed]

        adding = [self.name, self.role, *self.passwords]
        self._on([add.click, self.passwords[1].submit], self.add_account, adding, self.added)
        self._on([change.click], self.change_role, [self.who, self.new_role], self.changed)
        resetting = [reset.click, self.new_passwords[1].submit]
        self._on(resetting, self.reset_password, [self.who, *self.new_passwords], self.changed)
        self._on([remove.click], self.remove_account, [self.who], self.changed)

    def _on(
        self, triggers: list[Any], change: Callable[..., str], inputs: list[Any], told: gr.HTML
    ) -> None:
        """Make a change, and say in `told` how that went.

        It is not queued, since an admin who has just signed themselves out could not fetch a queued
        result. Gradio shows no error of such an event, so a refusal is said there too.
        """

        def work(person: Person, *values: Any) -> Updates:
            try:
                done = change(*values)
            except PunnetError as error:
                return {told: say(str(error), style="pn-trouble")}
            return self.listed(person) | {told: say(done)}

        work.__name__ = change.__name__
        event = on(triggers, "admin", work, inputs, self.parts, queue=False)
        for ended in (event.success, event.failure):
            ended(None, js=calling("reloadIfRoleChanged"))

    def listed(self, person: Person) -> Updates:
        everybody = self._accounts.all()
        choices = [(f"{one.name} · {one.role}", one.name) for one in everybody]
        return {
            self.first: "" if everybody else say(_FIRST),
            self.name: "" if everybody else person.name,
            self.role: gr.update(value=ROLES[0 if everybody else -1], interactive=bool(everybody)),
            self.existing: gr.update(visible=bool(everybody)),
            self.who: gr.update(choices=choices, value=None),
            self.new_role: None,
            **dict.fromkeys([*self.passwords, *self.new_passwords, self.added, self.changed], ""),
        }

    def add_account(self, name: str, role: Role, *passwords: str) -> str:
        self._accounts.add(name, typed_twice(*passwords), role, keep_admin=True)
        return f"{name} can now sign in, as {role}."

    def change_role(self, name: str | None, role: Role | None) -> str:
        if role is None:
            raise PunnetError("Choose the new role.")
        self._accounts.set_role(_chosen(name), role, keep_admin=True)
        return f"{name} now has the {role} role."

    def reset_password(self, name: str | None, *passwords: str) -> str:
        self._accounts.set_password(_chosen(name), typed_twice(*passwords))
        return f"{name} is signed out, and signs in with the new password."

    def remove_account(self, name: str | None) -> str:
        self._accounts.remove(_chosen(name), keep_admin=True)
        return f"{name} can no longer sign in. Their labels stay."


class _Robots:
    def __init__(self, accounts: Accounts) -> None:
        self._accounts = accounts
        with card("Robots' tokens", _ROBOTS):
            with gr.Row():
                self.name = line("Robot's name")
                make = button("Make a token")
            self.token = text()
            with gr.Row(visible=False) as self.existing:
                self.which = gr.Radio(label="Robots with a token", interactive=True)
                revoke = button("Revoke the token")
        self.parts = [self.name, self.token, self.existing, self.which]
        on([make.click, self.name.submit], "admin", self.make_token, [self.name], self.parts)
        on([revoke.click], "admin", self.revoke_token, [self.which], self.parts)

    def listed(self) -> Updates:
        names = self._accounts.robots()
        return {
            self.name: "",
            self.token: "",
            self.existing: gr.update(visible=bool(names)),
            self.which: gr.update(choices=names, value=None),
        }

    def make_token(self, _: Person, name: str) -> Updates:
        token = self._accounts.add_token(name)
        told = say("Copy this token now. It can't be shown again.") + say(token, style="pn-secret")
        return self.listed() | {self.token: told}

    def revoke_token(self, _: Person, name: str | None) -> Updates:
        self._accounts.revoke_token(_chosen(name))
        return self.listed()


def _password_boxes(label: str) -> list[gr.Textbox]:
    # Or the browser would fill in the admin's own password.
    new = gr.InputHTMLAttributes(autocomplete="new-password")
    with gr.Row():
        return [
            line(title, type="password", placeholder=hint, html_attributes=new, min_width=140)
            for title, hint in (
                (label, f"{MIN_PASSWORD} characters or more"),
                (f"{label} again", ""),
            )
        ]


def _chosen(name: str | None) -> str:
    if name is None:
        raise PunnetError("First choose a name from the list.")
    return name
