"""Gets photos ready for the detector: each at its site's zoom, in tiles, and the pool's boxed."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from time import monotonic

from punnet.core.labelled import DEFAULT_SITE, Dataset, LabelledPhoto
from punnet.core.progress import OnProgress
from punnet.core.scored import ModelCard
from punnet.core.settings import Settings
from punnet.scoring.runtime import read_card
from punnet.scoring.zoom import find_zoom
from punnet.training.detectors.plan import goes_on_from, plan_detector
from punnet.training.detectors.teachers import Boxed, Teachers
from punnet.training.loop.fit import TrainingRun
from punnet.training.loop.plan import Plan
from punnet.training.samples.tiling import MIN_EMPTY_TILES, Framing, as_tiles, choose_tile

_TILING_SHARE = 0.15
_ALWAYS_CUT = 10


class Course:
    """One cycle's work towards a detector. `cut` comes first, then perhaps `box`, then `plan`."""

    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        previous: Path | None,
        site: str | None,
        cache: Path,
        on_progress: OnProgress,
    ) -> None:
        self._dataset, self._settings, self._previous = dataset, settings, previous
        self._site, self._cache, self._say = site, cache, on_progress
        # An adapted detector goes on seeing photos at the size and in the tiles that it is used to.
        self._adapted = (
            previous if site and previous and goes_on_from(previous, settings.training) else None
        )
        self._photos = [photo for photo in dataset.split("train") if photo.complete]
        self._framing, self._boxed = Framing(None), Boxed()
        self._notes: list[str] = []

    def cut(self, until: float) -> None:
        """Cut the labelled photos into tiles where that is needed, by that reading of the clock."""
        zooms, tile = self._zooms(), self._settings.detection.tile
        if tile is None and self._adapted:
            tile = read_card(self._adapted).tile
        elif tile is None:
            tile = choose_tile([photo for photo in self._photos if photo.site not in zooms])
        self._framing = Framing(tile or None)
        if zooms and self._previous:
            self._framing = Framing(tile or None, zooms, read_card(self._previous).input_size)
        # However late it is, a project's or a site's few labels are not left out.
        ordered = sorted(self._photos, key=lambda photo: photo.site != self._site)
        self._photos, left_out = [], 0
        for part, by in (ordered[:_ALWAYS_CUT], math.inf), (ordered[_ALWAYS_CUT:], until):
            tiles, lost = as_tiles(part, self._framing, self._cache, by, self._say)
            self._photos, left_out = self._photos + tiles, left_out + lost
        if tile:
            self._notes += [
                f"The fruit are small, so large photos are seen in tiles of {tile} pixels."
            ]
        for site, zoom in zooms.items():
            self._notes += [
                f"Photos of {site} are learnt at a zoom of {zoom:.2g}, as they are scored."
            ]
        if left_out:
            self._notes += [f"Left out {left_out} photos that were unreadable or not cut in time."]

    def box(
        self, pool: Sequence[LabelledPhoto], most: int, work: Path, seconds: float, seed: int
    ) -> list[LabelledPhoto]:
        """Have the teachers box `most` photos or tiles. Gives them with their likely fruit."""
        if any(map(self._framing.side, pool)):
            pool = pool[: math.ceil(most / MIN_EMPTY_TILES)]
        until, each = monotonic() + seconds * _TILING_SHARE, math.ceil(most / max(1, len(pool)))
        tiles, _ = as_tiles(pool, self._framing, self._cache, until, self._say, each)
        teachers = Teachers(self._settings, work, self._cache, seed, self._say)
        self._boxed = teachers.box(self._photos, tiles[:most], seconds, self._adapted)
        self._notes += self._boxed.notes
        if self._boxed.photos:
            self._notes += [f"It also learnt from {len(self._boxed.photos)} unlabelled pictures."]
        return self._boxed.likely()

    def plan(self, device: str) -> Plan:
        """Raises PunnetError when `train` has too few boxes on complete photos."""
        dataset, pool = replace(self._dataset, photos=tuple(self._photos)), self._boxed.photos
        given = (self._settings.training, self._previous, self._cache, device)
        plan = plan_detector(dataset, *given, pool=pool, site=self._site)

        def train(run: TrainingRun) -> ModelCard:
            card = plan.train(run)
            card.tile = self._framing.tile
            card.recipe |= {"pool_photos": len(pool)}
            if self._site or self._framing.zooms:
                card.recipe |= {"site": self._site, "zooms": self._framing.zooms}
            if pool:
                self._boxed.write(run.folder)
            return card

        return replace(plan, train=train, notes=(*plan.notes, *self._notes))

    def _zooms(self) -> dict[str, float]:
        """The sites that the last detector is shown closer than usual.

        Where that is all of them and it isn't adapted, the labels set a new usual.
        """
        sites = {photo.site for photo in self._photos}
        if not self._previous or (len(sites) < 2 and not self._adapted):
            return {}
        zooms = {}
        for site in sorted(sites - ({DEFAULT_SITE} - {self._site})):
            paths = [photo.path for photo in self._dataset.split("train") if photo.site == site]
            if (zoom := find_zoom(self._previous, self._settings.detection, paths)) > 1:
                zooms[site] = zoom
        return zooms if self._adapted or len(zooms) < len(sites) else {}
