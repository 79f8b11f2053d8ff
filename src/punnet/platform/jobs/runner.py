"""Starts, lists, cancels and resumes a project's jobs."""

import errno
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil
from sqlalchemy import Connection, Row, select

from punnet.core.errors import OpenQuestions, PunnetError
from punnet.core.files import sweep_drafts
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.db.database import StoreUnavailable
from punnet.db.jobs import JobState, add_job, end_job, hand_over, restart_job
from punnet.db.photos import storable
from punnet.db.tables import jobs
from punnet.platform.jobs.processes import (
    living,
    owner_of,
    spawn,
    stop_requests,
    terminate,
    wait_for,
)
from punnet.platform.jobs.progress import Journal, Report
from punnet.platform.jobs.tasks import TASK, ScoreTask, Task

if TYPE_CHECKING:
    from punnet.platform.project import Project

# Stored with a result: where the project was when the paths in it were written.
_HOME = "project_folder"
# A file of this name in its folder asks a watch to finish.
_STOP = "stop"
_SECONDS_TO_STOP = 15
# A file of this name in its folder says that a job failed on input that would fail again.
_REFUSED = "refused"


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

    @property
    def is_watch(self) -> bool:
        """A watch has no end of its own, so stopping it finishes it."""
        return isinstance(self.task, ScoreTask) and self.task.watch

    @property
    def is_worth_resuming(self) -> bool:
        """Whether it is unfinished, and might get further."""
        refused = self.state == "failed" and (self.folder / _REFUSED).exists()
        return self.state not in ("running", "done") and not refused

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
        task = task.prepared(self._project)
        with self._db.write() as db:
            job_id = self._record(db, task)
            self._spawn(db, job_id)
        return self.get(job_id)

    def run(self, task: Task, on_progress: OnProgress = quietly) -> dict[str, Any]:
        """Run a task in this process and return its result. Cancelling it ends the process."""
        task = task.prepared(self._project)
        with self._db.write() as db:
            job_id = self._record(db, task)
        return self.execute(job_id, on_progress)

    def all(self, limit: int = 50) -> list[Job]:
        """The newest jobs, newest first."""
        with self._db.read() as db:
            rows = db.execute(select(jobs).order_by(jobs.c.id.desc()).limit(limit)).all()
        return [self._job(row) for row in rows]

    def latest(self, kind: str) -> Job | None:
        """The newest job of one kind, however many others came after."""
        newest = select(jobs).where(jobs.c.kind == kind).order_by(jobs.c.id.desc()).limit(1)
        with self._db.read() as db:
            row = db.execute(newest).first()
        return self._job(row) if row else None

    def get(self, job_id: int) -> Job:
        return self._job(self._row(job_id))

    def cancel(self, job_id: int) -> Job:
        """End a job at once. A watch is first asked to finish, and then is done, with its result.

        A watch that takes long over that is returned still running. Cancelling again ends it.
        """
        job, row = self.get(job_id), self._row(job_id)
        if job.state == "running" and job.is_watch and not (job.folder / _STOP).exists():
            (job.folder / _STOP).touch()
            wait_for(lambda: self.get(job_id).state != "running", _SECONDS_TO_STOP)
            return self.get(job_id)
        process = _process(row)
        if process is None or not self._end(job_id, row.pid, "cancelled"):
            raise PunnetError(f"Job {job_id} is not running.")
        terminate(process)
        self._sweep()
        return self.get(job_id)

    def resume(self, job_id: int, amended: Task | None = None) -> Job:
        """Carry on, in a child process, with a job that was killed, cancelled or failed."""
        job = self.get(job_id)
        with self._db.write() as db:
            if not restart_job(db, job_id, (amended or job.task).model_dump(mode="json")):
                raise PunnetError(f"Job {job_id} is {job.state}, so there is nothing to resume.")
            Journal(job.folder).clear()
            (job.folder / _STOP).unlink(missing_ok=True)
            self._spawn(db, job_id)
        return self.get(job_id)

    def execute(self, job_id: int, on_progress: OnProgress) -> dict[str, Any]:
        """Do a recorded job's work here, and record how it ended."""
        me, transfers = psutil.Process(), self._project.transfers
        with self._db.write() as db:  # Also waits for the transaction that started this process.
            if not hand_over(db, job_id, owner_of(me)):
                raise PunnetError(f"Job {job_id} is not running.")
        job = self.get(job_id)
        journal = Journal(job.folder)

        def tell(progress: Progress) -> None:
            journal.write(progress)
            on_progress(progress)

        try:
            (job.folder / _REFUSED).unlink(missing_ok=True)
            self._sweep()
            if job.task.upload:
                transfers.unzip(job.task.upload)
            with _failed_writes_explained():
                result = self._work(job, tell)
        except KeyboardInterrupt:
            self._end(job_id, me.pid, "cancelled")
            raise
        except Exception as error:
            asked = asdict(error.report) if isinstance(error, OpenQuestions) else None
            cause = storable(str(error)) or type(error).__name__
            if not asked and job.task.has_fixed_input and _is_refusal(error):
                with suppress(OSError):
                    (job.folder / _REFUSED).touch()
            with suppress(StoreUnavailable):  # A full disk must not hide the first cause.
                self._end(job_id, me.pid, "failed", error=cause, result=asked)
            raise
        self._end(job_id, me.pid, "done", result=result | {_HOME: str(self._project.folder)})
        if job.task.upload:
            transfers.discard(job.task.upload)
        return result

    def _work(self, job: Job, on_progress: OnProgress) -> dict[str, Any]:
        if not isinstance(job.task, ScoreTask):
            return job.task.run(self._project, on_progress)
        with stop_requests(job.folder / _STOP) as stop:
            return job.task.run(self._project, on_progress, stop)

    def _sweep(self) -> None:
        """Delete the half-written files of jobs that were cancelled or killed."""
        project = self._project
        roots = (project.folder, project.space.cache, project.transfers.root)
        folders = {Path(tempfile.gettempdir()), project.folder}
        folders.update(folder for root in roots for folder in root.glob("*/"))
        for job in self.all():
            if job.state in ("cancelled", "killed") and (out := getattr(job.task, "out", None)):
                folders.update((out, out.parent))
        for folder in folders:
            with suppress(OSError):  # It may be on a disk that has since been taken away.
                sweep_drafts(folder)

    def _record(self, db: Connection, task: Task) -> int:
        job_id = add_job(db, task.model_dump(mode="json"), owner_of(psutil.Process()))
        self._folder(job_id).mkdir(parents=True, exist_ok=True)
        # A database that was restored here may hand out an id a second time.
        (self._folder(job_id) / _STOP).unlink(missing_ok=True)
        return job_id

    def _spawn(self, db: Connection, job_id: int) -> None:
        """Runs in the transaction that marks the job running, so no cancel can hit the starter."""
        command = [sys.executable, "-Pm", __package__, str(self._project.folder), str(job_id)]
        self._folder(job_id).mkdir(parents=True, exist_ok=True)
        hand_over(db, job_id, owner_of(spawn(command, self._folder(job_id) / "log.txt")))

    def _end(self, job_id: int, pid: int, state: JobState, **outcome: Any) -> bool:
        with self._db.write() as db:
            return end_job(db, job_id, pid, state, **outcome)

    def _row(self, job_id: int) -> Row[Any]:
        with self._db.read() as db:
            row = db.execute(select(jobs).where(jobs.c.id == job_id)).first()
        if row is None:
            raise PunnetError(f"There is no job {job_id}. Choose one from the list of jobs.")
        return row

    def _job(self, row: Row[Any]) -> Job:
        state = row.state
        if state == "running" and _process(row) is None:
            with suppress(StoreUnavailable):
                self._end(row.id, row.pid, "killed")
            row = self._row(row.id)
            state = "killed" if row.state == "running" and _process(row) is None else row.state
        ending = (row.ended, row.result and _relocated(row.result, self._project.folder), row.error)
        task = TASK.validate_python(row.arguments)
        return Job(row.id, task, state, row.created, *ending, self._folder(row.id))

    def _folder(self, job_id: int) -> Path:
        return self._project.folder / "jobs" / str(job_id)


@contextmanager
def _failed_writes_explained() -> Iterator[None]:
    """Torch and OpenVINO report a full disk only as a failed C++ stream."""
    try:
        yield
    except RuntimeError as error:
        if not re.search("iostream error|file write failed", f"{error} {error.__context__}"):
            raise
        raise StoreUnavailable("A model could not be written. Make room on the disk.") from error


def _is_refusal(error: BaseException) -> bool:
    """Whether the input was at fault, and not the disk or Punnet itself."""
    cause: BaseException | None = error
    while cause:
        # A damaged file can lead its reader to seek before its start, which is EINVAL.
        of_the_disk = isinstance(cause, OSError) and cause.errno not in (None, errno.EINVAL)
        if of_the_disk or isinstance(cause, StoreUnavailable):
            return False
        cause = cause.__context__
    return isinstance(error, PunnetError)


def _relocated(result: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A stored result whose paths into the project lead to where that is now."""
    old = Path(result.pop(_HOME, folder))
    return {
        key: str(folder / Path(value).relative_to(old))
        if isinstance(value, str) and Path(value).is_relative_to(old)
        else value
        for key, value in result.items()
    }


def _process(row: Row[Any]) -> psutil.Process | None:
    return living(row.pid, row.process_started)
