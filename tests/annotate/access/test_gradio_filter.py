"""Gradio's own routes, with one event that takes a file and returns it."""

import json
import select
import socket
from pathlib import Path

import gradio as gr
import httpx
import pytest

from punnet.annotate.access.identity import acting
from punnet.annotate.access.scratch import scratch_folder
from punnet.annotate.app import create_app
from tests.annotate.access.test_guard import routes_of
from tests.annotate.driving import serving
from tests.projects import scene_project


def echo(file, request: gr.Request):
    return f"for {acting(request, 'reviewer').name}", file


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    project = scene_project(tmp_path_factory.mktemp("fence"), photos=0)
    project.accounts.add("Ana", "long enough")
    project.accounts.add("Rex", "long enough", "reviewer")
    app = create_app(project)
    with app.routes[-1].app.get_blocks():
        file = gr.File()
        app.state.echo = file.upload(echo, file, [gr.Textbox(), gr.File()])["id"]
    return app


@pytest.fixture(scope="module")
def people(app):
    with (
        serving(app.state.project, app) as url,
        httpx.Client(base_url=url) as a,
        httpx.Client(base_url=url) as r,
    ):
        for client, name in ((a, "Ana"), (r, "Rex")):
            client.post("/login", data={"name": name, "password": "long enough"})
        yield a, r


def join(app, client, path):
    file = path and {"path": str(path), "meta": {"_type": "gradio.FileData"}}
    event = {"fn_index": app.state.echo, "session_hash": "same", "data": [file]}
    return client.post("/gradio_api/queue/join", json=event)


def results(client):
    lines = client.get("/gradio_api/queue/data?session_hash=same").text.splitlines()
    messages = [json.loads(line.removeprefix("data:")) for line in lines if line]
    return [message["output"] for message in messages if message["msg"] == "process_completed"]


def test_events_and_files_belong_to_one_person(app, people):
    ana, rex = people
    (uploaded,) = rex.post("/gradio_api/upload", files={"files": ("é 1.csv", b"private")}).json()
    assert Path(uploaded).is_relative_to(scratch_folder())
    assert scratch_folder().stat().st_mode & 0o077 == 0
    join(app, rex, uploaded)
    join(app, ana, None)
    assert [result["error"] for result in results(ana)] == ["This needs the reviewer role."]
    ((text, file),) = [result["data"] for result in results(rex)]
    assert (text, rex.get(file["url"]).text) == ("for Rex", "private")

    (own,) = ana.post("/gradio_api/upload", files={"files": ("own.csv", b"own")}).json()
    roundabout = f"{Path(own).parent}/../{Path(uploaded).relative_to(scratch_folder())}"
    assert ana.get(file["url"]).status_code == 403
    assert ana.get(f"/gradio_api/file={roundabout.replace('..', '%2E%2E')}").status_code == 403
    assert [join(app, ana, path).status_code for path in (uploaded, roundabout)] == [403, 403]


def test_no_url_is_fetched_and_no_project_file_is_served(app, people, monkeypatch):
    rex, folder = people[1], app.state.project.folder
    monkeypatch.chdir(folder)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.jpg"
        for target in (url, folder / "punnet.db", folder / "punnet.toml", "punnet.toml"):
            assert join(app, rex, target).status_code == 403
            for route in ("gradio_api/file=", "gradio_api/file/", "gradio_api/proxy=", "punnet/"):
                assert rex.get(f"/{route}{target}").status_code in (403, 404), (route, target)
        assert select.select([listener], [], [], 0)[0] == []


def test_gradio_routes_that_the_page_does_not_use_are_closed(app, people):
    used = ("/", "/config", "/theme.css", "/manifest.json", "/favicon.ico", "/login", "/logout")
    used_api = ("info", "queue/join", "queue/data", "run/1", "cancel", "upload", "upload_progress")
    used += tuple(f"/gradio_api/{name}" for name in (*used_api, "heartbeat/1", "file=1"))
    unused = [route for route in routes_of(app.routes[-1].app) if route[1] not in used]
    assert len(unused) > 40
    assert [route for route in unused if people[1].request(*route).status_code != 404] == []
    assert people[1].post("/gradio_api/queue/join", content="[").status_code == 400
