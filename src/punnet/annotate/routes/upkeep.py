"""Hands over backups."""

from fastapi import APIRouter
from fastapi.responses import FileResponse

from punnet.annotate.access.identity import Admin
from punnet.annotate.routes.context import Served
from punnet.core.errors import PunnetError

router = APIRouter(prefix="/upkeep")


@router.get("/backups/{name}")
def download(project: Served, _: Admin, name: str) -> FileResponse:
    """Only for admins, since a backup holds the accounts."""
    for one in project.upkeep.backups():
        if one.out.name == name:
            return FileResponse(one.out, filename=name)
    raise PunnetError("There is no such backup. Make another.")
