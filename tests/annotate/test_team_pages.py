"""Names, signing in and other sites, in Chromium."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from tests.annotate.driving import LAPTOP, serving, wait_until_saved
from tests.projects import scene_project

NAME = "<b>Zoë ${6*7}"
GRADE = """async () => (await import('/punnet/outbox.js')).outbox.save(
    [{kind: 'grade', fruit: '1-0', attribute: 'ripeness', level: 'ripe'}])"""


def sign_in(page, password):
    page.get_by_label("Name").fill(NAME)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def test_from_a_name_to_an_account_without_losing_an_edit(browser, tmp_path):
    project, complaints = scene_project(tmp_path, photos=1), []
    with serving(project) as url, browser.new_context(viewport=LAPTOP) as context:
        page = context.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(f"{url}/#jobs")
        page.get_by_label("Name").fill(NAME)
        page.keyboard.press("Enter")
        page.locator("#tab-jobs").wait_for()
        expect(page.locator("#pn-who")).to_have_text(NAME)
        assert [text for text in complaints if "Content Security Policy" in text] == []

        project.accounts.add(NAME, "long enough")
        page.evaluate(GRADE)
        expect(page.locator("#pn-saved")).to_contain_text("sign in")
        assert "ripeness" not in project.photo(1).fruit[0].grades
        page.locator("#pn-who").click()
        sign_in(page, "not the password")
        expect(page.get_by_role("alert")).to_contain_text("wrong")
        sign_in(page, "long enough")
        wait_until_saved(page)
        assert "ripeness" in project.photo(1).fruit[0].grades

        page.locator("#pn-who").click()
        page.get_by_role("button", name="Sign out").click()
        page.get_by_label("Password").wait_for()
        assert context.request.get(f"{url}/api/session").status == 401


def test_a_page_on_another_port_can_neither_see_nor_change_anything(browser, tmp_path):
    project = scene_project(tmp_path, photos=1)
    files = partial(SimpleHTTPRequestHandler, directory=tmp_path / "scenes")
    with (
        serving(project) as url,
        ThreadingHTTPServer(("127.0.0.1", 0), files) as other,
        browser.new_context() as context,
    ):
        threading.Thread(target=other.serve_forever, args=(0.05,), daemon=True).start()
        elsewhere = f"http://127.0.0.1:{other.server_port}"
        context.add_cookies([{"name": "punnet_name", "value": "Ana", "url": url}])
        page = context.new_page()
        loads = "src => Object.assign(new Image(), {src}).decode().then(() => true, () => false)"
        picture = f"{url}/api/photos/1/picture?side=64"

        page.goto(elsewhere)
        assert page.evaluate(loads, f"{elsewhere}/scene-000.jpg")
        assert not page.evaluate(loads, picture)
        page.set_content(f'<form method="post" action="{url}/login"><input name="name"></form>')
        page.locator("input").fill("Somebody else")
        with page.expect_response(f"{url}/login") as posted:
            page.keyboard.press("Enter")
        assert posted.value.status == 403
        page.wait_for_url(f"{url}/login")

        page.goto(f"{url}/login")
        expect(page.get_by_label("Name")).to_have_value("Ana")
        assert page.evaluate(loads, picture)
        with page.expect_console_message(lambda m: "Content Security Policy" in m.text):
            assert not page.evaluate(loads, f"{elsewhere}/scene-000.jpg")
        other.shutdown()
