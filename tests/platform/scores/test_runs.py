import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from subprocess import PIPE

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from punnet import Project, PunnetError
from punnet.core.edits import AddFruit, SetComplete, SetState
from punnet.platform.scores import watching
from punnet.platform.scores.summary import Search
from tests.exact_models import colour_grader, fixed_detector
from tests.judged_project import ORDINARY, draw_photos, judged_project, use
from tests.platform.jobs.waiting import until
from tests.projects import save

UNQUEUED = "[review]\nbudget = 0"
# Kills itself in the middle of a run, with two transactions committed.
KILLED = """
import os, sys
from punnet import Project
die = lambda progress: progress.done == 70 and os.kill(os.getpid(), 9)
Project(sys.argv[1]).score(sys.argv[2], on_progress=die)
"""


def field(folder, rows):
    folder.mkdir()
    for index, (name, layouts) in enumerate(rows.items(), 1):
        draw_photos(folder / name, layouts, 1000 * index)
    return folder


def test_only_what_these_models_have_not_seen_is_scored(tmp_path):
    project = judged_project(tmp_path, settings=UNQUEUED)
    new = draw_photos(tmp_path / "new", [ORDINARY] * 3, 1)
    shutil.copy(new / "p0001x.png", new / "twin.png")
    (new / "broken.jpg").write_bytes(b"no picture")
    (new / "gone.jpg").symlink_to("nowhere")
    first = project.score(new)
    assert (first.photos, first.skipped, first.fruit, first.harvest) == (4, 0, 16, 4)
    assert [problem.source for problem in first.problems] == ["broken.jpg", "gone.jpg", "ripeness"]

    moved = new.rename(tmp_path / "moved")
    again = project.score(moved, "efficiency-first")
    assert (again.skipped, again.harvest) == (4, 8)
    assert again.table.equals(project.scores.table(first.run, "efficiency-first"))
    assert first.table.equals(project.scores.table(first.run))

    # The same name, size and modification time, but other pixels.
    other = tmp_path / "other/a.bmp"
    other.parent.mkdir()
    for level, decision in (((255, 0, 0), "harvest"), ((190, 0, 255), "skip")):
        pixels = np.zeros((128, 128, 3), np.uint8)
        pixels[:32, :32] = level
        Image.fromarray(pixels).save(other)
        os.utime(other, (0, 0))
        result = project.score(other)
        assert (result.skipped, result.table.decision.tolist()) == (0, [decision])

    with (project.folder / "punnet.toml").open("a") as toml:
        toml.write("\n[detection]\nconfidence = 0.9")
    stricter = Project(project.folder).score(moved)
    assert (stricter.skipped, stricter.fruit) == (0, 4)


def test_after_a_roll_back_the_older_models_predictions_are_the_latest_again(tmp_path):
    project = judged_project(tmp_path, settings=UNQUEUED)
    new = draw_photos(tmp_path / "new", [ORDINARY], 1)
    project.import_(new)
    project.score(new)
    use(project, fixed_detector(tmp_path / "worse", [[1, 1, 9, 9, 0.9]]))
    assert (project.score(new).skipped, len(project.photo(1).suggestions)) == (0, 1)
    project.models.roll_back("detector")
    assert (project.score(new).skipped, len(project.photo(1).suggestions)) == (1, 4)


def test_a_killed_run_resumes_to_the_same_table_and_queue(tmp_path):
    settings = "[review]\nbudget = 12\ndetection_below = 0.6\naudit_share = 0.1"
    project = judged_project(tmp_path, settings=settings)
    project.import_(draw_photos(tmp_path / "known", [ORDINARY] * 12, 500), split="train")
    save(project, "A", *(SetComplete(photo=photo) for photo in range(1, 13)))
    project.close()
    whole = Project(shutil.copytree(project.folder, tmp_path / "whole"))
    new = draw_photos(tmp_path / "new", [(), ("hidden",) * 6, *[ORDINARY] * 78], 1)
    killed = subprocess.run([sys.executable, "-c", KILLED, project.folder, new], check=False)
    assert killed.returncode == -signal.SIGKILL
    project = Project(project.folder)
    [(stored, finished)] = [(run.photos, run.finished) for run in project.scores.all()]
    # Only the last turn is lost. It has 32 photos at most, and fewer on a busy machine.
    assert (70 - 32 <= stored < 70, finished) == (True, False)
    resumed, expected = project.score(new), whole.score(new)
    assert resumed.skipped == stored
    assert resumed.table.equals(expected.table)
    queue = project.review.table()
    assert queue.equals(whole.review.table())
    assert {"audit", "uncertain", "unfamiliar"} == set(queue.reason.str.split(";").explode())
    assert "p0001x.png" in set(queue.photo)


