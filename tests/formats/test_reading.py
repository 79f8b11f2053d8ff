import os
from collections import Counter

import pytest

from punnet.core.errors import PunnetError
from punnet.formats.reading import read_source


def labels(*boxes):
    rows = [{"image_id": 1, "bbox": box} for box in boxes]
    return {"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": rows}


def sources(incoming):
    return sorted(problem.source for problem in incoming.problems)


def test_one_photo(put):
    put("b.jpg")
    incoming = read_source(put("a.jpg"))
    assert incoming.format == "photos"
    assert [(photo.name, photo.fruit) for photo in incoming.photos] == [("a.jpg", None)]


def test_a_folder_names_bad_files_and_ignores_litter(tmp_path, put):
    for name in ("row 1/a.JPG", ".hidden.jpg", "__MACOSX/a.jpg"):
        put(name)
    put("bad.jpg", "text"), put("a.gif", "text"), put("LICENSE", "text")
    os.mkfifo(tmp_path / "pipe.jpg")
    incoming = read_source(tmp_path)
    assert [photo.name for photo in incoming.photos] == ["row 1/a.JPG"]
    assert sources(incoming) == ["a.gif", "bad.jpg"]


@pytest.mark.parametrize(
    ("folder", "split"),
    [
        ("valid", "val"),
        ("Train/images", "train"),
        ("images/test2017", "test"),
        ("field test 3", None),
        ("latest", None),
        ("trainval", None),
    ],
)
def test_splits_from_folder_names(tmp_path, put, folder, split):
    put(f"{folder}/a.jpg")
    assert read_source(tmp_path).photos[0].split == split


def test_the_named_folder_is_a_split_only_beside_another(tmp_path, put):
    put("test/a.jpg")
    assert read_source(tmp_path / "test").photos[0].split is None
    put("train/b.jpg")
    assert read_source(tmp_path / "test").photos[0].split == "test"


def test_links_are_followed_but_never_in_circles(tmp_path, put):
    put("store/a.jpg"), put("source/labels/train/a.txt", "0 0.5 0.5 0.1 0.1")
    (tmp_path / "source/images").mkdir()
    links = {
        "source/images/train": "store",
        "source/b.jpg": put("elsewhere/b.jpg"),
        "source/loop.jpg": "source/loop.jpg",
        "source/up": ".",
        "store/back": "source",
    }
    for name, target in links.items():
        (tmp_path / name).symlink_to(tmp_path / target)
    incoming = read_source(tmp_path / "source")
    found = [(photo.name, photo.split, photo.complete) for photo in incoming.photos]
    assert found == [("b.jpg", None, False), ("images/train/a.jpg", "train", True)]
    assert sources(incoming) == ["images/train/back", "loop.jpg", "up"]


def test_limits_on_size_and_nesting(tmp_path, put):
    put("a.jpg"), put("deep.json", "[" * 300 + "]" * 300), put("d/" * 33 + "b.jpg")
    os.truncate(put("big.json", ""), 257 * 2**20)
    os.truncate(put("a.txt", ""), 33 * 2**20)
    incoming = read_source(tmp_path)
    causes = {problem.source: problem.cause for problem in incoming.problems}
    assert [(photo.name, photo.fruit) for photo in incoming.photos] == [("a.jpg", None)]
    assert "256 MB" in causes["big.json"] and "32 MB" in causes["a.txt"]
    assert "recursion limit" in causes["deep.json"] and "32 folders" in causes["d/" * 33]


def test_of_two_label_files_the_fuller_wins(tmp_path, put):
    put("a.jpg"), put("test.json", labels([0, 0, 9, 9], [20, 0, 9, 9]))
    put("train.json", labels([50, 50, 9, 9]))
    incoming = read_source(tmp_path)
    (photo,) = incoming.photos
    assert (len(photo.fruit), photo.complete, photo.split) == (2, False, "train")
    assert sources(incoming) == ["a.jpg"]


def test_an_unlisted_photo_comes_with_the_folder_but_not_with_the_file(tmp_path, put):
    put("a.jpg"), put("b.jpg")
    assert [photo.name for photo in read_source(put("l.json", labels())).photos] == ["a.jpg"]
    assert [photo.fruit for photo in read_source(tmp_path).photos] == [(), None]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xml", "<page></page>", "not in a format that is read"),
        ("a.json", "{", "not valid JSON"),
        ("a.yaml", "colour: red", "not a photo, a video or a label file"),
        ("a.xls", "x,y", "a kind of table"),
    ],
)
def test_a_named_file_that_cannot_be_read_is_refused(put, name, text, cause):
    put("a.jpg")
    with pytest.raises(PunnetError, match=cause):
        read_source(put(name, text))


