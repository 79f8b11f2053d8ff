"""Times the policy lab in Chromium, from a slider's move to the frame that shows the result."""

import time
from collections.abc import Iterator
from itertools import cycle

import numpy as np
from playwright.sync_api import sync_playwright
from sqlalchemy import insert

from benchmarks.figures import Figure
from punnet.core.progress import quietly
from punnet.db.revisions import EDGES
from punnet.db.tables import photos, predictions, run_photos, runs
from punnet.platform.modelling.held_out import HeldOutScores, labelled_photos
from punnet.platform.project import Project
from tests.annotate.driving import launch_chromium, open_tab, server_process

FRUIT = 100_000
_MOVES = """async () => {
  const figures = document.querySelector(".pn-trade-off");
  const times = [];
  for (const slider of document.querySelectorAll(".pn-thresholds input[type=range]")) {
    for (let step = 1; step <= 10; step += 1) {
      const drawn = new Promise((done) => {
        new MutationObserver(done).observe(figures, { childList: true });
      });
      const start = performance.now();
      slider.value = Math.round((step * slider.max) / 11);
      slider.dispatchEvent(new Event("input"));
      await drawn;
      await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
      times.push(performance.now() - start);
    }
  }
  return times;
}"""


def lab_figures(project: Project) -> Iterator[Figure]:
    _store_a_season(project)
    with (project.folder / "punnet.toml").open("r+", encoding="utf-8") as toml:
        if "[learning]" not in toml.read():
            toml.write("\n[learning]\nlive = false\n")
    with server_process(project.folder) as (_, url), sync_playwright() as playwright:
        page = open_tab(launch_chromium(playwright), url, "policy")
        opened = time.perf_counter()
        page.locator(".pn-trade-off svg").wait_for(timeout=120_000)
        yield Figure("Policy lab: first opening", time.perf_counter() - opened, "s")
        shown = project.policies.lab.refresh()["scored"]
        assert f"of {shown:,} scored" in page.locator(".pn-trade-off").inner_text()
        times = page.evaluate(_MOVES)
    yield Figure(f"  redraw on {shown:,} fruit, median", float(np.median(times)), "ms")
    yield Figure("  95th percentile", float(np.percentile(times, 95)), "ms", at_most=200)


def _store_a_season(project: Project) -> None:
    """The val photos' real predictions, again and again, as photos that were only scored."""
    val = HeldOutScores(project.space).score("val", labelled_photos(project.space, "val"), quietly)
    left, originals = FRUIT, cycle(zip(val.photos, val.found, strict=True))
    with project.space.db.write() as db:
        run = db.execute(insert(runs), {"models": {}, "policy": "", "settings": {}}).lastrowid
        while left:
            photo, found = next(originals)
            rows = [
                dict(zip(EDGES, box, strict=True)) | {"confidence": sure, "probabilities": odds}
                for box, sure, odds in list(zip(*found, strict=True))[:left]
            ]
            if rows:
                copy = {"hash": f"{left:064x}", "name": photo.name}
                size = {"width": photo.width, "height": photo.height}
                seen = {
                    "photo_id": db.execute(insert(photos), copy | size).lastrowid,
                    "run_id": run,
                }
                db.execute(insert(run_photos), seen)
                db.execute(insert(predictions), [row | seen | {"reasons": []} for row in rows])
                left -= len(rows)
