"""Who is asking, and what they may do."""

from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import unquote

import gradio as gr
from fastapi import Depends, HTTPException, Request

Role = Literal["annotator", "reviewer", "admin"]
ROLES: tuple[Role, ...] = ("annotator", "reviewer", "admin")


@dataclass(frozen=True, slots=True)
class Person:
    name: str
    role: Role

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


def _person(request: Request) -> Person:
    return Person(unquote(request.cookies.get("punnet_name", "Local")), "admin")


Annotator = Annotated[Person, Depends(_person)]


def _reviewer(person: Annotator) -> Person:
    if not person.may("reviewer"):
        raise HTTPException(403, "This needs the reviewer role.")
    return person


Reviewer = Annotated[Person, Depends(_reviewer)]


def acting(request: gr.Request, role: Role) -> Person:
    """The person behind a Gradio event. Every handler calls this first."""
    assert request.request is not None
    person = _person(request.request)
    if not person.may(role):
        raise gr.Error(f"This needs the {role} role.", print_exception=False)
    return person
