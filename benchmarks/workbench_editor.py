"""The editor's response times, measured inside the page from the input to the painted frame."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from playwright.sync_api import Browser

from benchmarks.data import DATA
from benchmarks.figures import Figure
from punnet import Project
from punnet.core.edits import AddFruit, Edit, Grade, Undo
from punnet.core.masks import Bitmap
from punnet.platform.views.fruit import PhotoView
from tests.annotate.driving import open_tab, wait_until_saved
from tests.annotate.editor_driving import Editor

NAME = "Editor benchmark"
COLUMNS, ROWS = 20, 15
KEYS = 200
PAGE_TURNS = 40
SAM_PHOTOS = 3
# Far less than any photo takes to label, so SAM is often still embedding when the page turns.
DWELL_MS = 1000

# Arms `window.timed`, which ends after the first frame in which the stage's data is `done`.
_ARM = """([input, done]) => {
  const data = document.querySelector(".ed-stage").dataset;
  const finished = new Function("now", "before", `return ${done}`);
  window.timed = new Promise((resolve) => {
    const begin = ({ timeStamp }) => {
      const before = { ...data };
      const painted = new MessageChannel();
      painted.port1.onmessage = () =>
        finished(data, before) ? resolve(performance.now() - timeStamp) : nextFrame();
      const nextFrame = () => requestAnimationFrame(() => painted.port2.postMessage(0));
      nextFrame();
    };
    addEventListener(input, begin, { capture: true, once: true });
  });
}"""


def figures(browser: Browser, url: str, project: Project) -> Iterator[Figure]:
    """`project` is served at `url` and holds the 12 MP photos. Its labels end as they began."""
    page = open_tab(browser, url, "editor", NAME)
    try:
        editor = Editor(page, (1, 1)).wait_for_photo()
        editor.says("SAM is ready")
        yield _p95("Editor: next photo", _page_turns(editor), 150)
        first, again = _clicks(editor, project)
        yield _p95("Editor: SAM click to mask, once embedded", again, 120)
        yield _p95("Editor: first click, which may embed a closer view", first, None)
        yield _p95("Editor: key to repaint, 300 masked fruit", _keys(editor, project), 35)
    finally:
        page.context.close()


def _p95(name: str, milliseconds: list[float], target: float | None) -> Figure:
    return Figure(f"{name}, p95", float(np.percentile(milliseconds, 95)), "ms", at_most=target)


def _time(editor: Editor, act: Callable[[], None], event: str, done: str) -> float:
    editor.page.evaluate(_ARM, [event, done])
    act()
    return float(editor.page.evaluate("window.timed"))


def _turn(editor: Editor) -> float:
    shown = "now.photo !== before.photo && now.picture === 'shown'"
    return _time(editor, partial(editor.press, "n"), "keydown", shown)


def _page_turns(editor: Editor) -> list[float]:
    editor.page.route("**/nothing", lambda route: route.abort())  # Routing turns the cache off.
    times = []
    for _ in range(PAGE_TURNS):
        editor.page.wait_for_timeout(DWELL_MS)
        times.append(_turn(editor))
    editor.page.unroute("**/nothing")
    return times


def _open_photo(editor: Editor, project: Project) -> PhotoView:
    photo = project.photo(int(editor.stage.get_attribute("data-photo")))
    editor.size = (photo.width, photo.height)
    return photo


def _clicks(editor: Editor, project: Project) -> tuple[list[float], list[float]]:
    """Two clicks on the middle of each labelled fruit, each for an outline of its own."""
    first: list[float] = []
    again: list[float] = []
    editor.press("m")
    for _ in range(SAM_PHOTOS):
        _turn(editor)
        editor.page.wait_for_timeout(DWELL_MS)
        editor.says("SAM is ready")
        middles = _middles(_open_photo(editor, project).name)
        for times in first, again:
            for middle in middles:
                click = partial(editor.click, *middle)
                times.append(_time(editor, click, "pointerup", "now.outline !== 'asked'"))
                editor.press("Escape")
    editor.press("b")
    return first, again


def _middles(name: str) -> list[tuple[float, float]]:
    labels = ElementTree.parse(DATA / "tomato-12mp" / "annotations" / f"{Path(name).stem}.xml")
    boxes = [{edge.tag: float(edge.text or 0) for edge in box} for box in labels.iter("bndbox")]
    return [((b["xmin"] + b["xmax"]) / 2, (b["ymin"] + b["ymax"]) / 2) for b in boxes]


def _keys(editor: Editor, project: Project) -> list[float]:
    photo = _open_photo(editor, project)
    across, down = photo.width // COLUMNS, photo.height // ROWS
    y, x = np.ogrid[-1 : 1 : (down - 30) * 1j, -1 : 1 : (across - 30) * 1j]
    changes: list[AddFruit | Grade] = []
    for row, column in np.ndindex(ROWS, COLUMNS):
        mask = Bitmap.from_array(x**2 + y**2 < 1, column * across, row * down)
        assert mask is not None
        key = f"editor-{row}-{column}"
        changes.append(AddFruit(fruit=key, photo=photo.id, xyxy=mask.xyxy, mask=mask))
        changes.append(Grade(fruit=key, attribute="ripeness", level="ripe"))
    crowd = Edit(changes=tuple(changes))
    project.save(NAME, [crowd])
    editor.says(f"{len(project.photo(photo.id).fruit)} fruit")
    editor.press("f")
    times = []
    for index in range(KEYS):
        editor.page.wait_for_timeout(30)
        times.append(_time(editor, partial(editor.press, "123"[index % 3]), "keydown", "true"))
    wait_until_saved(editor.page)
    project.save(NAME, [Edit(changes=(Undo(of=crowd.key),))])
    return times
