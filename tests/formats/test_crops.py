from dataclasses import replace

import pytest

from punnet.core.labelled import Dataset, LabelledFruit, LabelledPhoto
from punnet.formats.stamps import Stamp, StampedGrade
from punnet.formats.writing import write_dataset
from tests.formats.guided import QUESTIONS, causes, fruit_of, guided

CROP = (64, 64)


def classes(incoming):
    return [photo.fruit[0].class_name if photo.crop else None for photo in incoming.photos]


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        (["ripe", "unripe"], ["ripe", "unripe"]),
        (["test/rotten", "train/Red tomato", "val/2_green"], ["rotten", "Red tomato", "2_green"]),
        (["ripe/day 1", "unripe/train"], ["ripe", "unripe"]),
        (["occlusion/train/1", "ungraded/train"], ["occlusion 1", "fruit"]),
        (["crops", "crops/images"], ["fruit", "fruit"]),
        (["row 1", "row 2"], [None, None]),
    ],
)
def test_folders_as_classes(tmp_path, put, folders, expected):
    for folder in folders:
        put(f"in/{folder}/1.jpg", CROP)
    incoming = guided(tmp_path / "in")
    assert classes(incoming) == expected and not any(one.complete for one in incoming.photos)
    assert all(box == (0, 0, *CROP) for box, _ in fruit_of(incoming))


def test_unknown_class_folders_are_named_and_can_be_chosen(tmp_path, put):
    for name in ("fresh/1", "fresh/2", "rotten/1", "rotten/2"):
        put(f"in/{name}.jpg", CROP)
    assert [one.source for one in guided(tmp_path / "in").problems] == ["fresh/, rotten/"]
    assert classes(guided(tmp_path / "in", pictures="crops")) == ["fresh"] * 2 + ["rotten"] * 2


@pytest.mark.parametrize("size", [(640, 640), (160, 120)])
@pytest.mark.parametrize("table", [False, True])
def test_pictures_that_may_be_whole_photos_are_asked_about(tmp_path, put, size, table):
    put("in/a.jpg" if table else "in/ripe/a.jpg", size)
    if table:
        put("in/t.csv", "file,label\na.jpg,ripe")
    asked = []
    guided(tmp_path / "in", asked)
    assert [list(one.options) for one in asked] == [["crops", "photos"]]
    assert classes(guided(tmp_path / "in", pictures="crops")) == ["ripe"]
    assert classes(guided(tmp_path / "in", pictures="photos")) == [None]


@pytest.mark.parametrize(
    "text",
    [
        "filename,label\n1.jpg,ripe\n2.jpg,unripe",
        "1.jpg;ripe\n2.jpg;unripe",
        "id,maturity\n1,ripe\n2,unripe",
        "Bild,Reife\n1.jpg,ripe\n2.jpg,unripe",
        "filename, ripe, half, unripe\n1.jpg, 1, 0, 0\n2.jpg, 0, 0, 1",
    ],
)
def test_tables_of_crops(tmp_path, put, text):
    for number in "123":
        put(f"in/images/{number}.jpg", CROP)
    put("in/test.csv", text)
    incoming = guided(tmp_path / "in")
    assert (classes(incoming), causes(incoming)) == (["ripe", "unripe", "fruit"], [])
    assert [one.split for one in incoming.photos[:2]] == ["test", "test"]


def test_a_table_adds_to_class_folders_and_takes_neither_of_two_answers(tmp_path, put):
    put("in/ripe/1.jpg", CROP), put("in/ripe/2.jpg", CROP)
    put("in/t.csv", "photo,occlusion\n1.jpg,2\n2.jpg,0\n2.jpg,1")
    incoming = guided(tmp_path / "in")
    found = [(one.class_name, one.attributes) for photo in incoming.photos for one in photo.fruit]
    assert found == [("ripe", {"occlusion": "2"}), ("fruit", {})] and len(incoming.problems) == 1


def test_a_table_of_notes_makes_no_crops(tmp_path, put):
    put("in/a.jpg", CROP), put("in/t.csv", "photo,date,row\na.jpg,2026-05-01,3")
    incoming = guided(tmp_path / "in")
    assert (classes(incoming), [one.source for one in incoming.problems]) == ([None], ["t.csv"])


@pytest.mark.parametrize("format", ["crops", "csv"])
def test_exported_crops_come_back_as_crops_with_their_stamps(tmp_path, put, format):
    grades = {"occlusion": "1", "ripeness": "half"}
    stamp = Stamp(project="p", xyxy=(0, 0, *CROP), box_by="model-labelled: Net").text()
    fruit = LabelledFruit((0, 0, *CROP), grades, id=4, stamp=stamp)
    crop = LabelledPhoto(put("a.jpg", CROP), "a.jpg", *CROP, (fruit,), split="val", crop=True)
    ungraded = replace(crop, name="b.jpg", fruit=(replace(fruit, grades={}, id=5),))
    write_dataset(Dataset(QUESTIONS, (crop, ungraded)), tmp_path / "out", format)
    incoming = guided(tmp_path / "out")
    back = [
        (p.crop, p.split, one.attributes, one.stamp) for p in incoming.photos for one in p.fruit
    ]
    assert back == [(True, "val", grades, stamp), (True, "val", {}, stamp)]
    assert causes(incoming) == []


def test_an_exported_crop_that_was_moved_has_its_new_folders_level(tmp_path, put):
    said = {"ripeness": StampedGrade(level="half", by=["person: Ana"])}
    stamp = Stamp(project="p", xyxy=(0, 0, 9, 9), box_by="person: Ana", grades=said).text()
    fruit = LabelledFruit((0, 0, 9, 9), {"ripeness": "half"}, id=1, stamp=stamp)
    photo = LabelledPhoto(put("a.jpg"), "a.jpg", 200, 100, (fruit,), split="train")
    write_dataset(Dataset(QUESTIONS, (photo,)), tmp_path / "out", "crops")
    (tmp_path / "out/ripeness/train/1_half").rename(tmp_path / "out/ripeness/train/2_ripe")
    assert guided(tmp_path / "out").photos[0].fruit[0].attributes == {"ripeness": "ripe"}
