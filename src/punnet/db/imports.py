"""The batches that hold everything an import wrote, however often it was killed and rerun."""

import os
from dataclasses import dataclass, field

from sqlalchemy import Connection, func, insert, select, update

from punnet.core.authors import MAX_NAME, Author, clean_name
from punnet.db.batches import REVERTED, author_id, handle_of, open_batch
from punnet.db.tables import authors, batches, imports

UNNAMED = "unknown"
_DIGEST_CHARACTERS = 12


@dataclass(slots=True)
class ImportBatch:
    """Opened by the first write, so an import that adds nothing leaves no trace.

    `given` is the author that the user gave, `path` is where the source is, and `note` what people
    call it. A batch has one author, so other authors' labels go in batches that are `part_of` it.
    """

    given: Author
    path: str
    note: str
    id: int | None = None
    author: Author = field(init=False)
    earlier_versions: set[int] = field(default_factory=set)
    _parts: dict[int, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.author = self.given

    @property
    def is_named(self) -> bool:
        return self.given.kind == "person" or self.given.name != UNNAMED

    def identify(self, db: Connection, digest: str) -> None:
        """Give labels that came without a name an author of their own, by their files' digest.

        `earlier_versions` become the authors of what came without a name from the same place.
        """
        if self.is_named or not digest:
            return
        self.author = self.author_of_file(db, self.note, digest)
        unnamed = f"{handle_of(*self.given)}\n"
        sources = select(imports.c.fingerprint, batches.c.author_id, authors.c.name)
        sources = sources.select_from(imports.join(batches).join(authors))
        rows = db.execute(sources.where(imports.c.fingerprint.startswith(unnamed))).all()
        places = {self._fingerprint} | {r.fingerprint for r in rows if r.name == self.author.name}
        self.earlier_versions = {
            row.author_id
            for row in rows
            if any(f"{row.fingerprint}{os.sep}".startswith(f"{at}{os.sep}") for at in places)
        }
        # In older projects, all that came without a name has one author.
        older = select(authors.c.id).join(batches).where(authors.c.handle == unnamed.strip())
        older = older.where(batches.c.kind == "import", batches.c.note == self.note)
        self.earlier_versions.update(db.scalars(older))

    def author_of_file(self, db: Connection, name: str, digest: str) -> Author:
        """Such as "labels.json (3fa91c2b07de)", under the name that it was first imported by."""
        kind = self.given.kind if self.given.kind == "model" else "unknown"
        mark = f" ({digest[:_DIGEST_CHARACTERS]})"
        known = select(authors.c.name).where(authors.c.kind == kind, authors.c.name.endswith(mark))
        printable = "".join(filter(str.isprintable, name)).strip() or UNNAMED
        return Author(
            db.scalar(known) or clean_name(printable[: MAX_NAME - len(mark)]) + mark, kind
        )

    def open(self, db: Connection, author: Author | None = None) -> tuple[int, int]:
        """The id of the batch for this author's labels, and the author's own."""
        self.id = self.id or self._unfinished(db)
        if self.id is None:
            self.id = open_batch(db, "import", author_id(db, *self.author), note=self.note)
            db.execute(insert(imports), {"batch_id": self.id, "fingerprint": self._fingerprint})
        who = author_id(db, *(author or self.author))
        if who not in self._parts:
            own = (batches.c.id == self.id) | (batches.c.part_of == self.id)
            found = db.scalar(select(func.min(batches.c.id)).where(own, batches.c.author_id == who))
            self._parts[who] = found or open_batch(
                db, "import", who, note=self.note, part_of=self.id
            )
        return self._parts[who], who

    def finish(self, db: Connection) -> None:
        self.id = self.id or self._unfinished(db)
        db.execute(update(imports).where(imports.c.batch_id == self.id), {"finished": True})

    @property
    def _fingerprint(self) -> str:
        return f"{handle_of(*self.given)}\n{self.path}"

    def _unfinished(self, db: Connection) -> int | None:
        query = select(imports.c.batch_id).where(imports.c.fingerprint == self._fingerprint)
        query = query.where(~imports.c.finished, imports.c.batch_id.not_in(REVERTED))
        found: int | None = db.scalar(query)
        return found
