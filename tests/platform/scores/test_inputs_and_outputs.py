"""Every input is used or named, and writing results loses nothing."""

import os
import threading
import tracemalloc

import pandas as pd
import pytest
from openpyxl import load_workbook

from punnet import PunnetError
from punnet.core.edits import Grade
from punnet.platform.jobs.tasks import ScoreTask
from punnet.platform.scores import watching
from tests.judged_project import ORDINARY, draw_photos, judged_project
from tests.platform.jobs.waiting import until
from tests.projects import save


@pytest.fixture
def project(tmp_path):
    return judged_project(tmp_path, settings="[review]\nbudget = 0")


def names(problems):
    return {problem.source for problem in problems} - {"ripeness"}


def test_score_and_thin_use_or_name_all_that_may_hold_a_picture(project, tmp_path, monkeypatch):
    new = draw_photos(tmp_path / "new", [ORDINARY], 1)
    (new / "linked").symlink_to(draw_photos(tmp_path / "elsewhere", [ORDINARY], 2))
    (new / "loop").symlink_to(tmp_path)
    (new / "unplugged").symlink_to(tmp_path / "absent")
    (new / "locked").mkdir()
    for name in ("more.zip", "row.MP4", "raw.dng", "no ending", "notes.txt", ".DS_Store"):
        (new / name).write_bytes(b"data")
    with (new / "junk.jpg").open("wb") as junk:
        junk.truncate(1500 * 2**20)
    scandir = os.scandir

    def refusing(path):  # File modes would not stop root.
        if path == new / "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    unused = {
        "loop",
        "unplugged",
        "locked",
        "more.zip",
        "row.MP4",
        "raw.dng",
        "no ending",
        "junk.jpg",
    }
    tracemalloc.start()
    result = project.score(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * 2**20
    for found in (result, project.thin(new, sam=False)):
        assert set(found.table.photo) == {"p0001x.png", "linked/p0002x.png"}
        assert names(found.problems) == unused
    assert names(project.scores.summary().problems) == unused
    assert "raw.dng" in project.scores.report()
    with pytest.raises(PunnetError, match=r"more\.zip: an archive"):
        project.score(new / "more.zip")


def test_a_watch_names_what_it_cant_use_and_follows_rulings(tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "SECONDS_BETWEEN_LOOKS", 0.02)
    monkeypatch.setattr(watching, "_REST_PER_SECOND_OF_WORK", 0)
    project = judged_project(tmp_path, test=[("clear",)], settings="[review]\nbudget = 0")
    inbox, out, stop = tmp_path / "from-1", tmp_path / "out.csv", threading.Event()
    said, reports = [], []

    def watch():
        reports.append(project.scores.watch(inbox, out, stop, None, lambda p: said.append(p.stage)))

    def told(name):
        until(lambda: any(line.startswith(f"{name}: ") for line in said))

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        until(out.exists)
        assert pd.read_csv(out).warning.item().startswith("Unfinished")
        save(project, "Ben", Grade(fruit=1, attribute="call", level="skip"))
        until(lambda: pd.read_csv(out).reasons.item() == "called-skip")
        (inbox / "cut.png").write_bytes((inbox / "p0001x.png").read_bytes()[:200])
        (inbox / "empty.jpg").touch()
        (inbox / "p0001x.png").rename(inbox / "renamed.png")
        for name in ("cut.png", "empty.jpg", "renamed.png"):
            told(name)
        inbox.rename(tmp_path / "gone")
        told("from-1")
    finally:
        stop.set()
        thread.join()
    unused = {"cut.png", "empty.jpg", "renamed.png", "from-1"}
    assert names(reports[0].problems) == names(project.scores.summary().problems) == unused
    assert (reports[0].fruit, "warning" in pd.read_csv(out)) == (1, False)


def test_a_stopped_watch_names_the_photos_that_it_did_not_reach(project, tmp_path):
    new, stop = draw_photos(tmp_path / "new", [ORDINARY] * 3, 1), threading.Event()
    report = project.scores.watch(
        new, tmp_path / "out.csv", stop, None, lambda p: p.done and stop.set()
    )
    assert (report.photos, names(report.problems)) == (1, {"p0002x.png", "p0003x.png"})


def test_old_predictions_are_not_reused_when_asked_or_after_a_new_decoder(
    project, tmp_path, monkeypatch
):
    new = draw_photos(tmp_path / "new", [ORDINARY], 1)
    with monkeypatch.context() as damaged:
        damaged.setattr("punnet.platform.scores.stream.guesses_of", lambda _: [])
        project.score(new)

    def scored(**options):
        result = project.jobs.run(ScoreTask(paths=(new,), **options))
        return result["skipped"], result["fruit"]

    assert [scored(), scored(rescore=True), scored()] == [(1, 0), (0, 4), (1, 4)]
    assert "warning" not in project.scores.table()
    monkeypatch.setattr("punnet.platform.modelling.runs.DECODER_VERSION", 99)
    assert "Out of date" in project.scores.table().warning[0]
    assert "Out of date" in project.scores.report()
    assert scored() == (0, 4)


def test_out_keeps_a_filled_in_workbook_and_leaves_no_stale_overlays(project, tmp_path):
    folder = tmp_path / "results"
    out, overlays = folder / "picks.xlsx", folder / "picks-overlays"

    def score(first, photos):
        new = draw_photos(tmp_path / f"new-{first}", [ORDINARY] * photos, first)
        project.jobs.run(ScoreTask(paths=(new,), out=out, overlays=None))
        return sorted(path.name for path in folder.rglob("[!.]*") if path.is_file())

    assert score(1, 2) == ["p0001x.png.jpg", "p0002x.png.jpg", "picks.xlsx"]
    assert score(10, 1) == ["p0010x.png.jpg", "picks.xlsx"]
    book = load_workbook(out)
    book.create_sheet("Mine")["A1"] = "picked on Monday"
    book.save(out)
    (overlays / "my sketch.png.jpg").write_bytes(b"mine")
    assert score(20, 21) == ["my sketch.png.jpg", "picks-kept-1.xlsx", "picks.xlsx"]
    assert load_workbook(folder / "picks-kept-1.xlsx")["Mine"]["A1"].value == "picked on Monday"
    assert len(pd.read_excel(out)) == 84


def test_a_jobs_table_is_downloaded_as_it_stands_now(tmp_path):
    project = judged_project(tmp_path, settings="[review]\ngrade_below = 1\naudit_share = 0")
    task = ScoreTask(paths=(draw_photos(tmp_path / "new", [("clear",)], 1),))
    result = project.jobs.run(task)
    save(project, "Ana", Grade(fruit=1, attribute="occlusion", level="2"), ruling=True)
    file = task.download(project, result, tmp_path / result["out"], "Ana", tmp_path)
    assert (result["harvest"], pd.read_csv(file).decision.item()) == (1, "skip")
    assert file.name == "scores-1-safety-first.csv"
