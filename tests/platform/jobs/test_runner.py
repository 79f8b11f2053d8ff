import subprocess
import sys

import psutil
import pytest
from sqlalchemy import select, update

from benchmarks.durability_import import write_source
from punnet import Project
from punnet.core.edits import Grade
from punnet.core.errors import PunnetError
from punnet.core.files import DRAFT
from punnet.db.tables import jobs
from punnet.platform.jobs import runner
from punnet.platform.jobs.processes import spawn
from punnet.platform.jobs.tasks import (
    BackupTask,
    CheckTask,
    EvaluateTask,
    ExportTask,
    ImportTask,
    ScoreTask,
    ThinTask,
    TrainTask,
    training,
)
from punnet.platform.modelling.retraining import Cycle, CycleResult
from tests.platform.jobs.waiting import ended, stall, until
from tests.projects import save, scene_project, write_scenes

SLEEPING = [sys.executable, "-c", "import time; time.sleep(300)"]
DYING_IMPORT = """
import os, sys
from punnet import Project
from punnet.platform.jobs.tasks import ImportTask
die = lambda progress: progress.stage == "Importing" and os._exit(9)
Project(sys.argv[1]).jobs.run(ImportTask(source=sys.argv[2]), die)
"""
# Runs the task that it is given, and hangs at the first report or flush that finds a draft on disk.
HANGING = """
import os, sys, time
from pathlib import Path
from punnet import Project
from punnet.platform.jobs.tasks import TASK
def hang(_):
    if any(Path(sys.argv[1]).parent.rglob(".partial-*/*")):
        os.write(1, b"hanging\\n")
        time.sleep(300)
os.fsync = hang
Project(sys.argv[1]).jobs.run(TASK.validate_json(sys.argv[2]), hang)
"""


@pytest.fixture
def midway(tmp_path):
    """A project with 8 of 12 photos, and the process of job 1, held up importing them all."""
    project = scene_project(tmp_path, 0)
    write_scenes(tmp_path / "new", range(8), width=160, height=128)
    project.import_(tmp_path / "new")
    write_scenes(tmp_path / "new", range(8, 12), width=160, height=128)
    stall(project, 1)
    project.jobs.start(ImportTask(source=tmp_path / "new"))
    with project.space.db.read() as db:
        child = psutil.Process(db.scalar(select(jobs.c.pid)))
    try:
        until(child.nice)
        yield project, child
    finally:
        if child.is_running():
            child.kill()


def test_a_killed_job_is_marked_so_and_resumes_with_what_is_left(midway):
    project, child = midway
    assert (project.jobs.get(1).state, child.nice()) == ("running", 10)
    with pytest.raises(PunnetError, match="is running, so there is nothing to resume"):
        project.jobs.resume(1)
    child.kill()
    assert ended(Project(project.folder), 1).state == "killed"

    assert project.jobs.resume(1).state == "running"
    job = ended(project, 1)
    assert (job.state, job.result["photos"], job.result["new_photos"]) == ("done", 12, 4)
    assert (job.report().stage, job.report().share_done) == ("Importing", 1)
    assert "Importing" in job.log()
    with pytest.raises(PunnetError, match="is done"):
        project.jobs.resume(1)


def test_an_import_killed_between_its_commits_resumes_as_the_same_import(tmp_path):
    project, source = scene_project(tmp_path, 0), write_source(tmp_path / "new", 3, boxes=400)
    subprocess.run([sys.executable, "-c", DYING_IMPORT, project.folder, source], check=False)
    assert (project.jobs.get(1).state, project.status().fruit) == ("killed", 400)
    project.jobs.resume(1)
    assert (ended(project, 1).result["new_fruit"], project.status().fruit) == (800, 1200)
    assert [batch.photos for batch in project.reverts.batches()] == [3]


