"""What scoring runs found, under any policy and with no model; and scoring without a run."""

import re
from collections.abc import Iterable
from copy import copy
from dataclasses import asdict, dataclass, fields
from itertools import islice
from os import PathLike
from pathlib import Path
from threading import Event, Lock
from typing import TYPE_CHECKING, Literal, Self

from sqlalchemy import select

from punnet.core.errors import BadPhoto, Problem, PunnetError
from punnet.core.files import staged_file
from punnet.core.progress import OnProgress, quietly
from punnet.core.settings.detection import MAX_ZOOM, MIN_ZOOM
from punnet.db.scorings import name_scoring, newest_scorings
from punnet.db.sites import checked_sites, known_site
from punnet.db.tables import photos
from punnet.formats.table import check_table_path
from punnet.platform.modelling.runs import Guessed, guesses_of
from punnet.platform.modelling.scorers import local_scorer, models_to_score_with
from punnet.platform.photos.pictures import Pictures
from punnet.platform.scores.counts import RunCounts
from punnet.platform.scores.listing import ListedPhoto, ScoredRun, open_listing, stored_run
from punnet.platform.scores.outputs import sparing
from punnet.platform.scores.pick_list import DecidedFruit, pick_lists
from punnet.platform.scores.pictures import picture_of
from punnet.platform.scores.report import render_report
from punnet.platform.scores.scoring import ScoreReport, ScoreRequest, as_frame, write_rows
from punnet.platform.scores.season.rows import Season, season_of
from punnet.platform.scores.summary import Search, Summary, Totals, matching, summarise
from punnet.platform.scores.trust import of_one_photo
from punnet.platform.scores.walks.videos import (
    ListedVideo,
    Playback,
    playable_copy,
    playback,
    videos_of,
)
from punnet.platform.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

AnyPath = str | PathLike[str]


@dataclass(frozen=True, slots=True)
class Decisions:
    """The fruit of one photo of `width` × `height` upright pixels, and what decided on them.

    `trust` says in sentences how far to rely on them, and is empty if all is as usual. The photo
    was seen at `zoom`. `unfamiliar` is None where the detector learnt from too few photos to tell.
    """

    trust: list[str]
    unfamiliar: bool | None
    zoom: float
    policy: str
    models: dict[str, int]
    width: int
    height: int
    fruit: list[DecidedFruit]


