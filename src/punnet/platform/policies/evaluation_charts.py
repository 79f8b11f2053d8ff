"""An evaluation's curves as charts, which the page and the HTML report both draw.

Both axes of a chart run from 0 to 1. A line has a `name`, [x, y] `points`, and `marks` on them.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from punnet.core.scored import DETECTOR
from punnet.core.settings import Settings
from punnet.platform.policies.evaluation_tables import level_names, model_title

Chart = dict[str, Any]


def charts_of(report: Mapping[str, Any], settings: Settings) -> list[Chart]:
    return [
        chart
        for name in (DETECTOR, *settings.attributes)
        if "curves" in (measured := report["components"].get(name, {}))
        for chart in _charts(name, measured, settings)
    ]


def _charts(component: str, measured: Mapping[str, Any], settings: Settings) -> Iterator[Chart]:
    title, curves = model_title(component, measured), measured["curves"]
    if component == DETECTOR:
        names = {overlap: f"IoU {overlap}" for overlap in curves["precision_recall"]}
        about, claims = "The area under each line is its AP.", "boxes that count, at IoU 0.5"
    else:
        names = level_names(component, settings)
        about, claims = "Each level against the others.", "each fruit's likeliest level"
    yield {
        "title": f"{title}: precision and recall",
        "about": about,
        "axes": ("Recall", "Precision"),
        "diagonal": False,
        "lines": [
            {"name": names.get(key, key), "points": points, "marks": []}
            for key, points in curves["precision_recall"].items()
        ],
    }
    bins, error = curves["calibration"]["bins"], curves["calibration"]["error"]
    if bins:
        points, counts = [one[:2] for one in bins], [f"{one[2]:,}" for one in bins]
        yield {
            "title": f"{title}: calibration",
            "about": f"Of {claims}. The expected calibration error is {error:.1%}.",
            "axes": ("Confidence", "Share right"),
            "diagonal": True,
            "lines": [{"name": "Ten bins, with their counts", "points": points, "marks": counts}],
        }
