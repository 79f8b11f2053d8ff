"""Counts for each site, row and date, and ripeness over the weeks."""

from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from punnet.core.errors import PunnetError
from punnet.core.files import staged_file
from punnet.core.schema import HARVEST
from punnet.db.sites import site_handle
from punnet.decision.pick_list import WITHHELD
from punnet.decision.visits import in_row_order, row_handle
from punnet.formats.table import write_table
from punnet.platform.scores.season.chart import Shade, shades_of, weekly_chart, weeks_of
from punnet.platform.scores.summary import Counts
from punnet.platform.scores.visits import how_dated
from punnet.platform.views.html import render_page
from punnet.platform.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

_ABOUT = ("site", "row", "date", "dated_by", "run")


@dataclass(frozen=True, slots=True)
class RowCounts:
    """One row on one date. `run` is the newest that it is counted from.

    `dated_by` has "camera", "name" or "file", joined by ";". `counts` has photos, fruit, harvest
    and each ripeness level. A video's photos are the frames that were kept.
    """

    site: str
    row: str
    date: str
    dated_by: str
    run: int
    counts: Counts


@dataclass(frozen=True, slots=True)
class Season:
    """`known` has each site's rows, whichever were asked for. `chart` is SVG, or empty."""

    policy: str
    rows: list[RowCounts]
    known: dict[str, list[str]]
    levels: list[Shade]
    chart: str
    notes: list[str]

    def records(self) -> list[dict[str, Any]]:
        return [{k: getattr(one, k) or None for k in _ABOUT} | one.counts for one in self.rows]

    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.records(), columns=[*_ABOUT, *columns_of(self.levels)])

    def write(self, out: str | PathLike[str]) -> None:
        """The table as .csv, .xlsx or .parquet, or with its chart as .html."""
        if (file := Path(out)).suffix.lower() != ".html":
            return write_table(self.table(), file)
        made = f"Made on {date.today()}. Fruit to pick is chosen under {self.policy}."
        with staged_file(file) as draft:
            draft.write_text(render_page("rows.html", "Rows and weeks", made, season=self), "utf-8")


def season_of(
    space: Workspace, site: str | None, row: str | None, policy: str | None, viewer: str | None
) -> Season:
    from punnet.platform.scores.season import photos

    entries = photos.once_each(photos.listed(space))
    known = {
        str(name): sorted(own["row"].unique(), key=in_row_order)
        for name, own in entries.groupby("site")
    }
    for kind, wanted, handle in (("site", site, site_handle), ("row", row, row_handle)):
        if wanted is not None:
            names = sorted(entries[kind].unique(), key=in_row_order)
            if not (same := [name for name in names if handle(name) == handle(wanted)]):
                choices = f" Choose from: {', '.join(filter(None, names[:30]))}." * any(names)
                raise PunnetError(f"Nothing was scored in the {kind} '{wanted}'.{choices}")
            entries = entries[entries[kind].isin(same)]
    policy, levels = policy or space.settings.gate.policy, shades_of(space.settings)
    counted, notes = count_all(space, entries, policy, viewer)
    rows = by_visit(counted, levels)
    return Season(
        policy, rows, known, levels, weekly_chart(weeks_of(counted, levels), levels), notes
    )


def count_all(
    space: Workspace, entries: "pd.DataFrame", policy: str, viewer: str | None
) -> tuple["pd.DataFrame", list[str]]:
    """The entries with their counts, and what a reader should know of those."""
    import pandas as pd

    from punnet.platform.scores.season import photos

    columns = [*columns_of(shades_of(space.settings)), WITHHELD, "unchecked"]
    parts, listings = [entries[:0].assign(**dict.fromkeys(columns, 0))], []
    for run in entries["run"].unique().tolist():
        counts = photos.counts_of(space, run, policy, viewer)
        parts.append(photos.with_counts(entries[entries["run"] == run], counts))
        listings.append(counts.listing)
    counted = pd.concat(parts)[[*entries.columns, *columns]]
    model_sets = {str(sorted(one.run.models.items())) for one in listings}
    facts = {
        "Photos unlike what the models learnt from, whose counts may be far out": int(
            counted["unchecked"].sum()
        ),
        "Runs that are still going or were cut short": sum(
            not one.run.finished for one in listings
        ),
        "Runs that the certificate doesn't cover, counted under safety-first": sum(
            one.policy != policy for one in listings
        ),
        "Held-out photos, left out": len(entries) - len(counted),
        "Fruit left ungraded until it is judged blind": int(counted[WITHHELD].sum()),
    }
    notes = how_dated(counted["dated_by"].value_counts().to_dict())
    notes += [f"{words}: {count:,}." for words, count in facts.items() if count]
    if len(model_sets) > 1:
        notes.append(
            "Different models made these counts, which can look like a change in the crop. Score"
            " the earlier photos again to compare like with like."
        )
    return counted, notes


def by_visit(counted: "pd.DataFrame", levels: list[Shade]) -> list[RowCounts]:
    """By site, row and date."""
    keys, columns = ["site", "row", "date"], columns_of(levels)
    how: dict[str, Any] = {"dated_by": lambda own: ";".join(sorted(set(own))), "run": "max"}
    sums = counted.groupby(keys, as_index=False).agg(how | dict.fromkeys(columns, "sum"))
    rows = [
        RowCounts(site, row, day, by, run, dict(zip(columns, counts, strict=True)))
        for site, row, day, by, run, *counts in sums.itertuples(index=False, name=None)
    ]
    return sorted(rows, key=lambda one: (in_row_order(one.site), in_row_order(one.row), one.date))


def columns_of(levels: list[Shade]) -> list[str]:
    return ["photos", "fruit", HARVEST, *(one.column for one in levels)]
