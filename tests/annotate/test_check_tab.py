from playwright.sync_api import expect

from punnet import Cycle, TrainTask
from tests.annotate.editor_driving import Editor
from tests.judged_project import draw_photos, judged_project


def test_a_run_is_checked_from_naming_its_site_to_its_figures(tmp_path, visit, monkeypatch):
    project = judged_project(tmp_path, settings="[review]\nbudget = 0")
    project.score(draw_photos(tmp_path / "farm", [("clear", "clear")] * 3, 1))
    page = visit(project, "check")
    screen = page.locator("#pn-check")
    screen.get_by_role("combobox", name="Site").fill("<b>Field")
    screen.get_by_role("button", name="Draw photos at random").click()
    expect(screen).to_contain_text("In 1 of them nothing is suggested")
    screen.get_by_role("button", name="Label 3 photos").click()

    # The suggestions of two are accepted, and the held-out one, which comes last, is called empty.
    editor, photos = Editor(page, (128, 128)), project.checks.get().photos
    aided = [one.id for one in photos if not one.unaided]
    for photo in aided:
        editor.wait_for_photo(photo).says("2 suggested")
        editor.press("Shift+A", "Enter")
    editor.wait_for_photo(next(one.id for one in photos if one.unaided)).press("Shift+E")
    expect(screen).to_contain_text("the photos show 4 fruit, where the models count 6")
    expect(screen).to_contain_text("Of their boxes, 67 of 100 are fruit")

    screen.get_by_role("button", name="<b>Field").click()
    page.get_by_label("Name", exact=True).fill("Shed")
    page.keyboard.press("Enter")
    expect(screen.get_by_role("navigation")).to_contain_text("Shed3 photos, 3 complete")

    # Somebody who comes back learns how adapting ended, and scores again at the same site.
    held_back = project.models.current()["detector"].summary() | {"outcome": "refused"}
    ended = {"models": [held_back], "problems": []}
    monkeypatch.setattr(TrainTask, "run", lambda *_: ended)
    monkeypatch.setattr(TrainTask, "prepared", lambda task, _: task)
    project.jobs.run(TrainTask(cycle=Cycle(site="Shed")))
    project.change_settings({"detection.confidence": 0.3})  # which outdates the run
    page.reload()
    expect(screen).to_contain_text("Last adapted to Shed. Detector: held back.")
    screen.get_by_role("link", name="Score again").click()
    expect(page.locator("#pn-score").get_by_role("combobox", name="Site")).to_have_value("Shed")
