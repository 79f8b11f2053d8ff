import signal
import sqlite3
import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError

from punnet import Project, PunnetError
from punnet.db.database import Database, StoreUnavailable
from punnet.db.tables import batches, metadata
from tests.projects import scene_project


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_migrations_build_the_tables_that_the_code_declares(tmp_path):
    with Database(tmp_path / "a?b.db").read() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []
        pragmas = ("journal_mode", "synchronous", "fullfsync", "foreign_keys")
        assert [db.exec_driver_sql(f"PRAGMA {name}").scalar() for name in pragmas] == [
            "wal",
            2,
            1,
            1,
        ]


def test_a_newer_format_is_refused(tmp_path):
    Database(tmp_path / "p.db").close()
    with sqlite3.connect(tmp_path / "p.db") as raw:
        raw.execute("UPDATE alembic_version SET version_num = '0999'")
    with pytest.raises(PunnetError, match="newer Punnet"):
        Database(tmp_path / "p.db")


def test_a_damaged_file_is_named_and_left_alone(tmp_path):
    (tmp_path / "p.db").write_bytes(b"not a database" * 100)
    with pytest.raises(PunnetError, match="damaged"):
        Database(tmp_path / "p.db")
    assert (tmp_path / "p.db").read_bytes() == b"not a database" * 100


@pytest.mark.parametrize("statement", ["DELETE FROM labels", "UPDATE revisions SET value = 1"])
def test_history_can_not_be_rewritten(tmp_path, statement):
    project = scene_project(tmp_path, 1, graded=["occlusion"])
    with pytest.raises(IntegrityError, match="append-only"), project.space.db.write() as db:
        db.exec_driver_sql(statement)


WRITER = """
import sys
from punnet import Project
from punnet.core.edits import Edit, Grade
project = Project(sys.argv[1])
while True:
    edit = Edit(changes=[Grade(fruit=1, attribute="occlusion", level="1")])
    print(project.save(sys.argv[2], [edit])[0].key, flush=True)
"""


def test_writers_killed_together_lose_nothing_acknowledged(tmp_path):
    project = scene_project(tmp_path, 1)
    writers = [
        subprocess.Popen(
            [sys.executable, "-c", WRITER, project.folder, name], stdout=subprocess.PIPE, text=True
        )
        for name in "AB"
    ]
    acknowledged = [writer.stdout.readline().strip() for writer in writers for _ in range(20)]
    for writer in writers:
        writer.send_signal(signal.SIGKILL)
        acknowledged += writer.communicate()[0].split()
    with Project(project.folder).space.db.write() as db:
        found = db.scalar(select(func.count()).where(batches.c.key.in_(acknowledged)))
        assert found == len(acknowledged) >= 40
        assert db.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"


def test_a_disk_that_fills_in_the_middle_of_an_edit_is_named(tmp_path):
    database = Database(tmp_path / "p.db")
    with pytest.raises(StoreUnavailable, match="disk is full"), database.write() as db:
        db.exec_driver_sql("PRAGMA max_page_count = 1")
        with db.begin_nested():
            db.exec_driver_sql("INSERT OR ROLLBACK INTO identity VALUES (zeroblob(1000000))")
