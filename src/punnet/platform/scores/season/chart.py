"""The chart of ripeness, which the Score screen and the printed pages share."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TYPE_CHECKING, NamedTuple

from punnet.core.schema import RIPENESS
from punnet.core.settings import Settings
from punnet.platform.views.html import render_page

if TYPE_CHECKING:
    import pandas as pd

Weeks = dict[date, list[int]]

_MOST_WEEKS = 26
_WEEK = timedelta(weeks=1)


@dataclass(frozen=True, slots=True)
class Shade:
    """A level of ripeness, its `column` among the counts, and how `ripe` it is, from 0 to 1."""

    name: str
    column: str
    ripe: float


class Bar(NamedTuple):
    label: str
    counts: Sequence[int]


def shades_of(settings: Settings) -> list[Shade]:
    levels = settings.attributes[RIPENESS].levels if RIPENESS in settings.attributes else ()
    return [
        Shade(level.name, f"{RIPENESS}_{level.id}", place / (len(levels) - 1))
        for place, level in enumerate(levels)
    ]


def weeks_of(counted: "pd.DataFrame", levels: Sequence[Shade]) -> Weeks:
    """By its Monday, the fruit of each level in every week that has graded fruit."""
    days = counted[counted["date"] != ""].groupby("date")[[one.column for one in levels]].sum()
    mondays = [(day := date.fromisoformat(one)) - timedelta(day.weekday()) for one in days.index]
    weeks = days.set_axis(mondays).groupby(level=0).sum()
    return {
        monday: counts
        for monday, counts in zip(weeks.index, weeks.to_numpy().tolist(), strict=True)
        if any(counts)
    }


def weekly_chart(weeks: Weeks, levels: Sequence[Shade]) -> str:
    """Shares, since weeks differ in how much was photographed. A gap stands for missed weeks."""
    shown, bars = sorted(weeks)[-_MOST_WEEKS:], list[Bar]()
    for monday in shown:
        if bars and monday - _WEEK not in weeks:
            bars.append(Bar("", ()))
        year = f" {monday:%y}" if shown[-1] - shown[0] > 40 * _WEEK else ""
        bars.append(Bar(f"{monday.day} {monday:%b}{year}", weeks[monday]))
    return chart(bars, levels, "Week of")


def chart(bars: Sequence[Bar], levels: Sequence[Shade], across: str) -> str:
    """SVG, or nothing where no fruit is graded."""
    if not any(any(bar.counts) for bar in bars):
        return ""
    return render_page("ripeness-chart.html", "", "", bars=bars, levels=levels, across=across)
