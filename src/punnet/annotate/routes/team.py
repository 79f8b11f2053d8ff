"""Agreement, for the Team screen."""

from fastapi import APIRouter

from punnet.annotate.access.identity import Reviewer
from punnet.annotate.routes.context import Served
from punnet.platform.team.agreement import TeamReport

router = APIRouter()


@router.get("/team")
def team(project: Served, _: Reviewer) -> TeamReport:
    return project.agreement.report()
