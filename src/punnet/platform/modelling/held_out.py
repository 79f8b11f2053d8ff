"""A split's labelled photos, who judged them, and what the models in use find in them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic_core import from_json
from sqlalchemy import ColumnElement, Connection, func, select, true

from punnet.core.errors import PunnetError
from punnet.core.files import staged_file
from punnet.core.labelled import HELD_OUT, LabelledFruit, LabelledPhoto, Split
from punnet.core.progress import OnProgress, Progress
from punnet.core.schema import CALL, OCCLUSION
from punnet.core.scored import DETECTOR
from punnet.core.settings import Settings
from punnet.db.datasets import as_dataset, current_labels
from punnet.db.grades import blind_levels
from punnet.db.photos import KEPT, SHUFFLED
from punnet.db.policies import basis
from punnet.db.tables import authors, batches, fruit, grades, labels, photos
from punnet.db.tallies import photo_counts_by_site
from punnet.db.visibility import IS_HELD_OUT
from punnet.platform.modelling.registry import Registry
from punnet.platform.modelling.scorers import local_scorer
from punnet.platform.workspace import Workspace, cache
from punnet.training.evaluation.detections import Detections, Found, Standard
from punnet.training.evaluation.trials import scored_by

QUESTIONS: dict[Standard, str] = {"calls": CALL, "proxy": OCCLUSION}


def in_split(split: Split, site: int | None = None) -> ColumnElement[bool]:
    own = KEPT & (photos.c.split == split) & ~photos.c.leaked
    return own if site is None else own & (photos.c.site_id == site)


def labelled_photos(
    space: Workspace, split: Split, site: int | None = None, *, blind: bool = False
) -> list[LabelledPhoto]:
    """With their calls. With `blind`, only the values that blind answers alone would give."""
    found = _labelled(space, in_split(split, site))
    if not blind:
        return found
    with space.db.read() as db:
        unaided = blind_levels(db, [one.id or 0 for photo in found for one in photo.fruit])

    def unprompted(one: LabelledFruit) -> LabelledFruit:
        kept = {
            q: level for q, level in one.grades.items() if unaided.get((one.id or 0, q)) == level
        }
        return replace(one, grades=kept)

    return [replace(photo, fruit=tuple(map(unprompted, photo.fruit))) for photo in found]


def labelled_splits(space: Workspace) -> dict[Split, list[LabelledPhoto]]:
    return {split: labelled_photos(space, split) for split in HELD_OUT}


def labelled_sample(space: Workspace, where: ColumnElement[bool], most: int) -> list[LabelledPhoto]:
    """Some of each site's photos outside val and test that `where` selects; always the same."""
    some = select(photos.c.id).where(KEPT, ~IS_HELD_OUT, where).order_by(SHUFFLED).limit(most)
    with space.db.read() as db:
        sites = (some.where(photos.c.site_id == site) for site in photo_counts_by_site(db))
        ids = [one for own in sites for one in db.scalars(own)]
    return _labelled(space, photos.c.id.in_(ids))


def _labelled(space: Workspace, where: ColumnElement[bool]) -> list[LabelledPhoto]:
    questions = space.settings.questions
    with space.db.read() as db:
        labelled = current_labels(db, questions, where)
        return list(as_dataset(db, space.store, questions, labelled, masks=False).photos)


def judges(db: Connection, split: Split, question: str, site: int | None = None) -> list[str]:
    """Who gave the split's standing answers to a question, in words, most answers first."""
    standing = func.json_each(grades.c.standing).table_valued("value")
    imported = labels.c.source == "import"
    rows = db.execute(
        select(authors.c.name, authors.c.kind, imported, func.count())
        .select_from(grades.join(fruit).join(photos).join(standing, true()))
        .join(labels, labels.c.id == standing.c.value)
        .join(batches)
        .join(authors)
        .where(in_split(split, site), grades.c.attribute == question)
        .where(labels.c.level == grades.c.level)
        .group_by(authors.c.id, imported)
        .order_by(func.count().desc())
    )
    kinds = {"model": "{}, model-labelled", "unknown": "an unknown author", "person": "{}"}
    return [
        f"{kinds[kind].format(name)} ({count:,}{', imported' if was_imported else ''})"
        for name, kind, was_imported, count in rows
    ]


class HeldOutScores:
    """Kept in the cache and never among the predictions, which annotators can be shown."""

    def __init__(self, space: Workspace, settings: Settings | None = None) -> None:
        """`settings` are a site's, where they are not the project's."""
        self._space, self._settings = space, settings or space.settings
        self.models = Registry(space).scoring()
        with space.db.read() as db:
            self.basis = basis(db, self._settings)
        weights = sorted(model.folder.name for model in self.models.values())
        self._digest = hashlib.sha256(json.dumps([weights, self.basis]).encode()).hexdigest()[:16]

    @property
    def lacking(self) -> str | None:
        """Why the gate can't be tried."""
        for name, words in ((DETECTOR, "detector"), (OCCLUSION, "occlusion grader")):
            if name not in self.models:
                return f"There is no {words} yet. Label some photos, then train one."
        return None

    def mark(self, split: Split) -> tuple[str, int]:
        """Changes whenever `stored` may have other scores to give."""
        file = self._file(split)
        return self._digest, file.stat().st_size if file.exists() else 0

    def stored(self, split: Split, labelled: Sequence[LabelledPhoto]) -> Detections:
        """Of the complete photos that have been scored already."""
        known = self.read(split)
        scored = [photo for photo in labelled if photo.complete and photo.hash in known]
        return Detections.of(scored, [Found(*known[p.hash]) for p in scored], self._settings)

    def score(
        self, split: Split, labelled: Sequence[LabelledPhoto], on_progress: OnProgress
    ) -> Detections:
        """Of all the complete photos, running the models on those that they haven't seen."""
        if self.lacking:
            raise PunnetError(self.lacking)
        known = self.read(split)
        if new := [photo for photo in labelled if photo.complete and photo.hash not in known]:
            scorer = local_scorer(self._space, self.models, len(new))
            for done, (photo, scored) in enumerate(
                zip(new, scored_by(scorer, new), strict=True), 1
            ):
                known[photo.hash] = Found.of(scored)
                on_progress(Progress(f"Scoring the {split} photos", done, len(new)))
            with staged_file(self._file(split)) as staged:
                staged.write_text(json.dumps(known), encoding="utf-8")
        return self.stored(split, labelled)

    def read(self, split: Split) -> dict[str, Any]:
        """By photo hash, the values of its `Found`."""
        return dict(from_json(cache.HELD_OUT.read(self._space, self._file(split).name) or "{}"))

    def _file(self, split: Split) -> Path:
        return cache.HELD_OUT.folder(self._space) / f"{split}-{self._digest}.json"
