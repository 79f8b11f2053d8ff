"""What a plan starts from: a photo's fruit, with their grades, masks and people's choices."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from punnet.core.boxes import Box
from punnet.core.images import Frame
from punnet.core.masks import Bitmap
from punnet.core.schema import OCCLUSION, RIPENESS
from punnet.core.settings import Settings
from punnet.core.settings.thinning import Thinning
from punnet.db.batches import find_author
from punnet.db.datasets import MASK
from punnet.db.photos import kept_photo
from punnet.db.predictions import known_fruit, latest_predictions, likeliest
from punnet.db.revisions import box_of
from punnet.db.tables import fruit, grades, revisions
from punnet.db.visibility import withheld
from punnet.decision.thinning.density import Layout
from punnet.decision.thinning.outlines import Outline
from punnet.decision.thinning.plan import Fruitlet
from punnet.platform.photos.masks import Masks, Source
from punnet.platform.thinning.choices import Chosen, standing_choices
from punnet.platform.workspace import Workspace

_GRADES_USED = (RIPENESS, OCCLUSION)
# A box this near the photo's edge, as a share of its own size, is cut by it.
_AT_EDGE = 0.03


class Guess(NamedTuple):
    """A prediction."""

    id: int
    confidence: float
    probabilities: dict[str, dict[str, float]]


@dataclass(slots=True)
class Candidate:
    """`rivals` has the other levels that an uncertain grade may well be.

    `outline` is where the mask came from: "label", "sam-accepted", "sam", or "ellipse" for none.
    """

    xyxy: Box
    fruit_id: int | None = None
    guess: Guess | None = None
    confirmed: bool = False
    grades: dict[str, str] = field(default_factory=dict)
    rivals: dict[str, list[str]] = field(default_factory=dict)
    mask: Bitmap | None = None
    outline: str = "ellipse"
    choices: dict[str, Chosen] = field(default_factory=dict)

    def chosen(self, aspect: str) -> Any:
        return self.choices[aspect].value if aspect in self.choices else None


@dataclass(frozen=True, slots=True)
class PlanInput:
    """A photo to plan. It is `stored` when its boxes are the project's, not a new run's."""

    photo_id: int
    name: str
    source: Source
    candidates: list[Candidate]
    stored: bool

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
    """Its confirmed fruit and, with `predicted`, the rest of what was found in an unfinished one.

    Grades that wait for the `viewer`'s blind second opinion are left out.
    """
    with space.db.read() as db:
        photo, known = kept_photo(db, photo_id), known_fruit(db, photo_id)
        if predicted and not photo.complete:
            matched, unmatched = latest_predictions(db, photo, known)
            found = [_known(row, matched.get(row.id)) for row in known if row.state != "rejected"]
            found += [Candidate(box_of(row), guess=_guess(row)) for row in unmatched]
        else:
            found = [_known(row, None) for row in known if row.state == "confirmed"]
        hidden = {}
        if viewer is not None:
            own = fruit.c.photo_id == photo_id
            hidden = withheld(db, space.settings.team, find_author(db, viewer), own)
        describe(db, space.settings, photo_id, found, hidden)
    source = Source(space.store.path(photo.file), photo.hash, Frame(photo.width, photo.height))
    return PlanInput(photo_id, photo.name, source, found, stored=True)


def describe(
    db: Connection,
    settings: Settings,
    photo_id: int,
    found: Sequence[Candidate],
    hidden: dict[int, list[str]],
) -> None:
    """Fill in what is known of each fruit. A label comes before a prediction."""
    used = {
        name: settings.attributes[name].ids for name in _GRADES_USED if name in settings.attributes
    }
    for one in found:
        odds = one.guess.probabilities if one.guess else {}
        for name, level in likeliest(odds).items():
            if level in used.get(name, ()):
                one.grades[name] = level
                if odds[name][level] < settings.review.grade_below:
                    one.rivals[name] = [other for other in used[name] if other != level]
    by_id = {one.fruit_id: one for one in found if one.fruit_id is not None}
    if not by_id:
        return
    own = fruit.c.photo_id == photo_id
    for row in db.execute(select(grades).join(fruit).where(own, grades.c.attribute.in_(used))):
        if row.fruit_id not in by_id or row.attribute in hidden.get(row.fruit_id, ()):
            continue
        one = by_id[row.fruit_id]
        if row.level in used[row.attribute]:
            one.grades[row.attribute] = row.level
            one.rivals.pop(row.attribute, None)
        elif row.disputed:
            one.grades.pop(row.attribute, None)
            one.rivals[row.attribute] = list(used[row.attribute])
    outlined = select(*revisions.c["fruit_id", "value", "source"]).join_from(
        fruit, revisions, revisions.c.id == fruit.c.mask_revision
    )
    for row in db.execute(outlined.where(own)):
        if row.fruit_id in by_id and (mask := MASK.validate_python(row.value).bitmap()):
            by_id[row.fruit_id].mask = mask
            by_id[row.fruit_id].outline = "sam-accepted" if row.source == "accepted" else "label"
    for fruit_id, choices in standing_choices(db, photo_id).items():
        if fruit_id in by_id:
            by_id[fruit_id].choices = choices


def add_sam_masks(masks: Masks, subject: PlanInput, run: bool) -> None:
    """Give the fruit without a mask the one that SAM made of its box, or makes if it may `run`."""
    bare = [one for one in subject.candidates if one.mask is None]
    labelled = [one for one in bare if subject.stored and one.confirmed]
    others = [one for one in bare if not (subject.stored and one.confirmed)]
    made = masks.of_boxes(subject.source, [one.xyxy for one in others], run)
    if labelled:
        if run:
            masks.suggest(subject.photo_id)
        waiting = masks.suggested(subject.photo_id)
        made += [Bitmap(**m) if (m := waiting.get(one.fruit_id or 0)) else None for one in labelled]
    for one, mask in zip([*others, *labelled], made, strict=True):
        if mask is not None:
            one.mask, one.outline = mask, "sam"


def drop_doubles(subject: PlanInput, rules: Thinning) -> None:
    """Keep the surest of the detections that outline one fruit, or the plan would part the twins.

    A fruit that a person has confirmed or chosen for always stays.
    """
    found = subject.candidates
    sureness = [
        math.inf if one.confirmed or one.choices else one.guess.confidence if one.guess else 0
        for one in found
    ]
    if min(sureness, default=math.inf) == math.inf:
        return
    order = sorted(range(len(found)), key=lambda index: -sureness[index])
    layout = Layout([Outline.of(found[index].xyxy, found[index].mask) for index in order])
    doubles = {order[place] for place in layout.repeats(rules.same_fruit)}
    found[:] = [one for i, one in enumerate(found) if i not in doubles or sureness[i] == math.inf]


def _known(row: Row[Any], predicted: Row[Any] | None) -> Candidate:
    guess = None if predicted is None else _guess(predicted)
    return Candidate(box_of(row), row.id, guess, row.state == "confirmed")


def _guess(row: Row[Any]) -> Guess:
    return Guess(row.id, row.confidence, row.probabilities)
