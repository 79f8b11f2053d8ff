"""A project whose photos are rows of coloured cells, and whose models read the colours exactly."""

import numpy as np
from PIL import Image

from punnet.core.edits import AddFruit, Grade, SetComplete
from tests.exact_models import CELL, cell_detector, colour_grader
from tests.projects import save, scene_project

# All are red enough to be detected but `missed`. The brightest channel is the occlusion level.
CELLS = {
    "clear": ((255, 0, 0), "0"),
    "partly": ((190, 255, 0), "1"),
    "hidden": ((190, 0, 255), "2"),
    "fooling": ((255, 0, 0), "2"),
    "leaf": ((255, 0, 0), None),
    "missed": ((0, 255, 0), "0"),
}
ORDINARY = ("clear", "partly", "hidden", "hidden")
_PLACES = [(0, 0), (64, 0), (0, 64), (64, 64), (32, 32), (96, 96)]


def judged_project(folder, val=(), test=(), settings=""):
    """`val` and `test` list each photo's cells. Ripeness doesn't count."""
    project = scene_project(folder, 0, settings=settings)
    project.policies.set_reach_only(True)
    use(project, cell_detector(folder / "detector"))
    use(project, colour_grader(folder / "grader", "occlusion", ("0", "1", "2")))
    for split, layouts in (("val", val), ("test", test)):
        add_photos(project, split, layouts)
    return project


def use(project, model):
    return project.models.add(model, None, None, "promoted", "By hand.")


def draw_photos(folder, layouts, first):
    folder.mkdir()
    for seed, cells in enumerate(layouts, first):
        # Dark noise makes each photo a scene of its own.
        noise = np.random.default_rng(seed).integers(0, 60, (16, 16, 3), np.uint8)
        pixels = noise.repeat(8, axis=0).repeat(8, axis=1)
        for cell, (x, y) in zip(cells, _PLACES, strict=False):
            pixels[y : y + CELL, x : x + CELL] = CELLS[cell][0]
        Image.fromarray(pixels).save(folder / f"p{seed:04}x.png")
    return folder


def add_photos(project, split, layouts):
    if not layouts:
        return
    first = len(project.labels().photos) + 1
    project.import_(
        draw_photos(project.folder.parent / f"from-{first}", layouts, first), split=split
    )
    changes = []
    for photo, cells in enumerate(layouts, first):
        changes.append(SetComplete(photo=photo))
        for cell, (x, y) in zip(cells, _PLACES, strict=False):
            if level := CELLS[cell][1]:
                key = f"{photo}-{x}-{y}"
                changes.append(AddFruit(fruit=key, photo=photo, xyxy=(x, y, x + CELL, y + CELL)))
                changes.append(Grade(fruit=key, attribute="occlusion", level=level))
    save(project, "Ana", *changes)


def call(project, fruit_ids=None, author="Ben", **options):
    """Call the most hidden fruit unsafe, and the others safe."""
    levels = {f.id: f.grades["occlusion"] for p in project.labels().photos for f in p.fruit}
    calls = {one: "skip" if levels[one] == "2" else "harvest" for one in fruit_ids or levels}
    grades = [Grade(fruit=f, attribute="call", level=said, **options) for f, said in calls.items()]
    save(project, author, *grades)
