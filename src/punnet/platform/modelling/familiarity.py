"""Gives a detector's folder the file by which scoring tells unfamiliar photos."""

from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, func, select

from punnet.core.errors import BadPhoto
from punnet.core.files import staged_file
from punnet.db.photos import KEPT, SHUFFLED
from punnet.db.revisions import EDGES
from punnet.db.sites import site_names
from punnet.db.tables import fruit, photo_doubts, photos, snapshot_photos
from punnet.decision.familiarity import MIN_SCENES, Familiar, Values, appearance
from punnet.platform.modelling.registry import Model
from punnet.platform.workspace import Workspace
from punnet.scoring.detection import side_seen
from punnet.scoring.familiar_file import FAMILIAR_FILE, write_familiar
from punnet.scoring.parallel import on_all_cores
from punnet.scoring.photo import OpenPhoto

_SAMPLE = 200
# Finding nothing is strange only where nearly every training photo has fruit.
_USUALLY_FRUITED = 0.95


def ensure_familiar(space: Workspace, detector: Model) -> bool:
    """Whether it has the file now. It gets none until it has learnt from MIN_SCENES scenes.

    For a detector that was brought in without one, the project's training photos stand in.
    """
    file = detector.folder / FAMILIAR_FILE
    if file.exists():
        return True
    with space.db.read() as db:
        sample = _training_photos(db, detector.snapshot)
        if len({row.scene for row in sample}) < MIN_SCENES:
            return False
        sides = _fruit_sides(db, sample, detector)

    def look(photo: Row[Any]) -> Values | None:
        try:
            return appearance(OpenPhoto(space.store.path(photo.file)).preview())
        except BadPhoto:  # A lost file is for `punnet check` to report.
            return None

    pairs = zip(sample, on_all_cores(look, sample), strict=True)
    readable = [(row.scene, own) for row, own in pairs if own is not None]
    scenes = [scene for scene, _ in readable]
    if len(set(scenes)) < MIN_SCENES:
        return False
    familiar = replace(
        Familiar.fit(np.stack([own for _, own in readable]), scenes),
        expects_fruit=len(sides) >= _USUALLY_FRUITED * len(sample),
        fruit_side=float(np.median(np.concatenate([*sides.values()] or [[0]]))),
    )
    with staged_file(file) as draft:
        write_familiar(familiar, draft)
    return True


def _training_photos(db: Connection, snapshot: int | None) -> list[Row[Any]]:
    """Each site takes turns, and so do the photos that were labelled for being unfamiliar.

    A plain sample would miss the few photos of a new farm.
    """
    query = select(*photos.c["id", "file", "scene", "width", "height", "site_id"]).where(KEPT)
    marks = photos.c
    if snapshot is not None:
        marks = snapshot_photos.c
        query = query.join(snapshot_photos).where(marks.snapshot_id == snapshot)
    flagged = photos.c.id.in_(select(photo_doubts.c.photo_id))
    turn = func.row_number().over(partition_by=(photos.c.site_id, flagged), order_by=SHUFFLED)
    query = query.where(marks.split == "train", marks.complete)
    return list(db.execute(query.order_by(turn, photos.c.id).limit(_SAMPLE)))


def _fruit_sides(db: Connection, sample: list[Row[Any]], detector: Model) -> dict[int, list[float]]:
    """By photo, in the pixels that the detector sees. A photo with no fruit is left out."""
    size, tile = detector.card.input_size, detector.card.tile
    zooms, names = detector.card.recipe.get("zooms", {}), site_names(db)
    scales = {}
    for row in sample:
        long_side = max(row.width, row.height)
        scales[row.id] = (
            side_seen(long_side, size, tile, zooms.get(names[row.site_id], 1)) / long_side
        )
    boxes = select(fruit.c.photo_id, *fruit.c[EDGES]).where(fruit.c.state == "confirmed")
    sides: dict[int, list[float]] = {}
    for photo, x1, y1, x2, y2 in db.execute(boxes.where(fruit.c.photo_id.in_(scales))):
        sides.setdefault(photo, []).append(scales[photo] * ((x2 - x1) * (y2 - y1)) ** 0.5)
    return sides
