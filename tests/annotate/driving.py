"""Serves a project and drives it in Chromium."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from urllib.parse import quote

import uvicorn

from punnet.annotate.app import create_app

LAPTOP = {"width": 1366, "height": 768}


def launch_chromium(playwright):
    """The Chromium on PATH or named by PUNNET_CHROMIUM, or else Playwright's own."""
    found = os.environ.get("PUNNET_CHROMIUM") or shutil.which("chromium")
    return playwright.chromium.launch(executable_path=found, args=["--disable-gpu"])


@contextmanager
def serving(project, app=None):
    """Serve from a thread of this process, which is quick, and yield the address."""
    listener = socket.create_server(("127.0.0.1", 0))
    app = app or create_app(project)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def server_process(folder, port=0):
    """Run `punnet serve`, and yield the process and its address."""
    command = [sys.executable, "-m", "punnet", "serve", str(folder), f"--port={port}", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, json.loads(process.stdout.readline())["url"]
        finally:
            process.kill()


def open_tab(browser, url, tab, name="Annotator A", errors=None, **options):
    context = browser.new_context(**{"viewport": LAPTOP, **options})
    context.add_cookies([{"name": "punnet_name", "value": quote(name), "url": url}])
    page = context.new_page()
    if errors is not None:
        page.on("pageerror", lambda error: errors.append(error.stack or error.message))
    page.goto(f"{url}/#{tab}")
    page.locator(f"#tab-{tab.partition('?')[0]}").wait_for()
    return page


def go(page, address):
    """Follow a link to another view, such as "editor?photo=3"."""
    page.evaluate("address => { location.hash = address }", address)
    page.locator(f"#tab-{address.partition('?')[0]}").wait_for()


def wait_until_saved(page):
    page.locator("#pn-saved[data-state=saved]").wait_for()
