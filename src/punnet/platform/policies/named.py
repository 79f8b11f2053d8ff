"""Named and certified policies."""

import re
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sqlalchemy import Row

from punnet.core.errors import PunnetError
from punnet.core.progress import OnProgress, quietly
from punnet.core.schema import CALL, OCCLUSION
from punnet.core.settings import Settings
from punnet.core.settings.gate import CERTIFIED, Policy
from punnet.db.audits import audit, site_of
from punnet.db.doubts import ask_for_certificate, asked_for_certificate
from punnet.db.policies import append_policy, policy_of, refusal, saved_policies
from punnet.db.sites import DEFAULT_SITE_ID, known_site, site_names
from punnet.db.tallies import photo_counts_by_site
from punnet.platform.policies.certificate_words import (
    audit_line,
    grounds,
    headline,
    small_print,
    statement,
)
from punnet.platform.workspace import Workspace

if TYPE_CHECKING:
    from punnet.platform.policies.certifying import Attempt
    from punnet.platform.policies.lab import PolicyLab
    from punnet.training.evaluation.certificate import Claim

_NAME = re.compile(r"\w[\w .-]{0,39}")


class NameTaken(PunnetError):
    """Saving would replace a policy, and that was not asked for."""


@dataclass(frozen=True, slots=True)
class NamedPolicy:
    """`origin` is "punnet.toml", "saved" or "certified". `refusal` says why it can't be used."""

    name: str
    origin: str
    thresholds: Policy
    refusal: str | None = None

    def summary(self) -> dict[str, Any]:
        return asdict(self) | {"thresholds": self.thresholds.model_dump()}


class Policies:
    def __init__(self, space: Workspace) -> None:
        self._space = space

    @cached_property
    def lab(self) -> "PolicyLab":
        from punnet.platform.policies.lab import PolicyLab

        return PolicyLab(self._space)

    def all(self) -> list[NamedPolicy]:
        settings = self._space.settings
        occlusion = settings.attributes[OCCLUSION]
        own = {name: one.by_id(occlusion) for name, one in settings.gate.policies.items()}
        with self._space.db.read() as db:
            return [NamedPolicy(name, "punnet.toml", policy) for name, policy in own.items()] + [
                NamedPolicy(
                    name,
                    CERTIFIED if row.certificate else "saved",
                    policy_of(row, settings),
                    refusal(db, settings, row),
                )
                for name, row in saved_policies(db).items()
                if name not in own
            ]

    def save(
        self, name: str, policy: Policy, author: str | None = None, *, replace: bool | None = None
    ) -> str:
        """Return the name as it is kept. Names that differ only in case are one name.

        `replace` says whether other thresholds under that name may be lost. Left unsaid, they may
        only if the occlusion levels have changed since, which is when a policy is saved again.
        """
        name, settings = " ".join(name.split()), self._space.settings
        if not _NAME.fullmatch(name):
            raise PunnetError(
                "A policy's name is up to 40 letters, digits, spaces, dots and dashes, and starts"
                " with a letter or digit."
            )
        if name.casefold() in {CERTIFIED, *map(str.casefold, settings.gate.policies)}:
            raise PunnetError(f"'{name}' is taken by a policy that can't be saved over. Rename it.")
        with self._space.db.write() as db:
            saved = saved_policies(db)
            if name not in saved:
                name = {one.casefold(): one for one in saved}.get(name.casefold(), name)
            if name in saved and not _may_replace(saved[name], policy, settings, replace):
                raise NameTaken(f"There is already a policy called '{name}'.")
            append_policy(db, settings, name, policy, author)
        return name

    def delete(self, name: str, author: str | None = None) -> None:
        """Runs keep the thresholds that they used."""
        with self._space.db.write() as db:
            if (row := saved_policies(db).get(name)) is None:
                raise PunnetError(f"No policy was saved as '{name}'. Choose one from the list.")
            append_policy(db, self._space.settings, row.name, None, author)

    def set_reach_only(self, reach_only: bool) -> None:
        """Say in `punnet.toml` whether safe fruit is harvested at any ripeness."""
        self._space.settings_file.change({"gate.reach_only": reach_only})

    def certify(
        self,
        risk: float = 0.1,
        confidence: float = 0.9,
        truth: str = "calls",
        groups: int = 0,
        author: str | None = None,
        on_progress: OnProgress = quietly,
        site: str | None = None,
    ) -> "Attempt":
        """Find the most lenient policy that provably accepts at most `risk` of unsafe fruit.

        `truth` is "calls" or "proxy". `groups` asks for a larger sample than the least. It speaks
        for one `site`: unless named, the oldest that has photos.
        """
        from punnet.platform.policies.certifying import Attempt, Certifier

        claim = claim_of(risk, confidence, truth)
        with self._space.db.read() as db:
            own = (
                known_site(db, site)
                if site
                else min(photo_counts_by_site(db), default=DEFAULT_SITE_ID)
            )
            site = site_names(db)[own]
        attempt = Certifier(self._space, claim, own, author, on_progress).attempt(groups)
        # Passing on the test photos again does not answer audits that went against it.
        if attempt.outcome == "certified" and (why := (self.certificate(site) or {})["refusal"]):
            return Attempt("out-of-reach", why)
        return attempt

    def certificate(self, site: str | None = None) -> dict[str, Any] | None:
        """A site's certificate, or the first, and its audits. It stands without a `refusal`."""
        settings = self._space.settings
        with self._space.db.read() as db:
            if (
                row := saved_policies(db, known_site(db, site) if site else None).get(CERTIFIED)
            ) is None:
                return None
            record, names = row.certificate, site_names(db)
            site = names[site_of(record)]
            only = [f"It speaks for the site '{site}' and for no other."] * (len(names) > 1)
            audited = audit(db, settings, policy_of(row, settings), record)
            return {key: record[key] for key in ("risk", "confidence", "truth", "counts")} | {
                "created": row.created,
                "site": site,
                "models": record["basis"]["models"],
                "groups": len(record["sample"]),
                "thresholds": policy_of(row, settings).model_dump(),
                "headline": headline(record),
                "grounds": grounds(record),
                "statement": statement(record),
                "small_print": only + small_print(record),
                "audit": asdict(audited) | {"summary": audit_line(audited, record["truth"])},
                "refusal": refusal(db, settings, row),
            }

    def judgements_queued(self) -> int:
        """How many of the fruit that `certify` queued are still unanswered."""
        with self._space.db.read() as db:
            return asked_for_certificate(db)

    def withdraw_queued(self) -> None:
        """Take the fruit that `certify` queued out of Review."""
        with self._space.db.write() as db:
            ask_for_certificate(db, CALL, [])


def _may_replace(saved: Row[Any], policy: Policy, settings: Settings, replace: bool | None) -> bool:
    occlusion = settings.attributes[OCCLUSION]
    if replace is None:
        replace = tuple(saved.thresholds["occlusion"]) != occlusion.ids
    return replace or policy_of(saved, settings) == policy.by_id(occlusion)


def claim_of(risk: float, confidence: float, truth: str) -> "Claim":
    from punnet.training.evaluation.certificate import Claim

    if not (0 < risk < 1 and 0.5 <= confidence < 1):
        raise PunnetError(
            "The risk must lie between 0 and 1, such as 0.1 for 10%, and the confidence from 0.5"
            " to below 1."
        )
    if truth not in ("calls", "proxy"):
        raise PunnetError(f"There is no truth '{truth}'. Use calls or proxy.")
    return Claim.model_validate({"risk": risk, "confidence": confidence, "truth": truth})
