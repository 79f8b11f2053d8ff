"""A finished thinning plan, and what it does to the crowded clusters."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from punnet.core.errors import Problem
from punnet.core.settings.thinning import Thinning
from punnet.decision.thinning.outlines import Floats
from punnet.decision.thinning.priorities import TERMS
from punnet.platform.photos.masks import Source

MEASURES = {"contact": "Contact ratio CR", "spacing": "Least spacing L_min", "density": "Density D"}
RISKS = tuple(f"{term}_risk" for term in TERMS)
# Two of a project's photos may share a name, and two new files may be one photo.
PHOTO = ["photo", "photo_id"]


@dataclass(frozen=True)
class ThinResult:
    """`table` has a row per fruit, and `clusters` one per cluster, the most urgent first.

    `control` has the phenotypes of the `thinnable` clusters after as many removals at random,
    several draws each. `bounds` is the (2, 3) range that each risk was normalised to. `unboxed`
    photos had nothing to plan for. `basis` tells later whether the plan still holds.
    """

    table: pd.DataFrame
    clusters: pd.DataFrame
    control: pd.DataFrame
    rules: Thinning
    bounds: Floats
    ranked_among: int
    photos: int
    sources: dict[int, Source]
    run: int | None = None
    queued: int = 0
    problems: list[Problem] = field(default_factory=list)
    unboxed: int = 0
    unfamiliar: int = 0
    basis: dict[str, Any] | None = None

    @property
    def thinnable(self) -> pd.DataFrame:
        """The clusters that miss a target and are large enough to thin, unless left for later."""
        own = self.clusters
        return own[(own["crowded"] == 1) & (own["cap"] > 0) & (own["later"] == 0)]

    def samples(self, measure: str) -> dict[str, pd.Series]:
        """One of `MEASURES` over the thinnable clusters: before, after and at random."""
        own = {when: self.thinnable[f"{measure}_{when}"] for when in ("before", "after")}
        return {when: v.dropna() for when, v in (own | {"random": self.control[measure]}).items()}

    def summary(self) -> dict[str, Any]:
        """Counts and medians, as JSON. A change is a share of the median before."""
        thinnable, clusters = self.thinnable, self.clusters
        return {
            "unfamiliar": self.unfamiliar,
            "method": self.rules.method,
            "run": self.run,
            "photos": self.photos,
            "fruit": len(self.table),
            "remove": int(self.table["remove"].sum()),
            "clusters": len(self.clusters),
            "thinned": int((clusters["removed"] > 0).sum()),
            **{k: int(clusters[k].sum()) for k in ("later", "largest_removed", "ripe_removed")},
            "crowded": len(thinnable),
            "short": int((thinnable["meets_targets"] == 0).sum()),
            "short_at_random": _number(len(thinnable) * (1 - self.control["meets"].mean())),
            "too_small": int(((clusters["crowded"] == 1) & (clusters["cap"] == 0)).sum()),
            "inexact": int((self.clusters["exact"] == 0).sum()),
            "uncertain": int(self.table["uncertain"].notna().sum()),
            "queued": self.queued,
            "outlines": {str(k): int(n) for k, n in self.table["outline"].value_counts().items()},
            "left_out": {t: int(self.clusters[f"{t}_risk"].isna().sum()) for t in TERMS[1:]},
            "medians": {measure: self._medians(measure) for measure in MEASURES},
            "bounds": {t: list(map(_number, b)) for t, b in zip(TERMS, self.bounds.T, strict=True)},
            "settings": self.rules.model_dump(mode="json"),
            "problems": [asdict(problem) for problem in self.problems],
        }

    def notes(self) -> list[str]:
        """What the plan left out or had to do without, in sentences."""
        notes = []
        if self.unfamiliar:
            notes.append(
                "Photos unlike what the models learnt from, where fruit may be missed or graded"
                f" wrongly: {self.unfamiliar:,} of {self.photos:,}."
            )
        if later := int(self.clusters["later"].sum()):
            notes.append(
                f"Only the most urgent clusters are thinned ({self.rules.clusters} of those that"
                f" need it). Left for later: {later:,}."
            )
        if ellipses := int(
            (self.table["outline"] == "ellipse")[self.table["cluster"].notna()].sum()
        ):
            notes.append(f"Ellipses stand in for the masks of {ellipses:,} clustered fruit.")
        for term, lack in (("shape", "no usable mask"), ("ripeness", "no ripeness grade")):
            if count := int(self.clusters[f"{term}_risk"].isna().sum()):
                some = f"takes its middle value in {count:,} of {len(self.clusters):,} clusters"
                how = "is left out" if count == len(self.clusters) else some
                notes.append(f"The {term} term {how}: {lack}.")
        if count := int((self.clusters["exact"] == 0).sum()):
            notes.append(f"Clusters too large to try every choice of fruit in: {count:,}.")
        if self.unboxed:
            notes.append(f"Photos left out because they have no boxes yet: {self.unboxed:,}.")
        return notes

    def _medians(self, measure: str) -> dict[str, float | None]:
        medians = {
            when: float(own.astype(float).median()) for when, own in self.samples(measure).items()
        }
        before = medians["before"] or math.nan
        medians["change"] = medians["after"] / before - 1
        medians["random_change"] = medians["random"] / before - 1
        return {name: _number(value) for name, value in medians.items()}


def _number(value: float) -> float | None:
    return None if math.isnan(value) else round(float(value), 4)
