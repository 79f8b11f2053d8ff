"""The record of each job: what it was asked, which process has it, and how it ended."""

import time
from typing import Any, Literal, TypedDict

from sqlalchemy import ColumnElement, Connection, delete, insert, update

from punnet.db.tables import jobs

JobState = Literal["running", "done", "failed", "cancelled", "killed"]


class Owner(TypedDict):
    """The process that does a job."""

    pid: int
    process_started: float


def add_job(db: Connection, arguments: dict[str, Any], owner: Owner) -> int:
    row = {"kind": arguments["kind"], "arguments": arguments, "state": "running", **owner}
    return db.execute(insert(jobs), row).lastrowid


def hand_over(db: Connection, job_id: int, owner: Owner) -> bool:
    """Give a job to another process. False if the job is not running."""
    return db.execute(update(jobs).where(_running(job_id)), owner).rowcount > 0


def restart_job(db: Connection, job_id: int, arguments: dict[str, Any]) -> bool:
    """Mark an unfinished job as running again. False if it is running or done."""
    stopped = (jobs.c.id == job_id) & jobs.c.state.not_in(("running", "done"))
    again = {"state": "running", "result": None, "error": None, "ended": None}
    return db.execute(update(jobs).where(stopped), again | {"arguments": arguments}).rowcount > 0


def end_job(db: Connection, job_id: int, pid: int, state: JobState, **outcome: Any) -> bool:
    """False if the job has ended already, or a process other than `pid` has taken it up."""
    ending = {"state": state, "ended": time.time(), **outcome}
    return db.execute(update(jobs).where(_running(job_id), jobs.c.pid == pid), ending).rowcount > 0


def close_jobs_in_backup(db: Connection) -> None:
    """A backup's running jobs have no process. The job that makes it is left out altogether."""
    running = jobs.c.state == "running"
    db.execute(delete(jobs).where(running, jobs.c.kind == "backup"))
    db.execute(update(jobs).where(running), {"state": "killed", "ended": time.time()})


def _running(job_id: int) -> ColumnElement[bool]:
    return (jobs.c.id == job_id) & (jobs.c.state == "running")
