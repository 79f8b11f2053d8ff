"""Scoring for robots: a photo in, its decisions out, and the OpenAPI description of that."""

from importlib.metadata import version
from typing import Annotated, Any

import anyio
from anyio.lowlevel import RunVar
from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.openapi.utils import get_openapi
from fastapi.security import HTTPBearer
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from punnet.annotate.access.guard import MAX_SCORED_BYTES
from punnet.annotate.access.identity import Annotator, Reviewer
from punnet.annotate.routes.context import Served
from punnet.platform.scores.results import Decisions
from punnet.scoring.runtime import usable_cores

router = APIRouter()

# Further requests wait with their bodies unread, so memory doesn't grow with their number.
_BODIES_PER_CORE = 4
_SECONDS_TO_SEND = 60
_limits = RunVar[tuple[anyio.Semaphore, anyio.CapacityLimiter]]("scoring")


class Refusal(BaseModel):
    detail: str


# The guard checks the token. This only puts it in the description.
_TOKEN = HTTPBearer(auto_error=False, description="From `punnet user PROJECT token NAME`.")
_PHOTO = {
    "required": True,
    "description": f"JPEG, HEIC, AVIF, PNG, WebP, BMP or TIFF, up to {MAX_SCORED_BYTES >> 20} MB.",
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {
        "model": Refusal,
        "description": "A bad photo, an unknown site, an unusable policy or no detector.",
    },
    401: {"model": Refusal, "description": "No token, or one that is wrong or revoked."},
    408: {"model": Refusal, "description": f"Sending took over {_SECONDS_TO_SEND} seconds."},
    413: {"description": "The file is too large."},
    415: {"model": Refusal, "description": "The body is a form, not the file itself."},
}


@router.post(
    "/score",
    operation_id="score",
    dependencies=[Depends(_TOKEN)],
    responses=_REFUSALS,
    openapi_extra={"requestBody": _PHOTO},
)
async def score(
    project: Served,
    _: Reviewer,
    request: Request,
    policy: Annotated[str | None, Query(description="Default: the project's.")] = None,
    site: Annotated[str | None, Query(description="The farm, house or camera.")] = None,
    zoom: Annotated[
        float | None, Query(description="From an earlier answer. Default: found for this photo.")
    ] = None,
) -> Decisions:
    """Find and grade the fruit in one photo, and decide harvest or skip. Nothing is stored.

    If the project knows this very file, what people have said of its fruit counts.
    """
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "Send the file itself as the body, as `curl --data-binary` does.")
    bodies, cores = _turns()
    async with bodies:
        try:
            with anyio.fail_after(_SECONDS_TO_SEND):
                photo = await request.body()
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, "The photo did not arrive whole. Send it again.") from None
        return await anyio.to_thread.run_sync(
            project.scores.decide, photo, policy, site, zoom, limiter=cores
        )


@router.get("/openapi.json", include_in_schema=False)
def described(_: Annotator) -> dict[str, Any]:
    """The pages' own routes may change at any time, so they are left out."""
    served = {"servers": [{"url": "/api"}]}
    return get_openapi(title="Punnet", version=version("punnet"), routes=router.routes) | served


def _turns() -> tuple[anyio.Semaphore, anyio.CapacityLimiter]:
    """Scoring has threads of its own, so that robots never take those that save labels."""
    if _limits.get(None) is None:
        cores = usable_cores()
        _limits.set((anyio.Semaphore(_BODIES_PER_CORE * cores), anyio.CapacityLimiter(cores)))
    return _limits.get()
