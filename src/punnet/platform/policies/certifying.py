"""One attempt at a certificate: it is made, or the judgements that it lacks are queued."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import func, select

from punnet.core.errors import PunnetError
from punnet.core.labelled import LabelledPhoto, Split
from punnet.core.progress import OnProgress
from punnet.core.settings.gate import CERTIFIED
from punnet.core.words import counted
from punnet.db.audits import site_of
from punnet.db.policies import append_policy, certificate_name, proxy_level, saved_policies
from punnet.db.sites import at_sites
from punnet.db.tables import batches, photos, policies
from punnet.decision.harvest.rates import UNSAFE
from punnet.platform.modelling.held_out import (
    QUESTIONS,
    HeldOutScores,
    in_split,
    judges,
    labelled_photos,
)
from punnet.platform.policies.certificate_sample import (
    Group,
    ask_for,
    draw_for,
    groups_in_draw_order,
    sample_of,
)
from punnet.platform.policies.certificate_words import failure, limit, statement
from punnet.platform.workspace import Workspace
from punnet.training.evaluation.certificate import Claim, Design, design, learn_then_test

# With fewer, neither the order of the policies nor the size of a group can be told.
_VAL_GROUPS_WITH_UNSAFE_FRUIT = 10
_GROWTH_AFTER_FAILURE = 1.5
# The name under which a failed attempt is kept, so that it replaces no certificate.
_FAILED = ""


@dataclass(frozen=True, slots=True)
class Attempt:
    """`more_groups` of `split` are still to be judged, and `queued` fruit wait in Review."""

    outcome: Literal["certified", "needs-judgements", "out-of-reach"]
    summary: str
    split: Split | None = None
    more_groups: int = 0
    queued: int = 0


class Certifier:
    def __init__(
        self, space: Workspace, claim: Claim, site: int, author: str | None, on_progress: OnProgress
    ) -> None:
        """It plans and tests on the photos of one `site` alone."""
        self._space, self._claim, self._site = space, claim, site
        with space.db.read() as db:
            self._settings = at_sites(db, space.settings, [site])
        self._author, self._on_progress = author, on_progress
        self._scores = HeldOutScores(space, self._settings)
        if self._scores.lacking:
            raise PunnetError(self._scores.lacking)
        self._question = claim.model_dump() | {"basis": self._scores.basis}
        if claim.truth == "proxy":
            self._question["proxy"] = proxy_level(self._settings)

    def attempt(self, least_groups: int) -> Attempt:
        """Asking the same question again goes on with the same test, which keeps it valid."""
        with self._space.db.read() as db:
            made = db.scalars(select(policies.c.certificate).order_by(policies.c.id))
            records = [record for record in made if record and site_of(record) == self._site]
        same = [record for record in records if self._question.items() <= record.items()]
        plan = Design.model_validate(same[-1]["design"]) if same else self._design()
        if isinstance(plan, Attempt):
            return plan
        labelled, groups = self._groups("test")
        sample, next_up = sample_of(groups, same[-1]["sample"] if same else [])
        needed = max(plan.groups, least_groups)
        if len(sample) < needed:
            fewer = " (a higher limit would take fewer)" if needed > least_groups else ""
            why = f"This takes {needed:,} judged test scenes, drawn at random{fewer}."
            return self._ask("test", next_up, needed - len(sample), why)
        found = self._scores.score("test", _photos_of(sample, labelled), self._on_progress)
        policy, counts = learn_then_test(found, self._claim, plan, self._settings)
        others = {_asked(r) for r in records if not self._question.items() <= r.items()}
        record = self._question | self._provenance() | {"other_attempts": len(others)}
        record["site"] = self._site
        record |= {"design": plan.model_dump(), "counts": counts}
        record["sample"] = [group.scene for group in sample]
        with self._space.db.write() as db:
            # More groups can't undo a pass, so the judgements behind it must have changed.
            standing = saved_policies(db, self._site).get(CERTIFIED)
            withdrawn = not policy and standing is not None and standing.certificate in same
            name = certificate_name(self._site) if policy or withdrawn else _FAILED
            append_policy(db, self._settings, name, policy, self._author, record)
            ask_for(db, [], self._claim.truth)
        if policy:
            return Attempt("certified", statement(record))
        why = failure(record)
        if withdrawn:
            why += " The certificate has been withdrawn, as its judgements have changed."
        return self._ask("test", next_up, math.ceil(len(sample) * (_GROWTH_AFTER_FAILURE - 1)), why)

    def _design(self) -> Design | Attempt:
        labelled, groups = self._groups("val")
        judged = [group for group in groups if group.judged]
        found = self._scores.score("val", _photos_of(judged, labelled), self._on_progress)
        telling = int((found.by_group(found.truth(self._claim.truth) == UNSAFE) > 0).sum())
        if (short := _VAL_GROUPS_WITH_UNSAFE_FRUIT - telling) > 0:
            why = (
                f"Planning the test takes {_VAL_GROUPS_WITH_UNSAFE_FRUIT} judged val scenes with"
                f" unsafe fruit in them, and it has {telling}."
            )
            # Not every group holds an unsafe fruit.
            return self._ask("val", [group for group in groups if not group.judged], 2 * short, why)
        return design(found, self._claim, self._settings) or Attempt(
            "out-of-reach",
            "On the val photos, no policy reaches for any safe fruit while keeping under"
            f" {limit(self._claim.risk)} of 100 unsafe ones. Allow more, or label more photos and"
            " train again.",
        )

    def _groups(self, split: Split) -> tuple[list[LabelledPhoto], list[Group]]:
        labelled = labelled_photos(self._space, split, self._site, blind=True)
        with self._space.db.read() as db:
            groups = groups_in_draw_order(
                db, self._settings, split, self._site, labelled, self._claim.truth
            )
        return labelled, groups

    def _ask(self, split: Split, next_up: list[Group], places: int, why: str) -> Attempt:
        chosen = next_up[:places]
        unboxed = places - len(chosen)
        more = unboxed + sum(not group.judged for group in chosen)
        with self._space.db.write() as db:
            queued = ask_for(db, chosen, self._claim.truth)
            in_editor = draw_for(db, self._settings, split, self._site, unboxed)
        steps = [
            (queued, f"judge the {queued:,} fruit now queued in Review"),
            (in_editor, f"box and grade the {in_editor:,} that wait in the Editor"),
            (
                unboxed - in_editor,
                f"add {counted(unboxed - in_editor, 'photo')} of new scenes, taken at random, to"
                f" the {split} split and label them",
            ),
        ]
        remedy = "; ".join(step for count, step in steps if count)
        summary = f"{why} It needs {counted(more, 'more scene')}: {remedy}. Then certify again."
        return Attempt("needs-judgements", summary, split, more, queued)

    def _provenance(self) -> dict[str, Any]:
        imported = select(photos.c.id).where(
            in_split("test", self._site), photos.c.split_reason != "random"
        )
        tested = [self._scores.models[name] for name in self._scores.basis["models"]]
        with self._space.db.read() as db:
            return {
                "judges": judges(db, "test", QUESTIONS[self._claim.truth], self._site),
                "answers": [
                    QUESTIONS[self._claim.truth],
                    db.scalar(select(func.max(batches.c.id))),
                ],
                "form": "fast" if any(one.card.made_from for one in tested) else "full",
                "imported_split": db.scalar(imported.limit(1)) is not None,
            }


def _photos_of(groups: Sequence[Group], labelled: Sequence[LabelledPhoto]) -> list[LabelledPhoto]:
    by_scene = defaultdict(list)
    for photo in labelled:
        by_scene[photo.group].append(photo)
    return [photo for group in groups for photo in by_scene[group.scene]]


def _asked(record: dict[str, Any]) -> str:
    return repr([record.get(key) for key in ("risk", "confidence", "truth", "basis", "proxy")])
