"""What a plan starts from: a photo's fruit, with their grades, masks and people's choices."""

import math
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from punnet.core.boxes import Box
from punnet.core.images import Frame
from punnet.core.labelled import HELD_OUT
from punnet.core.masks import MASK, Bitmap
from punnet.core.schema import OCCLUSION, RIPENESS
from punnet.core.settings import Settings
from punnet.core.settings.thinning import Thinning
from punnet.db.people_said import known_photos
from punnet.db.photos import kept_photo
from punnet.db.predictions import Guess, latest_guesses, likeliest
from punnet.db.tables import fruit, grades, revisions
from punnet.db.thinning_choices import Chosen, standing_choices
from punnet.db.visibility import Viewer
from punnet.decision.pick_list import KnownFruit, match_known
from punnet.decision.thinning.density import Layout
from punnet.decision.thinning.outlines import Outline
from punnet.decision.thinning.plan import Fruitlet
from punnet.platform.photos.masks import Masks, Source
from punnet.platform.workspace import Workspace

_GRADES_USED = (RIPENESS, OCCLUSION)
# A box this near the photo's edge, as a share of its own size, is cut by it.
_AT_EDGE = 0.03
_MASKS = select(*revisions.c["fruit_id", "value", "source"]).join_from(
    fruit, revisions, revisions.c.id == fruit.c.mask_revision
)


@dataclass(slots=True)
class Candidate:
    """`rivals` has the other levels that an uncertain grade may well be.

    `outline` is where the mask came from: "label", "sam-accepted", "sam", or "ellipse" for none.
    It is `by_person` where a person's box or grade is used.
    """

    xyxy: Box
    fruit_id: int | None = None
    guess: Guess | None = None
    confirmed: bool = False
    by_person: bool = False
    grades: dict[str, str] = field(default_factory=dict)
    rivals: dict[str, list[str]] = field(default_factory=dict)
    mask: Bitmap | None = None
    outline: str = "ellipse"
    choices: dict[str, Chosen] = field(default_factory=dict)

    def chosen(self, aspect: str) -> Any:
        return self.choices[aspect].value if aspect in self.choices else None


@dataclass(frozen=True, slots=True)
class PlanInput:
    """A photo to plan.

    It is `held_back` when the models' boxes are left out because it is held out.
    """

    photo_id: int
    name: str
    source: Source
    candidates: list[Candidate]
    held_back: bool

    def fruitlet(self, index: int, settings: Settings, **regraded: str) -> Fruitlet:
        one, frame = self.candidates[index], self.source.frame
        levels = one.grades | regraded
        x1, y1, x2, y2 = one.xyxy
        room = min(x1, y1, frame.width - x2, frame.height - y2)
        hidden = levels.get(OCCLUSION) == settings.attributes[OCCLUSION].ids[-1]
        ripeness = None
        if RIPENESS in levels:
            ids = settings.attributes[RIPENESS].ids
            ripeness = ids.index(levels[RIPENESS]) / (len(ids) - 1)
        obscured = hidden or room <= _AT_EDGE * max(x2 - x1, y2 - y1)
        choices = one.chosen("remove"), one.chosen("cluster")
        return Fruitlet(one.xyxy, one.mask, ripeness, obscured, *choices)


def own_photo(
    space: Workspace, photo_id: int, predicted: bool, viewer: str | None = None
) -> PlanInput:
    """One of the project's photos, with `predicted` also from what the latest run found in it."""
    with space.db.read() as db:
        row = kept_photo(db, photo_id)
        source = Source(space.store.path(row.file), row.hash, Frame(row.width, row.height))
        guesses = latest_guesses(db, photo_id) if predicted else None
        # Even the owner gets the models' view of a held-out photo only by naming its file.
        hidden = predicted and row.split in HELD_OUT
        return plan_input(db, space.settings, row, row.name, source, guesses, viewer, hidden)


def plan_input(
    db: Connection,
    settings: Settings,
    row: Row[Any],
    name: str,
    source: Source,
    guesses: Sequence[Guess] | None,
    viewer: str | None,
    hide_guesses: bool = False,
) -> PlanInput:
    """A photo's confirmed fruit and, unless it is complete, the others that `guesses` add.

    A `viewer` gets no model's view of a held-out photo, and no hint for a blind answer.
    """
    hide_guesses |= viewer is not None and row.split in HELD_OUT
    known = {one.id: one for one in known_photos(db, [row.id])[row.id].fruit}
    choices = standing_choices(db, row.id) if known else {}
    if guesses is None or row.complete or hide_guesses:
        found = [_known(one, None) for one in known.values() if one.state == "confirmed"]
    else:
        found = _with_guesses(list(known.values()), guesses, choices)
    own, withheld = fruit.c.photo_id == row.id, {}
    if known and viewer is not None:
        person = Viewer.named(db, settings, viewer)
        unaided, withheld = person.unaided(db, own), person.withheld(db, own)
        for one in (one for one in found if one.fruit_id in unaided):
            one.guess = None
    answers = _answers(db, own, known) if known else {}
    masks = {mask.fruit_id: mask for mask in db.execute(_MASKS.where(own))} if known else {}
    for one in found:
        key = one.fruit_id or 0
        said = {k: v for k, v in answers.get(key, {}).items() if k not in withheld.get(key, ())}
        _grade(one, settings, said)
        one.choices = choices.get(key, {})
        if key in masks and (mask := MASK.validate_python(masks[key].value).bitmap()):
            one.mask = mask
            one.outline = "sam-accepted" if masks[key].source == "accepted" else "label"
    return PlanInput(row.id, name, source, found, hide_guesses and not row.complete)


