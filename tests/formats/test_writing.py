import csv
import json
import re
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools.coco import COCO

from punnet.core.errors import PunnetError
from punnet.core.images import decode
from punnet.core.labelled import Dataset, LabelledFruit, LabelledPhoto
from punnet.core.masks import Bitmap, Polygons
from punnet.formats.classes import map_attributes, map_class
from punnet.formats.reading import read_source
from punnet.formats.writing import write_dataset
from punnet.platform.workspace.presets import preset_settings

FORMATS = ["coco", "yolo", "voc", "cvat", "labelme", "labelstudio"]
QUESTIONS = preset_settings("tomato").questions
RIPE = LabelledFruit(
    (10, 20, 40, 60),
    {"ripeness": "ripe", "occlusion": "1"},
    Bitmap(x=10, y=20, width=2, height=2, runs=(0, 3, 1)),
)

XS, YS = (st.integers(0, side * 100).map(lambda n: n / 100) for side in (200, 100))
BOXES = st.tuples(st.integers(0, 149), st.integers(0, 49), XS, YS).map(
    lambda v: (v[0], v[1], round(v[0] + 1 + v[2] / 4, 4), round(v[1] + 1 + v[3] / 2, 4))
)
PARTS = st.lists(st.tuples(XS, YS), min_size=3, max_size=5).map(lambda points: sum(points, ()))
MASKS = st.one_of(
    st.none(),
    st.builds(Polygons, polygons=st.lists(PARTS, min_size=1, max_size=2)),
    st.builds(Bitmap.from_array, arrays(bool, (5, 4)), st.integers(0, 196), st.integers(0, 95)),
)
GRADES = st.fixed_dictionaries(
    {}, optional={name: st.sampled_from(each.ids) for name, each in QUESTIONS.items()}
)
NAMES = [
    "a.jpg",
    "x/a.jpg",
    "A.png",
    "../../a.jpg",
    "トマト 1.jfif",
    "classes.jpg",
    "train.jpg",
    ".a",
]
PHOTOS = st.fixed_dictionaries(
    {
        "name": st.sampled_from(NAMES),
        "fruit": st.lists(
            st.builds(LabelledFruit, BOXES, GRADES, MASKS),
            max_size=3,
            unique_by=lambda one: tuple(map(round, one.xyxy)),
        ).map(tuple),
        "complete": st.booleans(),
        "split": st.sampled_from(["train", "val", "test", None]),
    }
)


def dataset(*photos):
    return Dataset(QUESTIONS, photos)


def graded(fruit):
    by_class = map_class(fruit.class_name, QUESTIONS, {})
    grades, unmapped = map_attributes(fruit.attributes, QUESTIONS)
    assert unmapped == [] and by_class | grades == grades | by_class
    return LabelledFruit(fruit.xyxy, by_class | grades, fruit.mask)


@pytest.fixture
def photo(put):
    """A complete training photo that is stored on its side."""
    path = put("store/one.jpg", (100, 200), orientation=6)
    return LabelledPhoto(path, "a.jpg", 200, 100, (RIPE,), complete=True, split="train")


@pytest.fixture
def mixed(photo):
    return dataset(
        photo,
        replace(photo, split="val", fruit=(LabelledFruit((0, 0, 50, 50)),)),
        replace(photo, name="empty.jpg", fruit=()),
        replace(photo, name="partial.jpg", complete=False),
        replace(photo, name="unlabelled.jpg", complete=False, fruit=()),
    )


@pytest.mark.parametrize("format", FORMATS)
def test_round_trip(tmp_path_factory, photo, format):
    @given(st.lists(PHOTOS, min_size=1, max_size=4))
    def check(descriptions):
        folder = tmp_path_factory.mktemp("trip")
        sent = {}
        for number, description in enumerate(descriptions):
            data = photo.path.read_bytes() + bytes([number])
            (folder / str(number)).write_bytes(data)
            sent[data] = replace(photo, path=folder / str(number), **description)
        assert write_dataset(dataset(*sent.values()), folder / "out", format) == []
        incoming = read_source(folder / "out")
        assert (incoming.problems, len(incoming.photos)) == ([], len(sent))
        for back in incoming.photos:
            was = sent[back.path.read_bytes()]
            assert (back.split, back.complete) == (was.split, was.complete)
            assert (back.fruit is None) == (not was.complete and not was.fruit)
            assert tuple(map(graded, back.fruit or ())) == was.fruit

    check()


