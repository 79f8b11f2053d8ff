"""Whether a new model should go into use."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from punnet.core.errors import BadPhoto, PunnetError
from punnet.core.images import decode
from punnet.core.labelled import LabelledPhoto
from punnet.core.minimums import HELD_OUT_SCENES
from punnet.core.settings import Settings
from punnet.scoring.parallel import on_all_cores
from punnet.scoring.runtime import read_card
from punnet.training.evaluation.models import (
    MIN_FRUIT,
    are_enough,
    plain_figures,
    resampled_figures,
)
from punnet.training.evaluation.trials import F1, RIPENESS_F1, Trial, run_trial, testing

# A challenger is held back when it trails by more than the margin in SHOWN of the resamples.
# That is lower than the customary 95% because val sets are small, and wrongly keeping a champion
# costs less than wrongly replacing it. Severe fruit is scarce, so its recall has a wider margin.
OVERALL_MARGIN = 0.02
SEVERE_MARGIN = 0.05
SHOWN = 0.8
# On too few scenes to resample, a difference is plain when it passes this and a standard error.
PLAIN_MARGIN = 0.05
# Skill runs from 0, for guessing or finding nothing, to 1.
MIN_SKILL = 0.15
# A model whose time ran out before this step must show that it is good, or better than the last.
FEW_STEPS = 20
GOOD_SKILL = 0.6

_TITLES = {"ap": "AP", F1: "F1", "macro_f1": "macro-F1", RIPENESS_F1: "ripeness macro-F1"}
_TRAINING_PHOTOS = "the training photos"

Photos = Sequence[LabelledPhoto]


@dataclass(frozen=True, slots=True)
class Evidence:
    """Labelled photos to judge on, in order of worth. Neither model has trained on `unseen`."""

    val: Photos
    unseen: Photos = ()
    trained_on: Photos = ()

    def by_site(self) -> Iterator[tuple[str, "Evidence"]]:
        parts = self.val, self.unseen, self.trained_on
        for site in dict.fromkeys(photo.site for part in parts for photo in part):
            yield site, Evidence(*([one for one in part if one.site == site] for part in parts))


class Promotion(NamedTuple):
    """`outcome` is promoted, refused, or provisional where no full comparison could be made."""

    outcome: str
    why: str


def compare(
    challenger: Path,
    champion: Path | None,
    evidence: Evidence,
    settings: Settings,
    ripeness: Path | None = None,
) -> Promotion:
    """Judge a model folder by itself, and against that of the model in use.

    Each site is judged by itself, so that a large one can hide neither a loss nor a gain elsewhere.

    Where either detector gives ripeness, that is judged too, with the `ripeness` grader speaking
    for the other.
    """
    card = read_card(challenger)
    steps = card.recipe.get("steps")
    hurried = steps is not None and steps < FEW_STEPS
    remedy = "Give it more minutes, or label more photos and train again."
    if steps is None:
        remedy = "Try other weights, or train a model on this project's labels."
    elif hurried:
        remedy = f"Its time ran out at step {steps}: give it more minutes, or a less busy machine."

    def held_back(reason: str) -> Promotion:
        return Promotion("refused", f"Held back: {reason}. {remedy}")

    by_site = {site: _sets_to_judge_on(own, card.component) for site, own in evidence.by_site()}
    by_site = {site: judged for site, judged in by_site.items() if judged.sets}
    if not by_site:
        remedy = "Box every fruit in a few photos, mark them complete, and try again."
        if champion or hurried:
            return held_back("no labelled photo can show how good it is")
        return Promotion("provisional", "Provisional: no labelled photo can show how good it is.")

    def place(site: str, where: str) -> str:
        return f"on {where}" if len(by_site) == 1 else f"at '{site}', on {where}"

    grader = ripeness if champion and (card.levels or read_card(champion).levels) else None

    def trials(folder: Path) -> dict[str, dict[str, Trial]]:
        return {
            site: {where: run_trial(folder, own, settings, grader) for where, own in sets.items()}
            for site, (sets, _) in by_site.items()
        }

    new, old = trials(challenger), {}
    with suppress(PunnetError):  # The photos are readable, so the champion's files are damaged.
        old = trials(champion) if champion else {}

    # A model that has learnt something may still be poor at a hard site, as its rival may be.
    lasts = {place(site, where): last for site in new for where, last in [*new[site].items()][-1:]}
    skill = max((last.skill for last in lasts.values() if last.skill is not None), default=None)
    score = "; ".join(
        f"{where}, its {_TITLES[last.in_use]} is {plain_figures(last)[last.in_use]:.3f}"
        for where, last in lasts.items()
    )
    needs_proof = hurried and not old
    if (skill is None and needs_proof) or (
        skill is not None and skill < (GOOD_SKILL if needs_proof else MIN_SKILL)
    ):
        return held_back(f"it has not learnt enough; {score}")
    if not old:
        return Promotion("provisional", f"Provisional: no earlier model to compare with; {score}.")

    findings, gained = [], False
    for site, (sets, enough) in by_site.items():
        for where in sets:
            found = _set_against(new[site][where], old[site][where], resample=enough)
            if found.losses:
                return held_back(f"{place(site, where)}, {'; '.join(found.losses)}")
            findings.append(f"{place(site, where)}, {', '.join(found.changes)}")
            if found.better:  # The model in use may know the training photos by heart.
                gained |= where != _TRAINING_PHOTOS or len(by_site) == 1
                break
    said = "; ".join(findings)
    if hurried and not gained:
        return held_back(f"it is no better than the model in use; {said}")
    thin = [f"'{site}'" for site, judged in by_site.items() if not judged.enough]
    lack = (
        f"A full comparison needs {MIN_FRUIT} labelled fruit from {HELD_OUT_SCENES} scenes in val"
    )
    if len(thin) == len(by_site):
        return Promotion("provisional", f"Provisional: not plainly worse; {said}. {lack}.")
    verdict = "Not shown to be worse" + " at any site" * (len(by_site) > 1)
    rough = f" {lack}, so it is rough at {', '.join(thin)}." if thin else ""
    return Promotion("promoted", f"{verdict}: {said}.{rough}")


class _Judged(NamedTuple):
    """One site's photos by name, and whether they are one set that is `enough` to resample."""

    sets: dict[str, Photos]
    enough: bool


