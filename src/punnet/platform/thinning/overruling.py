"""Records people's choices, and sends those that go against the plan to review."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from punnet.core.boxes import match
from punnet.core.errors import PunnetError
from punnet.core.review_reasons import AGAINST_GATE, THINNING
from punnet.core.settings.thinning import Thinning
from punnet.db.batches import author_id, clean_name, open_batch
from punnet.db.doubts import add_doubt, drop_doubt
from punnet.db.photos import pick_for_training
from punnet.db.predictions import known_fruit
from punnet.db.revisions import Reviser, box_of
from punnet.db.tables import batches
from punnet.db.thinning_choices import Chosen, append_choice
from punnet.platform.photos.masks import Masks
from punnet.platform.thinning.choices import Choice
from punnet.platform.thinning.inputs import Candidate, PlanInput
from punnet.platform.thinning.planning import as_it_stands, plan_photo
from punnet.platform.workspace import Workspace

# After people who contradict each other or the gate, and before any model's doubt.
_WEIGHT = 2.5


def overrule(
    space: Workspace,
    masks: Masks,
    author: str,
    photo_id: int,
    choices: Sequence[Choice],
    rules: Thinning,
    key: str,
) -> None:
    saved = select(batches.c.id).where(batches.c.key == key)
    with space.db.read() as db:
        if not choices or db.scalar(saved):  # Its fruit may have gone since it was first sent.
            return
    photo = as_it_stands(space, masks, photo_id, rules, author)
    indices = _indices(photo, choices)
    for index, choice in zip(indices, choices, strict=True):
        photo.candidates[index].choices[choice.aspect] = Chosen(choice.value, clean_name(author))
    objections = _objections(photo, plan_photo(photo, space.settings, rules).unaided())
    with space.db.write() as db:
        if db.scalar(saved):
            return
        batch = open_batch(db, "thinning", author_id(db, author), key)
        in_train = pick_for_training(db, photo_id, space.settings.splits)
        if not in_train and any(one.outline == "sam" or one.guess for one in photo.candidates):
            objections = {}  # A photo for val or test is queued for no reason that a model gave.
        for index, choice in zip(indices, choices, strict=True):
            fruit_id = _fruit_id(db, batch, photo_id, photo.candidates[index])
            append_choice(db, batch, fruit_id, choice.aspect, choice.value)
            drop_doubt(db, fruit_id, THINNING, AGAINST_GATE)
            if index in objections:
                evidence = {"text": objections[index], "batch": batch}
                add_doubt(db, fruit_id, THINNING, AGAINST_GATE, _WEIGHT, evidence)


def _indices(photo: PlanInput, choices: Sequence[Choice]) -> list[int]:
    by_fruit = {one.fruit_id: i for i, one in enumerate(photo.candidates)}
    by_guess = {one.guess.id: i for i, one in enumerate(photo.candidates) if one.guess}
    try:
        return [by_fruit[c.fruit] if c.fruit else by_guess[c.prediction or 0] for c in choices]
    except KeyError:
        raise PunnetError(f"That fruit is not in {photo.name}. Open its plan again.") from None


def _objections(photo: PlanInput, planned: list[int]) -> dict[int, str]:
    """How each fruit's choices differ from the plan. A regrouping hangs on its first fruit."""
    found, groups = {}, {None}
    for index, one in enumerate(photo.candidates):
        if (group := one.chosen("cluster")) not in groups:
            groups.add(group)
            found[index] = f"{one.choices['cluster'].author} split or merged this fruit's cluster."
        if (remove := one.chosen("remove")) not in (None, index in planned):
            did, would = ("remove", "keep") if remove else ("keep", "remove")
            who = one.choices["remove"].author
            found[index] = (
                f"{who} chose to {did} this fruit, which the thinning plan would {would}."
            )
    return found


def _fruit_id(db: Connection, batch: int, photo_id: int, one: Candidate) -> int:
    """A prediction becomes an unconfirmed fruit, unless somebody has just made it one."""
    if one.fruit_id is None:
        assert one.guess is not None
        known = [row for row in known_fruit(db, photo_id) if row.state != "rejected"]
        if same := match([one.xyxy], [box_of(row) for row in known], min_iou=0.999):
            return int(known[same[0]].id)
        reviser = Reviser(db, batch, photo_id, "predicted")
        one.fruit_id = reviser.add_fruit(one.xyxy, "unconfirmed", prediction=one.guess.id)
    return one.fruit_id
