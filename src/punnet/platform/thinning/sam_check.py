"""SAM's masks against people's outlines, prompted by the detector (cherry paper, §6.7)."""

from typing import Any

import numpy as np
from sqlalchemy import select

from punnet.core.boxes import match
from punnet.core.errors import Problem, PunnetError
from punnet.core.labelled import Split
from punnet.core.progress import OnProgress, Progress
from punnet.core.schema import RIPENESS
from punnet.core.scored import DETECTOR, ScoredPhoto
from punnet.db.photos import KEPT
from punnet.db.tables import fruit, photos
from punnet.decision.thinning.mask_quality import MASK_FIGURES, compare_masks
from punnet.platform.modelling.runs import ScoringRun
from punnet.platform.photos.masks import Masks, Source
from punnet.platform.thinning.inputs import Candidate, own_photo
from punnet.platform.workspace import Workspace


def check_sam(
    space: Workspace, masks: Masks, split: Split, on_progress: OnProgress
) -> dict[str, Any]:
    """Outlines accepted from SAM are left out, since it would be measured against itself."""
    with_masks = select(fruit.c.photo_id).where(fruit.c.mask_revision.is_not(None))
    chosen = KEPT & (photos.c.split == split) & ~photos.c.leaked & photos.c.id.in_(with_masks)
    with space.db.read() as db:
        rows = db.execute(select(photos.c.id, photos.c.file).where(chosen)).all()
    if not rows:
        raise PunnetError(f"No fruit in {split} has an outline. Import or draw some to compare.")
    run, figures, outlined = ScoringRun(space), [], 0
    scored = run.score(space.store.path(row.file) for row in rows)
    for done, (row, photo) in enumerate(zip(rows, scored, strict=True), 1):
        on_progress(Progress("Comparing masks", done, len(rows)))
        if isinstance(photo, Problem):
            continue
        known = own_photo(space, row.id, predicted=False).candidates
        outlined += sum(one.outline == "label" for one in known)
        pairs = _matched(photo, known)
        boxes = [tuple(photo.xyxy[index].tolist()) for index in pairs]
        made = masks.of_boxes(Source(photo.path, photo.hash, photo.frame), boxes, run=True)
        figures += [
            compare_masks(mask, one.mask)
            for mask, one in zip(made, pairs.values(), strict=True)
            if one.mask
        ]
    if not figures:
        raise PunnetError(
            f"The detector found none of the {outlined:,} fruit in {split} that have an outline of"
            " their own, not SAM's. Train it further, or outline more fruit."
        )
    models = {"detector": run.models[DETECTOR].id, "sam": space.settings.sam.model}
    counts = {"split": split, "photos": len(rows), "outlined": outlined, "matched": len(figures)}
    return counts | models | dict(zip(MASK_FIGURES, np.mean(figures, axis=0).tolist(), strict=True))


def _matched(photo: ScoredPhoto, known: list[Candidate]) -> dict[int, Candidate]:
    """By detection, the fruit that it matches: in ripeness too, where both have one."""
    graded = photo.grades[RIPENESS].likeliest if RIPENESS in photo.grades else None
    pairs = {i: known[j] for i, j in match(photo.xyxy, [one.xyxy for one in known]).items()}
    return {
        index: one
        for index, one in pairs.items()
        if one.outline == "label"
        and (not graded or one.grades.get(RIPENESS) in (None, graded[index]))
    }
