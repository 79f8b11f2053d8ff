"""One model run over labelled photos, kept so that its figures can be had for any resample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from more_itertools import map_reduce

from punnet.core.boxes import Box
from punnet.core.errors import BadPhoto, Problem, PunnetError
from punnet.core.labelled import DEFAULT_SITE, LabelledPhoto
from punnet.core.schema import OCCLUSION, RIPENESS
from punnet.core.scored import DETECTOR, Grades, ScoredPhoto
from punnet.core.settings import Settings
from punnet.decision.harvest.cues import Values
from punnet.decision.harvest.rates import share
from punnet.scoring.parallel import on_all_cores
from punnet.scoring.runtime import read_card
from punnet.scoring.scorer import Scorer
from punnet.training.evaluation.curves import calibration, precision_recall
from punnet.training.evaluation.metrics import IOU_THRESHOLDS, Matches, confusion_macro_f1

F1 = "f1"
SEVERE_RECALL = "severe_recall"
RIPENESS_F1 = "ripeness_f1"

# AP takes in the whole precision-recall curve, so boxes far below the working threshold count.
_LOWEST_CONFIDENCE = 0.001
# COCO's limit. A crowded photo is allowed two boxes for each labelled fruit instead.
_BOXES_PER_PHOTO = 100
_DRAWN_OVERLAPS = (0, 5)  # IoU 0.5 and 0.75


@dataclass(frozen=True, slots=True)
class Mistake:
    """A box that a model got wrong. `badness` runs from 0 to 1, for a model that was sure."""

    badness: float
    photo: LabelledPhoto
    fruit_id: int | None
    xyxy: Box
    why: str


class DetectorTrial:
    """A detector on complete photos. All but AP is at its thresholds in force and IoU 0.5.

    Ripeness is judged on the fruit found: the detector's own, or else that of a `grader` folder.
    """

    overall = "ap"
    in_use = F1  # the figure for what scoring gives
    severe = SEVERE_RECALL

    def __init__(
        self,
        folder: Path,
        photos: Sequence[LabelledPhoto],
        settings: Settings,
        grader: Path | None = None,
    ) -> None:
        self.photos = photos
        self.fruit = sum(len(photo.fruit) for photo in photos)
        card = read_card(folder)
        self._threshold = card.in_force(settings.detection).confidence
        floor = {"confidence": min(_LOWEST_CONFIDENCE, self._threshold)}
        scorer = Scorer({DETECTOR: folder}, settings.detection.model_copy(update=floor))
        self._found, confidence, own_ripeness, boxes = [], [], [], []
        for photo, scored in zip(photos, scored_by(scorer, photos), strict=True):
            boxes.append((scored.confidence >= self._threshold).sum())
            limit = max(_BOXES_PER_PHOTO, 2 * len(photo.fruit))
            self._found.append(scored.xyxy[:limit].copy())
            confidence.append(scored.confidence[:limit])
            if RIPENESS in scored.grades:
                own_ripeness.append(scored.grades[RIPENESS].likeliest[:limit])
        truth = [[fruit.xyxy for fruit in photo.fruit] for photo in photos]
        self._matches = matches = Matches.of(self._found, confidence, truth)

        # For each photo and labelled fruit, the confidence of the box that found it, or -1.
        self._found_at = [np.full(len(photo.fruit), -1.0) for photo in photos]
        for hit in np.flatnonzero(matches.fruit[0] >= 0):
            self._found_at[matches.photo[hit]][matches.fruit[0, hit]] = matches.confidence[hit]
        top = settings.attributes[OCCLUSION].ids[-1]
        counts = []
        for photo, found_at in zip(photos, self._found_at, strict=True):
            severe = np.array([fruit.grades.get(OCCLUSION) == top for fruit in photo.fruit], bool)
            found = found_at >= self._threshold
            counts.append((found.sum(), len(found), (found & severe).sum(), severe.sum()))
        self._counts = np.column_stack([counts, boxes])
        # A confidence that the user has set very high or low is no fault of the model's.
        self.skill: float | None = max(map(matches.f1, (card.confidence, self._threshold)))
        self._ripeness = None
        if RIPENESS in settings.attributes and (own_ripeness or grader):
            self._ripeness = self._confuse_ripeness(own_ripeness, grader, settings)

    def _confuse_ripeness(
        self, own: list[list[str]], grader: Path | None, settings: Settings
    ) -> Values:
        """(P, K, K) counts of the labelled level against the level given."""
        matches, levels = self._matches, settings.attributes[RIPENESS].ids
        scorer = Scorer({RIPENESS: grader}, settings.detection) if grader and not own else None
        kept = (matches.fruit[0] >= 0) & (matches.confidence >= self._threshold)
        confusions = np.zeros((len(self.photos), len(levels), len(levels)))
        for row, photo in enumerate(self.photos):
            hits = np.flatnonzero(kept & (matches.photo == row))
            boxes = matches.index[hits]
            said = (
                scorer.grade(photo.path, self._found[row][boxes])[RIPENESS].likeliest
                if scorer
                else [own[row][box] for box in boxes]
            )
            for fruit, level in zip(matches.fruit[0, hits], said, strict=True):
                if (true := photo.fruit[fruit].grades.get(RIPENESS)) in levels and level in levels:
                    confusions[row, levels.index(true), levels.index(level)] += 1
        return confusions

    def figures(self, weights: Values) -> dict[str, Values]:
        """(B,) values of each figure for (B, P) photo weights."""
        ap = self._matches.average_precision(weights)
        found, fruit, severe_found, severe, boxes = (weights @ self._counts).T
        figures = {
            "ap50": ap[:, 0],
            "ap": ap.mean(axis=1),
            "precision": share(found, boxes),
            "recall": share(found, fruit),
            F1: share(2 * found, fruit + boxes),
            SEVERE_RECALL: share(severe_found, severe),
        }
        if self._ripeness is not None:
            figures[RIPENESS_F1] = confusion_macro_f1(np.tensordot(weights, self._ripeness, axes=1))
        return figures

    def details(self) -> dict[str, Any]:
        return {"levels": []}

    def curves(self) -> dict[str, Any]:
        confidence, hits = self._matches.confidence, self._matches.fruit >= 0
        counted = confidence >= self._threshold
        return {
            "precision_recall": {
                f"{IOU_THRESHOLDS[row]:g}": precision_recall(confidence, hits[row], self.fruit)
                for row in _DRAWN_OVERLAPS
            },
            "calibration": calibration(confidence[counted], hits[0, counted]),
        }

    def mistakes(self) -> list[Mistake]:
        matches, mistakes = self._matches, []
        unmatched = (matches.fruit[0] < 0) & (matches.confidence >= self._threshold)
        for extra in np.flatnonzero(unmatched):
            row, confidence = matches.photo[extra], float(matches.confidence[extra])
            xyxy = tuple(self._found[row][matches.index[extra]].tolist())
            why = f"found with {confidence:.0%} confidence, but matches no labelled fruit"
            mistakes.append(Mistake(confidence, self.photos[row], None, xyxy, why))
        for photo, found_at in zip(self.photos, self._found_at, strict=True):
            for fruit, confidence in zip(photo.fruit, found_at.tolist(), strict=True):
                if confidence < self._threshold:
                    why = "missed" if confidence < 0 else f"missed: {confidence:.1%} confidence"
                    mistakes.append(
                        Mistake(1 - max(confidence, 0), photo, fruit.id, fruit.xyxy, why)
                    )
        return mistakes


class GraderTrial:
    """A grader on the labelled boxes of the fruit that have a grade for its attribute."""

    overall = in_use = "macro_f1"

    def __init__(self, folder: Path, photos: Sequence[LabelledPhoto], settings: Settings) -> None:
        card = read_card(folder)
        name, scorer = card.component, Scorer({card.component: folder}, settings.detection)

        def grade(photo: LabelledPhoto) -> Grades:
            try:
                xyxy = [fruit.xyxy for fruit in photo.fruit if name in fruit.grades]
                return scorer.grade(photo.path, xyxy)[name]
            except BadPhoto as error:
                raise _unreadable(photo, str(error)) from None

        # A level added since training gets a row, all of it wrong.
        labelled = {f.grades[name] for photo in photos for f in photo.fruit if name in f.grades}
        self._levels = [*card.levels, *sorted(labelled - set(card.levels))]
        self._confusions = np.zeros((len(photos), len(self._levels), len(self._levels)))
        self._mistakes, odds, truth = [], [], []
        for row, grades in enumerate(on_all_cores(grade, photos)):
            photo = photos[row]
            graded = (fruit for fruit in photo.fruit if name in fruit.grades)
            sureness = grades.probabilities.max(axis=1).tolist()
            odds.append(grades.probabilities)
            for fruit, said, sure in zip(graded, grades.likeliest, sureness, strict=True):
                true = fruit.grades[name]
                truth.append(self._levels.index(true))
                self._confusions[row, self._levels.index(true), self._levels.index(said)] += 1
                if said != true:
                    why = f"labelled {true}, graded {said} with {sure:.0%} confidence"
                    self._mistakes.append(Mistake(sure, photo, fruit.id, fruit.xyxy, why))
        self._odds, self._truth = np.vstack(odds).astype(float), np.array(truth)
        self.photos = photos
        self.fruit = int(self._confusions.sum())
        self.severe = f"recall_{card.levels[-1]}" if name == OCCLUSION else ""

    @property
    def skill(self) -> float | None:
        """Mean recall, scaled so that guessing gives 0. None where all fruit have one level."""
        confusion = self._confusions.sum(axis=0)
        recalls = share(confusion.diagonal(), confusion.sum(axis=1))
        levels = np.isfinite(recalls).sum()
        return float((np.nansum(recalls) - 1) / (levels - 1)) if levels > 1 else None

    def figures(self, weights: Values) -> dict[str, Values]:
        """(B,) values of each figure for (B, P) photo weights."""
        confusion = np.tensordot(weights, self._confusions, axes=1)
        right, labelled = confusion.diagonal(axis1=1, axis2=2), confusion.sum(axis=2)
        recalls = zip(self._levels, share(right, labelled).T, strict=True)
        return {
            "accuracy": share(right.sum(axis=1), labelled.sum(axis=1)),
            "macro_f1": confusion_macro_f1(confusion),
            **{f"recall_{level}": recall for level, recall in recalls},
        }

    def details(self) -> dict[str, Any]:
        confusion = self._confusions.sum(axis=0).astype(int)
        return {"levels": self._levels, "confusion": confusion.tolist()}

    def curves(self) -> dict[str, Any]:
        odds, truth = self._odds, self._truth
        return {
            "precision_recall": {
                level: precision_recall(odds[:, column], own, int(own.sum()))
                for column, level in enumerate(self._levels[: odds.shape[1]])
                if (own := truth == column).any()
            },
            "calibration": calibration(odds.max(axis=1), odds.argmax(axis=1) == truth),
        }

    def mistakes(self) -> list[Mistake]:
        return self._mistakes


Trial = DetectorTrial | GraderTrial


def testing(component: str, photos: Sequence[LabelledPhoto]) -> list[LabelledPhoto]:
    """Those of `photos` whose labels can test a model of `component`."""
    if component != DETECTOR:
        return [photo for photo in photos if any(component in f.grades for f in photo.fruit)]
    complete = [photo for photo in photos if photo.complete]
    return complete if any(photo.fruit for photo in complete) else []


def run_trial(
    folder: Path, photos: Sequence[LabelledPhoto], settings: Settings, grader: Path | None = None
) -> Trial:
    """`photos` are what `testing` gives, and at least one."""
    if read_card(folder).component == DETECTOR:
        return DetectorTrial(folder, photos, settings, grader)
    return GraderTrial(folder, photos, settings)


def scored_by(scorer: Scorer, photos: Sequence[LabelledPhoto]) -> Iterator[ScoredPhoto]:
    """Each photo's result. An unreadable one raises, as figures without it would mislead.

    A named site is seen at the zoom that scoring would find for it.
    """
    paths = map_reduce(photos, lambda photo: photo.site, lambda photo: photo.path)
    zooms = {site: scorer.find_zoom(own) for site, own in paths.items() if site != DEFAULT_SITE}
    for zoom, own in groupby(photos, lambda photo: zooms.get(photo.site)):
        part = list(own)
        for photo, scored in zip(part, scorer.score((p.path for p in part), zoom), strict=True):
            if isinstance(scored, Problem):
                raise _unreadable(photo, scored.cause)
            yield scored


def _unreadable(photo: LabelledPhoto, cause: str) -> PunnetError:
    return PunnetError(f"Can't test on {photo.name}: {cause}. Import that photo again.")
