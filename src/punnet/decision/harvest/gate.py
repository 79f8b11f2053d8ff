"""The harvest gate: RGHD section 2.6 decides what is safe to reach, then ripeness what to pick."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from punnet.core.review_reasons import UNFAMILIAR
from punnet.core.schema import HARVEST, OCCLUSION, RIPENESS, SKIP
from punnet.core.settings import Settings
from punnet.core.settings.gate import Policy
from punnet.decision.harvest.cues import Cues, Labels, Odds, Values, level_ids
from punnet.decision.harvest.overlap import overlap_level

Flags = NDArray[np.bool_]

TOO_SMALL = "too-small"
_HAZARDS = ("occluded", "overlapping", TOO_SMALL, "low-confidence")
_UNGRADED, _CROPPED = "occlusion-unknown", "surroundings-unknown"
_COMPARISONS = {"≤": np.less_equal, "<": np.less, "≥": np.greater_equal}


@dataclass(frozen=True, slots=True)
class Verdict:
    """The gate's view of one fruit. `safe` is None when only what is unknown could say.

    A crop has no `overlap` or `scale`.
    """

    overlap: int | None
    scale: float | None
    safe: bool | None
    reasons: tuple[str, ...]

    @property
    def decision(self) -> str:
        return SKIP if self.reasons else HARVEST

    @property
    def could_harvest(self) -> bool:
        """Whether nothing but missing grades stands in the way."""
        return all(reason.endswith("-unknown") for reason in self.reasons)


@dataclass(frozen=True, slots=True)
class Condition:
    """One test of one fruit: `value comparison threshold`. None stands for not known.

    `measure` says what the numbers are: a "level" counted from 0, a "probability", an "iou", a
    "share" of the photo, or a "flag" that is 1 for yes.
    """

    name: str
    measure: str
    value: float | None
    comparison: str
    threshold: float
    passed: bool | None


class _Test(NamedTuple):
    """A condition on N fruit, whose `values` are NaN where unknown."""

    name: str
    reason: str
    measure: str
    values: Values
    comparison: str
    threshold: float

    @property
    def failed(self) -> Flags:
        passed = _COMPARISONS[self.comparison](self.values, self.threshold)
        return np.asarray(~(passed | np.isnan(self.values)))


@dataclass(frozen=True, slots=True)
class HarvestGate:
    """A policy with a project's thresholds. It asks for ripeness unless `gate.reach_only`.

    If `wary`, it skips the fruit of unfamiliar photos.
    """

    settings: Settings
    policy: Policy
    needs_ripeness: bool = False  # Not read.
    wary: bool = True

    @classmethod
    def of_proxy(cls, settings: Settings) -> Self:
        """The gate whose view of a fruit's labels is the truth, where there are no calls."""
        return cls(settings, settings.gate.proxy(settings.attributes[OCCLUSION]))

    @property
    def min_scale(self) -> float:
        own = self.policy.min_scale
        return self.settings.gate.min_scale if own is None else own

    def judge(
        self,
        xyxy: ArrayLike,
        grades: Labels | None,
        width: int,
        height: int,
        probabilities: Odds | None = None,
        confidence: Sequence[float | None] | None = None,
        *,
        crop: bool = False,
        unfamiliar: bool | None = False,
    ) -> list[Verdict]:
        """Judge all N fruit of one photo from their (N, 4) boxes.

        `grades` are each fruit's labelled level ids. Where it has none, the models' `probabilities`
        (attribute to level to probability) count. `confidence` is None for a confirmed box.
        """
        area = None if crop else width * height
        cues = Cues.of_photo(self.settings, xyxy, grades, area, probabilities, confidence)
        verdicts = self.verdicts(cues)
        if not (unfamiliar and self.wary):
            return verdicts
        return [
            replace(
                one, safe=False if one.safe is False else None, reasons=(UNFAMILIAR, *one.reasons)
            )
            for one in verdicts
        ]

    def verdicts(self, cues: Cues) -> list[Verdict]:
        reasons = self.reasons(cues)
        rows = np.column_stack(list(reasons.values())).tolist()
        verdicts = []
        for (overlap, scale), row in zip(self.surroundings(cues), rows, strict=True):
            own = tuple(compress(reasons, row))
            unsafe = any(reason in _HAZARDS for reason in own)
            safe = False if unsafe else None if _UNGRADED in own or _CROPPED in own else True
            verdicts.append(Verdict(overlap, scale, safe, own))
        return verdicts

    def surroundings(self, cues: Cues) -> list[tuple[int | None, float | None]]:
        """Each fruit's overlap level and scale."""
        overlaps = overlap_level(cues.iou, self.settings.gate.overlap_thresholds).tolist()
        pairs = zip(overlaps, cues.scale.tolist(), strict=True)
        return [(None, None) if math.isnan(pair[1]) else pair for pair in pairs]

    def reasons(self, cues: Cues) -> dict[str, Flags]:
        """For each reason to skip, the (N,) fruit it holds for."""
        reach = self._reach_tests(cues)
        found = {test.reason: test.failed for test in reach}
        found |= {_UNGRADED: np.isnan(reach[0].values), _CROPPED: np.isnan(cues.scale)}
        for test in self._ripeness_tests(cues):
            found |= {test.reason: test.failed, "ripeness-unknown": np.isnan(test.values)}
        return found

    def accepts(self, cues: Cues) -> Flags:
        """(N,) whether each fruit is known to be safe to reach, ripe or not."""
        tests = self._reach_tests(cues)
        unknown = np.isnan(tests[0].values) | np.isnan(cues.scale)
        return np.asarray(~(unknown | np.any([test.failed for test in tests], axis=0)))

    def rejects(self, cues: Cues) -> Flags:
        """(N,) whether each fruit is known to be unsafe to reach."""
        return np.asarray(np.any([test.failed for test in self._reach_tests(cues)], axis=0))

    def harvests(self, cues: Cues) -> Flags:
        """(N,) whether nothing speaks against picking each fruit."""
        return np.asarray(~np.any(list(self.reasons(cues).values()), axis=0))

    def conditions(self, cues: Cues) -> list[list[Condition]]:
        """For each fruit, every condition that the policy sets."""
        columns = [
            [
                Condition(test.name, test.measure, None, test.comparison, test.threshold, None)
                if np.isnan(value)
                else Condition(test.name, test.measure, value, test.comparison, test.threshold, ok)
                for value, ok in zip(test.values.tolist(), (~test.failed).tolist(), strict=True)
            ]
            for test in (*self._reach_tests(cues), *self._ripeness_tests(cues))
        ]
        return [list(row) for row in zip(*columns, strict=True)]

    def to_json(self) -> dict[str, Any]:
        """JSON values from which `from_json` makes a gate that judges alike, with no project."""
        settings = self.settings.model_dump(mode="json", include={"crop", "attributes", "gate"})
        policy = self.policy.model_dump(mode="json")
        return {"settings": settings, "policy": policy, "wary": self.wary}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        settings = Settings.model_validate(stored["settings"])
        return cls(settings, Policy.model_validate(stored["policy"]), wary=stored.get("wary", True))

    def _reach_tests(self, cues: Cues) -> list[_Test]:
        policy, gate = self.policy, self.settings.gate
        occlusion: tuple[str, Values, str, float]
        overlap: tuple[str, Values, str, float]
        accepted = len(policy.accepted(self.settings.attributes[OCCLUSION]))
        if policy.min_clear is None:
            likeliest = _if_known(cues.occlusion, cues.occlusion.argmax(axis=1))
            occlusion = ("level", likeliest, "≤", accepted - 1)
        else:
            clear = _probability(cues.occlusion, slice(accepted))
            occlusion = ("probability", clear, "≥", policy.min_clear)
        if policy.iou_below is None:
            level = overlap_level(cues.iou, gate.overlap_thresholds)
            known = np.where(np.isnan(cues.iou), np.nan, level)
            overlap = ("level", known, "≤", policy.max_overlap)
        else:
            overlap = ("iou", cues.iou, "<", policy.iou_below)
        tests = [
            _Test("occlusion", "occluded", *occlusion),
            _Test("overlap", "overlapping", *overlap),
            _Test("scale", TOO_SMALL, "share", cues.scale, "≥", self.min_scale),
        ]
        if policy.min_confidence:
            sureness = ("probability", cues.confidence, "≥", policy.min_confidence)
            tests.append(_Test("confidence", "low-confidence", *sureness))
        return tests

    def _ripeness_tests(self, cues: Cues) -> list[_Test]:
        if self.settings.gate.reach_only:
            return []
        levels = level_ids(self.settings, RIPENESS)
        ripe = np.array([level in self.settings.gate.ripe for level in levels])
        if self.policy.min_ripe is None:
            likeliest = _if_known(cues.ripeness, ripe[cues.ripeness.argmax(axis=1)])
            return [_Test("ripeness", "not-ripe", "flag", likeliest, "≥", 1)]
        odds = _probability(cues.ripeness, ripe)
        return [_Test("ripeness", "not-ripe", "probability", odds, "≥", self.policy.min_ripe)]


def _probability(odds: Values, levels: slice | Flags) -> Values:
    # Rounded, so that 0.7 + 0.1 reaches 0.8.
    return _if_known(odds, _row_sums(odds[:, levels]).round(9))


def _if_known(odds: Values, values: ArrayLike) -> Values:
    return np.where(_row_sums(odds) > 0, values, np.nan)


def _row_sums(odds: Values) -> Values:
    """Many times quicker than `sum(axis=1)`, for rows this short."""
    return np.asarray(sum(odds.T, np.zeros(len(odds))))
