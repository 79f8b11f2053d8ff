"""The faults that other tools' users report, each in every format that it can occur in."""

import json
import re
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from punnet.core.errors import PunnetError
from punnet.core.images import decode
from punnet.formats.incoming import KnownPhoto
from punnet.formats.reading import read_source
from tests.formats.tools import TOOLS, Drawn

BOX = (10, 20, 40, 60)
PARTS = ((10, 20, 20, 20, 20, 30), (30, 50, 40, 50, 40, 60))


@pytest.fixture(params=TOOLS)
def tool(request):
    return request.param


@pytest.fixture
def label(put, tool):
    build, ending = TOOLS[tool]

    def write(*objects, photo="a.jpg", size=(200, 100), file="work"):
        return put(file + ending, build(photo, size, objects))

    return write


def boxes(incoming):
    return {p.name: p.fruit and [one.xyxy for one in p.fruit] for p in incoming.photos}


@pytest.mark.parametrize(
    ("drawn", "xyxy"),
    [
        ((40, 60, 10, 20), BOX),
        ((10, 60, 40, 20), BOX),
        ((40, 20, 10, 60), BOX),
        ((10.25, 20.5, 40.75, 60.0), (10.25, 20.5, 40.75, 60)),
        ((-5, 90, 15, 110), (0, 90, 15, 100)),
    ],
)
def test_any_corner_decimals_and_overhang(tmp_path, put, label, tool, drawn, xyxy):
    put("a.jpg"), label(Drawn(drawn))
    incoming = read_source(tmp_path)
    assert (incoming.format, boxes(incoming), incoming.problems) == (tool, {"a.jpg": [xyxy]}, [])
    assert incoming.photos[0].complete and incoming.photos[0].fruit[0].class_name == "red"


def test_no_shapes_is_not_no_labels(tmp_path, put, label):
    put("a.jpg"), put("b.jpg"), label()
    found = [(photo.fruit, photo.complete) for photo in read_source(tmp_path).photos]
    assert found == [((), True), (None, False)]


def test_several_polygons_are_one_fruit(put, label):
    put("a.jpg")
    fruit = read_source(label(Drawn(parts=PARTS), Drawn((5, 5, 50, 70), PARTS))).photos[0].fruit
    assert [(one.xyxy, one.mask.polygons) for one in fruit] == [
        (BOX, PARTS),
        ((5, 5, 50, 70), PARTS),
    ]


def test_a_missing_attribute_stays_missing(put, label):
    put("a.jpg")
    given = enumerate([{"occlusion": "0"}, {"occlusion": None}, {}])
    drawn = [Drawn((x, 20, 40, 60), attributes=values) for x, values in given]
    fruit = read_source(label(*drawn)).photos[0].fruit
    assert [one.attributes for one in fruit] == [{"occlusion": "0"}, {}, {}]


def test_a_lost_shape_is_counted_and_leaves_the_photo_incomplete(put, label):
    put("a.jpg")
    incoming = read_source(label(Drawn(BOX), Drawn((300, 20, 310, 30))))
    assert (boxes(incoming), incoming.left_out) == ({"a.jpg": [BOX]}, 1)
    assert not incoming.photos[0].complete and "2 (a.jpg)" in incoming.problems[0].cause


def test_backslashes_and_non_ascii(tmp_path, put, label):
    name = unicodedata.normalize("NFD", "größe/トマト é (1).JPG")
    put(name), put("other/トマト é (1).JPG")
    label(Drawn(BOX), photo="D:\\fotos\\Größe\\トマト é (1).jpg")
    assert boxes(read_source(tmp_path)) == {name: [BOX], "other/トマト é (1).JPG": None}


def test_one_basename_in_two_folders(tmp_path, put, label):
    put("x/a.jpg"), put("y/a.jpg")
    label(Drawn(BOX), file="x/a"), label(Drawn((1, 2, 3, 4)), file="y/a")
    label(Drawn(BOX), Drawn(BOX))
    incoming = read_source(tmp_path)
    assert boxes(incoming) == {"x/a.jpg": [BOX], "y/a.jpg": [(1, 2, 3, 4)]}
    assert incoming.left_out == 2 and "x/a.jpg or y/a.jpg" in incoming.problems[0].cause


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("scale", [1, 0.5])
def test_labels_on_the_unrotated_frame_or_a_smaller_copy(tmp_path, label, orientation, scale):
    stored, exif = Image.new("L", (200, 100)), Image.Exif()
    stored.paste(255, BOX)
    exif[ExifTags.Base.Orientation] = orientation
    stored.save(tmp_path / "a.png", exif=exif)
    rows, columns = np.nonzero(decode(tmp_path / "a.png")[..., 0])
    drawn = Drawn(tuple(side * scale for side in BOX))
    incoming = read_source(label(drawn, photo="a.png", size=(200 * scale, 100 * scale)))
    upright = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    assert (boxes(incoming), incoming.problems) == ({"a.png": [upright]}, [])


