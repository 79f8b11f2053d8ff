import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from punnet import Project, PunnetError
from punnet.core.edits import Grade
from punnet.db.database import FORMAT
from punnet.platform.jobs.tasks import BackupTask
from punnet.platform.upkeep.backups import restore
from tests.fixtures.make_project import described
from tests.projects import save

FIXTURES = Path(__file__).parents[2] / "fixtures"
DROPPED = {"appearance"}  # A column that held only what scoring works out again.


def unpacked(name, folder):
    shutil.unpack_archive(FIXTURES / f"format-{name}.zip", folder)
    return folder


@pytest.fixture
def project(tmp_path):
    with Project(unpacked("0001", tmp_path / "project")) as opened:
        yield opened


def run_sql(folder, statement):
    with closing(sqlite3.connect(folder / "punnet.db", isolation_level=None)) as db:
        db.execute(statement)


def contents(file):
    with closing(sqlite3.connect(file)) as db:
        db.row_factory = lambda cursor, row: dict(sqlite3.Row(cursor, row))
        tables = db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        names = {table["name"] for table in tables} - {"alembic_version"}
        return {name: db.execute(f"SELECT * FROM {name}").fetchall() for name in names}


@pytest.mark.parametrize(
    "name",
    sorted({FORMAT, *(one.stem.removeprefix("format-") for one in FIXTURES.glob("format-*.zip"))}),
)
def test_a_project_of_every_format_opens_whole_wherever_it_lies(tmp_path, name):
    folder = unpacked(name, tmp_path / "moved é #1?")
    before = contents(folder / "punnet.db")
    with Project(folder) as project:
        assert described(project) == json.loads((folder / "expected.json").read_bytes())
        assert project.upkeep.check().problems == []
        assert [job.state for job in project.jobs.all()] == ["done"]
        after = contents(folder / "punnet.db")
        save(project, "Ana", Grade(fruit=1, attribute="occlusion", level="1"))
    for table, rows in before.items():
        held = (row for row in rows if row.get("size") != 0)  # A recount drops empty tallies.
        held = ({key: row[key] for key in row.keys() - DROPPED} for row in held)
        assert all(any(row.items() <= now.items() for now in after[table]) for row in held), table
    kept = [contents(file) for file in folder.glob("backups/*.db")]
    assert kept == ([] if name == FORMAT else [before])


def test_a_jobs_files_are_found_after_a_move(project):
    made = Path(project.jobs.run(BackupTask())["out"])
    project.close()
    moved = Project(project.folder.rename(project.folder.with_name("moved")))
    assert moved.jobs.all()[0].result["out"] == str(moved.folder / "backups" / made.name)


def test_a_newer_project_is_refused_as_newer_and_an_emptied_one_as_damaged(project):
    project.close()
    run_sql(project.folder, "UPDATE alembic_version SET version_num = '0999'")
    with (project.folder / "punnet.toml").open("a", encoding="utf-8") as toml:
        toml.write("\n[from_the_future]\n")
    with pytest.raises(PunnetError, match="format 0999, from a newer Punnet"):
        Project(project.folder)
    emptied = unpacked("0001", project.folder.with_name("emptied"))
    (emptied / "punnet.db").write_bytes(b"")
    with pytest.raises(PunnetError, match="damaged"):
        Project(emptied)


def test_a_backup_is_one_moment_of_a_project_that_people_are_saving_to(project, tmp_path):
    expected, saved = described(project), []

    def work_meanwhile(progress):
        if progress.done:
            saved.append(save(project, "Cy", Grade(fruit=2, attribute="call", level="skip")))

    made = project.upkeep.backup(tmp_path / "elsewhere", work_meanwhile)
    report = restore(made.out, tmp_path / "restored")
    assert (report.problems, report.photos, report.models) == ([], 4, 2)
    with Project(tmp_path / "restored") as restored:
        assert described(restored) == expected != described(project)
        assert restored.space.id != project.space.id
    with pytest.raises(PunnetError, match="not empty"):
        restore(made.out, project.folder)
    with pytest.raises(PunnetError, match="already there"):
        project.upkeep.backup(made.out)


def test_a_restore_names_the_robots_that_lost_their_tokens_and_lists_no_killed_backup(project):
    token, jobs = project.accounts.add_token("Picker 1"), len(project.jobs.all())
    folder = project.folder.with_name("restored")
    (note,) = restore(project.jobs.run(BackupTask())["out"], folder).notes
    assert "Picker 1" in note
    with Project(folder) as restored:
        assert (restored.accounts.robot(token), restored.accounts.robots()) == (None, [])
        assert [job.state for job in restored.jobs.all()] == ["done"] * jobs


@pytest.mark.slow
def test_the_next_backup_clears_what_a_killed_one_left_elsewhere(project, tmp_path):
    code = (
        "import os, sys, punnet; punnet.Project(sys.argv[1]).upkeep"
        ".backup(sys.argv[2], lambda progress: progress.done > 1 and os._exit(9))"
    )
    killed = subprocess.run([sys.executable, "-c", code, project.folder, tmp_path / "monday"])
    assert (killed.returncode, len([*(tmp_path / "monday").iterdir()])) == (9, 1)
    project.upkeep.backup(tmp_path / "tuesday")
    assert [*(tmp_path / "monday").iterdir()] == []


def test_a_bad_backup_is_refused_and_leaves_nothing(project, tmp_path):
    whole = project.upkeep.backup().out.read_bytes()
    (tmp_path / "short.zip").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "flipped.zip").write_bytes(whole[:5000] + b"rot" + whole[5003:])
    ZipFile(tmp_path / "other.zip", "w").close()
    for name, cause in (("short", "cut short"), ("flipped", "damaged"), ("other", "not a backup")):
        with pytest.raises(PunnetError, match=cause):
            restore(tmp_path / f"{name}.zip", tmp_path / "restored")
        assert not (tmp_path / "restored").exists()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("UPDATE grades SET level = 'x' WHERE fruit_id = 1 AND attribute = 'call'", "call grade"),
        ("DELETE FROM grades WHERE fruit_id = 1 AND attribute = 'call'", "call grade"),
        ("UPDATE fruit SET x1 = x1 + 1 WHERE id = 1", "its box"),
        ("UPDATE fruit SET mask_revision = NULL WHERE id = 1", "its mask"),
        ("UPDATE photos SET complete = 0 WHERE id = 1", "'complete' mark"),
        ("DELETE FROM authors WHERE name = 'Ana'", "rows of batches name authors"),
    ],
)
def test_check_finds_tables_that_left_their_history(project, damage, cause):
    run_sql(project.folder, damage)
    (problem,) = project.upkeep.check().problems
    assert cause in problem.cause


def test_check_finds_damaged_files_and_pages(project):
    changed, lost, *_ = (photo.path for photo in project.labels().photos)
    changed.write_bytes(changed.read_bytes()[:-1])
    lost.unlink()
    (project.models.get(1).folder / "model.bin").write_bytes(b"other")
    assert [problem.source for problem in project.upkeep.check().problems] == [
        "scene-001.jpg",
        "scene-002.jpg",
        "model 1",
    ]
    assert len(project.upkeep.backup().problems) == 1
    with project.space.db.read() as db:
        page = db.exec_driver_sql(
            "SELECT rootpage FROM sqlite_schema WHERE name = 'labels'"
        ).scalar()
    project.close()
    with (project.folder / "punnet.db").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    assert {problem.source for problem in project.upkeep.check().problems} == {"punnet.db"}
