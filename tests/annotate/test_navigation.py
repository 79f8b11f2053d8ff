"""Places, addresses, Home, the manual, and getting going again after an outage."""

import re
from itertools import chain
from urllib.parse import urljoin

from playwright.sync_api import expect

from punnet.annotate.manual import FOLDER
from punnet.annotate.places import PLACES
from tests.annotate.driving import LAPTOP, go, serving
from tests.annotate.grading import squares_project
from tests.annotate.test_job_routes import team_of
from tests.projects import scene_project

PHONE, TABLET = {"width": 390, "height": 844}, {"width": 820, "height": 1180}
_OVERFLOWS = "all => all.some(one => one.scrollWidth > one.clientWidth)"


def test_one_browser_tab_opens_two_projects_on_two_ports(tmp_path, visit):
    page = visit(scene_project(tmp_path / "a", 0), "home")
    expect(page.get_by_text("Next step")).to_be_visible()
    with serving(scene_project(tmp_path / "b", 0)) as url:
        page.goto(url)
        expect(page.get_by_text("Next step")).to_be_visible()
        page.goto("about:blank")


def test_addresses_the_menu_by_keys_and_an_outage(tmp_path, visit):
    project = squares_project(tmp_path, 3)
    page = visit(project, "editor?photo=2")
    editor = page.locator("#tab-editor")
    expect(editor).to_contain_text("squares-2.jpg")
    go(page, "editor?photo=3")
    expect(editor).to_contain_text("squares-3.jpg")
    page.get_by_role("link", name="Home").click()
    expect(page.locator(".pn-loop [aria-current]")).to_contain_text("0 of 120 grades")
    expect(page.get_by_role("link", name="Grade occlusion")).to_be_visible()
    page.go_back()
    page.reload()
    expect(editor).to_contain_text("squares-3.jpg")
    expect(page.get_by_role("link", name="Help")).to_have_attribute("href", "/manual/editor.md")
    go(page, "photos")
    page.get_by_role("button", name="History").first.click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    for size in (PHONE, TABLET, LAPTOP):
        page.set_viewport_size(size)
        assert not page.locator("html, .pn-header nav").evaluate_all(_OVERFLOWS), size

    page.context.set_offline(True)
    page.evaluate("location.hash = 'grade'")
    expect(page.get_by_text("Waiting for the server")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("#pn-grade")).to_contain_text("squares-1.jpg")

    for key in ("Shift+H", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#tab-review")).to_be_visible()
    for key in ("ArrowDown", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#tab-team")).to_be_focused()


def test_back_after_signing_out_asks_to_sign_in_and_returns_to_the_view(tmp_path, browser):
    project = scene_project(tmp_path, 0)
    project.accounts.add("Ana", "long enough", "annotator")
    with serving(project) as url, browser.new_context() as context:
        page = context.new_page()
        page.goto(url)
        for view in ("#home", "#thin"):
            page.get_by_label("Name").fill("Ana")
            page.get_by_label("Password").fill("long enough")
            page.keyboard.press("Enter")
            expect(page.locator(".pn-places a")).to_have_text(["Home", "Label", "Field"])
            expect(page).to_have_url(f"{url}/{view}")
            if view == "#home":
                go(page, "thin")
                page.locator("#pn-who").click()
                page.get_by_role("button", name="Sign out").click()
                page.get_by_label("Password").wait_for()
                page.evaluate("history.go(-2)")
                page.wait_for_url("**/login#thin")


def test_each_role_has_its_places_and_each_screen_a_manual_whose_links_work(tmp_path):
    clients = team_of(scene_project(tmp_path, 0))
    listed = [[one for one in c.get("/api/places").json() if one["listed"]] for c in clients]
    places = [list(dict.fromkeys(one["place"] for one in own)) for own in listed]
    assert places == [["Home", "Label", "Field"], list(PLACES), list(PLACES)]
    assert len(PLACES) <= 6

    reader = clients[0]
    names = {one.relative_to(FOLDER).as_posix() for one in FOLDER.rglob("*.md")}
    assert {f"{screen.manual}.md" for screen in chain(*PLACES.values())} <= names
    pages = {f"/manual/{name}": reader.get(f"/manual/{name}").text for name in names}
    assert "<title>Commands · " in pages["/manual/commands.md"]
    broken = []
    for path, html in pages.items():
        for link in re.findall(r'(?:href|src)="([^":]+)"', html.split("<main>")[1]):
            target, _, heading = urljoin(path, link).partition("#")
            if target not in pages:
                works = target.startswith("/") and reader.get(target).status_code == 200
            else:
                works = not heading or f'id="{heading}"' in pages[target]
            broken += [] if works else [(path, link)]
    assert broken == []
    assert reader.get("/manual/%2e%2e/pyproject.toml").status_code == 404