def test_coco_loads_in_pycocotools_without_the_incomplete_photos(tmp_path, mixed):
    write_dataset(mixed, tmp_path / "out", "coco")
    train = COCO(tmp_path / "out/train.json")
    files = [image["file_name"] for image in train.imgs.values()]
    assert files == ["images/train/a.jpg", "images/train/empty.jpg"]
    assert [row["name"] for row in train.cats.values()] == ["unripe", "half", "ripe", "fruit"]
    (row,) = train.anns.values()
    assert (row["bbox"], row["area"], row["category_id"]) == ([10, 20, 30, 40], 3, 3)
    assert np.argwhere(train.annToMask(row)).tolist() == [[20, 10], [20, 11], [21, 10]]


@pytest.mark.parametrize("format", ["coco", "yolo", "voc", "labelme"])
def test_exports_load_in_supervision(tmp_path, mixed, photo, format):
    from supervision import DetectionDataset

    outlined = replace(RIPE, mask=Polygons(polygons=((10, 20, 40, 20, 40, 60),)))
    out = tmp_path / "out"
    write_dataset(dataset(replace(photo, fruit=(outlined,)), *mixed.photos[2:]), out, format)
    from_coco = partial(DetectionDataset.from_coco, mask_rasterizer="pycocotools")
    load, *paths = {
        "coco": (from_coco, "", "train.json"),
        "yolo": (DetectionDataset.from_yolo, "images/train", "labels/train", "data.yaml"),
        "voc": (DetectionDataset.from_pascal_voc, "JPEGImages", "Annotations"),
        "labelme": (DetectionDataset.from_labelme, "images/train", "images/train"),
    }[format]
    loaded = load(*(str(out / path) for path in paths))
    (_, pixels, found), (_, _, empty) = loaded
    assert (pixels.shape, len(found), len(empty)) == ((100, 200, 3), 1, 0)
    assert found.xyxy[0] == pytest.approx(RIPE.xyxy, abs=1 if format == "voc" else 1e-3)
    assert loaded.classes[found.class_id[0]] == "ripe"
    assert format in ("voc", "labelme") or loaded.classes == ["unripe", "half", "ripe"]


@pytest.mark.parametrize(
    ("format", "file"),
    [
        ("voc", "Annotations/a.xml"),
        ("cvat", "train.xml"),
        ("labelme", "images/train/a.json"),
        ("labelstudio", "train.json"),
    ],
)
def test_a_class_changed_in_the_other_tool_changes_the_ripeness(tmp_path, photo, format, file):
    outline = Polygons(polygons=((10, 20, 40, 20, 40, 60),))
    photo = replace(photo, fruit=(replace(RIPE, mask=outline),))
    write_dataset(dataset(photo), tmp_path / "out", format)
    path = tmp_path / "out" / file
    box_class = r'(label="|<object>\s*<name>|"label": "|labels": \[")ripe'
    text = re.sub(box_class, r"\1half", path.read_text(encoding="utf-8"), count=1)
    path.write_text(text, encoding="utf-8")
    (fruit,) = read_source(tmp_path / "out").photos[0].fruit
    assert graded(fruit).grades == {"ripeness": "half", "occlusion": "1"}
    assert fruit.mask == outline


