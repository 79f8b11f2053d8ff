"""The policy lab and certificates."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body
from pydantic import BaseModel

from punnet.annotate.access.identity import Annotator, Reviewer
from punnet.annotate.routes.context import Served
from punnet.core.boxes import Box
from punnet.core.settings.gate import Policy
from punnet.platform.jobs.tasks.evaluation import CertifyTask
from punnet.platform.policies.named import NamedPolicy

router = APIRouter(prefix="/policies")

Truth = Annotated[Literal["calls", "proxy"], Body()]
Name = Annotated[str, Body(embed=True)]
Share = Annotated[float, Body(ge=0, le=1)]


class Overruled(BaseModel):
    call: str
    reviewer: str
    note: str


class LabContents(BaseModel):
    """How many fruit there are to try policies on. `judged` counts val's, by each truth."""

    lacking: str | None
    scored: int
    scored_in_part: bool
    val: int
    unscored_val: int
    judged: dict[str, int]
    overruled: list[Overruled]


class Rates(BaseModel):
    """`counts` are safe and accepted, safe and skipped, unsafe and accepted, unsafe and skipped."""

    fpr: float | None
    fnr: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    counts: list[int]


class PolicyRates(Rates):
    accepted: int
    harvested: int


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
    statement: str
    small_print: list[str]
    audit: AuditSummary
    refusal: str | None


class CertificateState(BaseModel):
    """`queued` fruit wait in Review for the judgements that an attempt lacked."""

    certificate: Certificate | None
    queued: int


@router.get("")
def listed(project: Served, _: Annotator) -> list[NamedPolicy]:
    return project.policies.all()


@router.post("/save")
def save(project: Served, person: Reviewer, name: Name, policy: Policy) -> str:
    return project.policies.save(name, policy, person.name)


@router.post("/delete")
def delete(project: Served, person: Reviewer, name: Name) -> None:
    project.policies.delete(name, person.name)


@router.get("/lab")
def lab(project: Served, _: Reviewer) -> LabContents:
    overruled = project.review.exceptions()[["call", "reviewer", "note"]]
    contents = project.policies.lab.refresh() | {"overruled": overruled.to_dict("records")}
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
def certificate(project: Served, _: Annotator) -> CertificateState:
    policies = project.policies
    state = {"certificate": policies.certificate(), "queued": policies.judgements_queued()}
    return CertificateState.model_validate(state)


@router.post("/certificate")
def certify(
    project: Served,
    person: Reviewer,
    risk: Share,
    confidence: Share,
    truth: Truth,
    groups: Annotated[int, Body(ge=0)] = 0,
) -> int:
    claim = {"risk": risk, "confidence": confidence, "truth": truth, "groups": groups}
    return project.jobs.start(CertifyTask.model_validate(claim | {"author": person.name})).id


@router.post("/certificate/withdraw-queued")
def withdraw_queued(project: Served, _: Reviewer) -> None:
    project.policies.withdraw_queued()
