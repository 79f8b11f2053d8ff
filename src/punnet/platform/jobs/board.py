"""Starts, lists, cancels and resumes a project's jobs."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import psutil
from sqlalchemy import Row, insert, select, update

from punnet.core.errors import PunnetError
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.db.tables import jobs
from punnet.platform.jobs.journal import Journal, Report
from punnet.platform.jobs.tasks import TASK, Task

if TYPE_CHECKING:
    from punnet.platform.project import Project

JobState = Literal["running", "done", "failed", "cancelled", "killed"]


@dataclass(frozen=True)
class Job:
    id: int
    task: Task
    state: JobState
    created: float
    ended: float | None
    result: dict[str, Any] | None
    error: str | None
    folder: Path

    def report(self) -> Report:
        return Journal(self.folder).read()

    def log(self) -> str:
        """What the job printed, if it ran in a child process."""
        file = self.folder / "log.txt"
        return file.read_text(encoding="utf-8", errors="replace") if file.exists() else ""


class Jobs:
    def __init__(self, project: "Project") -> None:
        self._project, self._db = project, project.space.db

    def start(self, task: Task) -> Job:
        """Run a task in a child process that outlives this one, and return at once."""
        return self._spawn(self._record(task))

    def run(self, task: Task, on_progress: OnProgress = quietly) -> dict[str, Any]:
        """Run a task in this process and return its result. Cancelling it ends the process."""
        return self.execute(self._record(task), on_progress)

    def all(self, limit: int = 50) -> list[Job]:
        """The newest jobs, newest first."""
        with self._db.read() as db:
            rows = db.execute(select(jobs).order_by(jobs.c.id.desc()).limit(limit)).all()
        return [self._job(row) for row in rows]

    def get(self, job_id: int) -> Job:
        return self._job(self._row(job_id))

    def cancel(self, job_id: int) -> Job:
        row = self._row(job_id)
        if self._job(row).state != "running":
            raise PunnetError(f"Job {job_id} is not running.")
        self._end(job_id, "cancelled")
        if process := _process(row):
            with suppress(psutil.NoSuchProcess):
                for member in [*process.children(recursive=True), process]:
                    member.terminate()
        return self.get(job_id)

    def resume(self, job_id: int) -> Job:
        """Carry on, in a child process, with a job that was killed, cancelled or failed."""
        job = self.get(job_id)
        stopped = (jobs.c.id == job_id) & jobs.c.state.not_in(("running", "done"))
        with self._db.write() as db:
            again = {"state": "running", "error": None, "ended": None} | _owner(psutil.Process())
            if not db.execute(update(jobs).where(stopped), again).rowcount:
                raise PunnetError(f"Job {job_id} is {job.state}, so there is nothing to resume.")
        return self._spawn(job_id)

    def execute(self, job_id: int, on_progress: OnProgress) -> dict[str, Any]:
        """Do a recorded job's work here, and record how it ended."""
        job = self.get(job_id)
        journal = Journal(job.folder)
        journal.clear()

        def tell(progress: Progress) -> None:
            journal.write(progress)
            on_progress(progress)

        try:
            result = job.task.run(self._project, tell)
        except KeyboardInterrupt:
            self._end(job_id, "cancelled")
            raise
        except Exception as error:
            self._end(job_id, "failed", error=str(error) or type(error).__name__)
            raise
        self._end(job_id, "done", result=result)
        return result

    def _record(self, task: Task) -> int:
        arguments = task.prepared(self._project).model_dump(mode="json")
        row = {"kind": task.kind, "arguments": arguments, "state": "running"}
        with self._db.write() as db:
            job_id = db.execute(insert(jobs), row | _owner(psutil.Process())).lastrowid
        self._folder(job_id).mkdir(parents=True, exist_ok=True)
        return job_id

    def _spawn(self, job_id: int) -> Job:
        command = [sys.executable, "-Pm", __package__, str(self._project.folder), str(job_id)]
        # Its own group keeps Ctrl-C from it. A new session would also make Linux ignore its niceness.
        with (self._folder(job_id) / "log.txt").open("ab") as log, self._db.write() as db:
            child = psutil.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=0
            )
            db.execute(update(jobs).where(jobs.c.id == job_id), _owner(child))
        threading.Thread(target=child.wait, daemon=True).start()
        return self.get(job_id)

    def _end(self, job_id: int, state: JobState, **outcome: Any) -> None:
        running = (jobs.c.id == job_id) & (jobs.c.state == "running")
        with self._db.write() as db:
            db.execute(
                update(jobs).where(running), {"state": state, "ended": time.time(), **outcome}
            )

    def _row(self, job_id: int) -> Row[Any]:
        with self._db.read() as db:
            row = db.execute(select(jobs).where(jobs.c.id == job_id)).first()
        if row is None:
            raise PunnetError(f"There is no job {job_id}. `punnet jobs` lists them.")
        return row

    def _job(self, row: Row[Any]) -> Job:
        if row.state == "running" and _process(row) is None:
            self._end(row.id, "killed")
            row = self._row(row.id)
        ending = (row.ended, row.result, row.error)
        task = TASK.validate_python(row.arguments)
        return Job(row.id, task, row.state, row.created, *ending, self._folder(row.id))

    def _folder(self, job_id: int) -> Path:
        return self._project.folder / "jobs" / str(job_id)


def _owner(process: psutil.Process) -> dict[str, Any]:
    return {"pid": process.pid, "process_started": process.create_time()}


def _process(row: Row[Any]) -> psutil.Process | None:
    """The job's process, if it still lives."""
    with suppress(psutil.Error):
        process = psutil.Process(row.pid)
        same = abs(process.create_time() - row.process_started) < 2
        if same and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None
