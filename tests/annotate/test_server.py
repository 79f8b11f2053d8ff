"""`punnet serve` as a process."""

import json
import mimetypes
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest
from fastapi.testclient import TestClient

from punnet.annotate.app import create_app
from punnet.annotate.server import browser_url, serve_project
from punnet.core.errors import PunnetError
from tests.annotate.driving import serving
from tests.projects import scene_project


@contextmanager
def served(project, host, temporary):
    command = [sys.executable, "-m", "punnet", "serve", ".", "--host", host, "--port=0", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    env = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, cwd=project.folder, env=env, **pipes) as process:
        try:
            yield process, json.loads(process.stdout.readline())["url"]
        finally:
            process.kill()


def loopback():
    """IPv6 where this machine has it."""
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return "127.0.0.1"
    return "::1"


def test_other_addresses_need_an_account(tmp_path):
    project = scene_project(tmp_path, photos=0)
    for host in ("0.0.0.0", "[::]"):
        with pytest.raises(PunnetError, match=r"punnet user .* add NAME"):
            serve_project(project, host, 0, print)


def test_the_printed_address_is_one_to_open():
    urls = [browser_url(address, 80) for address in ("0.0.0.0", "::", "192.0.2.1")]
    assert urls == ["http://127.0.0.1:80", "http://[::1]:80", "http://192.0.2.1:80"]


def test_a_session_survives_a_restart_and_a_proxy_and_ctrl_c_is_quiet(tmp_path):
    project = scene_project(tmp_path, photos=0)
    project.accounts.add("Ana", "long enough")
    proxied = {
        "Host": "farm.example",
        "Origin": "https://farm.example",
        "X-Forwarded-Proto": "https",
    }
    with serving(project) as url:
        form = {"name": "Ana", "password": "long enough"}
        cookie = httpx.post(f"{url}/login", data=form, headers=proxied).headers["set-cookie"]
        assert "Secure" in cookie
        assert "HttpOnly" in cookie
    (temporary := tmp_path / "temporary").mkdir()

    with (
        served(project, loopback(), temporary) as (process, url),
        httpx.Client(base_url=url, headers=proxied | {"Cookie": cookie.split(";")[0]}) as client,
    ):
        assert client.get("/config").json()["root"] == "https://farm.example"
        with client.stream("GET", "/gradio_api/heartbeat/open-page") as stream:
            assert stream.status_code == 200
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30) == ("", "")
    assert process.returncode == 0
    assert [path for path in temporary.rglob("*") if path.is_file()] == []


def test_scripts_are_served_as_such_whatever_the_system_calls_them(tmp_path):
    for suffix in (".js", ".css"):
        mimetypes.add_type("text/plain", suffix)  # as some programs leave the Windows registry
    client = TestClient(create_app(scene_project(tmp_path, photos=0)), "http://localhost")
    kinds = [client.get(f"/punnet/login.{end}").headers["content-type"] for end in ("js", "css")]
    assert [kind.split(";")[0] for kind in kinds] == ["text/javascript", "text/css"]
