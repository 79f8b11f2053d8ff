"""Work for the Review screen."""

from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field, RootModel

from punnet.annotate.access.identity import Reviewer
from punnet.annotate.routes.context import Served
from punnet.core.edits import RowId
from punnet.platform.jobs.tasks import SuspectTask
from punnet.platform.review.aids import Lookalikes
from punnet.platform.review.items import ReviewItem

router = APIRouter(prefix="/review")

ItemId = RowId | Annotated[str, Field(pattern=r"^photo:[0-9]{1,18}$")]


class AskingForItems(BaseModel):
    """How many more to lease, and which to go on holding."""

    count: int = Field(ge=0, le=256)
    keep: list[ItemId] = Field(default=[], max_length=10_000)


class Probabilities(RootModel[dict[str, dict[str, float]]]):
    """By attribute and level."""


@router.post("/take")
def take(asking: AskingForItems, project: Served, person: Reviewer) -> list[ReviewItem]:
    return project.review.take(person.name, asking.count, asking.keep)


@router.get("/count")
def count(project: Served, _: Reviewer) -> int:
    return project.review.count()


@router.post("/suspects")
def find_suspects(project: Served, _: Reviewer) -> int:
    return project.jobs.start(SuspectTask()).id


@router.get("/fruit/{fruit}/probabilities")
def probabilities(fruit: RowId, project: Served, person: Reviewer) -> Probabilities:
    return Probabilities(project.review.aids.probabilities(person.name, fruit))


@router.get("/fruit/{fruit}/heat")
def heat_map(fruit: RowId, attribute: str, project: Served, person: Reviewer) -> Response:
    return Response(
        project.review.aids.heat_map(person.name, fruit, attribute), media_type="image/jpeg"
    )


@router.get("/fruit/{fruit}/lookalikes")
def lookalikes(fruit: RowId, attribute: str, project: Served, person: Reviewer) -> Lookalikes:
    return project.review.aids.lookalikes(person.name, fruit, attribute)
