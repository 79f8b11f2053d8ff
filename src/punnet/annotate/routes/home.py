"""Home: where the project stands, and what to do next."""

from fastapi import APIRouter
from pydantic import BaseModel

from punnet.annotate.access.identity import Annotator
from punnet.annotate.routes.context import Served
from punnet.core.scored import DETECTOR
from punnet.platform.modelling.quality import Quality, how_good
from punnet.platform.status import Status

router = APIRouter()


class Certified(BaseModel):
    """The certificate stands unless there is a `refusal`."""

    headline: str
    refusal: str | None


class Home(BaseModel):
    """`qualities` are those of the models in use, by component."""

    status: Status
    qualities: dict[str, Quality]
    certificate: Certified | None


@router.get("/home")
def home(project: Served, _: Annotator) -> Home:
    in_use, certificate = project.models.current(), project.policies.certificate()
    names = [name for name in (DETECTOR, *project.settings.attributes) if name in in_use]
    return Home(
        status=project.status(),
        qualities={name: how_good(in_use[name].card, project.settings) for name in names},
        certificate=Certified.model_validate(certificate) if certificate else None,
    )
