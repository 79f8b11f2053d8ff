import io
import json
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pandas as pd
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from punnet.annotate.access.guard import MAX_SCORED_BYTES
from punnet.core.edits import Grade
from tests.annotate.test_job_routes import team_of
from tests.cli.test_users import user
from tests.judged_project import ORDINARY, draw_photos, judged_project
from tests.projects import save
from tests.videos import walk_along, write_video

UNQUEUED = "[review]\nbudget = 0"


def test_a_robot_scores_with_its_token_and_can_do_nothing_else(tmp_path):
    project = judged_project(tmp_path)
    photo = (draw_photos(tmp_path / "new", [ORDINARY], 1) / "p0001x.png").read_bytes()
    app = team_of(project)[0].app
    token = json.loads(user(project, "token", "picker 1", "--json").stdout)["token"]
    assert "picker 1" in user(project).stdout
    assert token.encode() not in b"".join(f.read_bytes() for f in project.folder.glob("punnet.db*"))

    with TestClient(app, headers={"Authorization": f"Bearer {token}"}) as robot:

        def score(policy="safety-first", content=photo):
            return robot.post("/api/score", params={"policy": policy}, content=content)

        with ThreadPoolExecutor(12) as pool:
            answers = [a.json() for a in pool.map(score, ["safety-first", "efficiency-first"] * 12)]
        harvested = [sum(one["decision"] == "harvest" for one in a["fruit"]) for a in answers]
        assert harvested == [1, 2] * 12
        assert answers[1]["models"] == {"detector": 1, "occlusion": 2}
        assert (answers[1]["policy"], project.scores.all()) == ("efficiency-first", [])

        assert "no policy 'reckless'" in score("reckless").json()["detail"]
        assert "can't be read" in score(content=photo[:200]).json()["detail"]
        assert score(content=bytes(MAX_SCORED_BYTES + 1)).status_code == 413
        assert robot.post("/api/score", files={"photo": photo}).status_code == 415
        described = robot.get("/api/openapi.json").json()
        assert list(described["paths"]) == ["/score"]
        said = described["components"]["schemas"]["DecidedFruit"]["properties"]
        assert said.keys() == answers[0]["fruit"][0].keys()
        assert robot.get("/api/scores").status_code == 401
        user(project, "revoke", "picker 1")
        assert score().status_code == 401


def test_pages_get_neither_held_out_scores_nor_a_file_that_was_not_scored(tmp_path):
    project = judged_project(tmp_path, test=[ORDINARY], settings=UNQUEUED)
    new = draw_photos(tmp_path / "new", [("clear",)], 50)
    shutil.copy(project.labels().photos[0].path, new / "held.png")
    project.score(new)
    annotator, reviewer, _ = team_of(project)

    def ask(client, what):
        return client.get(f"/api/scores/1/{what}", params={"policy": "safety-first"})

    for client in annotator, reviewer:
        total = ask(client, "summary").json()["summary"]["total"]
        assert (total["photos"], total["fruit"]) == (1, 1)
    (shown,) = ask(reviewer, "photos").json()["photos"]
    table = pd.read_csv(io.BytesIO(ask(reviewer, "table").content))
    assert table.photo.tolist() == [shown["name"]]
    assert table.warning.item().startswith("Held-out photos, left out")
    shutil.copy(new / "held.png", new / shown["name"])
    assert annotator.get(f"/api/scores/pictures/{shown['id']}?side=64").status_code == 404
    assert "of 1 fruit" in ask(annotator, "report").text


def test_drop_follow_browse_switch_policy_and_download(visit, tmp_path):
    project = judged_project(tmp_path, settings=UNQUEUED)
    (tmp_path / "field").mkdir()
    draw_photos(tmp_path / "field/<b>row", [ORDINARY] * 26, 1)
    draw_photos(tmp_path / "field/shade", [("partly",)], 90)
    os.utime(tmp_path / "field/shade/p0090x.png", (datetime(2025, 7, 8, 12).timestamp(),) * 2)
    (tmp_path / "field/broken.jpg").write_bytes(b"no picture")
    page = visit(project, "score")
    tab, tiles = page.locator("#pn-score"), page.locator(".pn-score-tiles > button")
    expect(tab).to_contain_text("Nothing has been scored yet")

    tab.locator("[webkitdirectory]").set_input_files(tmp_path / "field")
    expect(tab).to_contain_text("✓ 27 photos", timeout=90_000)
    expect(tab).to_contain_text("field/broken.jpg")
    expect(tab).to_contain_text("26 to harvest of 105 fruit in 27 photos")
    tiles.nth(23).scroll_into_view_if_needed()
    expect(tiles).to_have_count(27)

    tab.get_by_role("button", name="Counts").click()
    expect(tab.get_by_role("row", name="field/<b>row")).to_contain_text("104")
    tab.get_by_role("button", name="field/shade").click()
    expect(tiles).to_have_count(1)
    tab.get_by_label("Decision or reason").select_option("harvest")
    expect(tab).to_contain_text("No photos to show")
    tab.get_by_label("Policy").select_option("efficiency-first")
    expect(tab).to_contain_text("53 to harvest")
    tiles.click()
    expect(page.get_by_role("dialog")).to_contain_text("✓ Harvest")
    # The upload is gone by now, so this is its preview.
    expect(page.get_by_role("dialog").locator("img")).to_have_js_property("naturalWidth", 128)
    page.reload()
    expect(page.get_by_role("dialog")).to_contain_text("field/shade/")
    page.keyboard.press("Escape")
    expect(tiles).to_have_count(1)

    with page.expect_download() as started:
        tab.get_by_role("link", name="Download table").click()
    table = pd.read_csv(started.value.path())
    assert ((table.decision == "harvest").sum(), set(table.policy)) == (53, {"efficiency-first"})
    assert started.value.suggested_filename == "scores-1-efficiency-first.csv"

    tab.get_by_role("button", name="Rename").click()
    page.get_by_label("Its name").fill("<i>First pick")
    page.keyboard.press("Enter")
    expect(tab.get_by_role("heading", name="<i>First pick")).to_be_visible()
    tab.get_by_role("button", name="Rows and weeks").click()
    expect(tab.get_by_role("row", name="<b>row")).to_contain_text("104")
    tab.get_by_role("button", name="shade").click()
    page.reload()
    expect(tab.get_by_role("row")).to_contain_text(["Date", "2025-07-08 when saved"])
    tab.get_by_role("link", name="2025-07-08").click()
    expect(tiles).to_have_count(1)