def _sets_to_judge_on(evidence: Evidence, component: str) -> _Judged:
    def usable(photos: Photos) -> list[LabelledPhoto]:
        own = testing(component, photos)
        readable = zip(own, on_all_cores(_is_readable, own), strict=True)
        return testing(component, [photo for photo, is_so in readable if is_so])

    where, fair = "val", usable(evidence.val)
    if not are_enough(component, fair) and (unseen := usable(evidence.unseen)):
        where, fair = "the photos not trained on", fair + unseen
    if are_enough(component, fair):
        return _Judged({where: fair}, True)
    sets = {where: fair, _TRAINING_PHOTOS: usable(evidence.trained_on)}
    return _Judged({name: photos for name, photos in sets.items() if photos}, False)


def _is_readable(photo: LabelledPhoto) -> bool:
    with suppress(BadPhoto):
        return decode(photo.path, 1) is not None
    return False


class _Difference(NamedTuple):
    """Each figure's change in words. `losses` are those that hold a model back."""

    changes: list[str]
    losses: list[str]
    better: bool


def _set_against(new: Trial, old: Trial, *, resample: bool) -> _Difference:
    """By a paired bootstrap over scenes, or else by the figures as they stand."""
    now, before = plain_figures(new), plain_figures(old)
    margin = OVERALL_MARGIN if resample else PLAIN_MARGIN + 0.5 / new.fruit**0.5
    margins = dict.fromkeys((new.overall, new.in_use, RIPENESS_F1), margin)
    if resample:
        margins[new.severe] = SEVERE_MARGIN
        ours, theirs = resampled_figures(new), resampled_figures(old)
    changes, losses = [], []
    for name in (name for name in margins if name in now and name in before):
        title = _TITLES.get(name, "severe-occlusion recall")
        changes.append(f"{title} went from {before[name]:.3f} to {now[name]:.3f}")
        if resample:
            loss = theirs[name] - ours[name]
            if (share := np.mean(loss[~np.isnan(loss)] > margins[name])) >= SHOWN:
                how_often = f"worse by more than {margins[name]} in {share:.0%} of resamples"
                losses.append(f"{changes[-1]}, {how_often}")
        elif before[name] - now[name] > margin:
            losses.append(changes[-1])
    return _Difference(changes, losses, now[new.overall] - before[new.overall] > margin)
