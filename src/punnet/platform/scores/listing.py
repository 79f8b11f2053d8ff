"""A run's stored predictions, judged again under any policy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from punnet.core.errors import PunnetError
from punnet.core.labelled import HELD_OUT
from punnet.core.schema import OCCLUSION
from punnet.core.scored import DETECTOR
from punnet.core.settings.gate import CERTIFIED
from punnet.db.predictions import likeliest, stored_guesses
from punnet.db.scorings import listed_photos, newest_scorings, scoring
from punnet.decision.harvest.cues import Cues
from punnet.decision.harvest.gate import HarvestGate
from punnet.platform.modelling.registry import Registry
from punnet.platform.modelling.runs import Guessed, Prediction, judge
from punnet.platform.modelling.scorers import gate_for
from punnet.platform.views.table import identity, judged
from punnet.platform.workspace import Workspace

_READ_AT_ONCE = 100


@dataclass(frozen=True, slots=True)
class ScoredRun:
    """One that is not `finished` is still going, or was cut short."""

    id: int
    created: float
    policy: str
    models: dict[str, int]
    source: str
    finished: bool
    photos: int


@dataclass(frozen=True, slots=True)
class ListedPhoto:
    """`day` is when it was taken, as 2026-07-31, and empty if the file doesn't say."""

    position: int
    id: int
    name: str
    width: int
    height: int
    day: str
    held_out: bool
    found: list[Prediction]
    cues: Cues

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    def rows(self) -> list[dict[str, Any]]:
        """Its part of the table."""
        return [
            identity(self.name, one.xyxy, one.fruit_id)
            | {"confidence": one.confidence}
            | judged(likeliest(one.probabilities), one.verdict)
            for one in self.found
        ]


@dataclass(frozen=True, slots=True)
class Listing:
    """The photos that `run` had when this was opened, under `policy`."""

    space: Workspace
    run: ScoredRun
    policy: str
    gate: HarvestGate

    def photos(self, positions: Sequence[int]) -> Iterator[ListedPhoto]:
        for start in range(0, len(positions), _READ_AT_ONCE):
            with self.space.db.read() as db:
                rows = listed_photos(db, self.run.id, positions[start : start + _READ_AT_ONCE])
                stored = stored_guesses(db, [(row.photo_id, row.predicted_by) for row in rows])
                guessed = [
                    Guessed(r.photo_id, r.width * r.height, stored[r.photo_id, r.predicted_by])
                    for r in rows
                ]
                verdicts = judge(db, self.gate, guessed)
            for row, own in zip(rows, verdicts, strict=True):
                about = row.position, row.photo_id, row.name, row.width, row.height
                day = (row.captured or "").partition("T")[0]
                yield ListedPhoto(*about, day, row.split in HELD_OUT, *own)


def stored_run(space: Workspace, run: int | None) -> ScoredRun:
    """The newest for None."""
    with space.db.read() as db:
        row = next(iter(newest_scorings(db, 1)), None) if run is None else scoring(db, run)
    if row is None and run is None:
        raise PunnetError("Nothing has been scored yet. Run `punnet score`.")
    if row is None:
        raise PunnetError(f"There is no scoring run {run}. `punnet scores` lists them.")
    return ScoredRun(**row._asdict())


def open_listing(space: Workspace, run: int | None, policy: str | None) -> Listing:
    """Without `policy`, under the one that the run was asked for."""
    found, registry = stored_run(space, run), Registry(space)
    policy = policy or found.policy
    models = {m.card.component: m for m in registry.all() if m.id in found.models.values()}
    gate = gate_for(space, models, policy)
    if policy == CERTIFIED:
        in_use = {name: model.id for name, model in registry.current().items()}
        if any(in_use.get(name) != found.models.get(name) for name in (DETECTOR, OCCLUSION)):
            raise PunnetError(
                f"The certificate is about other models than those of run {found.id}."
                " Choose another policy, or score the photos again."
            )
    return Listing(space, found, policy, gate)
