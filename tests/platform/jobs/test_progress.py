import json
import math
import time

import pytest

from punnet.core.progress import Progress
from punnet.platform.jobs.progress import Journal, Report


def line(stage, done, total, time, **figures):
    return json.dumps(
        {"stage": stage, "done": done, "total": total, "time": time, "figures": figures}
    )


def test_time_left_curves_and_notices(tmp_path):
    assert Journal(tmp_path).read() == Report()
    lines = [
        line("Preparing", 0, 1, 50),
        line("No weights.", 0, 0, 60),
        line("Training", 10, 100, 100, loss=2.0),
        line("Training", 20, 100, 104, loss=math.nan),
        line("Training", 40, 100, 115, loss=1.0),
        '{"stage": "half writ',
    ]
    (tmp_path / "progress.jsonl").write_text("\n".join(lines))
    # 30 steps took 15 s, and 60 are left.
    curves = {"Training: loss": [(0.1, 2.0), (0.4, 1.0)]}
    assert Journal(tmp_path).read() == Report("Training", 0.4, 30, ["No weights."], curves)


def test_the_budget_runs_down_between_reports(tmp_path):
    for ago, left in ((100, pytest.approx(900, abs=60)), (2000, 0)):
        step = json.loads(line("Training", 1, 2, time.time() - ago)) | {"budget_left": 1000}
        (tmp_path / "progress.jsonl").write_text(f"{json.dumps(step)}\n")
        assert Journal(tmp_path).read().budget_left == left


def test_routine_steps_are_thinned_but_ends_and_notices_are_not(tmp_path):
    journal = Journal(tmp_path)
    for done in range(1001):
        journal.write(Progress("Scoring", done, 1000))
    journal.write(Progress("One"))
    journal.write(Progress("Two"))
    assert (journal.read().share_done, journal.read().notices) == (1, ["One", "Two"])
    assert len((tmp_path / "progress.jsonl").read_text(encoding="utf-8").splitlines()) < 100
