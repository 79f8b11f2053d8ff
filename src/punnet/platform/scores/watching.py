"""Scores photos as they arrive in folders, until told to stop."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Event

from punnet.core.progress import OnProgress, Progress
from punnet.platform.scores.already_scored import Stamp, stamp_of
from punnet.platform.scores.sources import photos_now_in
from punnet.platform.scores.stream import PhotoStream

SECONDS_BETWEEN_LOOKS = 1.0
# Looking and rewriting the table both grow with the season, so each gets a share of the time.
_REST_PER_SECOND_OF_WORK = 10


def watch(
    sources: Sequence[Path],
    project: Path,
    begin: Callable[[], PhotoStream],
    publish: Callable[[PhotoStream], object],
    stop: Event,
    on_progress: OnProgress,
) -> PhotoStream:
    """Returns the last batch. `publish` is called now and then, when that has grown.

    A file is taken once it is the same at two looks. If its copy had only stalled, it fails to
    decode, and is tried again when it changes.
    """
    batch, published, due = begin(), 0, 0.0
    seen: dict[Path, Stamp | str] = {}
    taken: dict[Path, Stamp | str] = {}
    while not stop.is_set():
        started = time.monotonic()
        names, before = photos_now_in(sources, project), seen
        seen = {path: stamp_of(path) for path in names}
        rest = max(SECONDS_BETWEEN_LOOKS, _REST_PER_SECOND_OF_WORK * (time.monotonic() - started))
        still = [path for path, stamp in seen.items() if before.get(path) == stamp]
        ready = [path for path in still if taken.get(path) != seen[path]]
        if any(path in taken and names[path] not in batch.unreadable for path in ready):
            batch.close()  # A run's list is never changed, so a replaced photo takes a new run.
            batch, published, taken, ready = begin(), 0, {}, still
        if ready:
            batch.add({path: names[path] for path in ready}, on_progress, stop)
            taken |= {path: seen[path] for path in ready}
        if batch.photos > published and (started := time.monotonic()) >= due:
            publish(batch)
            published, now = batch.photos, time.monotonic()
            due = now + _REST_PER_SECOND_OF_WORK * (now - started)
        if ready or not before:
            on_progress(Progress("Watching for new photos", 0, 1))
        stop.wait(rest)
    return batch
