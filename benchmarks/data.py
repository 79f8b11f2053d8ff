"""The real photos that benchmarks run on."""

import json
import os
from collections import defaultdict
from pathlib import Path

import numpy as np

from punnet.core.boxes import clip
from punnet.core.images import content_hash, read_frame
from punnet.core.labelled import SPLITS, Dataset, LabelledFruit, LabelledPhoto
from punnet.core.masks import Polygons
from punnet.core.settings import Settings
from punnet.platform.workspace.presets import preset_settings

DATA = Path(os.environ.get("PUNNET_DATA", "../shared/data")).resolve()


def tomato_settings() -> Settings:
    """With the smallest fruit that a project measures on tomato's `train`."""
    values = preset_settings("tomato").model_dump()
    return Settings.model_validate(values | {"gate": values["gate"] | {"min_scale": 0.005}})


def tomato() -> Dataset:
    """The tomato set with its own splits."""
    photos = []
    for split in SPLITS:
        coco = json.loads((DATA / "tomato" / f"{split}.json").read_text(encoding="utf-8"))
        fruit = defaultdict(list)
        for a in coco["annotations"]:
            x, y, w, h = a["bbox"]
            grades = {"ripeness": ("unripe", "half", "ripe")[a["category_id"] - 1]}
            if a.get("attributes", {}).get("occlusion") is not None:
                grades["occlusion"] = str(a["attributes"]["occlusion"])
            box = tuple(clip((x, y, x + w, y + h), 640, 640)[0].tolist())
            mask = Polygons(polygons=a["segmentation"])
            fruit[a["image_id"]].append(LabelledFruit(box, grades, mask, a["id"]))
        for image in coco["images"]:
            name = image["file_name"]
            path = DATA / "tomato" / "images" / name
            known = content_hash(path.read_bytes())
            own = tuple(fruit[image["id"]])
            photos.append(LabelledPhoto(path, name, 640, 640, own, True, split, name, known))
    return Dataset(tomato_settings().attributes, tuple(photos))


def crop_dataset(crop: str) -> Dataset:
    """Tomato, or the boxes of apple or pear, with the set's own splits."""
    if crop == "tomato":
        return tomato()
    photos = []
    for split in SPLITS:
        for path in sorted((DATA / crop / "images" / split).iterdir()):
            frame, known = read_frame(path), content_hash(path.read_bytes())
            size = frame.width, frame.height
            rows = (DATA / crop / "labels" / split / f"{path.stem}.txt").read_text(encoding="utf-8")
            xywh = np.array(rows.split(), float).reshape(-1, 5)[:, 1:] * (size * 2)
            corners = np.hstack([xywh[:, :2] - xywh[:, 2:] / 2, xywh[:, :2] + xywh[:, 2:] / 2])
            own = tuple(LabelledFruit(tuple(box)) for box in clip(corners, *size).tolist())
            source = path.stem.rpartition("_")[0]
            photos.append(LabelledPhoto(path, path.name, *size, own, True, split, source, known))
    return Dataset({}, tuple(photos))
