"""Gradio's own routes, with one event that returns what it is given."""

import json
import select
import socket

import gradio as gr
import httpx
import pytest
from gradio.components import Component

from punnet.annotate.access.identity import acting
from punnet.annotate.app import create_app
from tests.annotate.access.test_guard import routes_of
from tests.annotate.driving import serving
from tests.projects import scene_project


def echo(text, request: gr.Request):
    return f"for {acting(request, 'reviewer').name}", text


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    project = scene_project(tmp_path_factory.mktemp("gradio"), photos=0)
    project.accounts.add("Ana", "long enough")
    project.accounts.add("Rex", "long enough", "reviewer")
    app = create_app(project)
    with app.routes[-1].app.get_blocks():
        text = gr.Textbox()
        app.state.echo = text.submit(echo, text, [gr.Textbox(), gr.Textbox()])["id"]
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


def join(app, client, value):
    event = {"fn_index": app.state.echo, "session_hash": "same", "data": [value]}
    return client.post("/gradio_api/queue/join", json=event)


def results(client):
    lines = client.get("/gradio_api/queue/data?session_hash=same").text.splitlines()
    messages = [json.loads(line.removeprefix("data:")) for line in lines if line]
    return [message["output"] for message in messages if message["msg"] == "process_completed"]


def test_events_belong_to_one_person(app, people):
    ana, rex = people
    join(app, rex, "private")
    join(app, ana, "own")
    assert ["needs the reviewer role" in result["error"] for result in results(ana)] == [True]
    assert [result["data"] for result in results(rex)] == [["for Rex", "private"]]


def test_no_component_needs_the_file_routes(app):
    blocks = app.routes[-1].app.get_blocks().blocks.values()
    with_values = [one for one in blocks if isinstance(one, Component) and not one.skip_api]
    described = [json.dumps(one.api_info()) for one in with_values]
    assert "FileData" in json.dumps(gr.File(render=False).api_info())
    assert described
    assert [text for text in described if "FileData" in text] == []


def test_no_url_is_fetched_and_no_project_file_is_served(app, people, monkeypatch):
    rex, folder = people[1], app.state.project.folder
    monkeypatch.chdir(folder)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a.jpg"
        for target in (url, folder / "punnet.db", folder / "punnet.toml", "punnet.toml"):
            file = {"path": str(target), "meta": {"_type": "gradio.FileData"}}
            assert join(app, rex, file).status_code == 403
            for route in ("gradio_api/file=", "gradio_api/file/", "gradio_api/proxy=", "punnet/"):
                assert rex.get(f"/{route}{target}").status_code == 404, (route, target)
        assert select.select([listener], [], [], 0)[0] == []


def test_gradio_routes_that_the_page_does_not_use_are_closed(app, people):
    used = ("/", "/config", "/theme.css", "/manifest.json", "/favicon.ico", "/login", "/logout")
    used_api = ("info", "queue/join", "queue/data", "run/1", "cancel", "heartbeat/1")
    used += tuple(f"/gradio_api/{name}" for name in used_api)
    unused = [route for route in routes_of(app.routes[-1].app) if route[1] not in used]
    assert len(unused) > 40
    assert ("POST", "/gradio_api/upload") in unused
    assert [route for route in unused if people[1].request(*route).status_code != 404] == []
    assert people[1].post("/gradio_api/queue/join", content="[").status_code == 400
