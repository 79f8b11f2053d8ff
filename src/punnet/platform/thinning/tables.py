"""Gathers photos' plans into a table of fruit and a table of clusters, and ranks the clusters."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from punnet.core.schema import RIPENESS
from punnet.core.settings.thinning import Thinning
from punnet.decision.thinning.outlines import Floats
from punnet.decision.thinning.plan import ClusterPlan, Phenotype, PhotoPlan
from punnet.decision.thinning.priorities import (
    TERMS,
    cluster_scores,
    left_for_later,
    letters,
    ranks,
    robust_bounds,
)
from punnet.decision.thinning.shape import SHAPE_COLUMNS
from punnet.platform.photos.masks import Source
from punnet.platform.thinning.inputs import PlanInput
from punnet.platform.thinning.result import MEASURES, PHOTO, RISKS, ThinResult
from punnet.platform.views.table import IDENTITY, identity

_RANKS = ("cluster_rank", "letter", "global_rank", "cluster_score", "later")
_KEY = [*PHOTO, "cluster"]
_FRUIT = (
    *(*IDENTITY, "cluster", "cluster_rank", "fruit_rank", "remove"),
    *("letter", "global_rank", "cluster_score", "fruit_score", "terms", "outline"),
    *("choice", "group", "chosen_by", "uncertain", RIPENESS, "confidence"),
    *("x", "y", "diameter", "spacing", "tightness", *SHAPE_COLUMNS, "prediction", "photo_id"),
    *("source", "value", "later"),
)
_CLUSTERS = (
    *(
        "photo",
        "cluster",
        *_RANKS[:-1],
        "fruit",
        "removed",
        "cap",
        "crowded",
        "meets_targets",
        "exact",
    ),
    *(f"{measure}_{when}" for measure in MEASURES for when in ("before", "after")),
    *("density_in_place", *RISKS, "terms", "corners", "photo_id"),
    *("later", "largest_removed", "ripe_removed"),
)
_WHOLE = ("fruit_id", "cluster", "cluster_rank", "fruit_rank", "global_rank", "prediction")
_NONE = np.empty((0, 1 + len(RISKS)))
_RANDOM_DRAWS = 10
# Rows are packed into columns this often, which takes a tenth of the memory.
_ROWS_AT_ONCE = 20_000


class _Rows:
    def __init__(self, columns: Iterable[str]) -> None:
        self._columns = [name for name in columns if name not in _RANKS]
        self._waiting: list[dict[str, Any]] = []
        self._packed: list[pd.DataFrame] = []

    def add(self, rows: Iterable[dict[str, Any]]) -> None:
        self._waiting += rows
        if len(self._waiting) > _ROWS_AT_ONCE:
            self._pack()

    def frame(self) -> pd.DataFrame:
        if self._waiting or not self._packed:
            self._pack()
        return pd.concat(self._packed, ignore_index=True)

    def _pack(self) -> None:
        frame = pd.DataFrame(self._waiting, columns=self._columns)
        self._packed.append(frame.astype({name: "Int64" for name in _WHOLE if name in frame}))
        self._waiting = []


class Tables:
    def __init__(self, rules: Thinning) -> None:
        self._rules = rules
        self._fruit, self._clusters = _Rows(_FRUIT), _Rows(_CLUSTERS)
        self._postponed = _Rows(_CLUSTERS)  # each cluster as it is if it is left for later
        self._control = _Rows((*Phenotype._fields, "contact_before", *_KEY))
        self._sources: dict[int, Source] = {}
        self._photos = 0

    def add(self, photo: PlanInput, plan: PhotoPlan, uncertain: dict[int, list[str]]) -> None:
        self._photos += 1
        self._sources[photo.photo_id] = photo.source
        rows = [_fruit_row(photo, plan, i, uncertain.get(i, [])) for i in range(len(plan.fruit))]
        random = np.random.default_rng(int(photo.source.key[:8], 16))
        for number, cluster in enumerate(plan.clusters, 1):
            terms = ";".join(np.compress(~np.isnan(cluster.risks), TERMS))
            shared: dict[str, Any] = {"cluster": number, "terms": terms}
            own = {"fruit_rank": ranks(cluster.scores), "fruit_score": cluster.scores}
            own |= {"remove": cluster.removed.astype(int), "spacing": cluster.spacing}
            own |= {"tightness": cluster.tightness, "value": cluster.worth.values}
            for place, index in enumerate(cluster.members):
                rows[index] |= shared | {name: values[place] for name, values in own.items()}
            shared |= {"photo": photo.name, "photo_id": photo.photo_id}
            self._clusters.add([shared | _cluster_row(cluster)])
            self._postponed.add([shared | _cluster_row(plan.postponed(cluster))])
            if cluster.cap and not cluster.before.meets:
                draws = (plan.at_random(cluster, random)._asdict() for _ in range(_RANDOM_DRAWS))
                shared["contact_before"] = cluster.before.contact
                self._control.add(draw | shared for draw in draws)
        self._fruit.add(rows)

    def result(self, among: tuple[Floats, Floats] = (_NONE, _NONE)) -> ThinResult:
        """`among` has the clusters before and after these, to share bounds and ranks.

        Each is a row: above 0 if it wants a removal, and then its risks.
        """
        clusters = self._clusters.frame()
        these = clusters[["removed", *RISKS]].to_numpy(float)
        everyone = np.concatenate([among[0], these, among[1]])
        own = slice(len(among[0]), len(among[0]) + len(these))
        bounds = robust_bounds(everyone[:, 1:], self._rules)
        scores = cluster_scores(everyone[:, 1:], bounds, self._rules)
        later = left_for_later(scores, everyone[:, 0] > 0, self._rules)[own]
        if later.any():
            clusters = pd.concat([clusters[~later], self._postponed.frame()[later]]).sort_index()
        clusters["later"] = later.astype(int)
        clusters["cluster_score"] = scores[own]
        clusters["global_rank"] = ranks(scores)[own]
        clusters["cluster_rank"] = clusters.groupby(PHOTO)["global_rank"].rank().astype(int)
        clusters["letter"] = clusters["cluster_rank"].map(letters)
        table = self._fruit.frame().merge(clusters[[*_KEY, *_RANKS]], how="left", on=_KEY)
        table.loc[(table["later"] == 1) & (table["choice"] != "remove"), "remove"] = 0
        whole = dict.fromkeys((*_WHOLE, "later"), "Int64")
        return ThinResult(
            table=table[list(_FRUIT)].astype(whole).round(4),
            clusters=clusters[list(_CLUSTERS)].sort_values("global_rank", ignore_index=True),
            control=self._control.frame().merge(clusters.loc[~later, _KEY]),
            rules=self._rules,
            bounds=bounds,
            ranked_among=len(everyone),
            photos=self._photos,
            sources=self._sources,
        )


def _fruit_row(photo: PlanInput, plan: PhotoPlan, index: int, doubts: list[str]) -> dict[str, Any]:
    one, outline = photo.candidates[index], plan.outlines[index]
    authors = dict.fromkeys(chosen.author for chosen in one.choices.values())
    return identity(photo.name, one.xyxy, one.fruit_id) | {
        "remove": int(bool(one.chosen("remove"))),
        "outline": one.outline,
        "choice": {True: "remove", False: "keep"}.get(one.chosen("remove")),
        "group": one.chosen("cluster"),
        "chosen_by": ", ".join(authors) or None,
        "uncertain": ";".join(doubts) or None,
        RIPENESS: one.grades.get(RIPENESS),
        "confidence": one.guess and one.guess.confidence,
        "x": outline.centre[0],
        "y": outline.centre[1],
        "diameter": outline.diameter,
        **dict(zip(SHAPE_COLUMNS, plan.shapes[index], strict=True)),
        "prediction": (one.guess and one.guess.id) or None,
        "photo_id": photo.photo_id,
        "source": "person" if one.by_person or one.choices else "model",
    }


def _cluster_row(cluster: ClusterPlan) -> dict[str, Any]:
    phenotypes = {"before": cluster.before, "after": cluster.after}
    largest, _, likeness = cluster.worth.leaders(np.ones(len(cluster.members), bool))
    return {
        "fruit": len(cluster.members),
        "removed": int(cluster.removed.sum()),
        "largest_removed": int(cluster.removed[largest] and likeness < 1),
        "ripe_removed": int((cluster.removed & cluster.worth.ripe).sum()),
        "cap": cluster.cap,
        "crowded": int(not cluster.before.meets),
        "meets_targets": int(cluster.after.meets),
        "exact": int(cluster.exact),
        **{f"{m}_{when}": getattr(own, m) for m in MEASURES for when, own in phenotypes.items()},
        "density_in_place": cluster.density_in_place,
        **dict(zip(RISKS, cluster.risks, strict=True)),
        "corners": " ".join(f"{x:.1f},{y:.1f}" for x, y in cluster.corners),
    }
