"""Projects whose fruit are squares coloured by their id, so that a test sees which is on screen."""

import numpy as np
from PIL import Image
from playwright.sync_api import expect
from sqlalchemy import select

from punnet.core.edits import AddFruit, SetComplete
from punnet.db.tables import authors, batches, labels
from punnet.platform.live.advice import Advice, Suggestion
from tests.projects import save, scene_project

PER_PHOTO = 20
PHONE = {"width": 390, "height": 844}
_STEP = 30  # between two digits of an id, in a colour channel

expect.set_options(timeout=20_000)

# Collects the id painted in the middle of a stage, each time that it shows another fruit.
_WATCH = """([selector, step]) => {
  const stage = document.querySelector(selector);
  const canvas = stage.querySelector("canvas");
  window.painted = [];
  const note = () => {
    if (!stage.dataset.fruit) return;
    const middle = [canvas.width / 2, canvas.height / 2];
    const { data } = canvas.getContext("2d").getImageData(...middle, 1, 1);
    const id = [0, 1, 2].reduce((sum, i) => sum + Math.round(data[i] / step) * 8 ** i, 0);
    if (id !== painted.at(-1)) painted.push(id);
  };
  new MutationObserver(note).observe(stage, { attributeFilter: ["data-fruit"] });
  note();
}"""


def squares_project(folder, photos, *, settings="", names=(), held_out=0, zoom=1):
    """Fruit 1 to 20 are in photo 1, and so on. The last `held_out` photos are in test."""
    project = scene_project(folder, 0, settings=settings)
    for photo in range(1, photos + 1):
        noise = np.random.default_rng(photo).integers(0, 255, (8, 10, 3), np.uint8)
        pixels = np.array(Image.fromarray(noise).resize((500 * zoom, 400 * zoom)))
        changes = [SetComplete(photo=photo)]
        for place in range(PER_PHOTO):
            fruit = (photo - 1) * PER_PHOTO + place + 1
            x, y, side = (zoom * n for n in (place % 5 * 100 + 20, place // 5 * 100 + 20, 60))
            pixels[y : y + side, x : x + side] = [fruit // 8**i % 8 * _STEP for i in range(3)]
            changes.append(
                AddFruit(fruit=f"f{fruit}", photo=photo, xyxy=(x, y, x + side, y + side))
            )
        path = folder / (names[photo - 1] if photo <= len(names) else f"squares-{photo}.jpg")
        Image.fromarray(pixels).save(path, quality=95)
        project.import_(path, split="test" if photo > photos - held_out else "train")
        save(project, "generator", *changes)
    return project


def suggest(project, attribute, levels):
    """Give the live known (level, confidence) pairs by fruit id, as if it had learnt them."""
    suggestions = {fruit: Suggestion(*pair) for fruit, pair in levels.items()}
    project.live._advice[attribute] = Advice(suggestions)


def entries(project, author="Annotator A"):
    """An author's label entries, oldest first, each with its batch's `note`."""
    query = select(labels, batches.c.note).join_from(labels, batches).join(authors)
    with project.space.db.read() as db:
        return db.execute(query.where(authors.c.name == author).order_by(labels.c.id)).all()


def current(project, attribute):
    """The current level of each fruit that has one."""
    fruit = (one for photo in project.labels().photos for one in photo.fruit)
    return {one.id: one.grades[attribute] for one in fruit if attribute in one.grades}


def stage(page, screen="grade"):
    return page.locator(f"#pn-{screen} .pn-stage")


def wait_for_fruit(page, fruit, screen="grade"):
    page.locator(f"#pn-{screen} .pn-stage[data-fruit='{fruit}'][data-seen=true]").wait_for()


def press_on(page, fruit, key, screen="grade"):
    """Press a key once that fruit is in sight."""
    wait_for_fruit(page, fruit, screen)
    page.keyboard.press(key)


def watch_stage(page):
    """From now on, `page.evaluate("painted")` lists the fruit whose pixels Grade has shown."""
    page.locator("#pn-grade .pn-stage[data-sharp=true][data-seen=true]").wait_for()
    page.evaluate(_WATCH, ["#pn-grade .pn-stage", _STEP])
