"""Files as people save them are read, or refused with their true cause."""

import json
import subprocess
import sys
from zipfile import ZipFile

import pytest
from typer.testing import CliRunner

from punnet import PunnetError
from punnet.cli.main import app
from punnet.platform.jobs.tasks import ExportTask
from tests.projects import scene_project, write_scenes

COLOUR = r"""
[attributes.colour]
levels = [{ id = "green", name = "Gr\u00fcn" }, { id = "dark", name = "M\u00fbre" }]
"""


@pytest.fixture
def project(tmp_path):
    return scene_project(tmp_path, 0, settings=COLOUR)


@pytest.fixture
def source(tmp_path):
    write_scenes(tmp_path / "in", [0], width=160, height=128)
    return tmp_path / "in"


@pytest.mark.parametrize(
    ("name", "encoding", "separator"),
    [
        ("a.csv", "cp1252", ";"),
        ("a.csv", "cp1252", ","),
        ("a.csv", "utf-8", ","),
        ("a.csv", "utf-8-sig", ";"),
        ("a.csv", "utf-16", "\t"),
        ("a.txt", "utf-16", "\t"),
        ("a.txt", "cp1252", "\t"),
    ],
)
def test_what_excel_saves_is_read(project, source, tmp_path, name, encoding, separator):
    def table(folder, colour):
        text = f"photo,x1,y1,x2,y2,colour\r\nSüd.jpg,10,10,60,60,{colour}\r\n"
        folder.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.replace(",", separator).encode(encoding))
        return folder

    (source / "scene-000.jpg").rename(source / "Süd.jpg")
    assert project.import_(table(source, "mûre"), author="Ana").problems == []
    assert project.labels().photos[0].fruit[0].grades == {"colour": "dark"}
    assert project.import_(table(tmp_path / "b", "grün") / name, author="Bo").differing == 1
    assert project.import_(table(tmp_path / "c", "mûre"), author="Cy").new_grades == 1


def test_a_tab_in_data_yaml_is_named_as_the_cause(project, source):
    (source / "scene-000.txt").write_text("0 0.2 0.2 0.1 0.1\n1 0.6 0.6 0.1 0.1\n")
    (source / "data.yaml").write_text("names:\n\t0: green\n\t1: red\n")
    with pytest.raises(PunnetError, match=r"data\.yaml can't be used: line 2 has a tab"):
        project.import_(source)


def test_a_name_too_long_for_a_disk_is_named_as_the_cause(project, tmp_path):
    with ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("x" * 296 + ".jpg", b"")
    with pytest.raises(PunnetError, match=r"takes 300 bytes.*shorten it"):
        project.import_(tmp_path / "in.zip")


def test_a_flag_is_not_called_a_level(project, source):
    corners = "<xmin>9</xmin><ymin>9</ymin><xmax>40</xmax><ymax>40</ymax>"
    drawn = f"<name>red</name><truncated>1</truncated><bndbox>{corners}</bndbox>"
    (source / "scene-000.xml").write_text(f"<annotation><object>{drawn}</object></annotation>")
    (problem,) = project.import_(source).problems
    assert problem.source == "truncated"
    assert problem.cause == "it is not an attribute of this project, so 1 fruit came in without it"


@pytest.mark.parametrize("damage", ["missing", "cut short"])
def test_an_export_that_lacks_a_photo_fails_and_keeps_the_rest(tmp_path, damage):
    project = scene_project(tmp_path, 2)
    lost = project.labels().photos[0].path
    lost.unlink() if damage == "missing" else lost.write_bytes(lost.read_bytes()[:5000])
    command = ["export", str(project.folder), str(tmp_path / "out"), "--format", "coco", "--json"]
    ran = CliRunner().invoke(app, command)
    assert (ran.exit_code, json.loads(ran.stdout)["lost_photos"]) == (1, 1)
    assert [path.name for path in (tmp_path / "out").rglob("*.jpg")] == ["scene-001.jpg"]


KILLED = """
import os, sys
from punnet import Project
from punnet.platform.jobs.tasks import TASK
task = TASK.validate_json(sys.argv[2])
fatal = ("Importing", "Exporting")
Project(sys.argv[1]).jobs.run(task, lambda at: at.stage in fatal and os._exit(9))
"""


@pytest.mark.slow
def test_the_next_run_clears_what_a_killed_one_left(project, source, tmp_path):
    def kill(**task):
        command = [sys.executable, "-c", KILLED, project.folder, json.dumps(task)]
        assert subprocess.run(command, check=False).returncode == 9
        assert list(tmp_path.rglob(".partial-*/**/*.jpg"))

    with ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.write(source / "scene-000.jpg", "a.jpg")
    kill(kind="import", source=str(tmp_path / "in.zip"))
    project.import_(source)
    assert list(tmp_path.rglob(".partial-*")) == []
    kill(kind="export", out=str(tmp_path / "first/out"), format="coco")
    project.jobs.run(ExportTask(out=tmp_path / "second/out", format="coco"))
    assert list(tmp_path.rglob(".partial-*")) == []
