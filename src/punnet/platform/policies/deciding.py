"""The harvest gate on stored labels, a block of photos at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from more_itertools import flatten, map_reduce
from sqlalchemy import Connection, func, select

from punnet.core.labelled import LabelledPhoto
from punnet.core.memory import without_cycle_collection
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.core.schema import Attribute
from punnet.db.datasets import as_dataset, current_blocks
from punnet.db.photos import KEPT
from punnet.db.revisions import EDGES
from punnet.db.sites import site_names
from punnet.db.tables import fruit, photos
from punnet.decision.harvest.cues import Cues
from punnet.decision.harvest.gate import HarvestGate, Verdict
from punnet.formats.table import table_writer
from punnet.platform.views.table import (
    EDGE_DECIMALS,
    as_table,
    column_types,
    identity,
    judged,
    judged_columns,
)
from punnet.platform.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd


def decide(space: Workspace, policy: str | None) -> "pd.DataFrame":
    settings = space.current_gate(policy).settings
    with space.db.read() as db:
        blocks = _blocks(db, space, settings.attributes, policy, quietly)
        return as_table(flatten(blocks), judged_columns(settings))


def write_decisions(
    space: Workspace, out: Path, policy: str | None, on_progress: OnProgress
) -> Counter[str]:
    """Write the table of `decide` in constant memory, and count the fruit by decision."""
    settings, decided = space.current_gate(policy).settings, Counter[str]()
    with space.db.read() as db:
        columns = column_types(judged_columns(settings)) | dict.fromkeys(_whole_edges(db), int)
        with table_writer(out, columns) as write:
            for rows in _blocks(db, space, settings.attributes, policy, on_progress):
                write(rows)
                decided.update(row["decision"] for row in rows)
    return decided


def _blocks(
    db: Connection,
    space: Workspace,
    attributes: dict[str, Attribute],
    policy: str | None,
    on_progress: OnProgress,
) -> Iterator[list[dict[str, Any]]]:
    sizes = db.execute(select(photos.c.site_id, func.count()).where(KEPT).group_by("site_id")).all()
    names, done, total = site_names(db), 0, sum(size for _, size in sizes)
    gates = {names[site]: space.gate(db, policy, site) for site, _ in sizes}
    for block in current_blocks(db, attributes):
        with without_cycle_collection():
            rows = _rows(gates, as_dataset(db, space.store, attributes, block, masks=False).photos)
        yield rows
        on_progress(Progress("Deciding", done := done + len(block), total))


def _rows(gates: dict[str, HarvestGate], labelled: Sequence[LabelledPhoto]) -> list[dict[str, Any]]:
    by_site = map_reduce((photo for photo in labelled if photo.fruit), lambda photo: photo.site)
    verdicts = {site: iter(_judge(gates[site], own)) for site, own in by_site.items()}
    return [
        identity(photo.name, one.xyxy, one.id) | judged(one.grades, next(verdicts[photo.site]))
        for photo in labelled
        for one in photo.fruit
    ]


def _judge(gate: HarvestGate, labelled: list[LabelledPhoto]) -> list[Verdict]:
    """The fruit of all these photos at once, in order."""

    def cues(photo: LabelledPhoto) -> Cues:
        boxes, grades = [one.xyxy for one in photo.fruit], [one.grades for one in photo.fruit]
        area = None if photo.crop else photo.width * photo.height
        return Cues.of_photo(gate.settings, boxes, grades, area)

    return gate.verdicts(Cues.joined([cues(photo) for photo in labelled]))


def _whole_edges(db: Connection) -> Iterator[str]:
    """The edges that lie on whole pixels in every row, which are written without decimals."""
    for name, edge in zip(EDGES, fruit.c[EDGES], strict=True):
        query = select(edge).join(photos).where(KEPT, fruit.c.state == "confirmed")
        with db.scalars(query.where(edge != func.round(edge))) as uneven:
            if all(round(one, EDGE_DECIMALS).is_integer() for one in uneven):
                yield name
