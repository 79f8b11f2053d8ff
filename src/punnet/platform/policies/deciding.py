"""The harvest gate on stored labels."""

from typing import TYPE_CHECKING

from punnet.db.datasets import as_dataset, current_labels
from punnet.platform.views.table import as_table, identity, judged, judged_columns
from punnet.platform.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd


def decide(space: Workspace, policy: str | None) -> "pd.DataFrame":
    attributes = space.current_gate(policy).settings.attributes
    with space.db.read() as db:
        labelled = as_dataset(
            db, space.store, attributes, current_labels(db, attributes), masks=False
        )
    gates = {site: space.gate_at(site, policy) for site in {one.site for one in labelled.photos}}
    rows = []
    for photo in labelled.photos:
        boxes, grades = [one.xyxy for one in photo.fruit], [one.grades for one in photo.fruit]
        verdicts = gates[photo.site].judge(
            boxes, grades, photo.width, photo.height, crop=photo.crop
        )
        rows += [
            identity(photo.name, one.xyxy, one.id) | judged(one.grades, verdict)
            for one, verdict in zip(photo.fruit, verdicts, strict=True)
        ]
    return as_table(rows, judged_columns(space.settings))
