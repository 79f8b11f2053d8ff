"""`punnet.toml`, kept in step with the levels that the stored labels are read with."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection

from punnet.core.errors import PunnetError
from punnet.core.files import sync
from punnet.core.schema import OCCLUSION
from punnet.core.settings import Settings, read_settings
from punnet.core.settings.gate import AUTO
from punnet.db.database import Database
from punnet.db.level_changes import levels_in_use, record_levels
from punnet.db.levels import recorded_ids

# Starts the comment on a value that Punnet worked out from the labels.
MEASURED = "Measured on"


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
                self._finish_swap(db)
        try:
            stamp, settings = self._modified(), read_settings(self.path)
        except OSError as error:
            raise PunnetError(f"{self.path} can't be read ({error.strerror}).") from None
        with self._db.read() as db:
            known = recorded_ids(db) == _ids(settings)
        if not known:
            with self._db.write() as db:
                self._finish_swap(db)
                settings = read_settings(self.path)
                self._check(db, settings)
                record_levels(db, settings.attributes)
        self._settings, self._stamp = settings, stamp
        return settings

    def current(self) -> Settings:
        """The file as it stands. While it has a `mistake`, as it was, so that labelling goes on."""
        with suppress(OSError):
            if (stamp := self._modified()) == self._stamp:
                return self._settings
            try:
                if not self._db.in_write:
                    return self.reload()
                # Writes can't be nested, so any new levels are recorded by a later call.
                settings = read_settings(self.path)
                with self._db.read() as db:
                    self._check(db, settings)
                return settings
            except PunnetError:
                self._stamp = stamp
        return self._settings

    def mistake(self) -> str | None:
        """Why the file can't be used as it stands, with the remedy."""
        try:
            self.reload()
        except PunnetError as error:
            return str(error).replace(str(self.path), self.path.name)
        return None

    def editable(self) -> tuple[bytes, Any]:
        """The file's bytes, and a document that keeps its comments and layout when edited."""
        import tomlkit

        source = self.path.read_bytes()
        self.reload()
        return source, tomlkit.parse(source.decode("utf-8-sig"))

    def change(self, values: Mapping[str, Any]) -> None:
        """Set these keys, such as "gate.min_scale". Those that hold their value are left alone."""
        source, document = self.editable()
        for key, value in values.items():
            *tables, name = key.split(".")
            table, now = document, self._settings.model_dump(mode="json")
            if self._settings.gate.measuring:
                now["gate"]["min_scale"] = AUTO
            for one in tables:
                now = now.get(one, {})
            if name not in now or now[name] != value:
                for one in tables:
                    table.setdefault(one, {})
                    table = table[one]
                table[name] = value
                if key == "gate.min_scale":
                    _drop_origin(table[name])
        self.save(document, source)

    def save(self, document: Any, before: bytes) -> None:
        """Write a document from `editable`, unless it has a mistake."""
        settings = checked(document)
        with self.replacing(document.as_string(), before) as db:
            self._check(db, settings)

    @contextmanager
    def replacing(self, text: str, before: bytes) -> Iterator[Connection]:
        """Swap the file's bytes `before` for `text`, together with what the block writes.

        The draft is on disk before the commit, so an opening after a kill can finish the swap.
        """
        try:
            with self._db.write() as db:
                self._finish_swap(db)
                if self.path.read_bytes() != before:
                    raise PunnetError("Somebody changed the settings meanwhile. Try again.")
                self._draft.write_bytes(text.encode())
                sync(self._draft, self.path.parent)
                yield db
                record_levels(db, read_settings(self._draft).attributes)
                if recorded_ids(db) == _ids(read_settings(self.path)):
                    self._draft.replace(self.path)  # No level came or went.
        finally:
            self.reload()

    def _finish_swap(self, db: Connection) -> None:
        """Put in place a draft whose levels were committed, and drop any other."""
        with suppress(OSError, PunnetError):
            if (
                _ids(read_settings(self.path))
                != _ids(read_settings(self._draft))
                == recorded_ids(db)
            ):
                self._draft.replace(self.path)
        self._draft.unlink(missing_ok=True)

    def _modified(self) -> tuple[int, ...]:
        status = self.path.stat()
        return status.st_mtime_ns, status.st_ino, status.st_size

    def _check(self, db: Connection, settings: Settings) -> None:
        before = recorded_ids(db)
        limits = [one.max_occlusion for one in settings.gate.policies.values()]
        counted = not all(isinstance(one, str) for one in (*limits, settings.gate.proxy_occlusion))
        for name, now in _ids(settings).items():
            if now == before.get(name):
                continue
            used = levels_in_use(db, name)
            if lost := used - set(now):
                raise PunnetError(
                    f"Labels use the {name} level '{min(lost)}', which {self.path} no longer has."
                    " Put that id back, then rename or retire the level in Settings."
                )
            if used and _moved(
                before.get(name, now), now, by_position=counted and name == OCCLUSION
            ):
                raise PunnetError(
                    f"{self.path} has moved the {name} levels, which would change what labels and"
                    f" policies mean. Put back {', '.join(before[name])}, in that order;"
                    " then add or retire a level in Settings."
                )


def checked(document: Any) -> Settings:
    """The settings that an edited document would give."""
    try:
        return Settings.model_validate(document.unwrap())
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{key}: " for key in first["loc"][-1:] if isinstance(key, str))
        cause = first["msg"].removeprefix("Value error, ")
        raise PunnetError(f"That change is not possible: {where}{cause}.") from None


def _drop_origin(item: Any) -> None:
    """A value that somebody has set must not go on saying that it was measured."""
    if item.trivia.comment.startswith(f"# {MEASURED}"):
        item.trivia.comment = item.trivia.comment_ws = ""


def _ids(settings: Settings) -> dict[str, tuple[str, ...]]:
    return {name: attribute.ids for name, attribute in settings.attributes.items()}


def _moved(before: tuple[str, ...], now: tuple[str, ...], *, by_position: bool) -> bool:
    """A `max_occlusion` that is a bare number counts positions. Otherwise only order matters."""
    kept = [one for one in before if one in now]
    if by_position:
        return any(before.index(one) != now.index(one) for one in kept)
    return kept != [one for one in now if one in before]
