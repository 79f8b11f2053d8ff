"""The project's clusters as last planned, which one photo's live plan is ranked among."""

import threading
from pathlib import Path

import numpy as np
from sqlalchemy import select

from punnet.core.files import staged_file
from punnet.core.settings.thinning import Thinning
from punnet.db.changes import Changes
from punnet.db.photos import KEPT, UNFINISHED
from punnet.db.sql import among, folded
from punnet.db.tables import photos
from punnet.db.visibility import IS_HELD_OUT
from punnet.decision.thinning.outlines import Floats
from punnet.decision.thinning.priorities import cluster_scores, robust_bounds
from punnet.platform.thinning import PlannedPhoto, PlannedPhotos
from punnet.platform.thinning.result import RISKS, ThinResult
from punnet.platform.thinning.sources import PLANNABLE
from punnet.platform.workspace import Workspace, cache

_COLUMNS = ["photo_id", "removed", *RISKS]


def remember(space: Workspace, result: ThinResult) -> None:
    """Replace the clusters of the photos just planned, but not by a run's on a held-out photo."""
    query = select(photos.c.id, (IS_HELD_OUT & UNFINISHED).label("hidden")).where(KEPT)
    with space.db.read() as db:
        hidden = {row.id: row.hidden for row in db.execute(query)}
    fresh = [i for i in result.sources if i in hidden and not (result.run and hidden[i])]
    wanted = result.clusters.assign(removed=result.clusters["removed"] + result.clusters["later"])
    old, new = _read(space), wanted[_COLUMNS].to_numpy(float)
    old = old[np.isin(old[:, 0], list(hidden.keys() - fresh))]
    with staged_file(_file(space)) as file:
        np.save(file, np.concatenate([old, new[np.isin(new[:, 0], fresh)]]))


def clusters_elsewhere(space: Workspace, photo_id: int) -> tuple[Floats, Floats]:
    """Those of earlier photos and of later ones, since equal scores rank by photo."""
    rows = _read(space)
    return rows[rows[:, 0] < photo_id, 1:], rows[rows[:, 0] > photo_id, 1:]


class UrgentPhotos:
    """Keeps the list of photos and their ranks, and follows what changes."""

    def __init__(self, space: Workspace) -> None:
        self._space, self._turn = space, threading.Lock()
        self._changes = Changes("revisions", "scores", "arrivals")
        self._names: dict[int, str] | None = None
        self._basis: object = None
        self._places = np.zeros(0, int)

    def page(self, rules: Thinning, text: str, page: slice) -> PlannedPhotos:
        """Photos with fruit to remove come first, each by its most urgent such cluster."""
        with self._turn:
            names, wanted = self._plannable(), folded(text)
            self._rank(rules)
            found = [k for k, name in names.items() if wanted in folded(name)] if text else names
            ids = np.sort(np.fromiter(found, int))
            rows = ids.clip(max=len(self._places) - 1)
            shown = self._places[rows].argsort(kind="stable")[page]
            listed = [PlannedPhoto(id=one, name=names[one]) for one in ids[shown].tolist()]
            return {"total": len(ids), "ranked": len(self._places) > 1, "photos": listed}

    def _plannable(self) -> dict[int, str]:
        names, self._names = self._names, None  # so that a failure leaves nothing half updated
        query = select(photos.c.id, photos.c.name).where(PLANNABLE)
        with self._space.db.read() as db:
            changed = self._changes.photos(db)
            if names is None or changed is None:
                names = {}
            else:
                query = query.where(among(photos.c.id, changed))
                for photo_id in changed:
                    names.pop(photo_id, None)
            names.update((photo_id, name) for photo_id, name in db.execute(query))
        self._names = names
        return names

    def _rank(self, rules: Thinning) -> None:
        """By photo id, with one more at the end for any later id."""
        file = _file(self._space)
        stamp = file.exists() and (file.stat().st_mtime_ns, file.stat().st_ino)
        if (stamp, rules) == self._basis:
            return
        rows = _read(self._space)
        scores = cluster_scores(rows[:, 2:], robust_bounds(rows[:, 2:], rules), rules)
        ids, removed = rows[:, 0].astype(int), rows[:, 1]
        planned, first = np.unique(ids[np.lexsort((-scores, removed == 0))], return_index=True)
        size = ids.max(initial=-1) + 2
        self._places = np.full(size, len(ids))
        self._places[planned] = first
        self._basis = stamp, rules


def _read(space: Workspace) -> Floats:
    if not _file(space).exists():
        return np.empty((0, len(_COLUMNS)))
    return np.asarray(np.load(_file(space)))


def _file(space: Workspace) -> Path:
    return cache.THINNING.folder(space) / "clusters.npy"