def test_crops_lie_by_grade_in_folders_that_sort_as_the_levels_do(tmp_path, mixed):
    out = tmp_path / "out"
    assert write_dataset(dataset(*mixed.photos[:3]), out, "crops") == []
    assert sorted(str(path.relative_to(out)) for path in out.rglob("*.jpg")) == [
        "occlusion/train/1/a_1.jpg",
        "ripeness/train/2_ripe/a_1.jpg",
        "ungraded/val/a-2_1.jpg",
    ]
    crop = decode(out / "occlusion/train/1/a_1.jpg")
    assert (crop.shape, crop[112, 112, 0], crop[112, 2, 0]) == ((224, 224, 3), 0, 114)
    with (out / "crops.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["crop"], row["occlusion"], row["ripeness"]) for row in csv.DictReader(file)]
    assert rows == [("a_1.jpg", "1", "ripe"), ("a-2_1.jpg", "", "")]


ULTRALYTICS = """
import json, os, sys
os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_CONFIG_DIR=os.getcwd())
from ultralytics.data import YOLODataset, utils
utils.check_font = lambda name: None  # It would download one.
data = utils.check_det_dataset(sys.argv[1], autodownload=False)
loaded = YOLODataset(data["train"], data=data, augment=False)
labels = [[row["shape"], row["cls"].tolist(), row["bboxes"].tolist()] for row in loaded.labels]
print(json.dumps([list(data["names"].values()), loaded.load_image(0)[1], labels]))
"""


def test_yolo_loads_in_ultralytics_without_the_incomplete_photos(tmp_path, mixed):
    write_dataset(mixed, tmp_path / "out", "yolo")
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    # In a process of its own, because importing Ultralytics patches Pillow and OpenCV.
    command = [sys.executable, "-c", ULTRALYTICS, moved / "data.yaml"]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    names, decoded, (labelled, empty) = json.loads(output.splitlines()[-1])
    assert names == ["unripe", "half", "ripe", "fruit"]
    assert decoded == labelled[0] == [100, 200]
    assert (labelled[1], empty[1]) == ([[2]], [])
    assert labelled[2][0] == pytest.approx([0.125, 0.4, 0.15, 0.4])


def test_test_photos_are_never_trained_or_tuned_on(tmp_path, photo):
    photos = (replace(photo, split=None), replace(photo, split="test"))
    write_dataset(dataset(*photos), tmp_path / "out", "yolo")
    data = yaml.safe_load((tmp_path / "out/data.yaml").read_text(encoding="utf-8"))
    assert (data["train"], data["val"]) == ("images/unassigned", "images/unassigned")


def test_grades_follow_their_row_when_a_label_file_is_edited(tmp_path, photo):
    other = LabelledFruit((0, 0, 50, 50), {"occlusion": "2"})
    write_dataset(dataset(replace(photo, fruit=(RIPE, other))), tmp_path / "out", "yolo")
    labels = tmp_path / "out/labels/train/a.txt"
    labels.write_text(labels.read_text(encoding="utf-8").splitlines()[1] + "\n0 0.5 0.5 0.1 0.1\n")
    incoming = read_source(tmp_path / "out")
    assert [fruit.attributes for fruit in incoming.photos[0].fruit] == [other.grades, {}]
    assert [problem.source for problem in incoming.problems] == ["labels/train/a.punnet.json"]


def test_a_lost_photo_is_named_and_the_rest_is_written(tmp_path, photo):
    lost = replace(photo, name="lost.jpg", path=tmp_path / "lost")
    (problem,) = write_dataset(dataset(lost, photo), tmp_path / "out", "coco")
    assert problem.source == "lost.jpg" and len(read_source(tmp_path / "out").photos) == 1


@pytest.mark.parametrize("exists", [False, True])
def test_an_interrupted_export_leaves_nothing(tmp_path, mixed, exists):
    out = tmp_path / "exports/out"
    (out if exists else out.parent).mkdir(parents=True)

    def interrupt(progress):
        assert not (out / "images").exists()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_dataset(mixed, out, "yolo", interrupt)
    assert list(out.parent.rglob("*")) == ([out] if exists else [])


def test_refusals(tmp_path, mixed):
    with pytest.raises(PunnetError, match="not empty"):
        write_dataset(mixed, tmp_path, "coco")
    with pytest.raises(PunnetError, match="one of coco, yolo"):
        write_dataset(mixed, tmp_path / "out", "kitti")
    with pytest.raises(PunnetError, match="no photos"):
        write_dataset(dataset(), tmp_path / "out", "coco")


def test_what_a_killed_export_left_does_not_block_the_next(tmp_path, put, photo):
    put("out/.partial-x/images/train/a.jpg")
    write_dataset(dataset(photo), tmp_path / "out", "coco")
    assert len(read_source(tmp_path / "out").photos) == 1


@pytest.mark.parametrize("file", ["train.json", "annotations/instances_train.json"])
def test_whichever_coco_file_was_edited_is_the_one_read(tmp_path, photo, file):
    write_dataset(dataset(photo), tmp_path / "out", "coco")
    path = tmp_path / "out" / file
    path.write_text(path.read_text().replace("[10.0, 20.0,", "[15.0, 20.0,"))
    incoming = read_source(tmp_path / "out")
    (back,) = incoming.photos
    assert (back.label_file, back.fruit[0].xyxy, incoming.problems) == (file, (15, 20, 45, 60), [])


@pytest.mark.parametrize("format", FORMATS)
def test_a_crop_is_never_exported_as_a_whole_photo(tmp_path, photo, format):
    crop = replace(photo, name="crop.jpg", complete=False, crop=True)
    (problem,) = write_dataset(dataset(photo, crop), tmp_path / "out", format)
    assert "1 crops" in problem.cause and not list(tmp_path.glob("out/**/crop.*"))
    with pytest.raises(PunnetError, match="export them as crops or as a table"):
        write_dataset(dataset(crop), tmp_path / "none", format)
