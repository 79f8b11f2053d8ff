"""How good a model is, in a grower's words.

The figures are val's, from when the model was made. Test photos must not guide a choice of model.
"""

from dataclasses import dataclass
from typing import Any

from punnet.core.scored import DETECTOR, ModelCard
from punnet.core.settings import Settings
from punnet.core.words import counted, of_100

# The width of a 95% interval beyond which the figure itself says little.
_ROUGH = 0.2

Figures = dict[str, dict[str, float]]


@dataclass(frozen=True, slots=True)
class Quality:
    """`headline` fits a list. `summary` adds its weak side, and `evidence` how far to trust it."""

    headline: str
    summary: str
    evidence: str


def how_good(card: ModelCard, settings: Settings) -> Quality:
    report: dict[str, Any] = card.metrics.get("val") or {}
    figures: Figures = report.get("figures", {})
    finds = card.component == DETECTOR
    name = "recall" if finds else "accuracy"
    if (main := figures.get(name)) is None:
        return Quality(
            "Not measured",
            "How good it is has not been measured.",
            "None of the photos kept aside for checking was labelled when it was made.",
        )
    right = of_100(main["value"])
    if finds:
        headline, weakness = f"Finds {right} of 100 fruit", _false_boxes(figures)
    else:
        headline = f"Grades {right} of 100 fruit as labelled"
        weakness = _hardest_level(figures, settings, card.component)
    doubt = "That gives only a rough idea: over" if main["high"] - main["low"] > _ROUGH else "Over"
    evidence = (
        f"Measured on {report['fruit']:,} fruit in {counted(report['photos'], 'photo')} kept aside"
        f" from training. {doubt} many photos like them, expect {of_100(main['low'])} to"
        f" {of_100(main['high'])} of 100."
    )
    at_sites = ", ".join(
        f"{of_100(own['figures'][name]['value'])} at {site}"
        for site, own in report.get("sites", {}).items()
        if name in own["figures"]
    )
    summary = f"{headline}: {at_sites}" if at_sites else headline
    return Quality(headline, f"{summary}. {weakness}".strip(), evidence)


def _false_boxes(figures: Figures) -> str:
    if "precision" not in figures:
        return ""
    wrong = of_100(1 - figures["precision"]["value"])
    return f"Of 100 boxes that it draws, {wrong} match no labelled fruit."


def _hardest_level(figures: Figures, settings: Settings, attribute: str) -> str:
    """A grader that only ever gives the commonest level would otherwise sound good."""
    levels = settings.attributes[attribute].levels if attribute in settings.attributes else ()
    recalls = [
        (figures[key]["value"], level.name)
        for level in levels
        if (key := f"recall_{level.id}") in figures
    ]
    if len(recalls) < 2 or min(recalls)[0] == 1:
        return ""
    recall, name = min(recalls)
    return f"It does worst on “{name}”, with {of_100(recall)} of 100."
