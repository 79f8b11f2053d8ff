"""Every scored photo once, with its site, row and date, and its counts from its newest run."""

from typing import Any

import pandas as pd
from sqlalchemy import func, select

from punnet.core.errors import PunnetError
from punnet.core.settings.gate import CERTIFIED
from punnet.db.tables import photos, run_files, scorings, sites
from punnet.decision.visits import row_names
from punnet.platform.scores.counts import RunCounts
from punnet.platform.scores.listing import open_listing
from punnet.platform.workspace import Workspace

_STRICTEST = "safety-first"
_NAME = run_files.c.name
_LISTED = (
    select(run_files.c.run_id.label("run"), *run_files.c["position", "photo_id", "dated_by"])
    .add_columns(sites.c.name.label("site"), run_files.c.day.label("date"))
    # Loose photos have no folder, so the name of their run stands in for it.
    .add_columns(func.coalesce(func.nullif(run_files.c.row, ""), scorings.c.name).label("row"))
    .add_columns(run_files.c.view["walk"].as_string().label("walk"))
    .add_columns(run_files.c.view["second"].as_float().is_not(None).label("video"))
    .add_columns(func.rtrim(_NAME, func.replace(_NAME, "/", "")).label("folder"))
    .join_from(run_files, photos)
    .join(sites, sites.c.id == photos.c.site_id)
    .join(scorings, scorings.c.run_id == run_files.c.run_id)
    .order_by(run_files.c.run_id.desc(), run_files.c.position)
)


def listed(space: Workspace) -> pd.DataFrame:
    """Every photo of every run, the newest run first."""
    with space.db.read() as db:
        found = db.execute(_LISTED)
        entries = pd.DataFrame(found.all(), columns=list(found.keys())).astype({"video": bool})
    entries["row"] = (
        entries.groupby("photo_id")["row"].bfill().fillna("")
    )  # as an earlier run had it
    # A folder that has since been moved must not clash with itself.
    replaced = ~entries.index.isin(once_each(entries).index)
    days = entries["date"].astype(str) + (" " + entries["run"].astype(str)).where(replaced, "")
    visits = entries[["site", "row"]].assign(day=days).drop_duplicates()
    names = row_names(visits.itertuples(index=False, name=None))
    rows = [names[key] for key in zip(entries["site"], entries["row"], strict=True)]
    return entries.assign(row=pd.Series(rows, dtype=str))


def once_each(entries: pd.DataFrame) -> pd.DataFrame:
    """Those that count, where a run that comes first outranks the others.

    A walk's fruit are shared out among its frames, so it stands or is replaced as a whole. Another
    scoring of a video may keep other frames.
    """
    # Of copies in one run, that with the shortest name is taken for the original.
    order = [pd.factorize(entries["run"])[0], entries["folder"].map(len), entries["folder"]]
    entries = entries.assign(rank=entries.groupby(order).ngroup())

    def outranked(among: pd.DataFrame, by: str) -> "pd.Series[Any]":
        return among["rank"] > among.groupby(by)["rank"].transform("min")

    walked = entries["walk"].notna()
    frames = entries.assign(relisted=outranked(entries, "photo_id") & ~entries["video"])[walked]
    relisted = frames.groupby(["rank", "walk"])["relisted"].transform("all").astype(bool)
    standing = frames[~(relisted | outranked(frames, "walk"))]
    standing = standing[~outranked(standing, "photo_id")]
    taken = pd.concat([standing, frames[frames["video"]]])["photo_id"]
    single = entries[~walked & ~entries["photo_id"].isin(taken)].drop_duplicates("photo_id")
    return entries.loc[standing.index.union(single.index)]


def counts_of(space: Workspace, run: int, policy: str, viewer: str | None) -> RunCounts:
    """A certificate covers few of a season's runs, so the others get the strictest policy."""
    try:
        return RunCounts(open_listing(space, run, policy, viewer))
    except PunnetError:
        if policy != CERTIFIED:
            raise
        return RunCounts(open_listing(space, run, _STRICTEST, viewer))


def with_counts(entries: pd.DataFrame, counts: RunCounts) -> pd.DataFrame:
    """One run's entries with its columns, `photos`, and those that are unfamiliar and `unchecked`.

    A viewer gets no held-out photo.
    """
    parts = [
        pd.DataFrame(block["counts"], block["position"], counts.columns).assign(
            photos=1, unchecked=((block["unfamiliar"] == 1) & ~block["checked"]).astype(int)
        )
        for block in counts.blocks()
    ]
    none = pd.DataFrame(columns=[*counts.columns, "photos", "unchecked"], dtype=int)
    return entries.join(pd.concat(parts) if parts else none, on="position", how="inner")
