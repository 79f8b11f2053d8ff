"""Tries thresholds on stored scores, which it holds in memory so that each try is instant.

Error rates come from `val`. No test photo is ever shown or counted, as the certificate needs them.
"""

import math
import threading
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from punnet.core.errors import PunnetError
from punnet.core.settings.gate import Policy
from punnet.db.sql import among
from punnet.db.tables import fruit, grades
from punnet.db.visibility import Viewer, awaits_blind_answer
from punnet.decision.harvest.cues import Cues
from punnet.decision.harvest.gate import Flags, HarvestGate
from punnet.decision.harvest.ladder import CLEAR_STEPS, best_within, ladder
from punnet.decision.harvest.rates import SAFE, UNKNOWN, UNSAFE, outcomes, rates
from punnet.platform.modelling.held_out import HeldOutScores
from punnet.platform.policies.lab_data import MOST_FRUIT, LabData, Val
from punnet.platform.policies.lab_reading import Fruit
from punnet.platform.workspace import Workspace
from punnet.training.evaluation.detections import Standard

Source = Literal["scored", "val"]

_FLIPS_SHOWN, _FLIPS_TRIED = 12, 60


class PolicyLab:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._turn = threading.Lock()
        self._data: LabData | None = None
        self._held: tuple[Val, Fruit] | None = None

    def refresh(self) -> dict[str, Any]:
        """Take in new scores and labels, and say what there is to try policies on."""
        scores = HeldOutScores(self._space)
        val, scored = self._catch_up(scores)
        return {
            "lacking": scores.lacking,
            "scored": len(scored.cues),
            "scored_in_part": len(scored.cues) >= MOST_FRUIT,
            "val": len(val.fruit.cues),
            "unscored_val": val.unscored,
            "judged": {name: int((own != UNKNOWN).sum()) for name, own in val.truth.items()},
        }

    def compare(
        self,
        policy: Policy,
        baseline: Policy,
        truth: Standard = "proxy",
        source: Source = "scored",
    ) -> dict[str, Any]:
        """Both policies' rates on val, the trade-off along `min_clear`, and the fruit that flip."""
        val, scored = self._loaded()
        settings, known = self._space.settings, val.truth[truth]
        gate, before = (HarvestGate(settings, one) for one in (policy, baseline))
        judged, answers = val.fruit.cues[known != UNKNOWN], known[known != UNKNOWN]

        def measured(one: Policy) -> dict[str, Any]:
            accepted = HarvestGate(settings, one).accepts(judged)
            counts = outcomes(accepted, answers).sum(axis=0)
            figures = {name: None if np.isnan(v) else float(v) for name, v in rates(counts).items()}
            return figures | {"counts": counts.tolist()}

        curve = [policy.model_copy(update={"min_clear": step}) for step in CLEAR_STEPS[::2]]
        on_val = source == "val"
        shown = val.fruit if on_val else scored
        # A model's view of a fruit must not reach those who have yet to judge it.
        open_to_view = known != UNKNOWN if on_val else np.True_
        now, then = _decisions(gate, shown.cues), _decisions(before, shown.cues)

        def flips(taken: Flags, by_other: Flags, skipper: HarvestGate) -> dict[str, Any]:
            flipped = (taken & ~by_other).any(axis=0)
            rows = np.flatnonzero(flipped & open_to_view)
            rows = _spread(rows, _FLIPS_TRIED)
            blind = self._with_blind_work(shown.photo[rows].tolist(), on_val)
            rows = _spread(rows[~np.isin(shown.photo[rows], blind)], _FLIPS_SHOWN)
            verdicts = skipper.verdicts(shown.cues[rows])
            examples = [
                {"photo": int(shown.photo[row]), "xyxy": shown.xyxy[row].tolist()}
                | {"reasons": verdict.reasons, "safe": bool(known[row] == SAFE) if on_val else None}
                for row, verdict in zip(rows, verdicts, strict=True)
            ]
            return {"count": int(flipped.sum()), "examples": examples}

        return {
            "policy": measured(policy) | _totals(now),
            "baseline": measured(baseline) | _totals(then),
            "curve": [measured(one) | {"min_clear": one.min_clear} for one in curve],
            "fruit": len(shown.cues),
            "gained": flips(now, then, before),
            "lost": flips(then, now, gate),
        }

    def suggest(self, risk: float, truth: Standard = "proxy") -> Policy:
        """The policy that accepts most on val within that risk. It carries no guarantee."""
        val, _ = self._loaded()
        known = val.truth[truth]
        if not ((known == SAFE).any() and (known == UNSAFE).any()):
            raise PunnetError("This needs scored val photos with both safe and unsafe fruit.")
        judged = known != UNKNOWN
        rungs = ladder(self._space.settings, val.fruit.cues[judged], known[judged] == SAFE, risk)
        if not rungs:
            raise PunnetError(
                "No policy reaches for any of the safe fruit. Allow smaller fruit in the settings,"
                " or train better models."
            )
        if (best := best_within(rungs, risk)) is None:
            least = math.ceil(1000 * rungs[0].risk) / 10
            raise PunnetError(
                f"Even the strictest policy reaches for {least:g} of 100 unsafe fruit. Allow that"
                " many, or train better models."
            )
        return best.policy

    def _with_blind_work(self, photo_ids: list[int], on_val: bool) -> list[int]:
        """Those of the photos whose fruit somebody may yet have to judge without a model's view."""
        settings, own = self._space.settings, among(fruit.c.photo_id, photo_ids)
        with self._space.db.read() as db:
            blind = (
                own & awaits_blind_answer(settings.team)
                if on_val
                else among(fruit.c.id, Viewer(settings, author=0).unaided(db, own))
            )
            return list(db.scalars(select(fruit.c.photo_id).outerjoin(grades).where(blind)))

    def _loaded(self) -> tuple[Val, Fruit]:
        current = self._data is None or self._data.is_for(self._space.settings)
        return (current and self._held) or self._catch_up(HeldOutScores(self._space))

    def _catch_up(self, scores: HeldOutScores) -> tuple[Val, Fruit]:
        with self._turn, self._space.db.read() as db:
            data, self._data = self._data or LabData(self._space), None
            data.catch_up(db, scores)
            self._data, self._held = data, (data.val, data.scored)
            return self._held


def _spread(rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    return rows[:: max(1, len(rows) // most)][:most]


def _decisions(gate: HarvestGate, cues: Cues) -> Flags:
    """(2, N): whether each fruit is safe to reach, and whether it is harvested."""
    return np.stack([gate.accepts(cues), gate.harvests(cues)])


def _totals(decisions: Flags) -> dict[str, int]:
    return {"accepted": int(decisions[0].sum()), "harvested": int(decisions[1].sum())}
