"""The policy lab and certificates."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body

from punnet.annotate.access.identity import Annotator, Reviewer
from punnet.annotate.routes.context import Served
from punnet.core.settings.gate import Policy
from punnet.platform.jobs.tasks.evaluation import CertifyTask

router = APIRouter(prefix="/policies")

Truth = Annotated[Literal["calls", "proxy"], Body()]
Name = Annotated[str, Body(embed=True)]
Share = Annotated[float, Body(ge=0, le=1)]


@router.get("")
def listed(project: Served, _: Annotator) -> list[dict[str, Any]]:
    return [policy.summary() for policy in project.policies.all()]


@router.post("/save")
def save(project: Served, person: Reviewer, name: Name, policy: Policy) -> str:
    return project.policies.save(name, policy, person.name)


@router.post("/delete")
def delete(project: Served, person: Reviewer, name: Name) -> None:
    project.policies.delete(name, person.name)


@router.get("/lab")
def lab(project: Served, _: Reviewer) -> dict[str, Any]:
    overruled = project.review.exceptions()[["call", "reviewer", "note"]]
    return project.policies.lab.refresh() | {"overruled": overruled.to_dict("records")}


@router.post("/lab/compare")
def compare(
    project: Served,
    _: Reviewer,
    policy: Policy,
    baseline: Policy,
    truth: Truth,
    source: Annotated[Literal["scored", "val"], Body()],
) -> dict[str, Any]:
    return project.policies.lab.compare(policy, baseline, truth, source)


@router.post("/lab/suggest")
def suggest(project: Served, _: Reviewer, risk: Share, truth: Truth) -> Policy:
    return project.policies.lab.suggest(risk, truth)


@router.get("/certificate")
def certificate(project: Served, _: Annotator) -> dict[str, Any]:
    policies = project.policies
    return {"certificate": policies.certificate(), "queued": policies.judgements_queued()}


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