def test_counts_and_searches_follow_the_policy_and_later_rulings(tmp_path, monkeypatch):
    monkeypatch.setattr("punnet.platform.scores.counts.BLOCK_PHOTOS", 2)
    project = judged_project(
        tmp_path, test=[ORDINARY], settings="[review]\ngrade_below = 1\naudit_share = 0"
    )
    use(
        project, colour_grader(tmp_path / "ripe", "ripeness", ("unripe", "half", "ripe"), (2, 1, 0))
    )
    new = field(tmp_path / "new", {"<a>": [ORDINARY, (), ("partly",)], "b": [("clear",) * 2]})
    dated = Image.Exif()
    dated[0x8769] = {0x9003: "2026:07:31 09:00:00"}
    Image.open(new / "b/p2000x.png").save(new / "b/p2000x.png", exif=dated)
    shutil.copy(project.labels().photos[0].path, new / "held.png")
    for file in new.rglob("*.png"):
        os.utime(file, (1.79e9, 1.79e9))  # in September 2026
    result, scores = project.score(new), project.scores

    columns = ["photos", "fruit", "harvest", "occluded", "ripeness_ripe", "ripeness_half"]
    counts = scores.counts().fillna("").set_index("folder")[columns]
    assert counts.T.to_dict("list") == {
        "": [1, 4, 1, 3, 1, 1],
        "<a>": [3, 5, 1, 4, 1, 2],
        "b": [1, 2, 2, 0, 2, 0],
    }
    assert scores.counts(policy="efficiency-first").occluded.tolist() == [2, 2, 0]
    by_date = scores.counts(by="date")
    assert (by_date.date[0], by_date.fruit.tolist()) == ("2026-07-31", [2, 9])

    def found(start=0, **search):
        return [p.position for p in scores.browse(result.run, None, Search(**search), start, 9)]

    assert (found(), found(3), found(having="harvest")) == ([0, 1, 2, 3], [3], [0, 3])
    assert (found(having="occluded", folder="<a>"), found(day="2026-07-31")) == ([0, 2], [3])
    assert scores.seen_by("Ana").summary().total["fruit"] == 7

    picked = result.table[result.table.photo == "b/p2000x.png"].fruit_id.iloc[0]
    save(project, "R", SetState(fruit=int(picked), value="rejected"), ruling=True)
    for _ in ("from the cache", "from the database"):
        assert scores.counts().harvest.tolist() == [1, 1, 1]
        assert found(having="not-a-fruit") == [3]
        shutil.rmtree(project.folder / "cache")

    steps = [scores.totals(result.run, None, effort=1) for _ in range(3)]
    assert [(one.uncounted, one.summary) for one in steps] == [
        *((3, None), (1, None), (0, scores.summary()))
    ]

    first = scores.browse(result.run, None, Search(), 0, 1)[0]
    save(project, "R", AddFruit(fruit="missed", photo=first.id, xyxy=(1, 1, 9, 9)))
    patched = scores.summary(), found(having="occluded")
    shutil.rmtree(project.folder / "cache")
    assert patched == (scores.summary(), found(having="occluded"))
    assert patched[0].total["fruit"] == steps[-1].summary.total["fruit"] + 1

    shutil.rmtree(new)
    scores.write(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;a&gt;" in page
    assert "<a>" not in page
    assert "3 to pick" in page
    assert "held.png" not in page
    with pytest.raises(PunnetError, match="no scoring run 99"):
        scores.table(99)


def test_a_watched_folder_with_a_half_copied_and_a_replaced_photo(tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "SECONDS_BETWEEN_LOOKS", 0.02)
    monkeypatch.setattr(watching, "_REST_PER_SECOND_OF_WORK", 0)
    project, out = judged_project(tmp_path, settings=UNQUEUED), tmp_path / "out.csv"
    drawn = draw_photos(tmp_path / "drawn", [ORDINARY, ("clear",), ("clear",) * 2], 1)
    four, one, two = (path.read_bytes() for path in sorted(drawn.iterdir()))
    inbox, stop, reports = tmp_path / "inbox", threading.Event(), []
    inbox.mkdir()
    thread = threading.Thread(target=lambda: reports.append(project.scores.watch(inbox, out, stop)))
    thread.start()

    def wait_for(fruit):
        until(lambda: out.exists() and pd.read_csv(out).photo.value_counts().to_dict() == fruit)

    try:
        (inbox / "a.png").write_bytes(four[: len(four) // 2])
        (inbox / "b.png").write_bytes(one)
        wait_for({"b.png": 1})
        (inbox / "a.png").write_bytes(four)
        wait_for({"a.png": 4, "b.png": 1})
        (inbox / "b.png").write_bytes(two)
        wait_for({"a.png": 4, "b.png": 2})
    finally:
        stop.set()
        thread.join()
    assert (reports[0].photos, [p.source for p in reports[0].problems]) == (2, ["ripeness"])
    assert all(run.finished for run in project.scores.all())


def test_the_watching_command_ends_with_its_answer_when_interrupted(tmp_path):
    project, out = judged_project(tmp_path, settings=UNQUEUED), tmp_path / "out.csv"
    new = draw_photos(tmp_path / "new", [ORDINARY], 1)
    words = ["score", project.folder, new, "--watch", "--out", out, "--json"]
    with subprocess.Popen([sys.executable, "-m", "punnet", *words], stdout=PIPE) as process:
        try:
            until(out.exists)
        finally:
            process.send_signal(signal.SIGINT)
        assert (json.load(process.stdout)["fruit"], process.wait()) == (4, 0)
    assert project.jobs.get(1).state == "done"
