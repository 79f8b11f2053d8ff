import json
import os
import re
import shutil
from datetime import datetime

import pandas as pd
import pytest
from typer.testing import CliRunner

from punnet import PunnetError
from punnet.cli.main import app
from punnet.core.edits import AddFruit
from punnet.platform.jobs.tasks import ScoreTask
from punnet.platform.scores.season.photos import once_each
from tests.exact_models import colour_grader
from tests.judged_project import ORDINARY, draw_photos, judged_project, use
from tests.projects import save

RIPE = ("clear",) * 3
COLUMNS = ["site", "row", "date", "dated_by", "photos", "fruit", "harvest", "ripeness_ripe"]


def grade_ripeness(project, folder, channels=(2, 1, 0)):
    use(project, colour_grader(folder, "ripeness", ("unripe", "half", "ripe"), channels))


@pytest.fixture
def farm(tmp_path):
    """Two rows in one week, and one of them again in the next."""
    project = judged_project(tmp_path, settings="[review]\nbudget = 0")
    grade_ripeness(project, tmp_path / "first")
    (tmp_path / "2025-07-01").mkdir()
    draw_photos(tmp_path / "2025-07-01/row-10", [ORDINARY], 1)
    draw_photos(tmp_path / "2025-07-01/row-2", [ORDINARY] * 2, 10)
    for file in draw_photos(tmp_path / "row-02", [RIPE], 20).iterdir():
        os.utime(file, (datetime(2025, 7, 9, 12).timestamp(),) * 2)
    project.score(tmp_path / "2025-07-01", site="North")
    project.score(tmp_path / "row-02", site="North")
    return project


def test_a_photo_counts_once_however_often_it_is_scored(farm, tmp_path):
    expected = [
        ["North", "row-02", "2025-07-01", "name", 2, 8, 2, 2],
        ["North", "row-02", "2025-07-09", "file", 1, 3, 3, 3],
        ["North", "row-10", "2025-07-01", "name", 1, 4, 1, 1],
    ]
    assert farm.scores.rows()[COLUMNS].values.tolist() == expected
    grade_ripeness(farm, tmp_path / "newer", (1, 2, 0))
    shutil.copy(tmp_path / "row-02/p0020x.png", tmp_path / "row-02/a-copy-made-today.png")
    farm.score(tmp_path / "row-02")
    assert "Different models" in farm.scores.season().notes[-1]
    farm.import_(tmp_path / "2025-07-01/row-10", split="train")
    farm.jobs.run(ScoreTask())  # the project's own copy, which has lost its folder
    assert farm.scores.rows()[COLUMNS].values.tolist() == expected
    assert farm.scores.rows().run.tolist() == [1, 3, 4]

    farm.score(shutil.move(tmp_path / "2025-07-01", tmp_path / "archive"))
    assert farm.scores.rows().row.tolist() == ["row-2", "row-2", "row-10"]
    save(farm, "Ana", AddFruit(fruit="missed", photo=1, xyxy=(40, 40, 60, 60)))
    assert farm.scores.rows("north", "Row 10").fruit.tolist() == [5]
    with pytest.raises(PunnetError, match=r"row 'row-7'\. Choose from: row-2, row-10"):
        farm.scores.rows(row="row-7")


def test_a_walk_stands_or_is_replaced_as_a_whole():
    entries = [
        *((4, 1, None, False), (4, 2, None, False), (4, 5, None, False)),  # frames, as photos
        *((3, 7, None, False), (3, 8, None, False)),  # all of a folder, no longer as a walk
        *((2, 2, "video", True), (2, 3, "video", True)),
        *((1, 1, "video", True), (1, 2, "video", True)),
        *((1, 5, "east", False), (1, 6, "east", False), (1, 7, "west", False)),
    ]
    table = pd.DataFrame(entries, columns=["run", "photo_id", "walk", "video"]).assign(folder="")
    copy = table[table.run == 2].assign(folder="copy/")
    counted = once_each(pd.concat([table, copy], ignore_index=True))
    assert counted[["run", "photo_id"]].values.tolist() == [
        *([3, 7], [3, 8], [2, 2], [2, 3], [1, 5], [1, 6])
    ]


def test_names_the_command_and_the_growers_report(farm, tmp_path):
    def command(*words):
        return json.loads(CliRunner().invoke(app, [*map(str, words), "--json"]).stdout)

    loose = sorted(draw_photos(tmp_path / "more", [RIPE] * 2, 30).iterdir())
    farm.score(loose)
    assert farm.scores.get().name.startswith("2 files, 20")
    assert farm.scores.get(2).name == "row-02, 2025-07-09"
    assert command("scores", farm.folder, 2, "--name", "<b>Second")["name"] == "<b>Second"
    said = command("rows", farm.folder, "--site", "North", "--out", tmp_path / "rows.html")
    assert [one["fruit"] for one in said["rows"]] == [8, 3, 4]
    assert [note.split(", ")[1][:24] for note in said["notes"]] == [
        *("dated by the name of the", "dated by when their file")
    ]
    chart = re.findall("<title>(.*: .*)</title>", (tmp_path / "rows.html").read_text("utf-8"))
    assert [bar.rsplit(" ", 1)[0] for bar in chart[2::3]] == ["30 Jun: 3", "7 Jul: 3"]

    report = farm.scores.report(2)
    text = " ".join(re.sub("<[^>]*>", "", report.partition("</head>")[2]).split())
    assert text.startswith("&lt;b&gt;Second")
    assert "3 to pick of 3 fruit in row-02. These counts have not been checked by hand." in text
    assert "Ripeness of these rows over the weeks" in text and "30 Jun: 2 " in text
    assert not re.search("model|detector|policy|held-out", text.split("For the technician")[0])
    farm.score([tmp_path / "2025-07-01", tmp_path / "row-02"])
    assert "<b>4 to pick</b>" in farm.scores.report()  # not what row 2 had a week before
    dated, _ = sorted(draw_photos(tmp_path / "row-7", [RIPE] * 2, 40).iterdir())
    dated.rename(dated.with_stem("IMG_20250708_1"))  # The other has only today's date.
    farm.score(tmp_path / "row-7")
    assert "<b>6 to pick</b>" in farm.scores.report()


def test_an_empty_season_and_photos_that_came_in_no_folder(tmp_path):
    project = judged_project(tmp_path, settings="[review]\nbudget = 0")
    season = project.scores.season()
    assert (len(season.table()), season.chart, season.notes) == (0, "", [])
    project.import_(draw_photos(tmp_path / "phone", [RIPE], 1), split="train")
    project.jobs.run(ScoreTask())
    assert project.scores.season().records()[0]["row"] is None
    project.scores.rename(1, "Row 5")
    project.jobs.run(ScoreTask())
    assert project.scores.rows()[["row", "run", "fruit"]].values.tolist() == [["Row 5", 2, 3]]
    assert "in <b>Row 5</b>" in project.scores.report()
    project.import_(draw_photos(tmp_path / "held", [RIPE], 9), split="test")
    project.score(tmp_path / "held")
    assert "Nothing to pick" in project.scores.seen_by("Ana").report()
