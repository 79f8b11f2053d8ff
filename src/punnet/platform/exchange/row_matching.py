"""Finds the fruit that each row of a table means, and never a wrong one."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from punnet.core.boxes import iou
from punnet.core.labelled import MAX_FRUIT_PER_PHOTO
from punnet.core.progress import OnProgress, Progress
from punnet.db.photo_history import SAME_BOX_IOU, PhotoHistory, histories
from punnet.db.photos import KEPT
from punnet.db.revisions import box_of
from punnet.db.sql import among
from punnet.db.tables import fruit, photo_sources, photos
from punnet.formats.files.photo_index import loosely
from punnet.formats.sheets.rows import TableRow

_MAX_NAMESAKES = 10_000
_NO_ID = "no fruit in this project has its fruit_id"
_DISAGREES = "its fruit_id belongs to a fruit with another photo or box"
_UNCHECKED = (
    "the table's ids don't all fit this project, and this row has no photo and box to check its"
    " own by; add them, or take out the rows that don't fit"
)


class Found(NamedTuple):
    id: int
    photo_id: int
    state: str


class PhotoNames:
    """The project's photos by their names, and by the paths that they were imported from."""

    def __init__(self, db: Connection) -> None:
        self._by_stem: dict[str, list[tuple[str, int]]] = defaultdict(list)
        paths = select(photo_sources.c.path, photos.c.id).join(photos)
        for query in (select(photos.c.name, photos.c.id), paths):
            for name, photo_id in db.execute(query.where(KEPT)):
                self._by_stem[_stem(loosely(name))].append((loosely(name), photo_id))

    def meant_by(self, reference: str) -> tuple[set[int], bool]:
        """The photos that a name may mean, and whether it surely means the one."""
        wanted = loosely(reference)
        namesakes = self._by_stem.get(_stem(wanted)) or self._by_stem.get(
            posixpath.basename(wanted), []
        )
        same = {photo for name, photo in namesakes if name == wanted}
        ending_alike = {
            photo
            for name, photo in namesakes
            for own in (name, posixpath.splitext(name)[0])
            if f"/{own}".endswith(f"/{wanted}") or wanted.endswith(f"/{own}")
        }
        close = same or ending_alike
        return close or {photo for _, photo in namesakes}, len(close) == 1


class RowMatches:
    """`found` has each row's fruit, or why it has none.

    `foreign` is whether most of the table's ids don't fit, so that only photos and boxes count.
    `boxed_by` has the (author id, note) of the batches that first boxed the photos it names.
    """

    def __init__(self, db: Connection, rows: Sequence[TableRow], on_progress: OnProgress) -> None:
        self._db, self._rows, self._names = db, rows, PhotoNames(db)
        self._by_id = self._fruit_by_id()
        self.boxed_by: set[tuple[int, str]] = set()
        self.found: list[Found | str] = ["it has no fruit_id, and no photo and box"] * len(rows)
        self._misfits: dict[int, str] = {}
        by_photo = defaultdict(list)
        for index, row in enumerate(rows):
            by_photo[row.photo].append(index)
        for done, (reference, indices) in enumerate(by_photo.items(), 1):
            self._match_photo(reference, indices)
            if done % 100 == 0 or done == len(by_photo):
                on_progress(Progress("Matching rows", done, len(by_photo)))
        with_id = sum(row.fruit_id is not None for row in rows)
        self.foreign = 2 * len(self._misfits) > with_id
        self.fitting_ids = with_id - len(self._misfits)
        self._weigh_ids()

    def _fruit_by_id(self) -> dict[int, Found]:
        ids = {row.fruit_id for row in self._rows if row.fruit_id is not None}
        query = select(*fruit.c["id", "photo_id", "state"]).join(photos)
        rows = self._db.execute(query.where(KEPT, among(fruit.c.id, ids)))
        return {row.id: Found(*row) for row in rows}

    def _match_photo(self, reference: str, indices: list[int]) -> None:
        candidates, sure = self._names.meant_by(reference) if reference else (set(), False)
        boxed = [index for index in indices if reference and self._rows[index].xyxy]
        known = histories(self._db, list(candidates)[:_MAX_NAMESAKES]) if boxed else {}
        for history in known.values():
            confirmed = (row.id for row in history.fruit.values() if row.state == "confirmed")
            firsts = (row for one in confirmed for row in history.chain(one, "box")[:1])
            self.boxed_by.update((row.author_id, row.note) for row in firsts)
        if candidates:
            self._match_boxes(boxed, list(known.values()), sure)
        else:
            for index in boxed:
                self.found[index] = "no photo in this project has that name"
        for index in indices:
            if (fruit_id := self._rows[index].fruit_id) is None:
                continue
            if not (named := self._by_id.get(fruit_id)):
                self._misfits[index] = _NO_ID
            elif (reference and named.photo_id not in candidates) or not self._fits(
                index, named, known
            ):
                self._misfits[index] = _DISAGREES

    def _match_boxes(self, indices: list[int], known: list[PhotoHistory], sure: bool) -> None:
        boxes = list(dict.fromkeys(box for index in indices if (box := self._rows[index].xyxy)))
        hits: dict[object, list[Row[Any]]] = defaultdict(list)
        for history in known if len(boxes) <= MAX_FRUIT_PER_PHOTO else ():
            ids = history.had(boxes)
            # In another photo of the same name, a few boxes would overlap some fruit by chance.
            if sure and 2 * len(both := ids | history.near(boxes, ids)) >= len(boxes):
                ids = both
            for at, fruit_id in ids.items():
                hits[boxes[at]].append(history.fruit[fruit_id])
        for index in indices:
            match hits[self._rows[index].xyxy]:
                case [row]:
                    self.found[index] = Found(row.id, row.photo_id, row.state)
                case [] if sure:
                    self.found[index] = "no fruit in that photo has its box"
                case _:
                    self.found[index] = "its name and box single out no photo; give the folder"

    def _fits(self, index: int, named: Found, known: dict[int, PhotoHistory]) -> bool:
        """Whether the row's box, if it has one, is that of the fruit which its id names."""
        box = self._rows[index].xyxy
        if box is None or self.found[index] == named:
            return True
        history = known.get(named.photo_id) or histories(self._db, [named.photo_id])[named.photo_id]
        past = [box_of(history.fruit[named.id]), *(r.value for r in history.chain(named.id, "box"))]
        return bool(iou(box, past).max() >= SAME_BOX_IOU)

    def _weigh_ids(self) -> None:
        doubted = self.foreign or _DISAGREES in self._misfits.values()
        for index, row in enumerate(self._rows):
            if row.fruit_id is None:
                continue
            if index in self._misfits:
                if not (self.foreign and row.photo and row.xyxy):
                    self.found[index] = self._misfits[index]
            elif doubted and row.xyxy is None:
                self.found[index] = _UNCHECKED
            else:
                self.found[index] = self._by_id[row.fruit_id]


def _stem(name: str) -> str:
    return posixpath.splitext(posixpath.basename(name))[0]