def test_no_path_leaves_the_source(put, label):
    outside = put("private.jpg")
    for photo in ("../private.jpg", "..\\private.jpg", str(outside), f"file://{outside}"):
        with pytest.raises(PunnetError, match="not with the labels"):
            read_source(label(Drawn(BOX), photo=photo, file="source/work"))


def test_too_many_fruit(put, label):
    put("a.jpg")
    incoming = read_source(label(*[Drawn(BOX)] * 5001))
    assert (incoming.photos[0].fruit, incoming.left_out) == (None, 5001)
    assert "limit of 5,000" in incoming.problems[0].cause


@pytest.mark.parametrize("tool", ["coco", "cvat", "labelme", "labelstudio"])
def test_an_endless_outline_is_refused(put, label):
    put("a.jpg")
    incoming = read_source(label(Drawn(parts=((1, 2, 9, 9) * 50_001,))))
    assert (incoming.photos[0].fruit, incoming.left_out) == (None, 1)


def test_labels_alone_find_the_projects_photos(tmp_path, label):
    names = ["may/a.jpg", "may/b.jpg", "june/b.jpg"]
    known = [KnownPhoto(n, name, tmp_path / "unread", 400, 200) for n, name in enumerate(names)]
    (photo,) = read_source(label(Drawn(BOX)), lambda: known).photos
    assert (photo.known_id, photo.fruit[0].xyxy) == (0, (20, 40, 80, 120))
    (photo,) = read_source(label(Drawn(BOX), photo="C:\\june\\b.jpg").parent, lambda: known).photos
    assert photo.known_id == 2
    with pytest.raises(PunnetError, match="fits 2 photos of the project"):
        read_source(label(Drawn(BOX), photo="b.jpg"), lambda: known)


def test_a_dataset_that_lacks_a_photo_does_not_take_its_namesake(tmp_path, put, label):
    put("b.jpg"), label(Drawn(BOX))
    incoming = read_source(tmp_path, lambda: [KnownPhoto(1, "a.jpg", tmp_path, 200, 100)])
    assert (boxes(incoming), incoming.left_out) == ({"b.jpg": None}, 1)


def test_a_file_cut_short_is_named_and_not_half_used(tmp_path, put, label):
    put("a.jpg")
    file = label(Drawn(BOX))
    file.write_bytes(file.read_bytes()[:-3])
    incoming = read_source(tmp_path)
    assert boxes(incoming) == {"a.jpg": None} and "not valid" in incoming.problems[0].cause


TOKEN = re.compile(r'"[^"]*"|[\w.]+')
JUNK = [None, True, -1, 0, 1e308, 10**400, 1e-320, "", "x", "\0", "nan", [], [[]], [[1]], {}, [{}]]


def test_fuzzed_files_are_read_or_named(tmp_path, put, label):
    put("a.jpg")
    file = label(Drawn(BOX, PARTS, attributes={"occlusion": "1"}), Drawn(parts=PARTS))
    text = file.read_text(encoding="utf-8")
    spans = [found.span() for found in TOKEN.finditer(text)]

    @settings(max_examples=80)
    @given(st.dictionaries(st.sampled_from(spans), st.sampled_from(JUNK), min_size=1, max_size=3))
    def check(changes):
        changed = text
        for (start, end), junk in sorted(changes.items(), key=lambda pair: pair[0], reverse=True):
            is_xml_value = file.suffix == ".xml" and text[start] == '"'
            new = json.dumps(str(junk) if is_xml_value else junk)
            changed = changed[:start] + new + changed[end:]
        file.write_text(changed, encoding="utf-8")
        (photo,) = read_source(tmp_path).photos
        for x1, y1, x2, y2 in (one.xyxy for one in photo.fruit or ()):
            assert 0 <= x1 < x2 <= 200 and 0 <= y1 < y2 <= 100

    check()
