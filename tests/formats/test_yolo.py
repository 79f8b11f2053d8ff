import pytest
from hypothesis import given
from hypothesis import strategies as st

from punnet.formats.incoming import KnownPhoto
from punnet.formats.reading import read_source

ROW = "0 0.5 0.5 0.2 0.4\n"


def splits(incoming):
    return {photo.name: photo.split for photo in incoming.photos}


def test_boxes_and_polygons_in_one_file_without_a_class_list(tmp_path, put):
    put("images/a.jpg")
    put("labels/a.txt", "\ufeff0 0.5 0.5 0.2 0.4\r\n\r\n3.0\t0.1 0.1 0.3 0.1 0.3 1.1")
    (photo,) = read_source(tmp_path).photos
    box, polygon = photo.fruit
    assert (box.xyxy, box.class_name, box.mask) == ((80, 30, 120, 70), "0", None)
    assert (polygon.xyxy, polygon.class_name) == ((20, 10, 60, 100), "3")
    assert polygon.mask.polygons == ((20, 10, 60, 10, 60, 100),)
    assert photo.complete


def test_an_empty_label_file_is_not_a_missing_one(tmp_path, put):
    put("images/empty.jpg"), put("labels/empty.txt", ""), put("images/missing.jpg")
    found = [(photo.fruit, photo.complete) for photo in read_source(tmp_path).photos]
    assert found == [((), True), (None, False)]


def test_labels_are_in_the_upright_frame(tmp_path, put):
    put("a.jpg", (100, 200), orientation=6), put("a.txt", ROW)
    assert read_source(tmp_path).photos[0].fruit[0].xyxy == (80, 30, 120, 70)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0 1.2 0.5 0.1 0.1", "no area inside"),
        ("0 100 50 20 20", "fractions"),
        ("0 nan 0.5 0.1 0.1", "fractions"),
        ("0;0.5;0.5;0.1;0.1", "parted by spaces"),
        ("0 0.5 0.5 0.1", "neither"),
        ("-1 0.5 0.5 0.1 0.1", "class number"),
    ],
)
def test_a_lost_row_is_named_and_leaves_the_photo_incomplete(tmp_path, put, row, cause):
    put("a.jpg"), put("a.txt", ROW + row)
    incoming = read_source(tmp_path)
    (photo,), (problem,) = incoming.photos, incoming.problems
    assert (len(photo.fruit), photo.complete, problem.source) == (1, False, "a.txt")
    assert problem.cause.startswith("line 2") and cause in problem.cause


@pytest.mark.parametrize(
    ("name", "text", "class_name"),
    [
        ("data.yaml", "names: [no, yes]", "no"),
        ("set.yml", "names:\n  1: red\n  0: grün", "grün"),
        ("labels/classes.txt", "half ripe\nripe\n", "half ripe"),
        ("obj.names", "green\r\n", "green"),
    ],
)
def test_class_lists(tmp_path, put, name, text, class_name):
    put("images/a.jpg"), put("labels/a.txt", ROW), put(name, text)
    incoming = read_source(tmp_path)
    assert (incoming.photos[0].fruit[0].class_name, incoming.problems) == (class_name, [])


@pytest.mark.parametrize("text", ["names: [a", "names: [[a]]", "names: " + "[" * 2000])
def test_a_broken_class_list_is_named_and_the_boxes_go_in(tmp_path, put, text):
    put("images/a.jpg"), put("labels/a.txt", ROW), put("data.yaml", text)
    incoming = read_source(tmp_path)
    assert incoming.photos[0].fruit[0].class_name == "0"
    assert [problem.source for problem in incoming.problems] == ["data.yaml"]


def test_two_datasets_keep_their_own_classes_and_labels(tmp_path, put):
    for name, row in (("green", ROW), ("red", ROW + "0 0.2 0.2 0.1 0.1")):
        put(f"{name}/images/a.jpg"), put(f"{name}/labels/a.txt", row)
        put(f"{name}/data.yaml", f"names: [{name}]")
    found = [[one.class_name for one in photo.fruit] for photo in read_source(tmp_path).photos]
    assert found == [["green"], ["red", "red"]]


def test_keypoints_are_not_taken_for_a_polygon(put):
    put("a.jpg"), put("a.txt", "0 0.5 0.5 0.2 0.4 0.1 0.1 0.9 0.9")
    (photo,) = read_source(put("data.yaml", "names: [x]\nkpt_shape: [2, 2]")).photos
    assert (photo.fruit[0].xyxy, photo.fruit[0].mask) == ((80, 30, 120, 70), None)


def test_splits_from_wrong_paths_in_data_yaml(put):
    put("may/images/a.jpg"), put("june/images/a.jpg")
    incoming = read_source(put("data.yaml", "train: ../may/images\nval: D:\\x\\june\\images"))
    assert splits(incoming) == {"may/images/a.jpg": "train", "june/images/a.jpg": "val"}
    assert incoming.problems == []


def test_a_split_that_leads_nowhere_is_named(put):
    put("images/a.jpg")
    (problem,) = read_source(put("data.yaml", "train: pictures")).problems
    assert "'pictures'" in problem.cause


def test_darknet_lists_decide_and_never_hold_out_a_training_photo(tmp_path, put):
    for name in "ab":
        put(f"obj_train_data/{name}.jpg"), put(f"obj_train_data/{name}.txt", ROW)
    put("train.txt", "data/obj_train_data/a.jpg\n")
    put("valid.txt", "data/obj_train_data/a.jpg\ndata/obj_train_data/b.jpg\n")
    assert list(splits(read_source(tmp_path)).values()) == ["train", "val"]


def test_labels_with_no_photo_or_two_are_named(tmp_path, put):
    put("images/a.jpg"), put("images/a.png"), put("labels/a.txt", ROW)
    put("labels/gone.txt", ROW), put("README.txt", "1 folder of photos")
    incoming = read_source(tmp_path)
    assert [photo.fruit for photo in incoming.photos] == [None, None]
    assert [problem.source for problem in incoming.problems] == ["labels/a.txt", "labels/gone.txt"]


def test_labels_alone_find_the_projects_photos(tmp_path, put):
    put("classes.txt", "red"), put("labels/b.txt", ""), put("README.txt", "Labels")
    known = [KnownPhoto(n, f"images/{s}.png", tmp_path, 200, 100) for n, s in enumerate("abc")]
    (photo,) = read_source(put("labels/a.txt", ROW), lambda: known).photos
    assert (photo.fruit[0].xyxy, photo.fruit[0].class_name) == ((80, 30, 120, 70), "red")
    assert read_source(tmp_path, lambda: known).photos[0] == photo
    assert [each.known_id for each in read_source(tmp_path, lambda: known).photos] == [0, 1]


def test_any_row_is_read_or_named(tmp_path, put):
    put("a.jpg")
    word = st.sampled_from(["0", "1", "0.5", ".2", "-0.1", "1e400", "nan", "x", "9" * 30, "\0"])

    @given(st.lists(st.lists(word, min_size=1, max_size=9).map(" ".join), min_size=1))
    def check(rows):
        put("a.txt", ROW + "\n".join(rows))
        incoming = read_source(tmp_path)
        assert len(incoming.photos[0].fruit or ()) + incoming.left_out == len(rows) + 1

    check()
