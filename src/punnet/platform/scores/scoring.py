"""Scores photos from outside the project, from the files to the table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from punnet.core.errors import Problem, PunnetError
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.core.schema import HARVEST
from punnet.formats.table import table_writer
from punnet.platform.modelling.runs import ScoringRun
from punnet.platform.scores.counts import BLOCK_PHOTOS, Tallies
from punnet.platform.scores.listing import Listing, stored_run
from punnet.platform.scores.pictures import Painter
from punnet.platform.scores.sources import check_sources, in_words, name_photos
from punnet.platform.scores.stream import PhotoStream
from punnet.platform.scores.summary import summarise
from punnet.platform.scores.watching import watch
from punnet.platform.views.table import as_table, column_types, judged_columns
from punnet.platform.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

_ROWS_PER_FRAME = 10_000


@dataclass(frozen=True)
class ScoreReport:
    """`models` gives each model's id. Of the `photos`, `skipped` had been scored by them before."""

    run: int
    policy: str
    models: dict[str, int]
    photos: int
    skipped: int
    fruit: int
    harvest: int
    queued: int
    problems: list[Problem]


@dataclass(frozen=True)
class ScoreResult(ScoreReport):
    """`table` has a row per fruit."""

    table: "pd.DataFrame"


@dataclass(frozen=True)
class ScoreRequest:
    """How to score. With `previews`, small copies stand in for originals that will be deleted."""

    space: Workspace
    policy: str | None = None
    overlays: Path | None = None
    ray: str | None = None
    previews: bool = False
    on_progress: OnProgress = quietly

    def once(self, names: Mapping[Path, str], source: str) -> PhotoStream:
        batch = self._begin(source)
        batch.add(names, self.on_progress)
        if not batch.photos:
            first = batch.problems[0]
            raise PunnetError(f"No photo could be read. {first.source}: {first.cause}.")
        batch.close()
        return batch

    def watching(self, sources: Sequence[Path], out: Path, stop: Event) -> ScoreReport:
        check_sources(sources)
        begin, publish = partial(self._begin, in_words(sources)), partial(self.write, out=out)
        batch = watch(sources, self.space.folder, begin, publish, stop, self.on_progress)
        batch.close()
        return self.write(batch, out)

    def write(self, batch: PhotoStream, out: Path) -> ScoreReport:
        """The table comes from the database last, once queued fruit have their ids."""
        tallies = self.tallies(batch)
        write_rows(tallies, out, self.on_progress)
        return report_of(batch, tallies)

    def tallies(self, batch: PhotoStream) -> Tallies:
        run = batch.run
        return Tallies(Listing(self.space, stored_run(self.space, run.id), run.policy, run.gate))

    def _begin(self, source: str) -> PhotoStream:
        run, painter = ScoringRun(self.space, self.policy, ray=self.ray), None
        if self.overlays or self.previews:
            painter = Painter(self.space, self.overlays, self.previews)
        return PhotoStream(self.space, run, source, painter)


def score_photos(
    space: Workspace,
    sources: Sequence[Path],
    policy: str | None,
    overlays: Path | None,
    on_progress: OnProgress,
    ray: str | None = None,
) -> ScoreResult:
    scoring = ScoreRequest(space, policy, overlays, ray, on_progress=on_progress)
    batch = scoring.once(name_photos(sources, space.folder), in_words(sources))
    tallies = scoring.tallies(batch)
    table = as_frame(tallies, on_progress)
    return ScoreResult(**vars(report_of(batch, tallies)), table=table)


def report_of(batch: PhotoStream, tallies: Tallies) -> ScoreReport:
    run, total = batch.run, summarise(tallies, held_out=True).total
    counts = batch.photos, batch.skipped, total["fruit"], total[HARVEST], batch.queued
    return ScoreReport(run.id, run.policy, run.model_ids, *counts, batch.problems)


def write_rows(tallies: Tallies, out: Path, on_progress: OnProgress) -> None:
    with table_writer(out, column_types(_columns(tallies))) as write:
        write(_rows(tallies, on_progress))


def as_frame(tallies: Tallies, on_progress: OnProgress) -> "pd.DataFrame":
    """Built in parts, since a row takes several times the memory as a dict."""
    import pandas as pd

    rows = _rows(tallies, on_progress)
    frames: list[pd.DataFrame] = []
    while (part := list(islice(rows, _ROWS_PER_FRAME))) or not frames:
        frames.append(as_table(part, _columns(tallies)))
    return pd.concat(frames, ignore_index=True)


def _columns(tallies: Tallies) -> list[str]:
    return ["confidence", *judged_columns(tallies.listing.gate.settings)]


def _rows(tallies: Tallies, on_progress: OnProgress) -> Iterator[dict[str, Any]]:
    total = tallies.listing.run.photos
    for done, photo in enumerate(tallies.photos(), 1):
        yield from photo.rows()
        if total > BLOCK_PHOTOS:
            on_progress(Progress("Making the table", done, total))