class Scores:
    """Where `run` is None the newest is meant, and where `policy` is None, the run's own."""

    def __init__(self, space: Workspace, pictures: Pictures) -> None:
        self._space, self._pictures, self._loading = space, pictures, Lock()
        self._viewer: str | None = None

    def seen_by(self, viewer: str) -> Self:
        """The same for a person at a page: no held-out photo, and no hint for a blind answer."""
        seen = copy(self)
        seen._viewer = viewer
        return seen

    def all(self, limit: int | None = None) -> list[ScoredRun]:
        """Newest first."""
        with self._space.db.read() as db:
            return [ScoredRun(**row._asdict()) for row in newest_scorings(db, limit)]

    def get(self, run: int | None = None) -> ScoredRun:
        return stored_run(self._space, run)

    def rename(self, run: int | None, name: str | None) -> ScoredRun:
        """With no name, it is again called after what it scored."""
        found = self.get(run)
        with self._space.db.write() as db:
            name_scoring(db, found.id, name)
        return self.get(found.id)

    def runs(self) -> "pd.DataFrame":
        """`all`, with a row per run."""
        import pandas as pd

        columns = [field.name for field in fields(ScoredRun)]
        table = pd.DataFrame(map(asdict, self.all()), columns=columns)
        return table.assign(created=pd.to_datetime(table["created"], unit="s", utc=True))

    def table(self, run: int | None = None, policy: str | None = None) -> "pd.DataFrame":
        """A row per fruit, as `Project.score` gives."""
        return as_frame(self._counts(run, policy), quietly)

    def counts(
        self,
        run: int | None = None,
        policy: str | None = None,
        by: Literal["folder", "date"] = "folder",
    ) -> "pd.DataFrame":
        """A row per folder or date: photos, fruit, decisions, reasons and ripeness levels."""
        import pandas as pd

        if by not in ("folder", "date"):
            raise PunnetError(f"Can't count by '{by}'. Use folder or date.")
        summary = self.summary(run, policy)
        groups = summary.by_folder if by == "folder" else summary.by_day
        rows = [{by: name or None, **counts} for name, counts in groups.items()]
        return pd.DataFrame(rows, columns=[by, *summary.total])

    def rows(
        self, site: str | None = None, row: str | None = None, policy: str | None = None
    ) -> "pd.DataFrame":
        """The counts of all runs by site, row and date. A photo counts once, from its newest run.

        Without `policy`, the project's default decides.
        """
        return self.season(site, row, policy).table()

    def season(
        self, site: str | None = None, row: str | None = None, policy: str | None = None
    ) -> Season:
        """`rows`, with a chart of ripeness over the weeks and notes on what was counted."""
        return season_of(self._space, site, row, policy, self._viewer)

    def summary(self, run: int | None = None, policy: str | None = None) -> Summary:
        return summarise(self._counts(run, policy))

    def totals(self, run: int, policy: str | None, effort: int) -> Totals:
        """`summary` for a page, which can't wait for a large run whose counts are not cached.

        Each call reads at most `effort` more blocks of photos.
        """
        counts = self._counts(run, policy)
        uncounted = counts.read_ahead(effort)
        return Totals(None if uncounted else summarise(counts), uncounted)

    def write(
        self,
        out: AnyPath,
        run: int | None = None,
        policy: str | None = None,
        on_progress: OnProgress = quietly,
    ) -> None:
        """The table as .csv, .xlsx or .parquet, in constant memory, or the report as .html."""
        file = Path(out)
        if file.suffix.lower() != ".html":
            return write_rows(self._counts(run, policy), file, on_progress)
        page = self.report(run, policy)
        with sparing(self._space, file, on_progress), staged_file(file) as draft:
            draft.write_text(page, encoding="utf-8")

    def download(self, folder: Path, run: int, policy: str | None, ending: str) -> Path:
        """`write` into `folder`, under a name that gives the run and the policy."""
        named = re.sub(r"\W+", "-", policy or self.get(run).policy)
        file = folder / f"scores-{run}-{named}{ending}"
        self.write(file, run, policy)
        return file

    def report(self, run: int | None = None, policy: str | None = None) -> str:
        """One HTML page for a grower: what to pick and where, and how far to trust it."""
        return render_report(self._counts(run, policy), self.picture, self._viewer)

    def browse(
        self, run: int, policy: str | None, search: Search, start: int, limit: int
    ) -> list[ListedPhoto]:
        """Matching photos from position `start` on. Held-out photos are never among them."""
        counts = self._counts(run, policy)
        positions = list(islice(matching(counts, search, start), limit))
        return [photo for photo, _ in counts.listing.photos(positions)]

    def picture(self, photo_id: int, side: int) -> bytes | None:
        """A JPEG of a scored photo, or None if its file has gone or changed."""
        return picture_of(self._space, self._pictures, photo_id, side)

    def videos(self, run: int | None = None) -> list[ListedVideo]:
        return videos_of(self._space, self.get(run).id)

    def playback(self, run: int, policy: str | None, position: int) -> Playback:
        """The marks and fruit of the video at that position of the run."""
        return playback(self._counts(run, policy), position)

    def playable_copy(self, run: int, position: int) -> Path:
        """A small H.264 copy of it."""
        return playable_copy(self._space, run, position)

    def watch(
        self,
        paths: AnyPath | Iterable[AnyPath],
        out: AnyPath,
        stop: Event,
        policy: str | None = None,
        on_progress: OnProgress = quietly,
        site: str | None = None,
    ) -> ScoreReport:
        """Score what is and what arrives in these folders, into the table `out`, until `stop`."""
        sources = [Path(p) for p in ([paths] if isinstance(paths, str | PathLike) else paths)]
        check_table_path(Path(out))
        request = ScoreRequest(self._space, policy, on_progress=on_progress, site=site)
        return request.watching(sources, Path(out), stop)

    def decide(
        self,
        photo: bytes,
        policy: str | None = None,
        site: str | None = None,
        zoom: float | None = None,
    ) -> Decisions:
        """Score a file's bytes with the models in use, and store nothing. Safe for threads.

        Without `policy`, the project's default decides. If the project knows this very file, what
        people have said of its fruit counts. `site` must be one that the project has. Without
        `zoom`, the one that suits this photo is found.
        """
        if zoom is not None and not MIN_ZOOM <= zoom <= MAX_ZOOM:
            raise PunnetError(f"The zoom must be from {MIN_ZOOM} to {MAX_ZOOM}, or be left out.")
        models = models_to_score_with(self._space)
        with self._space.db.read() as db:
            site_id = known_site(db, site)
        gate = self._space.current_gate(policy, site_id)
        with self._loading:  # or a burst of first requests would each load the models
            scorer = local_scorer(self._space, models)
        file = Path("photo"), photo
        scored = scorer.score_one(*file, zoom) if zoom else scorer.score_alone(*file)
        if isinstance(scored, Problem):
            raise BadPhoto(f"The photo can't be read: {scored.cause}.")
        ids, frame = {name: model.id for name, model in models.items()}, scored.frame
        name = policy or gate.settings.gate.policy
        with self._space.db.read() as db:
            known = db.scalar(select(photos.c.id).where(photos.c.hash == scored.hash))
            area = frame.width * frame.height
            guessed = Guessed(known or 0, area, guesses_of(scored), scored.trust)
            checked = bool(scored.unfamiliar) and site_id in checked_sites(db, ids)
            (decided,) = pick_lists(db, gate, [guessed], ids, checked)
        trust = of_one_photo(scored.trust, decided, gate.min_scale), scored.unfamiliar, scored.zoom
        return Decisions(*trust, name, ids, frame.width, frame.height, decided.fruit)

    def _counts(self, run: int | None, policy: str | None) -> RunCounts:
        return RunCounts(open_listing(self._space, run, policy, self._viewer))
