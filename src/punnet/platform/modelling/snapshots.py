"""Frozen copies of the labels, which models are trained from."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import select

from punnet.core.labelled import Dataset
from punnet.core.memory import without_cycle_collection
from punnet.db.datasets import PhotoLabels, as_dataset
from punnet.db.snapshots import differing_photos, read_snapshot, save_snapshot
from punnet.db.tables import snapshot_sizes, snapshots
from punnet.platform.photos.duplicates import Duplicates
from punnet.platform.workspace import Workspace

_FIRST_CHANGES = (
    *("photos added", "photos left out", "fruit added", "fruit removed"),
    *("photos completed", "photos reopened", "photos given a split"),
)


@dataclass(frozen=True, slots=True)
class SnapshotSummary:
    id: int
    created: float
    photos: int
    fruit: int


class Snapshots:
    def __init__(self, space: Workspace) -> None:
        self._space = space

    def freeze(self) -> int:
        """Snapshot the current labels, without leaked photos. The same labels give the same id."""
        Duplicates(self._space).regroup()
        return save_snapshot(self._space.db, self._space.settings.attributes, self._space.cache)

    def load(self, snapshot: int) -> Dataset:
        with self._space.db.read() as db, without_cycle_collection():
            attributes, blocks = read_snapshot(db, snapshot)
            store = self._space.store
            parts = (as_dataset(db, store, attributes, block, packed=True) for block in blocks)
            return Dataset(attributes, tuple(photo for part in parts for photo in part.photos))

    def all(self) -> list[SnapshotSummary]:
        """Newest first."""
        query = select(*snapshots.c["id", "created"], *snapshot_sizes.c["photos", "fruit"])
        query = query.join(snapshot_sizes).order_by(snapshots.c.id.desc())
        with self._space.db.read() as db:
            return [SnapshotSummary(*row) for row in db.execute(query)]

    def compare(self, older: int, newer: int) -> dict[str, int]:
        """What changed from one snapshot to the other, as counts under plain descriptions."""
        changes = Counter(dict.fromkeys(_FIRST_CHANGES, 0))
        with self._space.db.read() as db:
            for before, after in differing_photos(db, older, newer):
                _count_changes(changes, before, after)
        return dict(+changes)


def _count_changes(
    changes: Counter[str], before: PhotoLabels | None, after: PhotoLabels | None
) -> None:
    old, new = ({one[0]: one for one in (side.fruit if side else ())} for side in (before, after))
    changes["photos added"] += before is None
    changes["photos left out"] += after is None
    changes["fruit added"] += len(new.keys() - old.keys())
    changes["fruit removed"] += len(old.keys() - new.keys())
    if before and after:
        changes["photos completed"] += after.complete > before.complete
        changes["photos reopened"] += after.complete < before.complete
        changes["photos given a split"] += after.split != before.split
        changes["photos moved to another site"] += after.site_id != before.site_id
    for fruit_id in sorted(old.keys() & new.keys()):
        (_, box, levels, mask), (_, new_box, new_levels, new_mask) = old[fruit_id], new[fruit_id]
        changes["boxes moved"] += box != new_box
        changes["masks changed"] += mask != new_mask
        for name in levels | new_levels:
            was, now = levels.get(name, "ungraded"), new_levels.get(name, "ungraded")
            changes[f"{name}: {was} → {now}"] += was != now
