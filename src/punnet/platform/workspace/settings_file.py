"""`punnet.toml`, kept in step with the levels that the stored labels are read with."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, delete, insert, select

from punnet.core.errors import PunnetError
from punnet.core.files import sync
from punnet.core.schema import CANT_TELL, OCCLUSION, RIPENESS, Attribute
from punnet.core.settings import Settings, read_settings
from punnet.db.database import Database
from punnet.db.grades import rederive
from punnet.db.levels import recorded_ids, retired_levels
from punnet.db.tables import grades, labels, levels


class SettingsFile:
    """Refuses a hand edit that would change what stored labels or policies mean."""

    def __init__(self, path: Path, database: Database) -> None:
        self.path, self._db = path, database
        self._draft = path.with_name(f".{path.name}.next")
        self.reload()

    def reload(self) -> Settings:
        """Read and check the file, and record its levels if they are new."""
        if self._draft.exists():
            with self._db.write() as db:
                self._settle_draft(db)
        self._stamp = self._modified()
        settings = read_settings(self.path)
        with self._db.read() as db:
            known = recorded_ids(db) == _ids(settings)
        if not known:
            with self._db.write() as db:
                self._settle_draft(db)
                settings = read_settings(self.path)
                self._check(db, settings)
                _record(db, settings.attributes)
        self._settings = settings
        return settings

    def current(self) -> Settings:
        """The settings as opened, or as they are since any process changed a level."""
        with suppress(OSError, PunnetError):  # A file in mid-edit is reported at the next opening.
            if (stamp := self._modified()) != self._stamp:
                self._stamp, fresh = stamp, read_settings(self.path)
                with self._db.read() as db:
                    accepted = recorded_ids(db) == _ids(fresh)
                if accepted and fresh.attributes != self._settings.attributes:
                    self._settings = fresh
        return self._settings

    @contextmanager
    def replacing(self, text: str, before: bytes) -> Iterator[Connection]:
        """Swap the file's bytes `before` for `text`, together with what the block writes.

        The draft is on disk before the commit, so an opening after a kill can finish the swap.
        """
        try:
            with self._db.write() as db:
                self._settle_draft(db)
                if self.path.read_bytes() != before:
                    raise PunnetError("Somebody changed punnet.toml meanwhile. Try again.")
                self._draft.write_bytes(text.encode())
                sync(self._draft, self.path.parent)
                yield db
                _record(db, read_settings(self._draft).attributes)
                if recorded_ids(db) == _ids(read_settings(self.path)):
                    self._draft.replace(self.path)  # Only words changed.
        finally:
            self.reload()

    def _settle_draft(self, db: Connection) -> None:
        """Put in place a draft whose levels were committed, and drop any other."""
        with suppress(OSError, PunnetError):
            if (
                _ids(read_settings(self.path))
                != _ids(read_settings(self._draft))
                == recorded_ids(db)
            ):
                self._draft.replace(self.path)
        self._draft.unlink(missing_ok=True)

    def _modified(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_mtime_ns, status.st_ino

    def _check(self, db: Connection, settings: Settings) -> None:
        before, retired = recorded_ids(db), retired_levels(db)
        if RIPENESS not in settings.attributes and has_answers(db, RIPENESS):
            raise PunnetError(
                f"{self.path} has lost [attributes.ripeness], so unripe fruit would be harvested."
                " Put it back. To pick at any ripeness, list every level in gate.ripe."
            )
        for name, now in _ids(settings).items():
            if now == before.get(name):
                continue
            given = select(labels.c.level).where(labels.c.attribute == name).distinct()
            counted = (retired.get((name, one), one) for one in db.scalars(given))
            used = {one for one in counted if one is not None and one != CANT_TELL}
            if lost := used - set(now):
                raise PunnetError(
                    f"Labels use the {name} level '{min(lost)}', which {self.path} no longer has."
                    " Put that id back; `punnet levels` renames or retires a level."
                )
            if used and _moved(before.get(name, now), now, by_position=name == OCCLUSION):
                raise PunnetError(
                    f"{self.path} has moved the {name} levels, which would change what labels and"
                    f" policies mean. Put back {', '.join(before[name])}, in that order;"
                    " `punnet levels` adds or retires a level."
                )


def has_answers(db: Connection, attribute: str) -> bool:
    answered = select(grades.c.fruit_id).where(
        grades.c.attribute == attribute, grades.c.authors != []
    )
    return db.scalar(answered.limit(1)) is not None


def regrade(db: Connection, attribute: str, ids: list[str]) -> None:
    """Derive again the grades of every fruit that was ever given one of these levels."""
    given = (labels.c.attribute == attribute) & labels.c.level.in_(ids)
    rederive(db, db.scalars(select(labels.c.fruit_id).where(given).distinct()).all())


def _ids(settings: Settings) -> dict[str, tuple[str, ...]]:
    return {name: attribute.ids for name, attribute in settings.attributes.items()}


def _moved(before: tuple[str, ...], now: tuple[str, ...], *, by_position: bool) -> bool:
    """Policies count occlusion levels by position. Elsewhere only the order matters."""
    kept = [one for one in before if one in now]
    if by_position:
        return any(before.index(one) != now.index(one) for one in kept)
    return kept != [one for one in now if one in before]


def _record(db: Connection, attributes: Mapping[str, Attribute]) -> None:
    """A retired level that is listed again gets its entries back."""
    retired = retired_levels(db)
    db.execute(delete(levels).where(levels.c.position.is_not(None)))
    for name, attribute in attributes.items():
        rows = [
            {"attribute": name, "id": level.id, "name": level.name, "position": position}
            for position, level in enumerate(attribute.levels)
        ]
        db.execute(insert(levels).prefix_with("OR REPLACE"), rows)
        if returned := [one for one in attribute.ids if (name, one) in retired]:
            regrade(db, name, returned)
