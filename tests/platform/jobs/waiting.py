"""Waits for jobs in other processes, and holds them at a known point."""

import os
import time


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def ended(project, job_id):
    until(lambda: project.jobs.get(job_id).state != "running")
    return project.jobs.get(job_id)


def stall(project, job_id):
    """Make a coming job's journal a pipe that nobody reads, so it stops at its first report."""
    folder = project.folder / "jobs" / str(job_id)
    folder.mkdir(parents=True)
    os.mkfifo(folder / "progress.jsonl")
