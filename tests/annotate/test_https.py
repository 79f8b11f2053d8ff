"""Behind a real nginx on loopback, set up as the manual says."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from tests.annotate.driving import LAPTOP, serving
from tests.needs import unavailable
from tests.platform.jobs.waiting import until
from tests.projects import scene_project

MANUAL = Path(__file__).parents[2] / "docs/team.md"
LOADING = {"timeout": 60_000}


@contextmanager
def https_proxy(folder, upstream):
    """Yields its address."""
    nginx = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    if not (nginx and shutil.which("openssl")):
        unavailable("no nginx or no openssl")
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
    files = ["-keyout", "punnet.key", "-out", "punnet.pem"]
    subprocess.run([*certify.split(), *files], cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (site,) = re.findall(r"```nginx(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    ours = {"443": f"127.0.0.1:{port}", "/etc/ssl": str(folder), "http://127.0.0.1:7860": upstream}
    for printed, own in ours.items():
        assert printed in site
        site = site.replace(printed, own)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}"
        f"http {{ access_log off; {temporary} {site} }}"
    )
    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            until((folder / "nginx.pid").exists)  # It is written once the port is open.
            yield f"https://127.0.0.1:{port}"
        finally:
            process.terminate()


def test_signing_in_and_managing_people_behind_an_https_proxy(browser, tmp_path):
    project, asked = scene_project(tmp_path, photos=0), []
    project.accounts.add("Ana", "long enough", "admin")
    with (
        serving(project) as upstream,
        https_proxy(tmp_path, upstream) as url,
        browser.new_context(viewport=LAPTOP, ignore_https_errors=True) as context,
    ):
        page = context.new_page()
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"{url}/#people")
        page.get_by_label("Name").fill("ana")
        page.get_by_label("Password").fill("long enough")
        page.keyboard.press("Enter")
        tab = page.locator("#tab-people")
        tab.get_by_label("Ana · admin").check(**LOADING)
        (cookie,) = context.cookies()
        assert (cookie["secure"], cookie["httpOnly"]) == (True, True)

        tab.get_by_role("button", name="Remove the account").click()
        expect(tab).to_contain_text("That would leave no admin")
        tab.get_by_role("textbox", name=re.compile("^Name")).fill("<i>Bo")
        tab.get_by_label("Password", exact=True).fill("also long enough")
        tab.get_by_label("Password again", exact=True).fill("also long enough")
        page.keyboard.press("Enter")
        expect(tab).to_contain_text("<i>Bo can now sign in, as annotator")

        # This event is queued, so its result comes in a stream that the proxy must pass on.
        tab.get_by_label("Robot's name").fill("Arm 1")
        page.keyboard.press("Enter")
        token = tab.get_by_text(re.compile("^punnet_"))
        assert project.accounts.robot(token.inner_text()) == "Arm 1"
        tab.get_by_label("Arm 1").check()
        tab.get_by_role("button", name="Revoke").click()
        expect(token).to_be_hidden()
        assert project.accounts.robots() == []
    assert any("/gradio_api/queue/data" in one for one in asked)
    assert [one for one in asked if one.startswith("http") and not one.startswith(url)] == []
