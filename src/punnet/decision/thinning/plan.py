"""One photo's thinning plan: its clusters, their phenotypes, and the fruit to remove."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from punnet.core.boxes import Box
from punnet.core.masks import Bitmap
from punnet.core.settings.thinning import Thinning
from punnet.decision.thinning.clusters import find_clusters, gather
from punnet.decision.thinning.density import Layout, Members
from punnet.decision.thinning.outlines import Floats, Outline
from punnet.decision.thinning.priorities import cluster_risks, fruit_scores
from punnet.decision.thinning.removal import Removal, choose_removal, removal_cap
from punnet.decision.thinning.shape import measure_shapes
from punnet.decision.thinning.spacing import Flags, Neighbours
from punnet.decision.thinning.worth import Worth


@dataclass(frozen=True, slots=True)
class Fruitlet:
    """A fruit to plan for. `ripeness` runs from 0 to 1; an `obscured` one's shape can't be seen.

    `remove` and `group` are a person's choices. Fruit that share a `group` are one cluster.
    """

    xyxy: Box
    mask: Bitmap | None = None
    ripeness: float | None = None
    obscured: bool = False
    remove: bool | None = None
    group: str | None = None


class Phenotype(NamedTuple):
    """D, L_min and CR, and whether they meet the targets. L_min is NaN without two fruit."""

    density: float
    spacing: float
    contact: float
    meets: bool


@dataclass(frozen=True, slots=True)
class ClusterPlan:
    """The arrays have a value for each of `members`, and `corners` is the (4, 2) rectangle.

    `after.density` is on a refitted rectangle, and `density_in_place` on the one from before.
    """

    members: Members
    corners: Floats
    cap: int
    before: Phenotype
    after: Phenotype
    density_in_place: float
    risks: tuple[float, float, float]
    spacing: Floats
    tightness: Floats
    scores: Floats
    worth: Worth
    removed: Flags
    exact: bool


class PhotoPlan:
    """`shapes` is (N, 5), as `measure_shapes` gives. Lone fruit are in none of the `clusters`."""

    def __init__(self, fruit: Sequence[Fruitlet], rules: Thinning) -> None:
        self.fruit, self._rules = fruit, rules
        self.outlines = [Outline.of(one.xyxy, one.mask) for one in fruit]
        self.shapes = measure_shapes(self.outlines, rules.shape)
        seen = np.array([not one.obscured for one in fruit], bool) & ~np.isnan(self.shapes[:, -1])
        self._usual_smi = float(np.median(self.shapes[seen, -1])) if seen.any() else np.nan
        self._layout = Layout(self.outlines)
        found = find_clusters(self._layout, rules.clustering)
        labels: dict[int, int | str] = {i: n for n, members in enumerate(found) for i in members}
        labels |= {i: one.group for i, one in enumerate(fruit) if one.group is not None}
        self.clusters = [self._plan(members) for members in gather(labels.items())]

    def at_random(self, cluster: ClusterPlan, rng: np.random.Generator) -> Phenotype:
        """The control: the cluster after as many removals as planned, drawn at random."""
        neighbours = self._neighbours(cluster.members)
        return self._phenotype(cluster.members, neighbours, rng.permutation(cluster.removed))

    def rests_on(self, cluster: ClusterPlan, index: int, otherwise: Fruitlet | None) -> bool:
        """Whether other fruit would go if one were graded `otherwise`, or were not there."""
        fruit = {i: self.fruit[i] for i in cluster.members if i != index}
        members = cluster.members if otherwise else tuple(fruit)
        would_go = set()
        if len(members) > 1:
            changed = [fruit.get(i) or otherwise or self.fruit[i] for i in members]
            removal = self._decide(members, changed, self._neighbours(members))[-1]
            would_go = set(np.compress(removal.removed, members).tolist())
        return would_go != set(np.compress(cluster.removed, cluster.members).tolist())

    def postponed(self, cluster: ClusterPlan) -> ClusterPlan:
        """The cluster if it is left for later, so that only what a person chose goes."""
        chosen = np.array([bool(self.fruit[i].remove) for i in cluster.members])
        untouched = replace(
            cluster, after=cluster.before, density_in_place=cluster.before.density, removed=chosen
        )
        if not chosen.any():
            return untouched
        return self._thinned(untouched, self._neighbours(cluster.members))

    def unaided(self) -> list[int]:
        """The fruit that would go from these clusters if nobody had kept or removed any."""
        going = []
        for members in (cluster.members for cluster in self.clusters):
            fruit = [replace(self.fruit[i], remove=None) for i in members]
            removal = self._decide(members, fruit, self._neighbours(members))[-1]
            going += np.compress(removal.removed, members).tolist()
        return going

    def _plan(self, members: Members) -> ClusterPlan:
        fruit, neighbours = [self.fruit[i] for i in members], self._neighbours(members)
        scores, worth, (removed, exact) = self._decide(members, fruit, neighbours)
        before = self._phenotype(members, neighbours, np.zeros(len(members), bool))
        cluster = ClusterPlan(
            members=members,
            corners=self._layout.rectangle(members).corners,
            cap=removal_cap(len(members), self._rules),
            before=before,
            after=before,
            density_in_place=before.density,
            risks=cluster_risks(*before[:3], *self._qualities(members, fruit), self._rules),
            spacing=neighbours.spacing,
            tightness=neighbours.tightness,
            scores=scores,
            worth=worth,
            removed=removed,
            exact=exact,
        )
        return self._thinned(cluster, neighbours) if removed.any() else cluster

    def _thinned(self, cluster: ClusterPlan, neighbours: Neighbours) -> ClusterPlan:
        members, removed = cluster.members, cluster.removed
        return replace(
            cluster,
            after=self._phenotype(members, neighbours, removed),
            density_in_place=self._layout.density(_staying(members, removed), members),
        )

    def _neighbours(self, members: Members) -> Neighbours:
        chosen = sum(bool(self.fruit[i].remove) for i in members)
        removals = max(removal_cap(len(members), self._rules), chosen)
        own, layout = list(members), self._layout
        return Neighbours(layout.centres[own], layout.diameters[own], self._rules, removals)

    def _decide(
        self, members: Members, fruit: list[Fruitlet], neighbours: Neighbours
    ) -> tuple[Floats, Worth, Removal]:
        ripeness, smi = self._qualities(members, fruit)
        scores = fruit_scores(neighbours.tightness, ripeness, smi, self._rules)
        seen = self._layout.diameters[list(members)]
        # A hidden fruit is at least as wide as its box is long, however little of it shows.
        spans = [one.obscured * max(np.subtract(one.xyxy[2:], one.xyxy[:2])) for one in fruit]
        worth = Worth.of(seen, np.maximum(seen, spans), ripeness, smi / self._usual_smi)
        kept, doomed = (np.array([one.remove is way for one in fruit]) for way in (False, True))
        return scores, worth, choose_removal(neighbours, scores, worth, self._rules, kept, doomed)

    def _qualities(self, members: Members, fruit: list[Fruitlet]) -> tuple[Floats, Floats]:
        """Ripeness and SMI_B. A fruit whose own shape is unknown takes the photo's median."""
        smi = self.shapes[list(members), -1]
        if not (unmeasured := np.isnan(smi)).all():
            smi[unmeasured | [one.obscured for one in fruit]] = self._usual_smi
        return np.array([one.ripeness for one in fruit], np.float64), smi

    def _phenotype(self, members: Members, neighbours: Neighbours, removed: Flags) -> Phenotype:
        crowding = neighbours.measure(removed[None])
        spacing = float(crowding.spacing[0])
        return Phenotype(
            self._layout.density(_staying(members, removed)),
            np.nan if np.isinf(spacing) else spacing,
            float(crowding.contact[0]),
            bool(crowding.meets(self._rules)[0]),
        )


def _staying(members: Members, removed: Flags) -> Members:
    return tuple(index for index, gone in zip(members, removed.tolist(), strict=True) if not gone)