def test_cancel_ends_the_process_and_keeps_what_was_committed(midway):
    project, child = midway
    assert project.jobs.cancel(1).state == "cancelled"
    until(lambda: not child.is_running())
    assert (project.jobs.get(1).state, project.status().photos) == ("cancelled", 8)
    with pytest.raises(PunnetError, match="not running"):
        project.jobs.cancel(1)
    with pytest.raises(PunnetError, match="not running"):
        project.jobs.execute(1, print)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "ending"), [("export", "cancelled"), ("import", "killed"), ("backup", "killed")]
)
def test_a_stopped_job_leaves_no_temporary_copies(tmp_path, kind, ending):
    project = scene_project(tmp_path, 2)
    write_scenes(tmp_path / "new", range(5, 8), width=160, height=128)
    task = {
        "export": ExportTask(out=tmp_path / "elsewhere" / "out", format="coco"),
        "import": ImportTask(source=tmp_path / "new"),
        "backup": BackupTask(out=tmp_path / "elsewhere" / "copy.zip"),
    }[kind]
    command = [sys.executable, "-c", HANGING, project.folder, task.model_dump_json()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "hanging\n"
            project.jobs.run(CheckTask())
            assert list(tmp_path.rglob(f"{DRAFT}*")), "a living job keeps its drafts"
            if ending == "cancelled":
                project.jobs.cancel(1)
            else:
                process.kill()
                process.wait()
                project.jobs.run(CheckTask())
        finally:
            process.kill()
    assert (project.jobs.get(1).state, list(tmp_path.rglob(f"{DRAFT}*"))) == (ending, [])


def test_a_stopped_watch_is_done_and_keeps_its_result(trained_project, tmp_path):
    project, inbox = trained_project, tmp_path / "inbox"
    write_scenes(inbox, [40])
    job = project.jobs.start(ScoreTask(paths=[inbox], watch=True, out=tmp_path / "scores.csv"))
    try:
        until((tmp_path / "scores.csv").exists)
    finally:
        project.jobs.cancel(job.id)
    job = ended(project, job.id)
    assert (job.state, job.result["photos"]) == ("done", 1)


@pytest.mark.slow
def test_a_watch_that_does_not_answer_is_ended_by_a_second_cancel(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "_SECONDS_TO_STOP", 0)
    monkeypatch.setattr(runner, "spawn", lambda _, log: spawn(SLEEPING, log))
    project = scene_project(tmp_path, 0)
    project.jobs.start(ScoreTask(paths=[tmp_path], watch=True))
    assert [project.jobs.cancel(1).state for _ in range(2)] == ["running", "cancelled"]
    project.jobs.resume(1)
    assert [project.jobs.cancel(1).state for _ in range(2)] == ["running", "cancelled"]


def test_a_later_process_with_the_same_pid_is_not_taken_for_the_job(tmp_path):
    project = scene_project(tmp_path, 1)
    project.jobs.run(ExportTask(out=tmp_path / "out", format="coco"))
    with project.space.db.write() as db:
        db.execute(update(jobs), {"state": "running", "process_started": 1.0})
    with pytest.raises(PunnetError, match="not running"):
        project.jobs.cancel(1)
    assert project.jobs.get(1).state == "killed"


def test_a_failure_is_recorded_with_its_cause_and_can_be_resumed(tmp_path):
    project = scene_project(tmp_path, 0)
    project.jobs.start(ImportTask(source=tmp_path / "late"))
    job = ended(project, 1)
    assert (job.state, "does not exist" in job.error) == ("failed", True)
    assert "Traceback" not in job.log()
    write_scenes(tmp_path / "late", [0], width=160, height=128)
    project.jobs.resume(1)
    job = ended(project, 1)
    assert (job.state, job.error, job.result["photos"]) == ("done", None, 1)


def test_senseless_tasks_are_refused_before_they_are_recorded(tmp_path):
    project = scene_project(tmp_path, 0)
    for task in (TrainTask(cycle=Cycle(["size"])), ScoreTask(policy="reckless")):
        with pytest.raises(PunnetError):
            project.jobs.start(task)
    assert project.jobs.all() == []
    with pytest.raises(PunnetError, match="no job 1"):
        project.jobs.get(1)


def test_training_keeps_the_snapshot_it_was_asked_with(tmp_path):
    project = scene_project(tmp_path, 1)
    task = TrainTask().prepared(project)
    save(project, "Ana", Grade(fruit=1, attribute="occlusion", level="1"))
    assert task.prepared(project).cycle.snapshot == 1
    assert TrainTask().prepared(project).cycle.snapshot == 2


def test_a_task_that_fails_after_a_training_fails_only_itself(tmp_path, monkeypatch):
    project = scene_project(tmp_path, 1)
    monkeypatch.setattr(training, "retrain", lambda *_: CycleResult(1, [], []))
    monkeypatch.setattr(training, "_check_in_use", lambda *_: None)
    project.jobs.run(TrainTask(then=(EvaluateTask(), ThinTask(sam=False))))
    states = [(job.task.kind, job.state) for job in project.jobs.all()]
    assert states == [("thin", "done"), ("evaluate", "failed"), ("train", "done")]
