"""A plan as pictures: the marks over a photo, the printable sheet and the dataset's plots."""

import base64
import io
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import cv2
import numpy as np
import pandas as pd

from punnet.core.boxes import Box
from punnet.core.errors import BadPhoto
from punnet.core.images import Frame, Pixels, decode, encode_jpeg
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.platform.photos.masks import Source
from punnet.platform.thinning.result import MEASURES, PHOTO, ThinResult
from punnet.platform.views.html import render_page

Record = dict[str, Any]

_OVERVIEW_SIDE, _CLOSE_UP_SIDE = 1100, 420
_ROOM_AROUND_LONE_FRUIT = 4
_STAGES = {"before": "Before", "after": "Planned", "random": "At random"}


def photo_view(result: ThinResult) -> Record:
    """A one-photo result as JSON, with the SVG `marks` that the sheet also prints."""
    (source,) = result.sources.values()
    drawn = _drawn(result.table, result.clusters, source.frame)
    marks = render_page("thinning-marks.html", "", "", photo=drawn)
    notes = [f"This photo is {one.cause}." for one in result.problems] + result.notes()
    return drawn | {"marks": marks, "notes": notes, "among": result.ranked_among}


def sheet_page(result: ThinResult, most: int, on_progress: OnProgress = quietly) -> str:
    """A page for each of the `most` urgent photos that have fruit to remove."""
    table, clusters = result.table, result.clusters
    going = table[table["remove"] == 1].sort_values("global_rank", kind="stable")
    wanted = list(going[PHOTO].drop_duplicates().itertuples(index=False, name=None))
    fruit_of, clusters_of = table.groupby(PHOTO).indices, clusters.groupby(PHOTO).indices

    def pages() -> Iterator[Record]:
        for done, key in enumerate(wanted[:most], 1):
            source = result.sources[key[1]]
            own = table.iloc[fruit_of[key]], clusters.iloc[clusters_of.get(key, [])]
            yield _with_pictures(_drawn(*own, source.frame), source) | {"name": key[0]}
            on_progress(Progress("Drawing the sheet", done, min(most, len(wanted))))

    return render_page(
        "thinning-sheet.html",
        "Thinning plan",
        _subtitle(result),
        photos=list(pages()),
        problems=result.problems,
        left_off=max(0, len(wanted) - most),
        notes=result.notes(),
    )


def plots_page(result: ThinResult) -> str:
    """The paper's Figures 19 and 20, with random removal beside the plan."""
    return render_page(
        "thinning-plots.html",
        "What thinning changes",
        _subtitle(result),
        summary=result.summary(),
        measures=MEASURES,
        notes=result.notes(),
        plots=_plots(result) if len(result.thinnable) else None,
    )


def _subtitle(result: ThinResult) -> str:
    rules, run = result.rules, f" · scoring run {result.run}" if result.run else ""
    return (
        f"{int(result.table['remove'].sum()):,} of {len(result.table):,} fruit to remove · method"
        f" {rules.method} · targets: contact ratio under {rules.contact_target:g}, spacing at"
        f" least {rules.spacing_target:g}{run}"
    )


def _drawn(table: pd.DataFrame, clusters: pd.DataFrame, frame: Frame) -> Record:
    own = _records(clusters.sort_values("cluster_rank"))
    for cluster in own:
        corners = np.array([pair.split(",") for pair in cluster["corners"].split()], float)
        top = corners[corners[:, 1].argmin()].clip(0, (frame.width, frame.height))
        cluster |= {"top": top.tolist(), "view": _around(corners, frame)}
    size = {"width": frame.width, "height": frame.height}
    fruit = _records(table)
    lone = [one for one in fruit if one["remove"] and one["cluster"] is None]
    for one in lone:
        corners = np.array([[one["x1"], one["y1"]], [one["x2"], one["y2"]]])
        one["view"] = _around(corners, frame, _ROOM_AROUND_LONE_FRUIT)
    return size | {"fruit": fruit, "clusters": own, "lone": lone}


def _records(frame: pd.DataFrame) -> list[Record]:
    names = list(frame.columns)
    return [dict(zip(names, row, strict=True)) for row in frame.to_numpy(object, na_value=None)]


def _around(corners: Any, frame: Frame, room: float = 1.5) -> Box:
    """A square `room` times as large as a cluster or fruit, inside the photo."""
    low, high, limit = corners.min(axis=0), corners.max(axis=0), (frame.width, frame.height)
    size = np.minimum(math.ceil(room * (high - low).max()) + 1, limit)
    start = ((low + high - size) / 2).round().clip(0, limit - size)
    return (*start.tolist(), *(start + size).tolist())


def _with_pictures(photo: Record, source: Source) -> Record:
    """A photo that can't be read any more is drawn as marks alone."""
    thinned = [cluster for cluster in photo["clusters"] if cluster["removed"]] + photo["lone"]
    longest = max(photo["width"], photo["height"])
    least = min((one["view"][2] - one["view"][0] for one in thinned), default=longest)
    with suppress(BadPhoto):
        side = max(_OVERVIEW_SIDE, math.ceil(longest * _CLOSE_UP_SIDE / least))
        pixels = decode(source.path, side)
        photo["picture"] = _jpeg(pixels, _OVERVIEW_SIDE)
        for place in thinned:
            x1, y1, x2, y2 = (edge * max(pixels.shape) / longest for edge in place["view"])
            part = pixels[int(y1) : math.ceil(y2), int(x1) : math.ceil(x2)]
            place["picture"] = _jpeg(part, _CLOSE_UP_SIDE)
    return photo


def _jpeg(pixels: Pixels, side: int) -> str:
    if (zoom := side / max(pixels.shape[:2])) < 1:
        size = [math.ceil(length * zoom) for length in pixels.shape[1::-1]]
        pixels = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
    return _inline("image/jpeg", encode_jpeg(pixels, 80))


def _inline(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode('ascii')}"


def _plots(result: ThinResult) -> str:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(9, 6.4))
    # Set by hand, since an automatic layout draws everything twice.
    margins = {"left": 0.06, "right": 0.99, "bottom": 0.05, "top": 0.95, "hspace": 0.25}
    *boxes, bars = figure.subplots(2, 2, gridspec_kw=margins).flat
    for axes, (measure, title) in zip(boxes, MEASURES.items(), strict=True):
        samples = result.samples(measure)
        axes.boxplot([samples[s] for s in _STAGES], tick_labels=_STAGES.values(), showfliers=False)
        axes.set_title(title)
    for axes, target in zip(boxes, ("contact_target", "spacing_target"), strict=False):
        axes.axhline(getattr(result.rules, target), color="grey", linestyle=":", label="Target")
        axes.legend()
    planned = result.thinnable["contact_after"] - result.thinnable["contact_before"]
    changes = [planned, result.control["contact"] - result.control["contact_before"]]
    bars.hist(
        changes,
        (np.arange(-10.5, 11) / 10).tolist(),
        weights=[np.full(len(own), 1 / len(own)) for own in changes],
        label=[_STAGES["after"], _STAGES["random"]],
        color=["#0b63b6", "#d9d9d9"],
        edgecolor="#333",
        linewidth=0.5,
    )
    bars.set(title="ΔCR: contact ratio after less before", ylabel="Clusters")
    bars.yaxis.set_major_formatter(PercentFormatter(1, 0))
    bars.legend()
    drawn = io.BytesIO()
    figure.savefig(drawn, format="svg", metadata={"Date": None})
    return _inline("image/svg+xml", drawn.getvalue())
