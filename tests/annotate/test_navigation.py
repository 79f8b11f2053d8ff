"""Places, addresses and the menu."""

from playwright.sync_api import expect

from tests.annotate.driving import go
from tests.annotate.grading import squares_project


def test_addresses_survive_reload_and_back_and_the_menu_works_by_keys(tmp_path, visit):
    project = squares_project(tmp_path, 3)
    page = visit(project, "editor?photo=2")
    editor = page.locator("#tab-editor")
    expect(editor).to_contain_text("squares-2.jpg")
    go(page, "editor?photo=3")
    expect(editor).to_contain_text("squares-3.jpg")
    page.get_by_role("link", name="Field").click()
    expect(page.locator("#tab-score")).to_be_visible()
    page.go_back()
    page.reload()
    expect(editor).to_contain_text("squares-3.jpg")

    for key in ("Shift+H", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#tab-review")).to_be_visible()
    for key in ("ArrowDown", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#tab-team")).to_be_focused()
    assert not project.photo(3).fruit[0].grades
