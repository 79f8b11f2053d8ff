import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from punnet.core.errors import PunnetError
from punnet.core.images import decode
from punnet.core.masks import Bitmap, Polygons
from punnet.formats.reading import read_source

BOX = {"bbox": [10, 20, 30, 40]}


def coco(*rows, file_name="a.jpg", size=(200, 100)):
    return {
        "images": [{"id": 1, "file_name": file_name, "width": size[0], "height": size[1]}],
        "categories": [{"id": 7, "name": "red"}, {"id": 0, "name": "green"}],
        "annotations": [{"image_id": 1, "category_id": 0} | row for row in rows],
    }


@pytest.fixture
def read(put):
    put("a.jpg")

    def one_photo(*rows, **image):
        incoming = read_source(put("labels.json", coco(*rows, **image)))
        return incoming.photos[0], [problem.cause for problem in incoming.problems]

    return one_photo


@pytest.mark.parametrize(
    ("row", "xyxy"),
    [
        (BOX, (10, 20, 40, 60)),
        ({"bbox": ["10.5", "20", 30, 40], "image_id": "1"}, (10.5, 20, 40.5, 60)),
        ({"bbox": [40, 60, -30, -40], "image_id": 1.0}, (10, 20, 40, 60)),
        ({"bbox": [-5, 90, 20, 20]}, (0, 90, 15, 100)),
        ({"segmentation": [10, 20, 40, 20, 40, 60]}, (10, 20, 40, 60)),
        (BOX | {"attributes": {"occluded": False, "rotation": 90}}, (5, 25, 45, 55)),
        (BOX | {"attributes": {"rotation": 90}}, (10, 20, 40, 60)),
    ],
)
def test_boxes(read, row, xyxy):
    photo, causes = read(row)
    assert (photo.fruit[0].xyxy, photo.complete, causes) == (xyxy, True, [])


def test_category_ids_from_zero_with_gaps(read):
    photo, _ = read(BOX, *({"bbox": [n, 0, 9, 9], "category_id": n} for n in (7, 3)))
    assert [fruit.class_name for fruit in photo.fruit] == ["green", "red", "3"]


def test_a_missing_attribute_stays_missing(read):
    values = {"occlusion": 0, "ripeness": None, "disease": " ", "size": float("nan"), "ok": True}
    photo, _ = read(BOX | {"attributes": values}, {"bbox": [0, 0, 9, 9]})
    assert [fruit.attributes for fruit in photo.fruit] == [{"occlusion": "0", "ok": "true"}, {}]


def test_several_polygons_are_one_fruit(read):
    parts = ((10, 20, 20, 20, 20, 30), (30, 50, 40, 50, 40, 60))
    photo, _ = read(BOX | {"segmentation": parts})
    assert [fruit.mask for fruit in photo.fruit] == [Polygons(polygons=parts)]


def test_run_lengths_go_down_columns(read):
    photo, _ = read({"segmentation": {"size": [100, 200], "counts": [305, 2, 98, 1, 19594]}})
    assert photo.fruit[0].xyxy == (3, 5, 5, 7)
    assert photo.fruit[0].mask.array().tolist() == [[True, True], [True, False]]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"bbox": [300, 20, 10, 5]}, "no area"),
        ({"bbox": [1, 2, 3]}, "3 numbers"),
        ({"bbox": [float("nan"), 2, 3, 4]}, "finite"),
        ({"bbox": [0.1, 0.2, 0.3, 0.4]}, "fractions"),
        ({}, "neither"),
        (BOX | {"iscrowd": 1}, "crowd"),
    ],
)
def test_a_lost_row_is_named_and_leaves_the_photo_incomplete(read, row, cause):
    photo, causes = read(BOX, row)
    assert (len(photo.fruit), photo.complete, len(causes)) == (1, False, 1)
    assert causes[0].startswith("annotation 2 (a.jpg)") and cause in causes[0]


@pytest.mark.parametrize(
    "outline",
    [
        [[1, 2, 3, 4]],
        {"size": [100, 200], "counts": [5, 5]},
        {"size": [100, 200], "counts": "ooooooooooooo"},
        {"size": [10**6, 10**6], "counts": [0, 10**12]},
    ],
)
def test_a_bad_outline_does_not_cost_the_box(read, outline):
    photo, (cause,) = read(BOX | {"segmentation": outline})
    assert (photo.fruit[0].mask, photo.complete) == (None, True)
    assert "outline is left out" in cause


@pytest.mark.parametrize("others", [[], [{"bbox": [100, 50, 9, 9]}]])
def test_cvats_masks_are_fruit_though_marked_as_crowds(read, others):
    rle = {"size": [100, 200], "counts": [305, 2, 98, 2, 19593]}
    marks = {"attributes": {"occluded": False}} if others else {}
    photo, causes = read({"iscrowd": 1, "segmentation": rle} | marks, *others)
    assert (photo.fruit[0].mask.xyxy, photo.complete, causes) == ((3, 5, 5, 7), True, [])


@pytest.mark.parametrize("bbox", [[10, 20, 0, 5], [0, 0, 0, 0]])
def test_a_box_without_area_costs_only_itself(read, bbox):
    photo, (cause,) = read(BOX, {"bbox": bbox})
    assert (len(photo.fruit), photo.complete, "no area" in cause) == (1, True, True)


def test_a_photo_without_annotations_has_no_fruit(read):
    photo, _ = read()
    assert (photo.fruit, photo.complete) == ((), True)


