"""Whether a newly trained model should replace the one in use."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from punnet.core.labelled import LabelledPhoto
from punnet.core.scored import DETECTOR
from punnet.core.settings import Settings
from punnet.scoring.runtime import read_card
from punnet.training.evaluation.models import group_numbers, plain_figures, resampled_figures
from punnet.training.evaluation.trials import RIPENESS_F1, Trial, run_trial

# A challenger is held back when it trails by more than the margin in SHOWN of the resamples.
# That is lower than the customary 95% because val sets are small, and wrongly keeping a champion
# costs less than wrongly replacing it. Severe fruit is scarce, so its recall has a wider margin.
OVERALL_MARGIN = 0.02
SEVERE_MARGIN = 0.05
SHOWN = 0.8
MIN_GROUPS = 5
MIN_FRUIT = 30

_TITLES = {"ap": "AP", "macro_f1": "macro-F1"}


@dataclass(frozen=True, slots=True)
class Promotion:
    """The outcome and its reason. A `provisional` promotion rests on no comparison."""

    promote: bool
    provisional: bool
    why: str


def compare(
    challenger: Path,
    champion: Path | None,
    val: Sequence[LabelledPhoto],
    settings: Settings,
    ripeness: Path | None = None,
) -> Promotion:
    """Compare two model folders by a paired bootstrap over the groups of `val`.

    A detector is judged on AP and on finding severely occluded fruit, the occlusion grader on
    macro-F1 and on the recall of its top level, and other graders on macro-F1. Where either
    detector gives ripeness, that is judged too, with the `ripeness` grader speaking for the other.
    """
    if champion is None:
        return _provisional("there is no earlier model to compare with")
    if not _fits(champion, settings):
        return _provisional("the levels have changed since the earlier model was trained")
    grader = ripeness if read_card(challenger).levels or read_card(champion).levels else None
    new = run_trial(challenger, val, settings, grader)
    groups, fruit = (int(group_numbers(new.photos).max()) + 1, new.fruit) if new else (0, 0)
    old = (
        run_trial(champion, val, settings, grader)
        if groups >= MIN_GROUPS and fruit >= MIN_FRUIT
        else None
    )
    if new is None or old is None:
        return _provisional(
            f"a comparison needs {MIN_FRUIT} labelled fruit from {MIN_GROUPS} scenes in val,"
            f" which has {fruit} from {groups}"
        )
    return _judge(new, old)


def _judge(new: Trial, old: Trial) -> Promotion:
    now, before = plain_figures(new), plain_figures(old)
    new_resamples, old_resamples = resampled_figures(new), resampled_figures(old)
    checks = [(new.overall, _TITLES[new.overall], OVERALL_MARGIN)]
    if new.severe in now:
        checks.append((new.severe, "severe-occlusion recall", SEVERE_MARGIN))
    if RIPENESS_F1 in now.keys() & before.keys():
        checks.append((RIPENESS_F1, "ripeness macro-F1", OVERALL_MARGIN))
    passed, failed = [], []
    for name, title, margin in checks:
        loss = old_resamples[name] - new_resamples[name]
        worse = float(np.mean(loss[~np.isnan(loss)] > margin))
        change = f"{title} went from {before[name]:.3f} to {now[name]:.3f}"
        if worse >= SHOWN:
            failed.append(f"{change}, worse by more than {margin} in {worse:.0%} of resamples")
        else:
            passed.append(f"{change} (margin {margin})")
    if failed:
        return Promotion(False, False, f"Held back: on val, {'; '.join(failed)}.")
    return Promotion(True, False, f"Not shown to be worse: on val, {'; '.join(passed)}.")


def _fits(folder: Path, settings: Settings) -> bool:
    card = read_card(folder)
    attribute = settings.attributes.get(card.component)
    return card.component == DETECTOR or (attribute is not None and card.levels == attribute.ids)


def _provisional(reason: str) -> Promotion:
    return Promotion(True, True, f"Provisional: {reason}.")
