"""Who may upload, start, steer and download, over HTTP."""

import errno
import io
import json
from zipfile import ZipFile

import pytest
from fastapi.testclient import TestClient

from punnet.annotate.app import create_app
from punnet.core.errors import PunnetError
from punnet.core.files import staged_file
from punnet.platform.jobs.tasks import ExportTask
from punnet.platform.team.accounts import ROLES
from tests.platform.jobs.waiting import ended, until
from tests.projects import scene_project, write_scenes


def team_of(project):
    """A signed-in client for each role, lowest first."""
    app, clients = create_app(project), []
    for role in ROLES:
        project.accounts.add(role, "long enough", role)
        clients.append(TestClient(app, "http://localhost", follow_redirects=False))
        clients[-1].post("/login", data={"name": role, "password": "long enough"})
    return clients


def upload(client, files):
    token = client.post("/api/uploads").json()
    for name, data in files.items():
        client.post(f"/api/uploads/{token}/files", params={"name": name}, content=data)
    return f"/api/uploads/{token}"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    project = scene_project(tmp_path_factory.mktemp("team"), 0)
    return project, *team_of(project)


def test_an_annotator_adds_photos_but_no_labels(team, tmp_path):
    project, annotator, reviewer, _ = team
    labelled, packed = scene_project(tmp_path, 2, graded=["ripeness"]), io.BytesIO()
    labelled.export(tmp_path / "out", "coco")
    with ZipFile(packed, "w") as archive:
        for path in (tmp_path / "out").rglob("*.*"):
            archive.write(path, path.relative_to(tmp_path / "out"))

    sent = upload(annotator, {"set.zip": packed.getvalue()})
    assert annotator.post(f"{sent}/import", json={"split": "test"}).status_code == 403
    assert reviewer.post(f"{sent}/import", json={}).status_code == 400
    job = ended(project, annotator.post(f"{sent}/import", json={}).json())
    status = project.status()
    assert (status.photos, status.fruit, status.complete) == (2, 0, 0)
    assert "Only photos were taken" in job.report().notices[0]
    assert project.photo(1).name == "set/images/train/scene-000.jpg"
    until(lambda: not job.task.source.exists())

    sent = upload(reviewer, {"set.zip": packed.getvalue()})
    ended(project, reviewer.post(f"{sent}/import", json={}).json())
    assert project.status().fruit == labelled.status().fruit
    assert project.history.of_photo(1, "Ana").events[0].author == "generator"


def test_a_preview_waits_for_one_confirmation_and_reaches_no_other_file(tmp_path):
    project = scene_project(tmp_path, 1, boxed=False)
    write_scenes(tmp_path / "private", [5])
    _, reviewer, _ = team_of(project)
    names = (
        "scene-000.jpg",
        tmp_path / "private/scene-005.jpg",
        "../" * 4 + "private/scene-005.jpg",
    )
    table = "photo,x1,y1,x2,y2,class\n" + "".join(f"{name},5,5,50,50,A\n" for name in names)
    sent = upload(reviewer, {"boxes.csv": table})
    preview = ended(project, reviewer.post(f"{sent}/import", json={"dry_run": True}).json())
    assert (preview.result["new_fruit"], preview.result["left_out"]) == (1, 2)
    assert (project.status().fruit, reviewer.get("/api/jobs").json()[0]["asking"]) == (0, True)
    confirm, choice = f"/api/jobs/{preview.id}/confirm", {"class_map": {"A": "ripe"}}
    started = reviewer.post(confirm, json=choice).json()
    assert reviewer.post(confirm, json=choice).status_code == 400
    ended(project, started)
    assert (project.status().photos, project.status().levels["ripeness"]["ripe"]) == (1, 1)
    assert "boxes.csv" in [one.note for one in project.reverts.batches()]


def test_own_weights_are_one_pt_file(team):
    project, _, _, admin = team
    jobs = len(project.jobs.all())
    assert "one Ultralytics" in admin.post(f"{upload(admin, {'a.txt': b''})}/adopt").text
    assert len(project.jobs.all()) == jobs


def test_no_path_on_the_server_is_told_or_reached(tmp_path):
    project = scene_project(tmp_path, 1)
    annotator, reviewer, admin = team_of(project)
    project.jobs.run(ExportTask(out=tmp_path / "private", format="coco"))
    assert admin.get("/api/jobs/1/downloads/export").status_code == 400
    sent = upload(reviewer, {"notes.jpg": b"not a photo"})
    ended(project, reviewer.post(f"{sent}/import", json={"source": str(tmp_path)}).json())
    told = [reviewer.get(f"/api/jobs{path}").json() for path in ("", "/1", "/2")]
    assert "Found no photos in the upload" in told[2]["error"]
    assert str(tmp_path) not in json.dumps(told)
    assert told[2]["log"]
    assert annotator.get("/api/jobs/2").json()["log"] == ""


def test_only_admins_get_an_export_that_may_hold_blind_answers(tmp_path):
    clients = team_of(project := scene_project(tmp_path, 1))
    for spare_blind, statuses in ((True, [403, 200, 200]), (False, [403, 400, 200])):
        out = project.transfers.new_folder()
        project.jobs.run(ExportTask(out=out, format="csv", spare_blind=spare_blind))
        path, before = f"/api/jobs/{project.jobs.all()[0].id}", set(out.parent.iterdir())
        assert [one.get(f"{path}/downloads/export").status_code for one in clients] == statuses
        offered = [bool(one.get(path).json()["downloads"]) for one in clients]
        assert offered == [status == 200 for status in statuses]
        assert set(out.parent.iterdir()) == before


def test_worst_examples_are_for_reviewers(trained_project):
    annotator, reviewer, _ = team_of(trained_project)

    def worst(client):
        models = client.get("/api/models").json()
        assert str(trained_project.folder) not in json.dumps(models)
        return [report["worst"] for model in models for report in model["metrics"].values()]

    assert worst(annotator) == [None] * 6
    assert {one["photo"] for examples in worst(reviewer) for one in examples} <= set(range(13, 19))
    assert any(worst(reviewer))


def test_resuming_is_offered_unless_the_uploaded_files_were_at_fault(team, monkeypatch):
    def offered():
        return reviewer.get("/api/jobs").json()[0]["resumable"]

    project, _, reviewer, _ = team
    sent = upload(reviewer, {"cut.zip": b"PK\x03\x04 and no more"})
    job = ended(project, reviewer.post(f"{sent}/import", json={}).json())
    assert ("can't be unpacked" in job.error, offered()) == (True, False)

    def full_disk(*_):
        with staged_file(project.folder / "any"):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(project.transfers, "unzip", full_disk)
    with pytest.raises(PunnetError, match="Make room"):
        project.jobs.run(job.task)
    assert offered()
