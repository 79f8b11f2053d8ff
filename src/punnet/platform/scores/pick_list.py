"""The decision on each fruit of scored photos, from the models and from what people have said."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np
from sqlalchemy import Connection

from punnet.core.boxes import Box
from punnet.core.schema import CALL, HARVEST, OCCLUSION, RIPENESS, SKIP
from punnet.core.settings import Settings
from punnet.db.people_said import known_photos
from punnet.db.predictions import Guess, likeliest
from punnet.db.sites import checked_photos
from punnet.decision.harvest.cues import Cues
from punnet.decision.harvest.gate import HarvestGate
from punnet.decision.harvest.overlap import overlap_risk
from punnet.decision.pick_list import (
    NOT_A_FRUIT,
    WITHHELD,
    KnownFruit,
    KnownPhoto,
    Mark,
    Marks,
    fruit_to_list,
    reasons_to_skip,
)
from punnet.platform.modelling.runs import Guessed

_CALLS: dict[str | None, int] = {HARVEST: Mark.CALLED_SAFE, SKIP: Mark.CALLED_SKIP}


@dataclass(slots=True)
class DecidedFruit:
    """`xyxy` is in the upright photo's pixels; `reasons` say why to skip, and are empty to pick.

    `source` is "person" where a person's box, grade, call or rejection was used. `confidence` and
    `probabilities` are always the models', so a fruit that only a person saw has none.
    """

    xyxy: Box
    confidence: float | None
    grades: dict[str, str]
    probabilities: dict[str, dict[str, float]]
    overlap: int | None = None
    scale: float | None = None
    decision: str = SKIP
    reasons: tuple[str, ...] = ()
    source: Literal["model", "person"] | None = "model"
    fruit_id: int | None = None


class PickList(NamedTuple):
    """One photo's fruit, with the `cues` and `marks` from which any policy's decisions follow.

    An unfamiliar photo is `checked` once people have checked its site.
    """

    fruit: list[DecidedFruit]
    cues: Cues
    marks: Marks
    checked: bool

    def without(self, withheld: Collection[int]) -> list[DecidedFruit]:
        """The fruit, of which those with these ids keep nothing but their box."""
        return [
            DecidedFruit(one.xyxy, None, {}, {}, None, None, SKIP, (WITHHELD,), None, one.fruit_id)
            if one.fruit_id in withheld and NOT_A_FRUIT not in one.reasons
            else one
            for one in self.fruit
        ]


def pick_lists(
    db: Connection,
    gate: HarvestGate,
    photos: Sequence[Guessed],
    models: Mapping[str, int],
    checked_site: bool = False,
) -> list[PickList]:
    """`models` made the guesses. `checked_site` is for photos that the project has no record of."""
    if not photos:
        return []
    known = known_photos(db, [photo.photo_id for photo in photos])
    checked = {photo.photo_id for photo in photos if photo.trust.unfamiliar}
    if checked and not checked_site:
        checked = checked_photos(db, checked, models)
    lists = [
        _undecided(gate.settings, photo, known[photo.photo_id], photo.photo_id in checked)
        for photo in photos
    ]
    cues = Cues.joined([one.cues for one in lists])
    reasons = reasons_to_skip(gate, cues, np.concatenate([one.marks for one in lists]))
    decided = zip(
        (one for own in lists for one in own.fruit),
        gate.surroundings(cues),
        np.column_stack(list(reasons.values())).tolist(),
        strict=True,
    )
    for one, (overlap, scale), holds in decided:
        one.overlap, one.scale, one.reasons = overlap, scale, tuple(compress(reasons, holds))
        one.decision = SKIP if one.reasons else HARVEST
    return lists


def _undecided(settings: Settings, photo: Guessed, known: KnownPhoto, checked: bool) -> PickList:
    levels = {name: set(attribute.ids) for name, attribute in settings.attributes.items()}
    area = None if known.crop else photo.area
    found, marks, answers, odds, sureness = [], [], [], [], []
    for index, stored in fruit_to_list([guess.xyxy for guess in photo.guesses], known):
        one = _as_found(None if index is None else photo.guesses[index], stored)
        if photo.area is None:  # No detector had a say on a crop.
            one.confidence = None
        person = stored if stored and stored.by_person else None
        said = person.answers if person else {}
        rejected = stored is not None and stored.state == "rejected"
        # A model's grade counts until a person answers, or one of its levels is retired.
        odds.append(
            {
                name: own
                for name, own in one.probabilities.items()
                if not rejected and name not in said and own.keys() <= levels.get(name, set())
            }
        )
        answers.append({k: v for k, v in said.items() if v and k in levels and not rejected})
        sureness.append(None if person else one.confidence)
        marks.append(Mark.REJECTED if rejected else _marks(settings, said) if said else 0)
        if photo.trust.unfamiliar and not (checked or rejected or OCCLUSION in answers[-1]):
            marks[-1] |= Mark.UNFAMILIAR
        one.grades = likeliest(odds[-1]) | answers[-1]
        found.append(one)
    boxes, flags = [one.xyxy for one in found], np.array(marks, np.uint8)
    cues = Cues.of_photo(settings, boxes, answers, area, odds, sureness)
    if area and Mark.REJECTED in marks:  # What is not a fruit is in nobody's way.
        real, overlaps = flags != Mark.REJECTED, np.zeros(len(found))
        overlaps[real] = overlap_risk(list(compress(boxes, real)))
        cues = replace(cues, iou=overlaps)
    return PickList(found, cues, flags, checked)


def _as_found(guess: Guess | None, stored: KnownFruit | None) -> DecidedFruit:
    confidence, odds = (guess.confidence, guess.probabilities) if guess else (None, {})
    if stored and stored.by_person:
        return DecidedFruit(stored.xyxy, confidence, {}, odds, source="person", fruit_id=stored.id)
    assert guess is not None
    return DecidedFruit(guess.xyxy, confidence, {}, odds, fruit_id=stored.id if stored else None)


def _marks(settings: Settings, answers: dict[str, str | None]) -> int:
    deciding = (CALL, OCCLUSION) if settings.gate.reach_only else (CALL, OCCLUSION, RIPENESS)
    disputed = any(answers.get(name, "") is None for name in deciding)
    return _CALLS.get(answers.get(CALL), 0) | (Mark.DISPUTED if disputed else 0)
