"""The job that scores photos."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from threading import Event, Thread, current_thread, main_thread
from typing import TYPE_CHECKING, Any, Literal, Self

from punnet.core.errors import PunnetError
from punnet.core.progress import OnProgress
from punnet.core.video import is_video
from punnet.formats.table import check_table_path
from punnet.platform.jobs.tasks.base import Absolute, BaseTask
from punnet.platform.scores.outputs import overlays_beside
from punnet.platform.scores.scoring import ScoreRequest
from punnet.platform.scores.sources import Inputs, check_sources, find_inputs, in_words

if TYPE_CHECKING:
    from punnet.platform.project import Project

# Few enough to look through, and to cost neither time nor disk.
MOST_OVERLAYS_UNASKED = 20


class ScoreTask(BaseTask, frozen=True):
    """Without `out`, the table is a new file in the project's `scores` folder.

    Without `paths`, the project's own unlabelled photos are scored. With `overlays` None, they are
    drawn for a few photos and not for many. `crops`, `site` and `walk` are as in `ScoreRequest`.
    """

    kind: Literal["score"] = "score"
    paths: tuple[Absolute, ...] = ()
    out: Absolute | None = None
    policy: str | None = None
    overlays: bool | None = False
    watch: bool = False
    ray: str | None = None
    rescore: bool = False
    crops: bool | None = None
    site: str | None = None
    name: str | None = None
    walk: bool | None = None

    def prepared(self, project: "Project") -> Self:
        project.space.gate_at(self.site, self.policy)
        check_sources(self.paths)
        if self.watch and not (self.paths and all(path.is_dir() for path in self.paths)):
            raise PunnetError("Only folders can be watched. Name the folder that photos arrive in.")
        if self.out is not None:
            check_table_path(self.out)
        return self

    def run(
        self, project: "Project", on_progress: OnProgress, stop: Event | None = None
    ) -> dict[str, Any]:
        """Setting `stop` ends a watch, as Ctrl-C does."""
        out = self.out or project.folder / "scores" / f"{datetime.now():%Y-%m-%d-%H%M%S-%f}.csv"
        inputs, source = (Inputs({}, []), "") if self.watch else self._inputs(project)
        few = self.overlays is None and 0 < len(inputs.names) <= MOST_OVERLAYS_UNASKED
        few = few and not any(map(is_video, inputs.names))
        overlays = overlays_beside(out) if self.overlays or few else None
        previews = self.upload is not None
        how = self.ray, previews, on_progress, self.rescore, self.crops if self.paths else False
        site = self.site if self.paths else None  # The project's own photos keep theirs.
        walk = self.walk if self.paths else False
        request = ScoreRequest(project.space, self.policy, overlays, *how, site, self.name, walk)
        if self.watch:
            with _set_by_signals(stop := stop or Event()):
                report = request.watching(self.paths, out, stop)
        else:
            report = request.write(request.once(inputs, source), out)
        return asdict(report) | {"out": str(out), "overlays": overlays and str(overlays)}

    def download(
        self, project: "Project", result: dict[str, Any], stored: Path, viewer: str, folder: Path
    ) -> Path:
        """The table is made afresh, since people may have ruled on its fruit."""
        return project.scores.seen_by(viewer).download(folder, result["run"], None, stored.suffix)

    def _inputs(self, project: "Project") -> tuple[Inputs, str]:
        if self.paths:
            inputs = find_inputs(self.paths, project.folder, videos=True)
            tops = dict.fromkeys(Path(name.partition("/")[0]) for name in inputs.names.values())
            return inputs, in_words(list(tops) if self.upload else self.paths)
        if own := project.gallery.unlabelled():
            return Inputs(own, []), "the unlabelled photos"
        raise PunnetError("Every photo is complete or held out. Add photos to score.")


@contextmanager
def _set_by_signals(stop: Event) -> Iterator[None]:
    """The first Ctrl-C or termination sets the event, and a second one acts as usual."""
    numbers = (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ()
    usual = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def ask(*_: object) -> None:
        restore()
        Thread(target=stop.set).start()  # This thread may be holding the event's lock.

    for number in numbers:
        signal.signal(number, ask)
    try:
        yield
    finally:
        restore()
