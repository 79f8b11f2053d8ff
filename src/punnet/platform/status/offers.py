"""The labelling that can be done now, by what a second of it gains."""

from dataclasses import dataclass, field, replace

from punnet.core.scored import DETECTOR
from punnet.core.words import counted
from punnet.decision import worth
from punnet.platform.status.facts import Facts


@dataclass(frozen=True)
class Offer:
    """Work that teaches one `component`. Its screen is `worth.way`, opened with `request`."""

    component: str
    worth: worth.Worth
    advice: str
    why: str
    request: dict[str, str | int] = field(default_factory=dict)


def offers(facts: Facts) -> list[Offer]:
    """The best first."""
    found = [_grading(facts, name) for name, grading in facts.grading.items() if grading.left]
    if facts.unfinished:
        found += [_boxing(facts), *_new_kinds(facts)]
    return sorted(found, key=lambda offer: -offer.worth.gain)


def enough_of(facts: Facts) -> dict[str, str]:
    """By component, that more of its labels no longer pay."""
    own = offers(facts)
    paying = {offer.component for offer in own if offer.worth.pays}
    return {
        offer.component: f"More {_labels_of(offer.component)} no longer pay: ten more minutes"
        " should spare less than one mistake in 200 fruit."
        for offer in own
        if offer.component not in paying
    }


def _labels_of(component: str) -> str:
    return "photos like these" if component == DETECTOR else f"{component.replace('_', ' ')} grades"


def _boxing(facts: Facts) -> Offer:
    record = facts.recent.boxes
    value = worth.of_boxing(record, facts.taught_fruit)
    short = facts.photos_short
    why = f"With {counted(facts.unfinished, 'photo')} to go, the models can still learn more."
    if DETECTOR not in facts.tried and 0 < short < facts.unfinished:
        why = f"A full detector is worth training after about {counted(short, 'more photo')}."
    if value.way == "editor" or not facts.can_teach_more:
        return Offer(DETECTOR, replace(value, way="editor"), "Box the remaining photos", why)
    # Not a share of all suggestions: bad and doubtful boxes are dropped without a record.
    lately = f"Lately {record.right} suggestions were accepted and {record.wrong} rejected"
    return Offer(
        DETECTOR, value, "Verify suggested boxes", f"{lately}, so pages are quicker. {why}"
    )


def _new_kinds(facts: Facts) -> list[Offer]:
    fruit_a_photo = facts.taught_fruit / max(1, facts.photos.teaching)
    return [
        Offer(
            DETECTOR,
            worth.of_new_kind(pick.unseen, fruit_a_photo),
            "Box a new kind of photo",
            pick.why,
            {"photo": photo_id},
        )
        for photo_id, pick in facts.new_kinds.items()
    ]


def _grading(facts: Facts, name: str) -> Offer:
    grading, record = facts.grading[name], facts.recent.grades.get(name, worth.GradeRecord())
    value = worth.of_grading(record, grading.taught.total())
    why = f"It is still missing for {grading.left:,} fruit."
    if not grading.to_teach:  # The rest test the models, and are graded with no suggestion.
        value = replace(value, way="grade", pays=True)
    elif record.flips:
        answers = record.right + record.wrong
        why += f" Correcting {record.flips} of the last {answers} suggestions changed a decision."
    return Offer(name, value, f"Grade {name.replace('_', ' ')}", why, {"attribute": name})
