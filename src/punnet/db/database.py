"""Connections to a project's SQLite file."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DatabaseError, OperationalError

from punnet.core.errors import PunnetError
from punnet.core.files import staged_file
from punnet.db.disks import network_disk
from punnet.db.sql import folded

FORMAT = "0006"
BACKUPS = "backups"
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class StoreUnavailable(PunnetError):
    """The disk refused a read or write that may work later."""


class Damaged(PunnetError):
    """The file is not a sound database."""

    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(
            f"{path} is damaged ({cause}). To restore a backup, start Punnet on a new folder: its"
            " set-up page asks for one."
        )


class Database:
    """Any number of readers and one writer at a time, across threads and processes."""

    def __init__(self, path: Path, *, create: bool = True, private: bool = False) -> None:
        """Without `create`, an empty file is a damaged project and not a new one.

        A `private` copy, which no other process will open, may be written on any disk.
        """
        self.path = path
        self._network = None if private else network_disk(path)
        address = URL.create("sqlite", database=str(path))
        if self._network:
            # SQLite's log is shared through memory, which two computers can't share. Even a reader
            # would tidy the log away under the other's hands, unless told that nothing changes.
            log = path.with_name(f"{path.name}-wal")
            if not path.exists() or (log.exists() and log.stat().st_size):
                raise self._on_network()
            as_it_is = {"uri": "true", "immutable": "1"}
            address = URL.create("sqlite", database=f"file:{quote(str(path))}", query=as_it_is)
        self._engine = create_engine(address, max_overflow=-1)
        event.listen(self._engine, "connect", _configure)
        # SQLite before 3.51.3 can corrupt a WAL database when a commit meets another connection's
        # checkpoint, and its own lock ends before the checkpoint does. These cover both.
        self._thread_turn = threading.Lock()
        self._process_turn = FileLock(path.with_suffix(".lock"), poll_interval=0.002)
        self._bring_up_to_date(create)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view of the data."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends. Keep it short."""
        if self._network:
            raise self._on_network()
        with self._thread_turn, self._process_turn, self._transaction("BEGIN IMMEDIATE") as db:
            yield db

    @property
    def in_write(self) -> bool:
        """Whether this thread is inside `write`, which can't be nested."""
        return self._process_turn.is_locked

    def copy_to(self, target: Path) -> None:
        """Write one consistent view to a new file, without holding up writers."""
        with self.read() as db, closing(sqlite3.connect(target)) as copy:
            _format_of(db)  # The first read is what fixes the view.
            source = db.connection.driver_connection
            assert source is not None
            try:
                source.backup(copy)
            except sqlite3.Error as error:
                raise StoreUnavailable(
                    f"Can't copy {self.path} to {target.parent}: {error}. Check the disk's space."
                ) from None

    def close(self) -> None:
        with self._thread_turn, nullcontext() if self._network else self._process_turn:
            self._engine.dispose()

    def _on_network(self) -> PunnetError:
        return PunnetError(
            f"{self.path.parent} is on a network disk ({self._network}), where saving could damage"
            " its database. Keep the project's folder on this computer's own disk, and share it"
            " with `punnet serve`. Backups and photos to import may stay on the network."
        )

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except OperationalError as error:
            if (fault := _disk_fault(error)) is None:
                raise  # a fault in our SQL, not in the disk
            raise StoreUnavailable(
                f"Can't use {self.path}: {fault}. Check the disk's space and permissions."
            ) from None
        except DatabaseError as error:
            if getattr(error.orig, "sqlite_errorname", "").startswith(_DAMAGE):
                raise Damaged(self.path, error.orig) from None
            raise

    def _bring_up_to_date(self, create: bool) -> None:
        with self.read() as db:
            found = _format_of(db)
        if found == FORMAT:
            return
        if found is None and not create:
            raise Damaged(self.path, "it holds no project")
        if found and found > FORMAT:
            raise PunnetError(
                f"{self.path} has format {found}, from a newer Punnet; this one reads up to"
                f" {FORMAT}. Upgrade Punnet."
            )
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", "punnet.db:migrations")
        with self.write() as db:
            if found and _format_of(db) == found:  # Another process may have got here first.
                self._keep_copy(found)
            config.attributes["connection"] = db
            command.upgrade(config, FORMAT)

    def _keep_copy(self, old_format: str) -> None:
        name = f"{self.path.stem}-format-{old_format}.db"
        with staged_file(self.path.with_name(BACKUPS) / name) as draft:
            self.copy_to(draft)


def _disk_fault(error: BaseException | None) -> BaseException | None:
    """A disk fault ends the transaction, so "no such savepoint" may be raised on top of it."""
    while error is not None:
        code = getattr(error, "sqlite_errorcode", None)
        if isinstance(error, sqlite3.OperationalError) and code != sqlite3.SQLITE_ERROR:
            return error
        error = error.__context__
    return None


def _format_of(db: Connection) -> str | None:
    versioned = db.dialect.has_table(db, "alembic_version")
    return db.exec_driver_sql("SELECT * FROM alembic_version").scalar() if versioned else None


def _configure(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # We say BEGIN ourselves; the driver wouldn't for reads.
    connection.create_function("folded", 1, folded, deterministic=True)
    # On a Mac, only fullfsync waits for the drive itself. Other systems ignore it.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
