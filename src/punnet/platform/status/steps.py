"""The steps that are worth taking, most useful first."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from punnet.core.labelled import HELD_OUT, Split
from punnet.core.minimums import (
    GRADER_FRUIT_PER_LEVEL,
    HELD_OUT_SCENES,
    has_two_levels,
)
from punnet.core.schema import OCCLUSION, RIPENESS
from punnet.core.scored import DETECTOR
from punnet.core.words import counted
from punnet.db.tallies import POOL
from punnet.platform.status.facts import Facts
from punnet.platform.status.offers import Offer, offers

# A grader can be trained on fewer, but the time is better spent on grading.
_WORTHWHILE_GRADES = 50
_PURPOSES = {"val": "compare models", "test": "measure models and certify a policy"}


@dataclass(frozen=True)
class Step:
    """Something to do, and the command that does it. In the app, `tab` opens with `request`."""

    advice: str
    command: str
    tab: str
    why: str
    request: dict[str, str | int] = field(default_factory=dict)


def useful_steps(facts: Facts) -> Iterator[Step]:
    """There is always one."""
    if facts.reverting:
        yield Step("Finish the revert", "revert", "upkeep", "Part of that work still counts.")
    if facts.checking:
        run, left = facts.checking
        why = f"Its corrected counts wait for {counted(left, 'photo')} to be labelled."
        yield Step(f"Finish checking run {run}", "sites check", "check", why, {"run": run})
    if not facts.photos.total:
        yield _add_photos("Start with twenty or more, with or without labels.")
        return
    if facts.lacking and set(facts.photos.splits) <= set(HELD_OUT):
        yield _add_photos("All those here are kept aside to test models, so none can teach one.")
    work = offers(facts)
    yield from _first_boxes(facts, work)
    yield from (_fill(facts, split) for split in _too_small(facts) if facts.held_out[split].leaked)
    yield from _first_grades(facts, work)
    yield from _training(facts)
    yield from _reviewing(facts)
    # Decisions wait for no attribute that people added.
    awaited = [name for name in facts.lacking if name in (DETECTOR, OCCLUSION, RIPENESS)]
    ready = not awaited
    if ready and not (facts.photos_short and facts.unfinished):
        yield from _using(facts)
    yield from _testing(facts)
    yield from (_take_up(offer) for offer in work if offer.worth.pays)
    slight = [_take_up(offer) for offer in work if not offer.worth.pays]
    if not ready:
        yield from (*slight, _for_lack_of(facts, awaited[0]))
        return
    yield from (_fill(facts, split) for split in _too_small(facts))
    yield from map(_keep_pace, facts.due)
    yield from _certifying(facts)
    done = "More labels would add little" if slight else "Everything is labelled"
    yield _score(f"{done}, and the models have learnt from {'these' if slight else 'it'}.")
    yield from slight


def _first_boxes(facts: Facts, work: list[Offer]) -> Iterator[Step]:
    if DETECTOR in facts.lacking and facts.unfinished and any(facts.shortfall):
        advice = "Box another photo" if facts.photos.complete else "Box your first photo"
        why = "Give every fruit a box, then mark it complete. Only such photos teach the detector."
        by_page = (_take_up(offer) for offer in work if offer.worth.way == "verify")
        yield next(by_page, Step(advice, "serve", "editor", why))


def _first_grades(facts: Facts, work: list[Offer]) -> Iterator[Step]:
    by_component = {offer.component: offer for offer in work}
    for name, grading in facts.grading.items():
        short = _WORTHWHILE_GRADES - grading.taught.total()
        if name in facts.lacking and grading.to_teach and short > 0:
            why = f"A model of it is worth training after about {counted(short, 'more grade')}."
            yield replace(_take_up(by_component[name]), why=why)


def _training(facts: Facts) -> Iterator[Step]:
    due = [name for name in (DETECTOR, *facts.grading) if _is_due(facts, name)]
    last = facts.training
    if not due or (last and last.state == "running"):
        return
    if last and last.state == "killed":
        why = "It was cut short, and goes on from where it stopped."
        yield Step("Resume the training", "jobs", "jobs", why, {"job": last.id})
    again = facts.outgrown.issuperset(due)
    what = " and for ".join("finding fruit" if name == DETECTOR else _words(name) for name in due)
    why = f"There are {'many new' if again else 'enough'} labels for {what}."
    if last and last.state == "failed":
        why += " The last training failed; Jobs says why."
    if facts.certified:
        why += " New models will need a new certificate."
    yield Step("Train again" if again else "Train models", "train", "models", why)


def _is_due(facts: Facts, name: str) -> bool:
    if name in facts.tried and name not in facts.outgrown:
        return False
    if name == DETECTOR:
        plenty = not facts.photos_short
        return not facts.shortfall.fruit and (plenty or not facts.unfinished)
    grading = facts.grading[name]
    if name not in facts.lacking and name not in facts.tried:  # The detector grades it.
        return False
    plenty = grading.taught.total() >= _WORTHWHILE_GRADES
    possible = has_two_levels(grading.taught.values(), GRADER_FRUIT_PER_LEVEL)
    return possible and (plenty or not (grading.to_teach or facts.unfinished))


def _reviewing(facts: Facts) -> Iterator[Step]:
    if facts.judgements:
        advice, why = f"Judge {facts.judgements:,} fruit", "The certificate waits for them."
        yield Step(advice, "serve", "review", why, {"reason": "certificate"})
    if facts.queued:
        why = "Disputes, a model's doubts, unfamiliar photos and random checks wait there."
        yield Step(f"Rule on {counted(facts.queued, 'case')} in Review", "serve", "review", why)


def _using(facts: Facts) -> Iterator[Step]:
    """What comes before more labelling, once there are models worth using."""
    attempt = facts.attempt
    if attempt and attempt["queued"] and not facts.judgements:
        yield _certify("Certify again", "The certificate no longer waits for judgements.")
    elif facts.lapse and (not attempt or attempt["outcome"] == "certified"):
        yield _certify("Certify again", facts.lapse)
    if facts.certified:
        yield _score("The certified policy is in force: choose it when you score.")
    elif not facts.scored:
        yield _score("The models are ready to say which fruit to harvest.")


def _testing(facts: Facts) -> Iterator[Step]:
    """Held-out photos go first while there are too few to judge by, or the cores are busy."""
    busy = facts.training is not None and facts.training.state == "running"
    for split in facts.due:
        if facts.held_out[split].scenes < HELD_OUT_SCENES:
            yield _fill(facts, split)
        elif busy:
            yield _keep_pace(split)


def _keep_pace(split: Split) -> Step:
    why = f"More of them {_PURPOSES[split]} more surely. The editor draws them at random."
    return Step(f"Box photos for the {split} set", "serve", "editor", why)


def _take_up(offer: Offer) -> Step:
    return Step(offer.advice, "serve", offer.worth.way, offer.why, offer.request)


def _for_lack_of(facts: Facts, name: str) -> Step:
    """Everything is labelled, and yet this component has no model."""
    if facts.training and facts.training.state == "running":
        why = "The new models go into use by themselves if they prove good enough."
        return Step("Follow the training", "jobs", "jobs", why, {"job": facts.training.id})
    if model := facts.tried.get(name):
        advice = f"See why the new {_words(name)} model is not in use"
        return Step(advice, "models", "models", model.why, {"model": model.id})
    if name == DETECTOR:
        return _add_photos("The photos that models may learn from hold too few fruit.")
    return _add_photos(
        f"A model of {_words(name)} needs {GRADER_FRUIT_PER_LEVEL} fruit at each of two levels,"
        " on photos that it may learn from."
    )


def _too_small(facts: Facts) -> list[Split]:
    """A young project's sets are small by right, so those are passed over unless some leaked."""
    placed = facts.photos.total - facts.photos.splits.get(POOL, 0)
    return [
        split
        for split, own in facts.held_out.items()
        if own.scenes < HELD_OUT_SCENES
        and (share := getattr(facts.settings.splits, split))
        and (own.leaked or placed * share >= HELD_OUT_SCENES)
    ]


