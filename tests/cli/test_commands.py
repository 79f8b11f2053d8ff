import csv
import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from punnet.cli.console import show_table
from punnet.cli.main import main
from tests.cli.reference import PAGE, reference
from tests.projects import write_scenes


@pytest.fixture
def punnet(monkeypatch, capsys, tmp_path):
    """Runs a command, and returns its exit code and what it printed to stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["punnet", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_every_command_answers_in_text_and_in_json(punnet, trained_project):
    write_scenes(Path("new"), [90], width=320, height=256)
    Path("new/scene-090.jpg").rename("new/=[red]x.jpg")
    project = trained_project.folder
    for round, flags in enumerate(([], ["--json"])):
        for words, key in (
            (["init", f"p{round}", "--crop", "Melon"], "project"),
            (["import", f"p{round}", "new"], "new_photos"),
            (["status", project], "review_open"),
            (["score", project, "new", "--out", "scores.csv"], "harvest"),
            (["decide", project, "--policy", "efficiency-first", "--out", "d.csv"], "harvest"),
            (["review", project, "--out", "queue.csv"], "review_open"),
            (["export", project, f"out{round}", "--format", "coco"], "fruit"),
            (["evaluate", project], "components"),
            (["models", project], "models"),
            (["snapshots", project], "snapshots"),
            (["jobs", project], "jobs"),
        ):
            code, out, _ = punnet(*words, *flags)
            assert code == 0
            assert key in json.loads(out) if flags else out.strip()
    with Path("scores.csv").open() as table:
        assert {row["photo"] for row in csv.DictReader(table)} == {"'=[red]x.jpg"}
    assert len(list(Path("scores-overlays").glob("*.jpg"))) == 1


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("status nowhere", "punnet init"),
        ("init p --crop tomato", "already a project"),
        ("init q --crop ?", "Name the crop"),
        ("import p missing", "does not exist"),
        ("import p . --map red", "CLASS=LEVEL"),
        ("import p . --split dev", "train, val, test"),
        ("decide p --policy bold --out d.csv", "safety-first"),
        ("train p --only colour", "detector, occlusion, ripeness"),
        ("train p --minutes 0", "above 0"),
        ("evaluate p", "Train one first"),
        ("models p --use 4", "no model 4"),
    ],
)
def test_a_failure_gives_its_cause_and_remedy(punnet, words, remedy):
    punnet("init", "p", "--crop", "tomato")
    code, out, err = punnet(*words.split(), "--json")
    assert code == 1
    assert remedy in json.loads(out)["error"]
    assert remedy in err


def test_the_next_step_can_be_pasted(punnet):
    advice = punnet("init", "my farm", "--crop", "pear")[1]
    write_scenes(Path("PATH"), [0], width=160, height=128)
    for words in ("import 'my farm' PATH", "serve 'my farm' --open"):
        assert f"`punnet {words}`" in punnet("status", "my farm")[1]
        assert punnet(*shlex.split(advice.split("`")[1])[1:])[0] == 0


def test_a_piped_table_has_a_line_for_each_row(capsys):
    show_table(("Row", "Date"), [("North wall " * 20, "2026-07-08")])
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert lines == [["Row", "Date"], ["North", "wall"] * 20 + ["2026-07-08"]]


def test_help_loads_nothing_heavy():
    script = "import sys, punnet.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "gradio", "sqlalchemy", "numpy", "pandas"} & set(loaded)


@pytest.mark.slow
def test_a_project_opens_without_the_libraries_that_few_commands_need():
    script = "import sys, punnet.platform.project; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "gradio", "scipy", "pandas", "openvino"} & set(loaded)


def test_the_command_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run `make docs`."
