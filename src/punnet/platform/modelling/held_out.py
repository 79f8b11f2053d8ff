"""A split's labelled photos, who judged them, and what the models in use find in them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select, true

from punnet.core.errors import Problem, PunnetError
from punnet.core.files import staged_file
from punnet.core.labelled import LabelledFruit, LabelledPhoto, Split
from punnet.core.progress import OnProgress, Progress
from punnet.core.schema import CALL, OCCLUSION
from punnet.core.scored import DETECTOR
from punnet.db.datasets import as_dataset, current_labels
from punnet.db.grades import blind_levels
from punnet.db.photos import KEPT
from punnet.db.policies import basis
from punnet.db.tables import authors, batches, fruit, grades, labels, photos
from punnet.platform.modelling.registry import Registry
from punnet.platform.modelling.scorers import local_scorer
from punnet.platform.workspace import Workspace
from punnet.training.evaluation.detections import Detections, Found, Standard

QUESTIONS: dict[Standard, str] = {"calls": CALL, "proxy": OCCLUSION}


def in_split(split: Split) -> ColumnElement[bool]:
    return KEPT & (photos.c.split == split) & ~photos.c.leaked


def labelled_photos(space: Workspace, split: Split, *, blind: bool = False) -> list[LabelledPhoto]:
    """With their calls. With `blind`, only the values that blind answers alone would give."""
    questions = space.settings.questions
    with space.db.read() as db:
        labelled = current_labels(db, questions, in_split(split))
        found = as_dataset(db, space.store, questions, labelled, masks=False).photos
        if not blind:
            return list(found)
        unaided = blind_levels(db, [one.id or 0 for photo in found for one in photo.fruit])

    def unprompted(one: LabelledFruit) -> LabelledFruit:
        kept = {
            q: level for q, level in one.grades.items() if unaided.get((one.id or 0, q)) == level
        }
        return replace(one, grades=kept)

    return [replace(photo, fruit=tuple(map(unprompted, photo.fruit))) for photo in found]


def judges(db: Connection, split: Split, question: str) -> list[str]:
    """Who gave the split's standing answers to a question, in words, most answers first."""
    standing = func.json_each(grades.c.standing).table_valued("value")
    imported = labels.c.source == "import"
    rows = db.execute(
        select(authors.c.name, authors.c.kind, imported, func.count())
        .select_from(grades.join(fruit).join(photos).join(standing, true()))
        .join(labels, labels.c.id == standing.c.value)
        .join(batches)
        .join(authors)
        .where(in_split(split), grades.c.attribute == question, labels.c.level == grades.c.level)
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

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self.models = Registry(space).current()
        with space.db.read() as db:
            self.basis = basis(db, space.settings)
        weights = sorted(model.folder.name for model in self.models.values())
        self._digest = hashlib.sha256(json.dumps([weights, self.basis]).encode()).hexdigest()[:16]

    @property
    def lacking(self) -> str | None:
        """Why the gate can't be tried."""
        for name, words in ((DETECTOR, "detector"), (OCCLUSION, "occlusion grader")):
            if name not in self.models:
                return f"There is no {words} yet. Label some photos and run `punnet train`."
        return None

    def mark(self, split: Split) -> tuple[str, int]:
        """Changes whenever `stored` may have other scores to give."""
        file = self._file(split)
        return self._digest, file.stat().st_size if file.exists() else 0

    def stored(self, split: Split, labelled: Sequence[LabelledPhoto]) -> Detections:
        """Of the complete photos that have been scored already."""
        known = self.read(split)
        scored = [photo for photo in labelled if photo.complete and photo.hash in known]
        return Detections.of(scored, [Found(*known[p.hash]) for p in scored], self._space.settings)

    def score(
        self, split: Split, labelled: Sequence[LabelledPhoto], on_progress: OnProgress
    ) -> Detections:
        """Of all the complete photos, running the models on those that they haven't seen."""
        if self.lacking:
            raise PunnetError(self.lacking)
        known = self.read(split)
        if new := [photo for photo in labelled if photo.complete and photo.hash not in known]:
            scorer = local_scorer(self._space, self.models, len(new))
            results = zip(new, scorer.score(photo.path for photo in new), strict=True)
            for done, (photo, scored) in enumerate(results, 1):
                if isinstance(scored, Problem):
                    raise PunnetError(
                        f"Can't test on {photo.name}: {scored.cause}. Import that photo again."
                    )
                known[photo.hash] = Found(scored.xyxy.tolist(), scored.sureness(), scored.odds())
                on_progress(Progress(f"Scoring the {split} photos", done, len(new)))
            with staged_file(self._file(split)) as staged:
                staged.write_text(json.dumps(known), encoding="utf-8")
        return self.stored(split, labelled)

    def read(self, split: Split) -> dict[str, Any]:
        """By photo hash, the values of its `Found`."""
        file = self._file(split)
        return json.loads(file.read_bytes()) if file.exists() else {}

    def _file(self, split: Split) -> Path:
        return self._space.cache / "held-out" / f"{split}-{self._digest}.json"