def _fill(facts: Facts, split: Split) -> Step:
    own = facts.held_out[split]
    why = (
        f"The {split} set is too small to {_PURPOSES[split]}: it has"
        f" {counted(own.scenes, 'labelled scene')} and needs {HELD_OUT_SCENES}."
    )
    if own.leaked:
        why += f" It lost {counted(own.leaked, 'photo')} by sharing a scene with another set."
    if own.can_box_more:
        why += " The editor draws photos for it at random."
        return Step(f"Box photos for the {split} set", "serve", "editor", why)
    return Step(f"Add photos of new scenes for the {split} set", "import", "photos", why)


def _certifying(facts: Facts) -> Iterator[Step]:
    if facts.certified or not facts.photos.whole:
        return
    if facts.attempt is None:
        if all(own.scenes >= HELD_OUT_SCENES for own in facts.held_out.values()):
            why = "A certificate proves how few unsafe fruit a robot would reach for."
            yield _certify("Certify a policy", why)
    elif facts.attempt["outcome"] == "needs-judgements":
        yield _certify("Go on with the certificate", "It needed more labelled scenes last time.")


def _add_photos(why: str) -> Step:
    return Step("Add photos", "import", "photos", why)


def _score(why: str) -> Step:
    return Step("Score new photos", "score", "score", why)


def _certify(advice: str, why: str) -> Step:
    return Step(advice, "certify", "policy", why, {"policy": "certified"})


def _words(name: str) -> str:
    return name.replace("_", " ")
