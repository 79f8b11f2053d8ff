"""The project that a route works on."""

from typing import Annotated

from fastapi import Depends, Request

from punnet.platform.project import Project


async def _project(request: Request) -> Project:
    project: Project = request.app.state.project
    return project


Served = Annotated[Project, Depends(_project)]
