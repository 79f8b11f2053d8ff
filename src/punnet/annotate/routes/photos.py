"""The Photos tab: pages of photos, the project's counts, and histories."""

import re
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query

from punnet.annotate.identity import Annotator
from punnet.annotate.routes.context import Served
from punnet.core.edits import RowId
from punnet.platform.gallery import PhotoFilter, PhotoPage
from punnet.platform.history import PhotoHistory

router = APIRouter(prefix="/gallery")

# The tab for each next step, by the step's first word.
_TABS = {
    "Box": "editor",
    "Finish": "editor",
    "Grade": "grade",
    "Train": "models",
    "Rule": "review",
    "Score": "jobs",
}


@router.get("")
def page(
    project: Served,
    _: Annotator,
    wanted: Annotated[PhotoFilter, Depends()],
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 48,
) -> PhotoPage:
    return project.gallery.page(wanted, offset, limit)


@router.get("/status")
def status(project: Served, _: Annotator) -> dict[str, Any]:
    counts = project.status()
    step = re.sub(r" with `.*", "", counts.next_step)
    return asdict(counts) | {"next_step": step, "next_tab": _TABS.get(step.split()[0])}


@router.get("/{photo}/history")
def history(project: Served, person: Annotator, photo: RowId) -> PhotoHistory:
    return project.history.of_photo(photo, person.name)