def test_videos_are_listed_unless_they_go_with_a_photo_or_labels(tmp_path, put):
    put("a.jpg"), put("a.MOV", ""), put("val/row.mp4", "")
    incoming = read_source(tmp_path)
    assert [(video.name, video.split) for video in incoming.videos] == [("val/row.mp4", "val")]
    assert sources(incoming) == ["a.MOV"]
    assert read_source(tmp_path / "a.MOV").videos[0].name == "a.MOV"
    put("l.json", labels())
    assert sources(read_source(tmp_path)) == ["a.MOV", "val/row.mp4"]


def test_json_that_would_fill_the_memory_is_refused(put):
    with pytest.raises(PunnetError, match="too many values"):
        read_source(put("a.json", "[" + "{}," * 7_000_000 + "{}]"))


def test_nothing_there(tmp_path):
    with pytest.raises(PunnetError, match="no photos"):
        read_source(tmp_path)
    with pytest.raises(PunnetError, match="no file or folder"):
        read_source(tmp_path / "gone")


def test_tomato(real_data):
    incoming = read_source(real_data / "tomato")
    fruit = [one for photo in incoming.photos for one in photo.fruit]
    assert Counter(p.split for p in incoming.photos) == {"train": 262, "val": 40, "test": 80}
    assert (len(fruit), sum("occlusion" not in one.attributes for one in fruit)) == (2493, 237)
    assert all(one.mask for one in fruit) and all(photo.complete for photo in incoming.photos)
    assert sources(incoming) == ["second-opinion.csv"]
    val = [photo for photo in incoming.photos if photo.split == "val"]
    assert read_source(real_data / "tomato/val.json").photos == val


@pytest.mark.parametrize(
    ("case", "format", "photos", "unlabelled", "fruit", "left_out", "problems"),
    [
        ("cherry", "yolo", 576, 17, 2881, 1, 1),  # One of its 2,882 rows has no height.
        ("melon/data.yaml", "yolo", 202, 0, 533, 0, 0),
        ("tomato-field", "yolo", 12, 0, 191, 2, 3),  # Two rows without area, and wrong paths.
        ("tomato-12mp", "voc", 12, 0, 186, 0, 0),
        ("formats/coco/datumaro_instances", "coco", 2, 0, 2, 1, 1),
        ("formats/coco/datumaro_roboflow_export", "coco", 3, 0, 3, 1, 1),
        ("formats/yolo/datumaro_darknet_strict", "yolo", 1, 0, 2, 0, 0),
        ("formats/yolo/datumaro_duplicate_basenames", "yolo", 2, 0, 4, 0, 0),
        ("formats/yolo/datumaro_roboflow_export", "yolo", 3, 0, 4, 0, 0),
        ("formats/voc/datumaro_1", "voc", 2, 1, 2, 0, 1),  # A part
        ("formats/voc/datumaro_roboflow_export", "voc", 3, 0, 4, 0, 0),
        ("formats/cvat_xml/datumaro_task", "cvat", 2, 0, 2, 2, 2),
        ("formats/labelme/bbox", "labelme", 3, 0, 9, 0, 0),
        ("formats/labelme/instances", "labelme", 3, 0, 12, 2, 2),
        ("formats/labelme/primitives", "labelme", 1, 0, 5, 3, 3),
        ("formats/xanylabeling/demo", "labelme", 1, 1, 0, 51, 1),  # Its shapes are predictions.
        ("formats/xanylabeling/polygons", "labelme", 1, 0, 2, 0, 0),
        ("formats/exif", "photos", 3, 3, 0, 0, 0),
    ],
)
def test_real_sources(real_data, case, format, photos, unlabelled, fruit, left_out, problems):
    incoming = read_source(real_data / case)
    found = [photo.fruit for photo in incoming.photos]
    assert (incoming.format, len(found), found.count(None)) == (format, photos, unlabelled)
    assert sum(len(each or ()) for each in found) == fruit
    assert (incoming.left_out, len(incoming.problems)) == (left_out, problems)


@pytest.mark.parametrize("case", ["boxes", "polygons", "rotated_boxes"])
def test_label_studios_samples_lack_their_photos(real_data, case):
    incoming = read_source(real_data / "formats/labelstudio" / case)
    assert incoming.left_out and not incoming.photos
    assert all("not with the labels" in problem.cause for problem in incoming.problems)
