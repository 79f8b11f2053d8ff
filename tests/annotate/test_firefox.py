import shutil

import pytest

from punnet.core.masks import Bitmap
from tests.annotate.driving import serving
from tests.annotate.editor_driving import spot_on
from tests.annotate.firefox import ENTER, firefox_tab
from tests.annotate.grading import current, suggest
from tests.ball_project import BALLS, SIZE, ball_project
from tests.needs import unavailable

SAVED = "#pn-saved[data-state=saved]"


@pytest.fixture
def tab(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        unavailable("no Firefox; install Debian's firefox-esr")
    with firefox_tab(program, tmp_path / "profile") as tab:
        yield tab


@pytest.mark.slow
def test_a_photo_is_boxed_outlined_and_graded_in_firefox(tab, tmp_path):
    project = ball_project(tmp_path, ("train",))
    with serving(project) as url:
        tab.set_cookie("punnet_name", "Ana", "127.0.0.1")
        tab.go(f"{url}/#editor")
        stage = tab.wait_for(".ed-stage[data-seen=true]")

        def drag(x1, y1, x2, y2):
            tab.drag(spot_on(stage, SIZE, x1, y1), spot_on(stage, SIZE, x2, y2))

        for ball in BALLS:
            drag(*ball)
        tab.click("[name=brush]")
        drag(340, 460, 420, 460)
        tab.click("[name=box]")
        tab.press("1", ENTER)  # The button that was clicked doesn't take the Enter.
        tab.wait_for("[name=reopen]")
        tab.wait_for(SAVED)
        photo = project.photo(1)
        assert photo.complete
        assert [one.xyxy for one in photo.fruit] == [pytest.approx(ball, abs=2) for ball in BALLS]
        assert Bitmap(**photo.fruit[2].mask).array().mean() > 0.8

        suggest(project, "occlusion", {1: ("1", 0.9), 2: ("2", 0.9)})
        tab.go(f"{url}/#grade")
        for fruit, keys in ((1, " "), (2, "1z")):
            tab.wait_for(f"#pn-grade .pn-stage[data-fruit='{fruit}'][data-seen=true]")
            tab.press(*keys)
        tab.go(f"{url}/#grid")
        tab.wait_for(".grid-sheet[data-seen=true] [data-fruit='2']")
        tab.press(ENTER)
        tab.wait_for(SAVED)
        assert current(project, "occlusion") == {1: "1", 2: "2", 3: "0"}
        assert tab.errors == []
