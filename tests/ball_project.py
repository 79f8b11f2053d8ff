"""A project of plain pictures whose fruit are known to the pixel, for the editor and SAM."""

from PIL import Image, ImageDraw
from sqlalchemy import insert

from punnet.core.settings import Sam
from punnet.db.revisions import EDGES
from punnet.db.tables import predictions, run_photos, runs
from tests.projects import scene_project

SIZE = (800, 600)
BALLS = [(100, 100, 260, 260), (400, 120, 540, 260), (300, 380, 460, 540)]
FIRST_NAME = "<b>${6*7}.jpg"


def ball_project(folder, splits=("train",) * 3, sam=False, settings=""):
    """One photo of `BALLS` for each split, with ids from 1. SAM has weights with `sam`."""
    if sam:
        settings += f'\n[sam]\nmodel = "{Sam().model}"'
    project = scene_project(folder, 0, settings=settings)
    for index, split in enumerate(splits):
        image = Image.new("RGB", SIZE, (40, 90 + 9 * index, 40))
        for x1, y1, x2, y2 in BALLS:
            ImageDraw.Draw(image).ellipse((x1, y1, x2 - 1, y2 - 1), (220, 40, 30))
        path = folder / (f"balls{'s' * index}.jpg" if index else FIRST_NAME)
        image.save(path, quality=95)
        project.import_(path, split=split)
    return project


def predict(project, photo, boxes):
    """Store a scoring run that finds these boxes, each likeliest to be ripe."""
    odds = {"ripeness": {"unripe": 0.1, "half": 0.1, "ripe": 0.8}}
    with project.space.db.write() as db:
        run = db.execute(insert(runs), {"models": {}, "policy": "", "settings": {}}).lastrowid
        seen = {"run_id": run, "photo_id": photo}
        db.execute(insert(run_photos), seen)
        found = seen | {"confidence": 0.9, "probabilities": odds, "reasons": []}
        db.execute(insert(predictions), [found | dict(zip(EDGES, b, strict=True)) for b in boxes])
