"""The one-row-per-fruit table that `score` and `decide` give."""

from collections.abc import Iterable, Mapping
from math import nan
from typing import TYPE_CHECKING, Any

from punnet.core.boxes import Box
from punnet.core.review_reasons import UNFAMILIAR
from punnet.core.schema import OCCLUSION, RIPENESS
from punnet.core.settings import Settings
from punnet.decision.harvest.gate import Verdict

if TYPE_CHECKING:
    import pandas as pd

    from punnet.platform.scores.pick_list import DecidedFruit

IDENTITY = ("photo", "x1", "y1", "x2", "y2", "fruit_id")
EDGE_DECIMALS = 2
# The column in which a file says that it is unfinished or out of date.
WARNING = "warning"
# The further columns of a run that has videos or overlapping frames.
WALK_COLUMNS = ("time", "track", "views")
_WHOLE: tuple[str, ...] = (
    "fruit_id",
    "overlap",
    "cluster",
    "cluster_rank",
    "fruit_rank",
    "remove",
    UNFAMILIAR,
)
_WHOLE += WALK_COLUMNS[1:]
_NUMBERS = dict.fromkeys(("x1", "y1", "x2", "y2", "confidence", "scale", "time"), float)


def identity(photo: str, xyxy: Box, fruit_id: int | None) -> dict[str, Any]:
    """The columns that every table starts with."""
    edges = [round(edge, EDGE_DECIMALS) for edge in xyxy]
    return dict(zip(IDENTITY, (photo, *edges, fruit_id), strict=True))


def judged(grades: Mapping[str, str], verdict: "Verdict | DecidedFruit") -> dict[str, Any]:
    return {
        **{_column(name): level for name, level in grades.items()},
        "overlap": verdict.overlap,
        "scale": verdict.scale and round(verdict.scale, 6),
        "decision": verdict.decision,
        "reasons": ";".join(verdict.reasons),
    }


def judged_columns(settings: Settings, *further: str) -> list[str]:
    """Attributes that users add come last, so that the standard columns keep their places."""
    standard = [OCCLUSION, RIPENESS, "overlap", "scale", "decision", "reasons", *further]
    return standard + [one for one in map(_column, settings.attributes) if one not in standard]


def _column(attribute: str) -> str:
    """Projects may have attributes with these names, which must not hide the standard columns."""
    return (
        f"{attribute}_grade"
        if attribute in ("source", "policy", *WALK_COLUMNS, WARNING, UNFAMILIAR)
        else attribute
    )


def column_types(columns: list[str]) -> dict[str, type]:
    """What `table_writer` needs to know of the identity columns and these."""
    types: dict[str, type] = {**_NUMBERS, **dict.fromkeys(_WHOLE, int)}
    return {name: types.get(name, str) for name in (*IDENTITY, *columns)}


def as_table(rows: Iterable[Mapping[str, Any]], columns: list[str]) -> "pd.DataFrame":
    import pandas as pd

    names = [*IDENTITY, *columns]
    table = pd.DataFrame([[row.get(name, nan) for name in names] for row in rows], columns=names)
    # A gap, such as a crop's overlap, would turn a column of whole numbers into decimals.
    gaps = [name for name in _WHOLE if name in table and table[name].hasnans]
    return table.astype(dict.fromkeys(["fruit_id", *gaps], "Int64"))
