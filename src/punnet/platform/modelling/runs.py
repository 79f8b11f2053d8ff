"""Scoring runs: the current models' predictions, judged by the gate and stored.

These are the models' word alone. `scores/pick_list.py` adds what people have said.
"""

import json
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from punnet.core.boxes import Box
from punnet.core.errors import Problem
from punnet.core.images import DECODER_VERSION
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.core.scored import DETECTOR, ScoredPhoto, Trust, attributes_graded
from punnet.db.people_said import known_photos
from punnet.db.predictions import Guess, add_predictions
from punnet.db.scorings import add_run
from punnet.db.sql import next_id
from punnet.db.tables import predictions, run_photos, runs
from punnet.decision.harvest.cues import Cues
from punnet.decision.harvest.gate import HarvestGate, Verdict
from punnet.decision.pick_list import NOT_A_FRUIT, match_known
from punnet.platform.modelling.registry import Model, Registry
from punnet.platform.modelling.scorers import (
    cluster_scorer,
    local_scorer,
    models_to_score_with,
    scoring_device,
)
from punnet.platform.workspace import Workspace
from punnet.scoring.zoom import FolderZooms, fixed_zoom

if TYPE_CHECKING:
    from punnet.scoring.cluster import ClusterScorer
    from punnet.scoring.scorer import Scorer

_BASIS = select(runs.c.id, runs.c.models, runs.c.settings["detection"], runs.c.settings["decoder"])
_RECORDED = select(run_photos.c.photo_id).where(
    run_photos.c.run_id == bindparam("run"),
    run_photos.c.photo_id.in_(bindparam("photos", expanding=True)),
)


@dataclass(slots=True)
class Prediction:
    """A stored prediction. `fruit_id` is the known fruit that it matches, if any."""

    id: int
    xyxy: Box
    confidence: float
    probabilities: dict[str, dict[str, float]]
    verdict: Verdict
    fruit_id: int | None


class Guessed(NamedTuple):
    """All that the models say of a photo of `area` pixels, or of a crop for None."""

    photo_id: int
    area: int | None
    guesses: list[Guess]
    trust: Trust = Trust()


def guesses_of(photo: ScoredPhoto) -> list[Guess]:
    said = zip(photo.xyxy.tolist(), photo.sureness(), photo.odds(), strict=True)
    return [Guess(0, tuple(box), sure, odds) for box, sure, odds in said]


def judge(db: Connection, gate: HarvestGate, photos: Sequence[Guessed]) -> list[list[Prediction]]:
    """Put each photo's guesses through the gate, and match them to the fruit known now."""
    if not photos:
        return []
    verdicts = iter(gate.verdicts(Cues.joined([_cues(gate, photo) for photo in photos])))
    known = known_photos(db, [photo.photo_id for photo in photos])
    judged = []
    for photo in photos:
        found = [Prediction(*guess, next(verdicts), None) for guess in photo.guesses]
        pairs = match_known([one.xyxy for one in found], known[photo.photo_id].fruit)
        for one, fruit in ((found[index], fruit) for index, fruit in pairs.items()):
            one.fruit_id = fruit.id
            if fruit.state == "rejected":
                reasons = (NOT_A_FRUIT, *one.verdict.reasons)
                one.verdict = replace(one.verdict, safe=False, reasons=reasons)
        judged.append(found)
    return judged


