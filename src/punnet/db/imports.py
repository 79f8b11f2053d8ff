"""The one batch that holds everything an import wrote, however often it was killed and rerun."""

from dataclasses import dataclass

from sqlalchemy import Connection, insert, select, update

from punnet.db.batches import REVERTED, AuthorKind, author_id, find_author, handle_of, open_batch
from punnet.db.tables import imports, photos


@dataclass(slots=True)
class ImportBatch:
    """Opened by the first write, so an import that adds nothing leaves no trace.

    `path` is where the source is, and `note` what people call it.
    """

    author: tuple[str, AuthorKind]
    path: str
    note: str
    id: int | None = None

    def known_author(self, db: Connection) -> int | None:
        return find_author(db, *self.author)

    def open(self, db: Connection) -> tuple[int, int]:
        """The batch's id and its author's."""
        author = author_id(db, *self.author)
        self.id = self.id or self._unfinished(db)
        if self.id is None:
            self.id = open_batch(db, "import", author, note=self.note)
            db.execute(insert(imports), {"batch_id": self.id, "fingerprint": self._fingerprint})
        return self.id, author

    def note_new_photos(self, db: Connection, photo_ids: list[int]) -> None:
        brought = {"import_batch": self.open(db)[0]}
        db.execute(update(photos).where(photos.c.id.in_(photo_ids)), brought)

    def finish(self, db: Connection) -> None:
        self.id = self.id or self._unfinished(db)
        db.execute(update(imports).where(imports.c.batch_id == self.id), {"finished": True})

    @property
    def _fingerprint(self) -> str:
        return f"{handle_of(*self.author)}\n{self.path}"

    def _unfinished(self, db: Connection) -> int | None:
        query = select(imports.c.batch_id).where(imports.c.fingerprint == self._fingerprint)
        query = query.where(~imports.c.finished, imports.c.batch_id.not_in(REVERTED))
        found: int | None = db.scalar(query)
        return found
