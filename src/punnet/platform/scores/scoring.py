"""Scores photos from outside the project, from the files to the table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from more_itertools import chunked

from punnet.core.authors import clean_name
from punnet.core.errors import Problem, PunnetError
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.core.review_reasons import UNFAMILIAR
from punnet.core.schema import HARVEST
from punnet.db.scorings import has_walks
from punnet.db.sites import sites_of_run
from punnet.formats.table import table_writer
from punnet.platform.modelling.runs import ScoringRun
from punnet.platform.photos.crops import seem_crops
from punnet.platform.scores.check_draw import keep_for_check
from punnet.platform.scores.counts import BLOCK_PHOTOS, RunCounts
from punnet.platform.scores.listing import Listing, stored_run
from punnet.platform.scores.outputs import OverlayFolder, overlays_beside, sparing
from punnet.platform.scores.pictures import Painter
from punnet.platform.scores.sources import Inputs, check_sources, find_inputs, in_words
from punnet.platform.scores.stream import PhotoStream, ScoredWalk
from punnet.platform.scores.summary import summarise
from punnet.platform.scores.watching import watch
from punnet.platform.views.table import (
    WALK_COLUMNS,
    WARNING,
    as_table,
    column_types,
    judged_columns,
)
from punnet.platform.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

_ROWS_PER_FRAME = 10_000


@dataclass(frozen=True)
class ScoreReport:
    """`models` gives each model's id. Of the `photos`, `skipped` had been scored by them before.

    With `crops`, each picture was taken for one fruit. `trust`, `unfamiliar` and `zooms` are as in
    its summary. In each of the `walks`, a fruit is counted once.
    """

    trust: list[str]
    unfamiliar: int
    zooms: list[float]
    run: int
    policy: str
    models: dict[str, int]
    photos: int
    skipped: int
    fruit: int
    harvest: int
    queued: int
    problems: list[Problem]
    crops: bool
    walks: list[ScoredWalk]


@dataclass(frozen=True)
class ScoreResult(ScoreReport):
    """`table` has a row per fruit."""

    table: "pd.DataFrame"


@dataclass(frozen=True)
class ScoreRequest:
    """How to score. With `previews`, small copies stand in for originals that will be deleted.

    With `rescore`, the models also run on the photos that they have scored before. `crops` says
    whether each picture is one fruit; for None, the pictures' sizes decide. Without a `site`, new
    photos go to the default one and known photos keep theirs. `walk` says whether a folder's
    photos are overlapping frames; for None, a few are compared.
    """

    space: Workspace
    policy: str | None = None
    overlays: Path | None = None
    ray: str | None = None
    previews: bool = False
    on_progress: OnProgress = quietly
    rescore: bool = False
    crops: bool | None = None
    site: str | None = None
    name: str | None = None
    walk: bool | None = None

    def __post_init__(self) -> None:
        for name in filter(None, (self.site, self.name)):
            clean_name(name)

    def once(self, inputs: Inputs, source: str) -> PhotoStream:
        stream = self._begin(source, list(inputs.names))
        stream.add(inputs.names, self.on_progress, walk=self.walk)
        if not stream.photos:
            first = stream.problems[0]
            raise PunnetError(f"No photo could be read. {first.source}: {first.cause}.")
        stream.pass_over(inputs.problems)
        if self.previews:
            keep_for_check(self.space, stream.run.id)
        stream.close()
        return stream

    def watching(self, sources: Sequence[Path], out: Path, stop: Event) -> ScoreReport:
        check_sources(sources)
        begin, publish = partial(self._begin, in_words(sources)), partial(self.write, out=out)
        stream = watch(self.space, sources, begin, publish, stop, self.on_progress)
        stream.close()
        return self.write(stream, out)

    def write(self, stream: PhotoStream, out: Path) -> ScoreReport:
        """The table comes from the database last, once queued fruit have their ids."""
        counts = self.counts(stream)
        write_rows(counts, out, self.on_progress, keep_overlays=self.overlays is not None)
        return _report(stream, counts)

    def counts(self, stream: PhotoStream) -> RunCounts:
        run = stream.run
        with self.space.db.read() as db:
            gate = stream.gate_for(db, sites_of_run(db, run.id))
        return RunCounts(Listing(self.space, stored_run(self.space, run.id), run.policy, gate))

    def _begin(self, source: str, files: Sequence[Path] = ()) -> PhotoStream:
        crops = seem_crops(self.space, files) if self.crops is None else self.crops
        run, painter = (
            ScoringRun(self.space, self.policy, ray=self.ray, crops=crops, site=self.site),
            None,
        )
        if self.overlays or self.previews:
            painter = Painter(self.space, self.overlays, self.previews)
        return PhotoStream(self.space, run, source, painter, self.rescore, self.site, self.name)


def score_photos(request: ScoreRequest, sources: Sequence[Path]) -> ScoreResult:
    stream = request.once(
        find_inputs(sources, request.space.folder, videos=True), in_words(sources)
    )
    counts = request.counts(stream)
    table = as_frame(counts, request.on_progress)
    return ScoreResult(**vars(_report(stream, counts)), table=table)


def write_rows(
    counts: RunCounts, out: Path, on_progress: OnProgress, keep_overlays: bool = False
) -> None:
    """The overlays of a table that this replaces go with it, unless they are to be kept."""
    (columns, rows), replacing = _table(counts, on_progress), out.exists()
    with sparing(counts.listing.space, out, on_progress):
        with table_writer(out, column_types(columns)) as write:
            write(rows)
        if replacing and not keep_overlays:
            OverlayFolder(overlays_beside(out)).clear()


def as_frame(counts: RunCounts, on_progress: OnProgress) -> "pd.DataFrame":
    """Built in parts, since a row takes several times the memory as a dict."""
    import pandas as pd

    columns, rows = _table(counts, on_progress)
    frames = [as_table(part, columns) for part in chunked(rows, _ROWS_PER_FRAME)]
    return pd.concat(frames or [as_table([], columns)], ignore_index=True)


def _report(stream: PhotoStream, counts: RunCounts) -> ScoreReport:
    run, summary = stream.run, summarise(counts)
    total, trust = summary.total, (summary.trust, summary.unfamiliar, summary.zooms)
    found = stream.photos, stream.skipped, total["fruit"], total[HARVEST], stream.queued
    return ScoreReport(
        *trust, run.id, run.policy, run.model_ids, *found, stream.problems, run.crops, stream.walks
    )


def _table(
    counts: RunCounts, on_progress: OnProgress
) -> tuple[list[str], Iterator[dict[str, Any]]]:
    """Its columns and rows. It has a `warning` column only if there is something to warn of."""
    listing = counts.listing
    shared = {"policy": listing.policy}
    # Only a viewer's table leaves anything out, and counting that takes a pass of its own.
    if warnings := summarise(counts).warnings if listing.viewer else listing.warnings():
        shared[WARNING] = " ".join(warnings)

    def rows() -> Iterator[dict[str, Any]]:
        for photo in counts.photos():
            yield from photo.rows(shared)
            if listing.run.photos > BLOCK_PHOTOS:
                on_progress(Progress("Making the table", photo.position + 1, listing.run.photos))

    with listing.space.db.read() as db:
        of_walks = WALK_COLUMNS if has_walks(db, listing.run.id) else ()
    further = "source", "policy", UNFAMILIAR, *of_walks, *[WARNING] * (WARNING in shared)
    return ["confidence", *judged_columns(listing.gate.settings, *further)], rows()