def test_a_file_without_annotations_labels_nothing(put):
    put("a.jpg")
    (photo,) = read_source(put("info.json", {"images": coco()["images"]})).photos
    assert (photo.fruit, photo.complete) == (None, False)


def test_annotations_of_no_image_are_counted(read):
    assert read(BOX | {"image_id": 9})[1] == ["1 annotations have image_id 9, which no image has"]


def test_images_that_share_an_id_get_no_labels(put):
    put("a.jpg"), put("b.jpg")
    document = coco(BOX)
    document["images"].append({"id": 1, "file_name": "b.jpg"})
    incoming = read_source(put("labels.json", document))
    assert [photo.fruit for photo in incoming.photos] == [None, None]
    assert "shares its id" in incoming.problems[0].cause


def test_fruit_limit(read):
    photo, (cause,) = read(*[BOX] * 5001)
    assert photo.fruit is None and "limit of 5,000" in cause


def test_labels_made_on_a_smaller_copy(read):
    outline = {"size": [50, 100], "counts": [155, 2, 4843]}
    photo, causes = read({"bbox": [3, 5, 1, 2], "segmentation": outline}, size=(100, 50))
    assert (photo.fruit[0].xyxy, causes) == ((6, 10, 8, 14), [])
    assert photo.fruit[0].mask == Bitmap(x=6, y=10, width=2, height=4, runs=(0, 8))


def test_labels_made_on_a_stretched_copy_come_with_a_warning(read):
    photo, (cause,) = read(BOX, size=(100, 100))
    assert photo.fruit[0].xyxy == (20, 20, 80, 60) and "stretched" in cause


def test_a_turn_that_no_tag_explains_is_refused(read):
    photo, (cause,) = read(BOX, size=(100, 200))
    assert photo.fruit is None and "EXIF" in cause


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_labels_made_on_the_unrotated_frame_land_on_the_fruit(tmp_path, put, orientation):
    stored = np.zeros((10, 20), np.uint8)
    stored[1:4, 2] = stored[1, 3] = 255
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(stored).save(tmp_path / "a.png", exif=exif)
    row = {"bbox": [2, 1, 2, 3], "segmentation": {"size": [10, 20], "counts": [21, 3, 7, 1, 168]}}
    (photo,) = read_source(put("l.json", coco(row, file_name="a.png", size=(20, 10)))).photos
    seen = Bitmap.from_array(decode(photo.path)[..., 0] > 0)
    assert (photo.fruit[0].mask, photo.fruit[0].xyxy) == (seen, seen.xyxy)


def test_labels_made_on_the_upright_frame_stay(put):
    put("a.jpg", (100, 200), orientation=6)
    assert read_source(put("l.json", coco(BOX))).photos[0].fruit[0].xyxy == (10, 20, 40, 60)


@pytest.mark.parametrize(
    "file_name", ["C:\\data\\Süd\\a.jpg", "süd/A.JPG", "Su\u0308d/a.jpg", "./images/Süd/a.jpg"]
)
def test_paths_from_other_machines(put, file_name):
    put("images/Süd/a.jpg"), put("images/Nord/a.jpg")
    (photo,) = read_source(put("l.json", coco(BOX, file_name=file_name))).photos
    assert photo.name == "images/Süd/a.jpg"


@pytest.mark.parametrize(
    ("photos", "label_file", "file_name", "cause"),
    [
        (["x/a.jpg", "y/a.jpg"], "l.json", "a.jpg", "could be x/a.jpg or y/a.jpg"),
        (["x/a.jpg", "y/b.jpg"], "l.json", "y/a.jpg", "not with the labels"),
        (["train/a.jpg", "val/b.jpg"], "val.json", "a.jpg", "not with the labels"),
        (["one/a.jpg", "two/b.jpg"], "two/l.json", "a.jpg", "not with the labels"),
    ],
)
def test_labels_never_land_on_a_namesake(tmp_path, put, photos, label_file, file_name, cause):
    for name in photos:
        put(name)
    put(label_file, coco(BOX, file_name=file_name))
    incoming = read_source(tmp_path)
    assert [photo.fruit for photo in incoming.photos] == [None, None]
    assert cause in incoming.problems[0].cause


def test_the_split_tells_namesakes_apart(put):
    put("train2017/a.jpg"), put("val2017/a.jpg")
    (photo,) = read_source(put("annotations/instances_val2017.json", coco(BOX))).photos
    assert (photo.name, photo.split) == ("val2017/a.jpg", "val")


def test_no_path_leaves_the_source(put):
    outside = put("private.jpg")
    for file_name in ("../private.jpg", str(outside)):
        with pytest.raises(PunnetError, match="not with the labels"):
            read_source(put("source/l.json", coco(BOX, file_name=file_name)))


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=6)
        | st.dictionaries(st.sampled_from(["size", "counts", "rotation", "occluded"]), inner)
    ),
    max_leaves=8,
)


def test_junk_in_any_field_is_named_or_read(tmp_path, put):
    put("a.jpg")

    @given(JUNK)
    def check(junk):
        for section, rows in coco(BOX).items():
            for key in (None, *rows[0], "segmentation", "attributes", "iscrowd"):
                changed = [rows[0] | {key: junk}] if key else junk
                put("l.json", coco(BOX) | {section: changed})
                for fruit in read_source(tmp_path).photos[0].fruit or ():
                    x1, y1, x2, y2 = fruit.xyxy
                    assert 0 <= x1 < x2 <= 200 and 0 <= y1 < y2 <= 100

    check()