class ScoringRun:
    """One use of the current models under one policy, on about `photos` photos.

    They are loaded when the first photo is scored. With `ray`, they run on the cluster at that
    address. A run on `crops` has no detector. The gate is that of the `site`.
    """

    def __init__(
        self,
        space: Workspace,
        policy: str | None = None,
        photos: int = 0,
        ray: str | None = None,
        crops: bool = False,
        site: str | None = None,
    ) -> None:
        self._space, self._ray, self.photos, self.crops = space, ray, photos, crops
        settings, self.models = space.settings, models_to_score_with(space, crops)
        self.gate = gate = space.gate_at(site, policy)
        self.graded = attributes_graded({name: model.card for name, model in self.models.items()})
        self.policy = policy or settings.gate.policy
        self.zooms = FolderZooms()
        self._basis = _basis(space, self.models)
        self.model_ids, detection, decoder = self._basis
        used = settings.model_dump(mode="json", include={"gate", "review"})
        used |= {"detection": detection, "decoder": decoder, "thresholds": gate.policy.model_dump()}
        with space.db.write() as db:
            self.id = add_run(db, self.model_ids, self.policy, used)

    def score(
        self,
        paths: Iterable[Path],
        on_progress: OnProgress = quietly,
        names: Mapping[Path, str] | None = None,
    ) -> Iterator[ScoredPhoto | Problem]:
        """One result for each path, in order, at the zoom that suits its `folder`.

        The first call tells `on_progress` if a GPU is used, or has failed its self-test.
        """
        if not (self._ray or "_scorer" in vars(self)):
            device = scoring_device(self._space, self.photos)
            if device.refused or device.name != "cpu":
                on_progress(Progress(device.reason))
        if not (search := self._scorer.zoom_search):
            return self._scorer.score(paths)
        placed = ((self.folder(path, (names or {}).get(path)), path) for path in paths)
        return self.zooms.score(placed, self._scorer.score, search)

    def folder(self, path: Path, name: str | None) -> Hashable:
        """The project files its own copies by hash, so only names tell which belong together."""
        if not path.is_relative_to(self._space.folder / "photos"):
            return path.parent
        return name.rpartition("/")[0] if name else path

    def alike(self, db: Connection) -> list[int]:
        """The runs whose predictions would be ours."""
        return [row.id for row in db.execute(_BASIS) if row[1:] == self._basis]

    def record(self, db: Connection, photo_id: int, photo: ScoredPhoto) -> list[Prediction]:
        area = photo.frame.width * photo.frame.height
        return self.record_all(db, [Guessed(photo_id, area, guesses_of(photo), photo.trust)])[0]

    def record_all(self, db: Connection, photos: Sequence[Guessed]) -> list[list[Prediction]]:
        """Store photos' predictions. A photo's second copy in one run is judged, not stored."""
        ids = [photo.photo_id for photo in photos]
        before = set(db.scalars(_RECORDED, {"run": self.id, "photos": ids}))
        judged = judge(db, self.gate, photos)
        first: dict[int, list[Prediction]] = {}
        for photo_id, found in zip(ids, judged, strict=True):
            if photo_id not in before:
                first.setdefault(photo_id, found)
        rows: list[tuple[Any, ...]] = []
        start = next_id(db, predictions)
        for photo_id, found in first.items():
            for one in found:
                one.id = start + len(rows)
                said = json.dumps(one.probabilities), json.dumps(one.verdict.reasons)
                rows.append(
                    (one.id, self.id, photo_id, one.fruit_id, *one.xyxy, one.confidence, *said)
                )
        trust = {one.photo_id: one.trust for one in photos if one.photo_id in first}
        add_predictions(db, self.id, trust, rows)
        return judged

    @cached_property
    def _scorer(self) -> "Scorer | ClusterScorer":
        if self._ray:
            return cluster_scorer(self._space, self.models, self._ray)
        return local_scorer(self._space, self.models, self.photos)


def is_current(space: Workspace, run: int) -> bool:
    """Whether the models in use would predict what this run did."""
    models = Registry(space).scoring()
    with space.db.read() as db:
        stored = db.execute(_BASIS.where(runs.c.id == run)).one()
    if DETECTOR not in stored.models:
        models.pop(DETECTOR, None)
    return stored[1:] == _basis(space, models)


def photos_scored_by(db: Connection, models: dict[str, int]) -> set[int]:
    """The photos that some run has scored with exactly these model ids, and today's decoder."""
    rows = db.execute(_BASIS)
    same = [run for run, used, _, decoder in rows if (used, decoder) == (models, DECODER_VERSION)]
    return set(db.scalars(select(run_photos.c.photo_id).where(run_photos.c.run_id.in_(same))))


def _basis(
    space: Workspace, models: Mapping[str, Model]
) -> tuple[dict[str, int], dict[str, Any], int]:
    """All that predictions depend on: model ids, detection settings and the decoder's version."""
    asked, detection = space.settings.detection, {}
    if detector := models.get(DETECTOR):
        # With no zoom set, each folder's is found, and is recorded with its photos.
        detection = detector.card.in_force(asked)._asdict() | {"zoom": fixed_zoom(asked)}
    return {name: model.id for name, model in models.items()}, detection, DECODER_VERSION


def _cues(gate: HarvestGate, photo: Guessed) -> Cues:
    _, boxes, sureness, odds = zip(*photo.guesses, strict=True) if photo.guesses else [()] * 4
    return Cues.of_photo(gate.settings, boxes, None, photo.area, odds, sureness)
