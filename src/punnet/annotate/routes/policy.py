"""The policy lab and certificates."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, HTTPException
from pydantic import BaseModel, computed_field

from punnet.annotate.access.identity import Annotator, Reviewer
from punnet.annotate.routes.context import Served
from punnet.core.boxes import Box
from punnet.core.settings.gate import Policy
from punnet.core.words import of_100
from punnet.platform.jobs.tasks.evaluation import CertifyTask
from punnet.platform.policies.named import NamedPolicy, NameTaken

router = APIRouter(prefix="/policies")

Truth = Annotated[Literal["calls", "proxy"], Body()]
Name = Annotated[str, Body(embed=True)]
Share = Annotated[float, Body(ge=0, le=1)]


class LabContents(BaseModel):
    """How many fruit there are to try policies on. `judged` counts val's, by each truth."""

    lacking: str | None
    scored: int
    scored_in_part: bool
    val: int
    unscored_val: int
    judged: dict[str, int]
    overruled: int


class Rates(BaseModel):
    """`counts` are safe and accepted, safe and skipped, unsafe and accepted, unsafe and skipped."""

    fpr: float | None
    precision: float | None
    recall: float | None
    counts: list[int]


class PolicyRates(Rates):
    accepted: int
    harvested: int

    @computed_field
    def of_100(self) -> dict[str, str | None]:
        """How many it reaches for, of unsafe and of safe fruit, and how many of those wrongly."""
        wrong = None if self.precision is None else 1 - self.precision
        shares = {"unsafe": self.fpr, "safe": self.recall, "wrong": wrong}
        return {name: None if share is None else of_100(share) for name, share in shares.items()}


class CurvePoint(Rates):
    min_clear: float


class FlippedFruit(BaseModel):
    photo: int
    xyxy: Box
    reasons: list[str]
    safe: bool | None


class Flips(BaseModel):
    count: int
    examples: list[FlippedFruit]


class PolicyComparison(BaseModel):
    policy: PolicyRates
    baseline: PolicyRates
    curve: list[CurvePoint]
    fruit: int
    gained: Flips
    lost: Flips


class AuditSummary(BaseModel):
    summary: str


class Certificate(BaseModel):
    """It stands unless there is a `refusal`."""

    created: float
    headline: str
    grounds: list[str]
    small_print: list[str]
    audit: AuditSummary
    refusal: str | None


class Asked(BaseModel):
    risk: float
    confidence: float
    truth: str
    groups: int = 0


class Failure(BaseModel):
    ended: float
    why: str


class CertificateState(BaseModel):
    """What was last `asked`, and its `failure` if no certificate came of that or since.

    `queued` fruit wait in Review for the judgements that an attempt lacked.
    """

    certificate: Certificate | None
    asked: Asked | None
    failure: Failure | None
    queued: int


@router.get("")
def listed(project: Served, _: Annotator) -> list[NamedPolicy]:
    return project.policies.all()


@router.post("/save")
def save(
    project: Served,
    person: Reviewer,
    name: Name,
    policy: Policy,
    replace: Annotated[bool, Body()] = False,
) -> str:
    try:
        return project.policies.save(name, policy, person.name, replace=replace)
    except NameTaken as taken:
        raise HTTPException(409, str(taken)) from None


@router.post("/delete")
def delete(project: Served, person: Reviewer, name: Name) -> None:
    project.policies.delete(name, person.name)


@router.get("/lab")
def lab(project: Served, _: Reviewer) -> LabContents:
    contents = project.policies.lab.refresh() | {"overruled": len(project.review.overruled(None))}
    return LabContents.model_validate(contents)


@router.post("/lab/compare")
def compare(
    project: Served,
    _: Reviewer,
    policy: Policy,
    baseline: Policy,
    truth: Truth,
    source: Annotated[Literal["scored", "val"], Body()],
) -> PolicyComparison:
    compared = project.policies.lab.compare(policy, baseline, truth, source)
    return PolicyComparison.model_validate(compared)


@router.post("/lab/suggest")
def suggest(project: Served, _: Reviewer, risk: Share, truth: Truth) -> Policy:
    return project.policies.lab.suggest(risk, truth)


@router.get("/certificate")
def certificate(project: Served, _: Annotator, site: str | None = None) -> CertificateState:
    made, job = project.policies.certificate(site), project.jobs.latest("certify")
    asked, failure = made and {key: made[key] for key in ("risk", "confidence", "truth")}, None
    elsewhere = job and site and job.task.model_dump()["site"] not in (None, site)
    if job and not elsewhere and not (made and job.ended and job.ended < made["created"]):
        asked, result = job.task.model_dump(), job.result or {}
        why = job.error or (result.get("outcome") != "certified" and result.get("summary"))
        failure = {"ended": job.ended, "why": why} if why else None
    state = {"certificate": made, "asked": asked, "failure": failure}
    return CertificateState.model_validate(state | {"queued": project.policies.judgements_queued()})


@router.post("/certificate")
def certify(
    project: Served,
    person: Reviewer,
    risk: Share,
    confidence: Share,
    truth: Truth,
    groups: Annotated[int, Body(ge=0)] = 0,
    site: Annotated[str | None, Body()] = None,
) -> int:
    claim = {"risk": risk, "confidence": confidence, "truth": truth, "groups": groups}
    task = CertifyTask.model_validate(claim | {"author": person.name, "site": site})
    return project.jobs.start(task).id


@router.post("/certificate/withdraw-queued")
def withdraw_queued(project: Served, _: Reviewer) -> None:
    project.policies.withdraw_queued()
