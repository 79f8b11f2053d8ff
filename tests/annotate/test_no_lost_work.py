import random
import time

from playwright.sync_api import expect

from tests.annotate.driving import go, open_tab, server_process, wait_until_saved
from tests.annotate.grading import current, entries, press_on, squares_project, stage, watch_stage


def burst(page, count, seed=0):
    """Press grade keys 30 ms apart, and return the levels that they stand for."""
    levels = random.Random(seed).choices(range(3), k=count)
    for level in levels:
        due = time.monotonic() + 0.03
        page.keyboard.press(str(level + 1))
        time.sleep(max(0.02, due - time.monotonic()))  # A late key must not crowd the next.
    return [str(level) for level in levels]


def answers(project, author="Annotator A"):
    return [(entry.fruit_id, entry.level) for entry in entries(project, author)]


def test_200_keys_at_30_ms_answer_the_200_fruit_shown(tmp_path, visit):
    project = squares_project(tmp_path, 11, zoom=2)
    page = visit(project, "grade")
    watch_stage(page)
    levels = burst(page, 200)
    expect(stage(page)).to_have_attribute("data-fruit", "201")
    wait_until_saved(page)
    assert answers(project) == list(zip(page.evaluate("painted")[:-1], levels, strict=True))


def test_a_server_killed_mid_burst_loses_nothing(tmp_path, browser):
    project = squares_project(tmp_path, 11)
    errors = []
    with server_process(project.folder) as (server, url):
        page = open_tab(browser, url, "grade", errors=errors)
        watch_stage(page)
        levels = burst(page, 20)
        server.kill()
        levels += burst(page, 20, seed=1)
    expect(page.locator("#pn-saved")).to_contain_text("waiting")
    assert len(answers(project)) <= 20
    with server_process(project.folder, url.rsplit(":", 1)[1]):
        wait_until_saved(page)
        levels += burst(page, 60, seed=2)
        wait_until_saved(page)
        painted = page.evaluate("painted")
        page.context.close()
    assert answers(project) == list(zip(painted[:100], levels, strict=True))
    assert errors == []


def test_answers_outlast_the_network_and_the_tab(tmp_path, visit):
    project = squares_project(tmp_path, 3)
    page = visit(project, "grade")
    context, url = page.context, page.url
    watch_stage(page)
    context.set_offline(True)
    first = burst(page, 5)
    expect(page.locator("#pn-saved")).to_contain_text("5 waiting")
    context.route("**/photos/2/picture?*", lambda route: route.abort())
    context.set_offline(False)
    wait_until_saved(page)
    for fruit in range(6, 21):
        press_on(page, fruit, "1")

    # A key for a fruit whose picture hasn't come is refused aloud, not put down to that fruit.
    expect(stage(page)).to_contain_text("Can't load this photo")
    page.keyboard.press("2")
    expect(page.locator(".pn-notice")).to_contain_text("not used")
    context.unroute("**/photos/2/picture?*")
    expect(stage(page)).to_have_attribute("data-fruit", "21")
    wait_until_saved(page)

    context.route("**/api/edits", lambda route: route.abort())
    context.set_offline(True)
    last = burst(page, 3, seed=1)
    page.close()
    assert len(answers(project)) == 20
    context.unroute("**/api/edits")
    context.set_offline(False)
    page = context.new_page()
    page.goto(url)
    expect(stage(page)).to_have_attribute("data-fruit", "24")
    assert answers(project) == list(enumerate(first + ["0"] * 15 + last, 1))


def test_a_second_tab_sends_what_the_first_left_and_shares_its_history(tmp_path, visit):
    project = squares_project(tmp_path, 1)
    first = visit(project, "grade")
    second = first.context.new_page()
    second.goto(first.url.partition("#")[0] + "#photos")
    expect(second.locator("#tab-photos")).to_contain_text("Drop photos")
    go(second, "grade")
    expect(stage(second)).to_have_attribute("data-fruit", "1")
    first.evaluate("() => { window.fetch = () => Promise.reject(new Error()) }")
    press_on(first, 1, "1")
    press_on(first, 2, "2")
    first.goto("about:blank")
    second.wait_for_function("Object.keys(localStorage).some((s) => s.includes('history:grade'))")

    press_on(second, 1, "3")
    wait_until_saved(second)
    assert answers(project) == [(1, "0"), (2, "1"), (1, "2")]
    second.reload()
    for fruit in (3, 1):
        press_on(second, fruit, "z")
    expect(stage(second)).to_have_attribute("data-fruit", "2")
    wait_until_saved(second)
    assert current(project, "occlusion") == {1: "0"}


def test_two_people_share_a_fruit_only_for_a_blind_second_opinion(tmp_path, visit):
    project = squares_project(tmp_path, 1, settings="[team]\nsecond_opinions = 0.5")
    pages = {name: visit(project, "grade", name) for name in ("Ana", "Bo")}
    blind = {name: set() for name in pages}
    ready = "#pn-grade :is(.pn-stage[data-seen=true], .pn-empty:has(p:not(:empty))):visible"
    working = dict(pages)
    while working:
        for name, page in list(working.items()):
            page.locator(ready).first.wait_for()
            fruit, text = stage(page).evaluate("(stage) => [stage.dataset.fruit, stage.innerText]")
            if not fruit:
                wait_until_saved(working.pop(name))
                continue
            if "blind" in text:
                blind[name].add(int(fruit))
            page.keyboard.press("1")
    ana, bo = ([fruit for fruit, _ in answers(project, name)] for name in pages)
    assert set(ana) | set(bo) == set(range(1, 21))
    assert set(ana) & set(bo) == blind["Ana"] == blind["Bo"]
    assert 0 < len(blind["Ana"]) < 20
    assert len(ana) + len(bo) == 20 + len(blind["Ana"])


def test_a_refused_answer_is_never_dropped_under_saved(tmp_path, visit):
    project = squares_project(tmp_path, 1)
    page = visit(project, "grade")

    def misspell(route):
        route.continue_(post_data=route.request.post_data.replace('"level":"1"', '"level":"one"'))

    page.route("**/api/edits", misspell)
    press_on(page, 1, "2")
    press_on(page, 2, "1")
    header = page.locator("#pn-saved")
    expect(header).to_have_text("1 not saved")
    page.unroute("**/api/edits")
    page.reload()
    header.get_by_role("button", name="1 not saved").click()
    dialog = page.get_by_role("dialog", name="Not saved")
    expect(dialog).to_contain_text("(fruit 1)")
    expect(dialog).to_contain_text("'one' is not a level")
    assert answers(project) == [(2, "0")]
    dialog.get_by_role("button", name="Try again").click()
    wait_until_saved(page)
    assert answers(project) == [(2, "0"), (1, "1")]
