"""Scores photos as they arrive in folders, until told to stop."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Event

from punnet.core.errors import Problem
from punnet.core.progress import OnProgress, Progress
from punnet.core.video import is_video
from punnet.db.changes import Changes
from punnet.platform.scores.already_scored import Stamp, stamp_of
from punnet.platform.scores.sources import inputs_now_in
from punnet.platform.scores.stream import PhotoStream
from punnet.platform.workspace import Workspace

SECONDS_BETWEEN_LOOKS = 1.0
# Looking and rewriting the table both grow with the season, so each gets a share of the time.
_REST_PER_SECOND_OF_WORK = 10
_TOO_LATE = "the watch was stopped before it was scored; score the folder again"


def watch(
    space: Workspace,
    sources: Sequence[Path],
    begin: Callable[[], PhotoStream],
    publish: Callable[[PhotoStream], object],
    stop: Event,
    on_progress: OnProgress,
) -> PhotoStream:
    """Returns the last run's stream. `publish` is called when photos or people have changed it.

    A file is taken once it is the same at two looks. If its copy had only stalled, it fails to
    decode, and is tried again when it changes.
    """
    stream, changes = begin(), Changes("labels", "revisions")
    seen: dict[Path, Stamp | str] = {}
    taken: dict[Path, Stamp | str] = {}
    told: set[Problem] = set()
    outdated, due = False, 0.0
    while True:
        started, stopping = time.monotonic(), stop.is_set()
        (names, passed_over), before = inputs_now_in(sources, space.folder, videos=True), seen
        seen = {path: stamp_of(path) for path in names}
        rest = max(SECONDS_BETWEEN_LOOKS, _REST_PER_SECOND_OF_WORK * (time.monotonic() - started))
        if stopping:
            late = [names[path] for path, stamp in seen.items() if taken.get(path) != stamp]
            stream.pass_over([*passed_over, *(Problem(name, _TOO_LATE) for name in late)])
            return stream
        still = sorted((path for path in seen if before.get(path) == seen[path]), key=is_video)
        ready = [path for path in still if taken.get(path) != seen[path]]
        if any(path in taken and names[path] not in stream.unusable for path in ready):
            stream.close()  # A run's list is never changed, so a replaced photo takes a new run.
            stream, taken, ready = begin(), {}, still
        if ready:
            reached = stream.add({path: names[path] for path in ready}, on_progress, stop)
            taken |= {path: seen[path] for path in ready[:reached]}
        stream.pass_over(passed_over)
        for problem in (one for one in stream.unused if one not in told):
            on_progress(Progress(f"{problem.source}: {problem.cause}"))
        told = set(stream.unused)
        with space.db.read() as db:
            relabelled = changes.photos(db)
        outdated |= bool(ready) or relabelled is None or not relabelled.isdisjoint(stream.listed)
        if outdated and stream.photos and (started := time.monotonic()) >= due:
            publish(stream)
            outdated, now = False, time.monotonic()
            due = now + _REST_PER_SECOND_OF_WORK * (now - started)
        if ready or not before:
            on_progress(Progress("Watching for new photos", 0, 1))
        stop.wait(rest)
