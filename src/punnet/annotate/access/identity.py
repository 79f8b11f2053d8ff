"""Who is asking, and what they may do."""

import hashlib
from typing import Annotated
from urllib.parse import unquote

import gradio as gr
from fastapi import Depends, HTTPException, Request
from starlette.requests import HTTPConnection

from punnet.core.errors import PunnetError
from punnet.db.batches import clean_name
from punnet.platform.project import Project
from punnet.platform.team.accounts import ROLES, Person, Role

__all__ = [
    "ROLES",
    "Admin",
    "Annotator",
    "Authenticator",
    "Person",
    "Reviewer",
    "Role",
    "acting",
    "need",
]

NAME_COOKIE = "punnet_name"
ROBOT_PATHS = frozenset({"/api/score", "/api/openapi.json"})  # all that a token opens
PERSON = "punnet.person"  # where the guard leaves the person in a request's scope


class Authenticator:
    """Recognises robots by their token, and people by their session or, with no accounts, name."""

    def __init__(self, project: Project, public: bool) -> None:
        self._accounts, self._public = project.accounts, public
        # A host's ports share their cookies, and a project's copies share its id.
        place = hashlib.sha256(project.space.id.encode() + bytes(project.folder)).hexdigest()
        self.session_cookie = f"punnet_session_{place[:12]}"

    def needs_account(self) -> bool:
        """A public server stays locked even when its last account is removed."""
        return self._public or self._accounts.exist()

    def recognise(self, request: HTTPConnection) -> tuple[Person | None, bool]:
        """The person, if known, and whether accounts apply."""
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and request.scope["path"] in ROBOT_PATHS:
            robot = self._accounts.robot(secret.strip())
            return (Person(robot, "reviewer") if robot else None), self.needs_account()
        token = request.cookies.get(self.session_cookie)
        if token and (person := self._accounts.signed_in(token)):
            return person, True
        if self.needs_account():
            return None, True
        try:
            return Person(clean_name(unquote(request.cookies.get(NAME_COOKIE, ""))), "admin"), False
        except PunnetError:
            return None, False


async def _person(request: Request) -> Person:
    person: Person = request.scope[PERSON]
    return person


Annotator = Annotated[Person, Depends(_person)]


def _lacking(role: Role) -> str:
    return f"This needs the {role} role. An admin gives roles under Project → People."


def need(person: Person, role: Role) -> Person:
    if not person.may(role):
        raise HTTPException(403, _lacking(role))
    return person


async def _reviewer(person: Annotator) -> Person:
    return need(person, "reviewer")


async def _admin(person: Annotator) -> Person:
    return need(person, "admin")


Reviewer = Annotated[Person, Depends(_reviewer)]
Admin = Annotated[Person, Depends(_admin)]


def acting(request: gr.Request, role: Role) -> Person:
    """The person behind a Gradio event. Every handler calls this first."""
    assert request.request is not None
    person: Person = request.request.scope[PERSON]
    if not person.may(role):
        raise gr.Error(_lacking(role), print_exception=False)
    return person
