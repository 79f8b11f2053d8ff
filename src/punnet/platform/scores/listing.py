"""A run's photos and fruit, decided afresh under any policy, as one viewer may see them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from more_itertools import sliced
from sqlalchemy import Connection, select

from punnet.core.boxes import Box
from punnet.core.errors import Problem, PunnetError
from punnet.core.review_reasons import UNFAMILIAR
from punnet.core.schema import OCCLUSION
from punnet.core.scored import DETECTOR
from punnet.core.settings.gate import CERTIFIED
from punnet.db.predictions import stored_guesses
from punnet.db.scorings import (
    listed_photos,
    newest_scorings,
    scoring,
    stored_trust,
    unfamiliar_in,
    unused_inputs,
)
from punnet.db.sites import checked_photos, sites_of_run
from punnet.db.sql import among
from punnet.db.tables import check_photos, fruit
from punnet.db.visibility import Viewer
from punnet.decision.harvest.gate import HarvestGate
from punnet.decision.tracking.census import Tracked
from punnet.platform.modelling.registry import Registry
from punnet.platform.modelling.runs import Guessed, is_current
from punnet.platform.scores.pick_list import DecidedFruit, PickList, pick_lists
from punnet.platform.scores.walks.recount import Recount, recount
from punnet.platform.views.table import identity, judged
from punnet.platform.workspace import Workspace

_READ_AT_ONCE = 100
_UNFINISHED = "Unfinished: this run is still going or was cut short, so photos may be missing."
_OUT_OF_DATE = (
    "Out of date: the models, their settings or how photos are read changed after this run."
    " Score the photos again."
)


@dataclass(frozen=True, slots=True)
class ScoredRun:
    """One that is not `finished` is still going, or was cut short.

    `unused` counts the files and folders that it could not score. Its `site` is that of its
    first photo.
    """

    id: int
    created: float
    policy: str
    models: dict[str, int]
    source: str
    finished: bool
    photos: int
    unused: int
    site: str | None
    name: str

    @property
    def of_crops(self) -> bool:
        return DETECTOR not in self.models


@dataclass(frozen=True, slots=True)
class ListedPhoto:
    """`day` is when it was taken, as 2026-07-31, as far as its file tells. It may be empty.

    `zoom` and `unfamiliar` are as in `Trust`. A frame of a walk has only the fruit that are counted
    in it, with their `tracks`, and the boxes of those counted `elsewhere`. A video's has its
    `second`.
    """

    position: int
    id: int
    name: str
    width: int
    height: int
    day: str
    fruit: list[DecidedFruit]
    zoom: float
    unfamiliar: bool | None
    second: float | None = None
    tracks: Sequence[Tracked | None] = ()
    elsewhere: Sequence[Box] = ()

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    def rows(self, shared: dict[str, str]) -> list[dict[str, Any]]:
        """Its part of the table. Every row also gets the cells in `shared`."""
        own = {UNFAMILIAR: None if self.unfamiliar is None else int(self.unfamiliar), **shared}
        name = self.name if self.second is None else self.folder
        rows = [
            identity(name, one.xyxy, one.fruit_id)
            | judged(one.grades, one)
            | {"confidence": one.confidence, "source": one.source, **own}
            for one in self.fruit
        ]
        for row, one in zip(rows, self.tracks, strict=False):
            row.update(time=self.second, track=one and one.track, views=one and one.views)
        return rows


@dataclass(frozen=True)
class Listing:
    """The photos that `run` had when this was opened, under `policy`.

    A `viewer` is somebody at a page, who may be handed blind work. Without one, nothing is hidden.
    """

    space: Workspace
    run: ScoredRun
    policy: str
    gate: HarvestGate
    viewer: Viewer | None = None

    @cached_property
    def recount(self) -> Recount:
        with self.space.db.read() as db:
            return recount(db, self.run.id)

    def photos(self, positions: Sequence[int]) -> Iterator[tuple[ListedPhoto, PickList]]:
        """Each as the viewer may see it, and its whole pick list."""
        for part in sliced(positions, _READ_AT_ONCE):
            with self.space.db.read() as db:
                rows = listed_photos(db, self.run.id, part)
                keys = [(row.photo_id, row.predicted_by) for row in rows]
                stored, trust = stored_guesses(db, keys), stored_trust(db, keys)
                areas = [None if self.run.of_crops else row.width * row.height for row in rows]
                guessed = [
                    Guessed(key[0], area, stored[key], trust[key])
                    for key, area in zip(keys, areas, strict=True)
                ]
                lists = pick_lists(db, self.gate, guessed, self.run.models)
                withheld = self.withheld(db, [row.photo_id for row in rows])
            for row, own in zip(rows, lists, strict=True):
                about = row.position, row.photo_id, row.name, row.width, row.height
                zoom, _, unfamiliar = trust[row.photo_id, row.predicted_by]
                walked: dict[str, Any] = {}
                if view := row.view and self.recount.view(row):
                    own, tracks = view.counted(own)
                    others = [one.xyxy for one in view.fruit if not one.here]
                    walked = {"second": view.second, "tracks": tracks, "elsewhere": others}
                found = own.without(withheld), zoom, unfamiliar
                yield ListedPhoto(*about, row.day, *found, **walked), own

    def withheld(self, db: Connection, photo_ids: Sequence[int]) -> set[int]:
        """The fruit of these photos whose grades and decision could sway a blind answer."""
        if self.viewer is None or not photo_ids:
            return set()
        own = among(fruit.c.photo_id, photo_ids)
        return self.viewer.unaided(db, own) | self.viewer.withheld(db, own).keys()

    def checked(self, db: Connection) -> list[int]:
        """The run's unfamiliar photos whose site people have checked."""
        if db.scalar(select(check_photos.c.run_id).limit(1)) is None:  # spares a pass over the run
            return []
        return sorted(checked_photos(db, unfamiliar_in(db, self.run.id), self.run.models))

    def warnings(self) -> list[str]:
        """Why the run may not be what scoring its photos now would give."""
        found = [] if self.run.finished else [_UNFINISHED]
        return found if is_current(self.space, self.run.id) else [*found, _OUT_OF_DATE]

    def problems(self) -> list[Problem]:
        with self.space.db.read() as db:
            return unused_inputs(db, self.run.id)


def stored_run(space: Workspace, run: int | None) -> ScoredRun:
    """The newest for None."""
    with space.db.read() as db:
        row = next(iter(newest_scorings(db, 1)), None) if run is None else scoring(db, run)
    if row is None and run is None:
        raise PunnetError("Nothing has been scored yet. Score some photos first.")
    if row is None:
        raise PunnetError(f"There is no scoring run {run}. Choose one from the list of runs.")
    return ScoredRun(**row._asdict())


def open_listing(
    space: Workspace, run: int | None, policy: str | None, viewer: str | None
) -> Listing:
    """Without `policy`, under the one that the run was asked for."""
    found = stored_run(space, run)
    policy = policy or found.policy
    with space.db.read() as db:
        sites = sites_of_run(db, found.id)
    gate = space.current_gate(policy, *sites)
    if policy == CERTIFIED:
        in_use = {name: model.id for name, model in Registry(space).scoring().items()}
        certified = (OCCLUSION,) if found.of_crops else (DETECTOR, OCCLUSION)
        if any(in_use.get(name) != found.models.get(name) for name in certified):
            raise PunnetError(
                f"The certificate is about other models than those of run {found.id}."
                " Choose another policy, or score the photos again."
            )
    with space.db.read() as db:
        person = None if viewer is None else Viewer.named(db, gate.settings, viewer)
    return Listing(space, found, policy, gate, person)
