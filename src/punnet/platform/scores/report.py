"""A run as a page for a grower: what to pick and where, ripeness, and how far to trust it."""

import base64
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any

from punnet.core.images import decode
from punnet.core.schema import HARVEST, RIPENESS
from punnet.decision.pick_list import NOT_A_FRUIT
from punnet.platform.scores.counts import RunCounts
from punnet.platform.scores.listing import Listing
from punnet.platform.scores.pictures import overlay
from punnet.platform.scores.season import chart, rows
from punnet.platform.scores.season.reliability import cautions, reliability
from punnet.platform.scores.summary import Search, matching, summarise
from punnet.platform.scores.visits import how_dated
from punnet.platform.views.html import render_page

if TYPE_CHECKING:
    import pandas as pd

Picture = Callable[[int, int], bytes | None]

_PICTURES, _SIDE = 6, 640
# So that the rows to pick, the chart and the trust fit the first sheet.
_ROWS_IN_FRONT = 10
_WHY_LEFT = {
    "not-ripe": "Not ripe yet",
    "occluded": "Hidden by leaves, stems or other fruit",
    "overlapping": "Crowded by a neighbour",
    "too-small": "Too small or too far away",
    "low-confidence": "May not be a fruit",
    "unfamiliar": "In a photo unlike any that Punnet knows",
    "occlusion-unknown": "Not known whether it is hidden",
    "ripeness-unknown": "Not known whether it is ripe",
    "surroundings-unknown": "Shown without its surroundings",
    "called-skip": "Somebody found it out of reach",
    "disputed": "People disagree about it",
    "withheld": "Waiting for somebody to judge it",
}


def render_report(counts: RunCounts, picture: Picture, viewer: str | None) -> str:
    """What to pick in a row is what its latest date shows."""
    import pandas as pd

    from punnet.platform.scores.season import photos

    listing, summary = counts.listing, summarise(counts)
    run, levels = listing.run, chart.shades_of(listing.gate.settings)
    everything = photos.listed(listing.space)
    ours = everything["run"] == run.id
    own = photos.with_counts(photos.once_each(everything[ours]), counts)
    current = _latest(own)
    latest = rows.by_visit(current, levels)
    picking = sorted(latest, key=lambda one: -one.counts[HARVEST])[:_ROWS_IN_FRONT]
    season = photos.once_each(pd.concat([everything[ours], everything[~ours]]))
    weeks = _weeks(listing, viewer, own, season)
    bars = [chart.Bar(one.row, [one.counts[level.column] for level in levels]) for one in picking]
    total = {name: int(current[name].sum()) for name in ("photos", *counts.columns)}
    gate = listing.gate.settings.gate
    ripe = sum(total.get(f"{RIPENESS}_{level}", 0) for level in gate.ripe)
    models = ", ".join(f"{name} {model}" for name, model in run.models.items())
    return render_page(
        "scores.html",
        run.name,
        f"Picking report, made on {datetime.now():%Y-%m-%d}",
        total=total,
        picking=picking,
        places=len(latest),
        visits=rows.by_visit(own, levels),
        levels=levels,
        reach_only=gate.reach_only,
        awkward=0 if gate.reach_only else ripe - total[HARVEST],
        weekly=len(weeks) > 1,
        chart=chart.weekly_chart(weeks, levels)
        if len(weeks) > 1
        else chart.chart(bars, levels, "Row"),
        cautions=cautions(listing, summary, own),
        reliability=reliability(listing, own) + how_dated(own["dated_by"].value_counts().to_dict()),
        left={_WHY_LEFT.get(one, one): total[one] for one in summary.reasons if one != NOT_A_FRUIT},
        pictures=list(_pictures(counts, current, picture)),
        problems=summary.problems,
        origin=f"run {run.id}, scored on {datetime.fromtimestamp(run.created):%Y-%m-%d %H:%M}"
        f" under {listing.policy} by {models}",
    )


def _latest(own: "pd.DataFrame") -> "pd.DataFrame":
    """Each row's photos of its latest date. A stray one with no sure date takes its folder's."""
    sure = own["dated_by"].isin(("camera", "name"))
    stray = own["folder"].map(own[sure].groupby("folder")["date"].max()).where(~sure)
    own = own.assign(date=stray.where(stray.notna(), own["date"]))
    return own[own["date"] == own.groupby(["site", "row"])["date"].transform("max")]


def _weeks(
    listing: Listing, viewer: str | None, own: "pd.DataFrame", season: "pd.DataFrame"
) -> chart.Weeks:
    """These rows' weeks up to this run's last, whichever runs saw them."""
    same = season.merge(own[["site", "row"]].drop_duplicates())
    before = same[same["date"] <= max(own["date"], default="")]
    counted, _ = rows.count_all(listing.space, before, listing.policy, viewer)
    return chart.weeks_of(counted, chart.shades_of(listing.gate.settings))


def _pictures(counts: RunCounts, own: "pd.DataFrame", picture: Picture) -> Iterator[dict[str, Any]]:
    """Each row's photo with most to pick, then their next. None is held out."""
    shown = own[own["position"].isin(list(matching(counts, Search(HARVEST))))]
    shown = shown.sort_values(HARVEST, ascending=False, kind="stable")
    turn = shown.groupby(["site", "row"]).cumcount()
    for one in shown.iloc[turn.argsort(kind="stable")[:_PICTURES]].to_dict("records"):
        ((photo, _),) = counts.listing.photos([one["position"]])
        if data := picture(photo.id, _SIDE):
            to_pick = [fruit for fruit in photo.fruit if fruit.decision == HARVEST]
            jpeg = base64.b64encode(overlay(decode(data), photo.width, to_pick)).decode()
            where = photo.name
            if photo.second is not None:
                where = "{} at {}:{:02}".format(photo.folder, *divmod(int(photo.second), 60))
            yield {"row": one["row"], "name": where, "count": len(to_pick), "jpeg": jpeg}
