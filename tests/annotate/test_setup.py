"""From `punnet serve` on no project to a team, with no other command."""

import signal

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from punnet import Project, PunnetError
from punnet.annotate.server import serve_project
from punnet.annotate.setup import Setup
from punnet.platform.workspace.new_folder import NewFolder, holds_project
from tests.annotate.access.test_guard import events_of, send
from tests.annotate.driving import LAPTOP, go, server_process
from tests.projects import scene_project

START = {"timeout": 60_000}


def test_making_a_project_and_its_first_admin(browser, tmp_path):
    with (
        server_process(tmp_path / "frm") as (server, url),
        browser.new_context(viewport=LAPTOP) as context,
    ):
        page = context.new_page()
        page.goto(url)
        page.get_by_label("Name").fill("Süd 1", **START)
        page.keyboard.press("Enter")
        expect(page.get_by_text("Name the crop")).to_be_visible()
        assert list(tmp_path.iterdir()) == []
        page.get_by_label("Crop").fill("черешня")
        page.get_by_label("All that is safe to reach").check()
        page.get_by_role("button", name="Make the project").click()
        page.get_by_text("Who is labelling?").wait_for(**START)
        page.get_by_label("Name").fill("Ana")
        page.keyboard.press("Enter")
        page.locator("#pn-who").wait_for(**START)

        go(page, "people")
        expect(page.get_by_text("There are no accounts")).to_be_visible(**START)
        page.get_by_label("Password", exact=True).fill("long enough")
        page.get_by_label("Password again", exact=True).fill("long enough")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Sign in").wait_for(**START)
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0
    (folder,) = tmp_path.iterdir()
    with Project(folder) as project:
        settings = project.settings
        assert (folder.name, settings.crop, settings.gate.reach_only) == ("Süd 1", "черешня", True)
        assert project.accounts.signed_in(project.accounts.sign_in("Ana", "long enough")).may(
            "admin"
        )


def test_where_a_new_project_goes(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").touch()
    Project.create(tmp_path / "farm", "melon").close()
    place = NewFolder.at(tmp_path / "frm")
    assert (place.parent, place.name, place.neighbours()) == (tmp_path, "frm", ["farm"])
    assert NewFolder.at(tmp_path) == NewFolder(tmp_path, "my-farm")
    assert place.named("empty") == tmp_path / "empty"
    for path, cause in (("frm/2027", "There is no folder"), ("notes.txt", "is a file")):
        with pytest.raises(PunnetError, match=cause):
            NewFolder.at(tmp_path / path)
    for name in ("farm", "notes.txt", "", "..", "a/b", "a\\b", "x" * 61):
        with pytest.raises(PunnetError, match="name"):
            place.named(name)
    (tmp_path / "farm/punnet.toml").unlink()
    assert holds_project(tmp_path / "farm")
    assert sorted(one.name for one in tmp_path.iterdir()) == ["empty", "farm", "notes.txt"]


@pytest.mark.slow
def test_only_this_computer_sets_up_and_a_backup_can_be_restored(tmp_path):
    backup = scene_project(tmp_path, 1).upkeep.backup().out
    place, finished = NewFolder.at(tmp_path / "again"), []
    with pytest.raises(PunnetError, match="needs a project with accounts"):
        serve_project(place, "0.0.0.0", 0, print)
    setup = Setup(place, lambda: finished.append(True))
    restore = next(one for one in events_of(setup.app) if one.name == "restore_project")
    asked = ["again", f'"{backup}"']
    for headers in ({"Host": "farm.example"}, {"X-Forwarded-For": "192.0.2.1"}, {"Origin": "null"}):
        stranger = TestClient(setup.app, "http://localhost", headers=headers)
        assert send(stranger, restore, asked).status_code == 403
    client = TestClient(setup.app, "http://localhost")
    assert "is not a file" in send(client, restore, ["again", "nothing.zip"]).text
    client.get("/login")
    assert (finished, (tmp_path / "again").exists()) == ([], False)
    send(client, restore, asked)
    send(client, restore, ["twice", str(backup)])
    client.get("/login")
    assert (finished, setup.project.status().photos) == ([True], 1)
    assert not (tmp_path / "twice").exists()
