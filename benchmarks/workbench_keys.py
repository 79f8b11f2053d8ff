"""How soon a key on the Grade screen shows the next fruit, and how soon it is on disk."""

import random
import time
from collections.abc import Iterator

import numpy as np
from playwright.sync_api import Browser

from benchmarks.figures import Figure
from punnet import Project
from tests.annotate.driving import open_tab, wait_until_saved

_NAME = "Key benchmark"
_KEYS = 150
_SECONDS_APART = 0.25

# Both clocks start at the key event's own time stamp, so time spent queued for the page counts.
# A message posted from a frame's callback arrives once that frame has been painted.
_INSTRUMENT = """async () => {
  const { outbox } = await import("/punnet/outbox.js");
  const stage = document.querySelector("#pn-grade .pn-stage");
  const timings = (window.timings = { repaint: [], commit: [], sharp: [] });
  const pressed = new Map();
  let shown = stage.dataset.fruit;
  addEventListener("keydown", ({ timeStamp }) => {
    const edit = outbox.pending.at(-1);
    if (edit && !pressed.has(edit.key)) pressed.set(edit.key, timeStamp);
    const before = shown;
    requestAnimationFrame(function frame() {
      if (["", before].includes(stage.dataset.fruit)) return requestAnimationFrame(frame);
      shown = stage.dataset.fruit;
      timings.sharp.push(stage.dataset.sharp === "true");
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => timings.repaint.push(performance.now() - timeStamp);
      port2.postMessage(null);
    });
  }, { capture: true });
  outbox.addEventListener("outcome", ({ detail }) => {
    if (detail.status === "saved") timings.commit.push(performance.now() - pressed.get(detail.key));
  });
}"""


def figures(
    browser: Browser, url: str, project: Project, attribute: str, condition: str = ""
) -> Iterator[Figure]:
    left = project.work.fruit_left()[attribute]
    page = open_tab(browser, url, "grade", _NAME)
    page.locator(f"#pn-grade [data-question={attribute}]").click()
    page.locator("#pn-grade .pn-stage[data-sharp=true]").wait_for()
    page.wait_for_timeout(1000)  # reading the question
    page.evaluate(_INSTRUMENT)
    for key in random.Random(0).choices("123", k=_KEYS):
        due = time.monotonic() + _SECONDS_APART
        page.keyboard.press(key)
        time.sleep(max(0, due - time.monotonic()))
    wait_until_saved(page)
    timings = page.evaluate("timings")
    page.context.close()
    project.work.take_fruit(_NAME, attribute, 0)  # A page that is killed can't give its work back.
    for name, clock, target in (("repaint", "repaint", 35), ("committed", "commit", 60)):
        median, p95 = np.percentile(timings[clock], [50, 95])
        yield Figure(f"Key to {name}{condition}, median", median, "ms")
        yield Figure(f"Key to {name}{condition}, p95", p95, "ms", at_most=target)
    yield Figure(f"Fruit sharp in its first frame{condition}", 100 * np.mean(timings["sharp"]), "%")
    saved = left - project.work.fruit_left()[attribute]
    yield Figure(f"Answers from {_KEYS} keys{condition}", saved, at_least=_KEYS, at_most=_KEYS)
