"""The header's menu."""

from fastapi import APIRouter
from pydantic import BaseModel

from punnet.annotate.access.identity import Annotator, Role
from punnet.annotate.places import PLACES

router = APIRouter()


class MenuItem(BaseModel):
    """A screen. Those that aren't `listed` for this person open only by their address, and
    those that are `closed` not even so."""

    place: str
    name: str
    title: str
    use: str
    manual: str
    role: Role
    listed: bool
    closed: bool


@router.get("/places")
async def places(person: Annotator) -> list[MenuItem]:
    return [
        MenuItem(place=place, listed=person.may(screen.role), **vars(screen))
        for place, screens in PLACES.items()
        for screen in screens
    ]