def test_a_run_opens_under_its_own_policy_with_its_unused_files_and_later_rulings(visit, tmp_path):
    project = judged_project(tmp_path, settings="[review]\ngrade_below = 1\naudit_share = 0")
    new = draw_photos(tmp_path / "new", [ORDINARY], 1)
    (new / "broken.jpg").write_bytes(b"no picture")
    clear = int(project.score(new, "efficiency-first").table.query("x1 + y1 == 0").fruit_id.item())
    page = visit(project, "score")
    tab = page.locator("#pn-score")
    expect(tab).to_contain_text("2 to harvest of 4 fruit in 1 photo, under efficiency-first")
    expect(tab).to_contain_text("broken.jpg")

    doubts = project.review.count()
    project.score(draw_photos(tmp_path / "later", [("clear",)], 7))
    assert project.review.count() > doubts > 1
    tab.get_by_role("link", name=f"Review {doubts} doubts").click()
    expect(page.locator("#pn-review")).to_contain_text(f"{doubts} open")
    save(project, "Ana", Grade(fruit=clear, attribute="call", level="skip"), ruling=True)
    page.go_back()
    expect(tab).to_contain_text("1 to harvest of 4 fruit")
    page.locator(".pn-score-tiles > button").click()
    row = page.get_by_role("dialog").get_by_role("row", name="A person found it not reachable")
    expect(row).to_contain_text("Person")


def test_a_watch_names_a_broken_file_until_it_is_mended(visit, tmp_path):
    project = judged_project(tmp_path, settings=UNQUEUED)
    inbox = draw_photos(tmp_path / "inbox", [ORDINARY], 1)
    (late,) = draw_photos(tmp_path / "late", [ORDINARY], 2).iterdir()
    (inbox / "cut.png").write_bytes(late.read_bytes()[:100])
    (inbox / "empty.jpg").touch()
    page = visit(project, "score", viewport={"width": 390, "height": 844})
    tab = page.locator("#pn-score")
    tab.get_by_role("button", name="A folder on the server").click()
    page.get_by_label("Keep watching").check()
    page.get_by_label("whole path").fill(str(inbox))
    page.keyboard.press("Enter")
    expect(tab).to_contain_text("Not scored: 2", timeout=90_000)
    shutil.copy(late, inbox / "cut.png")
    expect(tab).to_contain_text("2 to harvest of 8 fruit in 2 photos")
    tab.get_by_role("button", name="Stop").click()
    expect(tab).to_contain_text("✓ 2 photos", timeout=90_000)

    page.reload()
    tab.get_by_text("Not scored: 1").click()
    expect(tab.get_by_text("empty.jpg")).to_be_visible()
    assert tab.locator(".pn-listed").evaluate("all => all.scrollWidth <= all.clientWidth")
    report = tab.get_by_role("link", name="Download report").evaluate("link => link.href")
    assert "empty.jpg" in page.request.get(report).text()


def test_an_uploaded_video_plays_with_its_marks(trained_project, visit, tmp_path):
    frames, _ = walk_along((0, 1), range(0, 161, 20))
    video = write_video(tmp_path / "<b>row.avi", frames, 4)  # which no browser plays
    page = visit(trained_project, "score")
    tab = page.locator("#pn-score")
    tab.locator("input[multiple]").set_input_files(video)
    expect(tab).to_contain_text("✓ 1 video.", timeout=90_000)
    table = trained_project.scores.table()
    tab.get_by_role("button", name="▶ <b>row.avi").click()
    player = page.get_by_role("dialog", name="<b>row.avi")
    expect(player).to_contain_text(f"of {len(table)} fruit, each counted once")
    fruit = table.loc[table.time.idxmax()]
    row = player.locator("tbody tr").nth(fruit.track - 1)
    row.get_by_role("button", name="0:0").click()
    mark = player.locator(".pn-score-box", has_text=re.compile(f"^{fruit.track}$"))
    left = f"{100 * round(fruit.x1) / 320:g}%"
    page.wait_for_function(
        "([mark, left]) => Math.abs(parseFloat(mark.style.left) - parseFloat(left)) < 0.01",
        arg=[mark.element_handle(), left],
    )
    expect(player.locator("video")).to_have_js_property("videoWidth", 320)
    row.get_by_role("button", name="Open").click()
    expect(page.get_by_role("dialog", name="Scored photo")).to_contain_text(f"{fruit.time:07.2f}")
