"""Work for the Review screen."""

from fastapi import APIRouter

from punnet.annotate.identity import Reviewer
from punnet.annotate.routes.context import Served
from punnet.annotate.routes.grade import Asking
from punnet.platform.review import ReviewItem

router = APIRouter(prefix="/review")


@router.post("/take")
def take(asking: Asking, project: Served, person: Reviewer) -> list[ReviewItem]:
    return project.review.take(person.name, asking.count, asking.keep)


@router.get("/count")
def count(project: Served, _: Reviewer) -> int:
    return project.review.count()
