"""Exports, opened by their tools' own readers. `make test-exports` installs those and runs this."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from punnet.core.labelled import Dataset, LabelledFruit, LabelledPhoto
from punnet.core.masks import Bitmap, Polygons
from punnet.formats.reading import read_source
from punnet.formats.stamps import Stamp
from punnet.formats.writing import write_dataset
from punnet.platform.workspace.presets import preset_settings

PYTHON = os.environ.get("PUNNET_TOOLS_PYTHON")
pytestmark = pytest.mark.skipif(not PYTHON, reason="`make test-exports` runs it")

PARTS = Polygons(polygons=((10, 20, 20, 20, 20, 30), (30, 50, 40, 50, 40, 60)))
STAMP = Stamp(project="p", xyxy=(10, 20, 40, 60), box_by="model-labelled: Net").text()
FRUIT = (
    LabelledFruit((10, 20, 40, 60), {"ripeness": "ripe", "occlusion": "1"}, PARTS, stamp=STAMP),
    LabelledFruit(
        (50, 10, 60, 20),
        {"ripeness": "half"},
        Bitmap(x=50, y=10, width=10, height=10, runs=(0, 100)),
    ),
    LabelledFruit((100, 10, 150, 60), {"ripeness": "unripe"}),
)


def test_exports_open_in_datumaro_and_label_studio(tmp_path, put):
    photo = LabelledPhoto(put("a.jpg"), "a.jpg", 200, 100, FRUIT, complete=True, split="train")
    photos = (
        photo,
        replace(photo, name="empty one.jpg", fruit=()),
        replace(photo, split="val", fruit=FRUIT[2:]),
        replace(photo, name="partial.jpg", complete=False),
    )
    dataset = Dataset(preset_settings("tomato").questions, photos)
    for format in ("coco", "voc", "cvat", "labelstudio"):
        write_dataset(dataset, tmp_path / format, format)
    calls = [
        ["datumaro", "coco", "coco_instances", "resaved"],
        ["datumaro", "coco", "coco"],
        ["datumaro", "voc", "voc"],
        ["datumaro", "voc", "voc_detection"],
        ["datumaro", "cvat", "cvat"],
        ["labelstudio", "labelstudio"],
    ]
    command = [PYTHON, Path(__file__).with_name("other_tools.py"), json.dumps(calls)]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    *opened, converted = json.loads(output.splitlines()[-1])
    boxes = [["half", 50, 10, 10, 10], ["ripe", 10, 20, 30, 40], ["unripe", 100, 10, 50, 50]]
    for call, found in zip(calls, opened, strict=False):
        (_, empty), (size, labelled) = found["train"]
        assert (size, empty, [box[:5] for box in labelled]) == ([100, 200], [], boxes), call
        assert (float(labelled[1][5]), len(found["val"])) == (1, 1), call
    assert converted == {name: ["ripe", "half", "unripe"] for name in ("coco", "yolo", "voc")}
    back = {one.name: one for one in read_source(tmp_path / "resaved").photos}
    assert [one.stamp for one in back["images/train/a.jpg"].fruit] == [STAMP, "", ""]