def add_sam_masks(masks: Masks, photo: PlanInput, run: bool) -> None:
    """Give the fruit without a mask the one that SAM made of its box, or makes if it may `run`.

    One that waits in the editor comes first, so that a plan shows what people see there.
    """
    bare = [one for one in photo.candidates if one.mask is None]
    waiting = masks.suggested(photo.photo_id) if any(one.confirmed for one in bare) else {}
    offered = [one for one in bare if one.fruit_id in waiting]
    others = [one for one in bare if one.fruit_id not in waiting]
    made = masks.of_boxes(photo.source, [one.xyxy for one in others], run)
    made += [Bitmap(**waiting[one.fruit_id or 0]) for one in offered]
    for one, mask in zip([*others, *offered], made, strict=True):
        if mask is not None:
            one.mask, one.outline = mask, "sam"


def drop_doubles(photo: PlanInput, rules: Thinning) -> None:
    """Keep the surest of the detections that outline one fruit, or the plan would part the twins.

    A fruit that a person has confirmed or chosen for always stays.
    """
    found = photo.candidates
    sureness = [
        math.inf
        if one.confirmed or one.by_person or one.choices
        else one.guess.confidence
        if one.guess
        else 0
        for one in found
    ]
    if min(sureness, default=math.inf) == math.inf:
        return
    order = sorted(range(len(found)), key=lambda index: -sureness[index])
    layout = Layout([Outline.of(found[index].xyxy, found[index].mask) for index in order])
    doubles = {order[place] for place in layout.repeats(rules.same_fruit)}
    found[:] = [one for i, one in enumerate(found) if i not in doubles or sureness[i] == math.inf]


def _with_guesses(
    known: Sequence[KnownFruit], guesses: Sequence[Guess], chosen: Container[int]
) -> list[Candidate]:
    """A box that only an earlier model saw is left out, unless somebody has chosen for it."""
    pairs = match_known([guess.xyxy for guess in guesses], known)
    found = [
        _known(pairs[index], guess) if index in pairs else Candidate(guess.xyxy, guess=guess)
        for index, guess in enumerate(guesses)
        if index not in pairs or pairs[index].state != "rejected"
    ]
    detected = {one.id for one in pairs.values()}
    missed = (one for one in known if one.id not in detected and one.state != "rejected")
    return found + [
        _known(one, None)
        for one in missed
        if one.state == "confirmed" or one.by_person or one.id in chosen
    ]


def _known(known: KnownFruit, guess: Guess | None) -> Candidate:
    confirmed = known.state == "confirmed"
    xyxy = guess.xyxy if guess and not (confirmed or known.by_person) else known.xyxy
    return Candidate(xyxy, known.id, guess, confirmed, known.by_person)


def _answers(
    db: Connection, own: ColumnElement[bool], known: Mapping[int, KnownFruit]
) -> dict[int, dict[str, str | None]]:
    """By fruit id, the labelled levels, None in a dispute. People's outrank model-labelled ones."""
    labelled: dict[int, dict[str, str | None]] = defaultdict(dict)
    for row in db.execute(select(grades).join(fruit).where(own)):
        if row.level or row.disputed:
            labelled[row.fruit_id][row.attribute] = row.level
    return {key: labelled[key] | one.answers for key, one in known.items()}


def _grade(one: Candidate, settings: Settings, said: Mapping[str, str | None]) -> None:
    """A label comes before a prediction."""
    odds = one.guess.probabilities if one.guess else {}
    predicted = likeliest(odds)
    for name in filter(settings.attributes.__contains__, _GRADES_USED):
        levels, level = settings.attributes[name].ids, said.get(name, predicted.get(name))
        if level is not None and level in levels:
            one.grades[name] = level
            if name not in said and odds[name][level] < settings.review.grade_below:
                one.rivals[name] = [other for other in levels if other != level]
        elif name in said:
            one.rivals[name] = list(levels)
