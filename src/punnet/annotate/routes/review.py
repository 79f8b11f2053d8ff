"""Work for the Review screen."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field, RootModel

from punnet.annotate.access.identity import Reviewer
from punnet.annotate.routes.context import Served
from punnet.core.edits import RowId
from punnet.platform.jobs.tasks import SuspectTask
from punnet.platform.review.aids import Lookalikes
from punnet.platform.review.causes import Reason, ReviewFilter
from punnet.platform.review.items import ReviewItem
from punnet.platform.review.queue import OverruledCall

router = APIRouter(prefix="/review")

ItemId = RowId | Annotated[str, Field(pattern=r"^photo:[0-9]{1,18}$")]


class Wanted(BaseModel):
    reason: Reason | None = None
    run: RowId | None = None
    fruit: RowId | None = None

    @property
    def filter(self) -> ReviewFilter:
        return ReviewFilter(self.reason, self.run, self.fruit)


class AskingForItems(Wanted):
    """How many more to lease, and which to go on holding."""

    count: int = Field(ge=0, le=256)
    keep: list[ItemId] = Field(default=[], max_length=10_000)


class CountsByReason(RootModel[dict[Reason, int]]):
    """The open items. One may count under several reasons."""


class Probabilities(RootModel[dict[str, dict[str, float]]]):
    """By attribute and level."""


@router.post("/take")
def take(asking: AskingForItems, project: Served, person: Reviewer) -> list[ReviewItem]:
    return project.review.take(person.name, asking.count, asking.keep, asking.filter)


@router.get("/count")
def count(project: Served, _: Reviewer, wanted: Annotated[Wanted, Query()]) -> int:
    return project.review.count(wanted.filter)


@router.get("/reasons")
def reasons(project: Served, _: Reviewer) -> CountsByReason:
    return CountsByReason(project.review.counts())


@router.get("/overruled")
def overruled(project: Served, person: Reviewer) -> list[OverruledCall]:
    return project.review.overruled(person.name)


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
