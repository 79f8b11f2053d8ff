"""Work that reads the labels in blocks gives what reading them all at once would."""

import io
import json
import pickle
import sqlite3
from contextlib import closing
from dataclasses import replace
from zipfile import ZipFile

import pytest

from punnet.core.edits import AddFruit, Grade, SetBox
from punnet.core.masks import Bitmap, Polygons
from punnet.core.progress import quietly
from punnet.db.sites import move_photos, set_min_scale
from punnet.platform.jobs.outputs import zipped
from punnet.platform.policies.deciding import write_decisions
from tests.projects import save, scene_project

OUTLINES = [
    Polygons(polygons=[(10, 10, 30, 10, 30, 30)]),
    Bitmap(x=10, y=10, width=2, height=2, runs=(0, 3, 1)),
    None,
]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Three photos in two blocks, each with one ripe fruit in plain view."""
    monkeypatch.setattr("punnet.db.datasets.PHOTOS_AT_ONCE", 2)
    monkeypatch.setattr("punnet.db.snapshots.PHOTOS_AT_ONCE", 2)
    project = scene_project(tmp_path, 3, boxed=False)
    for photo, mask in enumerate(OUTLINES, 1):
        key, right = str(photo), 90.5 if photo == 3 else 90
        fruit = AddFruit(fruit=key, photo=photo, xyxy=(10.001, 10, right, 90), mask=mask)
        grades = {"occlusion": "0", "ripeness": "ripe"}.items()
        save(project, "Ana", fruit, *(Grade(fruit=key, attribute=a, level=b) for a, b in grades))
    return project


def test_an_export_sees_one_state_and_lets_go_of_the_database_before_it_copies(project, tmp_path):
    held_up = []

    def meanwhile(progress):
        if progress.stage == "Reading labels" and progress.done == 2:
            moved = SetBox(
                fruit=3, value=(0, 0, 50, 50), parent=project.photo(3).fruit[0].box_parent
            )
            save(project, "Bo", moved, AddFruit(fruit="late", photo=3, xyxy=(99, 99, 150, 150)))
        elif progress.stage == "Exporting":
            with closing(sqlite3.connect(project.folder / "punnet.db", timeout=0)) as db:
                held_up.append(db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])

    project.export(tmp_path / "out", "coco", meanwhile)
    rows = json.loads((tmp_path / "out/incomplete/train.json").read_text())["annotations"]
    assert [(row["id"], row["bbox"][2]) for row in rows] == [(1, 79.999), (2, 79.999), (3, 80.499)]
    assert {json.loads(row["punnet"])["box_by"] for row in rows} == {"person: Ana"}
    assert (held_up, project.status().fruit) == ([0, 0, 0], 4)


def test_decisions_keep_their_order_their_sites_and_their_whole_numbers(project, tmp_path):
    with project.space.db.write() as db:
        move_photos(db, [1, 3], "Far")
        set_min_scale(db, 2, 0.5)
    decided = write_decisions(project.space, tmp_path / "out.csv", None, quietly)
    rows = [line.split(",") for line in (tmp_path / "out.csv").read_text().splitlines()[1:]]
    assert [",".join(row[1:6] + row[-2:]) for row in rows] == [
        "10,10,90.0,90,1,skip,too-small",
        "10,10,90.0,90,2,harvest,",
        "10,10,90.5,90,3,skip,too-small",
    ]
    assert decided == {"skip": 2, "harvest": 1}
    assert project.decide()["decision"].tolist() == ["skip", "harvest", "skip"]


def test_a_snapshots_packed_fruit_serve_as_any_others(project):
    photos = project.snapshots.load(project.snapshots.freeze()).photos
    assert pickle.loads(pickle.dumps(photos)) == photos == project.labels().photos
    fruit = [photo.fruit[0] for photo in photos]
    assert [replace(one, id=None).mask for one in fruit] == OUTLINES
    assert replace(fruit[0], mask=None) != fruit[0]


def test_a_download_never_holds_a_whole_file(tmp_path):
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/empty.txt").touch()
    (tmp_path / "labels/train.json").write_bytes(data := b"abc" * 2**20)
    pieces = list(zipped(tmp_path))
    assert max(map(len, pieces)) < len(data) / 2
    with ZipFile(io.BytesIO(b"".join(pieces))) as archive:
        found = {name: archive.read(name) for name in archive.namelist()}
    assert found == {"labels/": b"", "labels/empty.txt": b"", "labels/train.json": data}
