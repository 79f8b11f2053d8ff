"""What is particular to VOC, CVAT, LabelMe and Label Studio."""

import base64
import io
import math

import numpy as np
import pytest
from PIL import Image

from punnet.core.errors import PunnetError
from punnet.core.masks import Bitmap
from punnet.formats.incoming import KnownPhoto
from punnet.formats.reading import read_source
from tests.formats.tools import Drawn, cvat_image, labelme_file, studio_result, studio_task, voc

BOX = (10, 20, 40, 60)
CVAT_BOX = 'label="red" xtl="10" ytl="20" xbr="40" ybr="60"'
STUDIO_BOX = {"x": 5, "y": 20, "width": 15, "height": 40}


@pytest.fixture
def read(put):
    put("a.jpg")

    def one_photo(content):
        incoming = read_source(put("a.xml" if isinstance(content, str) else "a.json", content))
        return incoming.photos[0], [problem.cause for problem in incoming.problems]

    return one_photo


def shape(kind, *points, **more):
    return {"label": "red", "shape_type": kind, "points": points, **more}


def in_studio(kind, value):
    return [studio_task([studio_result(kind, value)])]


@pytest.mark.parametrize(
    "content",
    [
        cvat_image(f'<box {CVAT_BOX} rotation="90"/>'),
        cvat_image('<ellipse cx="25" cy="40" rx="15" ry="20" rotation="90"/>'),
        voc("a.jpg", (200, 100), [Drawn(BOX, attributes={"rotation": "270"})]),
        "<annotation><object><robndbox><cx>25</cx><cy>40</cy><w>30</w><h>40</h>"
        f"<angle>{math.pi / 2}</angle></robndbox></object></annotation>",
        labelme_file([shape("rotation", (25, 25), (45, 35), (25, 55), (5, 45), direction=0.5)]),
        labelme_file([shape("rectangle", (5, 25), (45, 25), (45, 55), (5, 55))]),
        in_studio("rectangle", {"x": 22.5, "y": 25, "width": 15, "height": 40, "rotation": 90}),
        in_studio("ellipse", {"x": 12.5, "y": 40, "radiusX": 10, "radiusY": 15}),
    ],
)
def test_turned_and_round_shapes(read, content):
    photo, causes = read(content)
    assert (photo.fruit[0].xyxy, photo.fruit[0].attributes, causes) == ((5, 25, 45, 55), {}, [])


def png(rows):
    file = io.BytesIO()
    Image.fromarray(np.array(rows, np.uint8)).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def brush():
    """Pixels 1003 and 1004 as a repeated value, and 1203 value by value, as a browser saves it."""
    bits = f"{80000:032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}"
    for count, value in ((4012, 0), (8, 255), (792, 0)):
        bits += f"111{count - 1:016b}{value:08b}"
    bits += "000011" + "".join(f"{value:08b}" for value in (9, 0, 0, 200))
    bits += "".join(f"111{count - 1:016b}{0:08b}" for count in (60000, 15184))
    bits += "0" * (-len(bits) % 8)
    return list(int(bits, 2).to_bytes(len(bits) // 8))


@pytest.mark.parametrize(
    "content",
    [
        cvat_image('<mask rle="0, 2, 1, 1, 2" left="3" top="5" width="3" height="2"/>'),
        labelme_file([shape("mask", (3.4, 5), (5.4, 6), mask=png([[1, 1, 0], [1, 0, 0]]))]),
        in_studio("brushlabels", {"format": "rle", "rle": brush()}),
    ],
)
def test_masks_go_along_rows(read, content):
    photo, causes = read(content)
    assert (photo.fruit[0].mask, causes) == (
        Bitmap(x=3, y=5, width=2, height=2, runs=(0, 3, 1)),
        [],
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (cvat_image('<mask rle="0, 5" left="3" top="5" width="3" height="2"/>'), "add up"),
        (cvat_image('<mask rle="0" left="0" top="0" width="1e6" height="1e6"/>'), "larger"),
        (cvat_image('<points points="1,2"/>'), "point or line"),
        (cvat_image("<cuboid/>"), "cuboid"),
        (voc("a.jpg", (200, 100), [Drawn(("10,5", 20, 40, 60))]), "xmin is '10,5'"),
        (voc("a.jpg", (200, 100), [Drawn((0.1, 0.2, 0.4, 0.6))]), "fractions"),
        (labelme_file([shape("mask", (0, 0), (1, 1), mask="x")]), "not a PNG"),
        (labelme_file([shape("rectangle", (0, 0), (9, 9), label="__ignore__")]), "__ignore__"),
        (in_studio("brushlabels", {"rle": brush()[:-4]}), "cut short"),
        (in_studio("keypointlabels", {"x": 1, "y": 1, "width": 1}), "point or line"),
    ],
)
def test_what_is_no_fruit_is_named(read, content, cause):
    photo, (found,) = read(content)
    assert (photo.fruit, photo.complete) == (None, False) and cause in found


def test_a_group_joins_parts_but_not_a_cluster_of_boxes(read):
    def grouped(group, tag, occlusion=""):
        value = f'<attribute name="occlusion">{occlusion}</attribute>'
        return f'<{tag} group_id="{group}">{value}</{tag.split()[0]}>'

    mask = 'mask label="red" rle="0, 1" left="50" top="50" width="1" height="1"'
    square = 'polygon label="red" points="10,10;12,10;12,12;10,12"'
    boxes = [grouped(1, f"box {CVAT_BOX.replace('10', left)}") for left in ("10", "30")]
    body = "".join(boxes) + grouped(1, 'points points="1,2"')
    photo, causes = read(cvat_image(body + grouped(2, mask, 1) + grouped(2, square, 2)))
    assert [one.xyxy for one in photo.fruit] == [BOX, (30, 20, 40, 60), (10, 10, 51, 51)]
    assert (photo.fruit[2].mask.array().sum(), photo.fruit[2].attributes) == (5, {})
    assert photo.complete and "differ in 'occlusion'" in causes[0] and "point" in causes[1]


def test_cvat_tracks(tmp_path, put):
    put("images/frame_000000.PNG"), put("images/frame_000001.PNG")
    boxes = (
        f'<box frame="{n}" outside="{n}" xtl="10" ytl="20" xbr="40" ybr="60"/>' for n in (0, 1)
    )
    put(
        "annotations.xml", f'<annotations><track label="red">{"".join(boxes)}</track></annotations>'
    )
    first, second = read_source(tmp_path).photos
    assert (first.fruit[0].xyxy, first.fruit[0].class_name, second.fruit) == (BOX, "red", None)


def test_labelme_flags(read):
    flags = {"occlusion_1": True, "occlusion_2": False, "call=skip": True, "sick": True}
    photo, _ = read(labelme_file([shape("circle", (25, 40), (28, 44), flags=flags)]))
    assert photo.fruit[0].attributes == {"occlusion": "1", "call": "skip", "sick": "true"}
    assert photo.fruit[0].xyxy == (20, 35, 30, 45)


def test_a_renamed_pair_stays_together(tmp_path, put):
    put("JPEGImages/new.jpg"), put("JPEGImages/old.jpg")
    put("Annotations/new.xml", voc("old.jpg", (0, 0), [Drawn(BOX)]))
    put("ImageSets/Main/trainval.txt", "new\nold\n"), put("ImageSets/Main/val.txt", "old\r\n")
    incoming = read_source(tmp_path)
    assert [(bool(p.fruit), p.split) for p in incoming.photos] == [(True, "train"), (False, "val")]
    assert "it names JPEGImages/old.jpg" in incoming.problems[0].cause


def test_label_studio_reads_one_annotation_and_names_the_rest(read):
    box = studio_result("rectangle", STUDIO_BOX, id="a")
    name = studio_result("labels", STUDIO_BOX | {"labels": ["red"]}, id="a")
    annotations = [
        {"result": [name, box], "updated_at": "2024-02"},
        {"result": [box], "updated_at": "2024-01"},
        {"result": [], "updated_at": "2024-03", "was_cancelled": True},
    ]
    photo, causes = read([studio_task([], annotations=annotations, predictions=[{}])])
    assert [(one.xyxy, one.class_name) for one in photo.fruit] == [(BOX, "red")]
    assert [cause.split()[0] for cause in causes] == ["a.jpg", "predictions", "skipped"]
    photo, _ = read([studio_task([], annotations=annotations[2:])])
    assert (photo.fruit, photo.complete) == (None, False)


@pytest.mark.parametrize(
    "address",
    [
        "/data/upload/3/e97d4735-row_1.jpg",
        "https://example.com/may/row%20(1).jpg?signature=a.png",
        "s3://bucket/row (1).jpg",
    ],
)
def test_label_studio_addresses(put, address):
    put("row (1).jpg")
    assert read_source(put("export.json", [studio_task([], address)])).photos[0].complete


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY x "y">]><annotation>&x;</annotation>', "entities"),
        ('<!DOCTYPE a [<!ENTITY x SYSTEM "a.jpg">]><annotations>&x;</annotations>', "entities"),
        ('<?xml version="1.0" encoding="ISO-8859-2"?><annotation>ő</annotation>', "save it as"),
        ("<annotation>" + "<a>" * 300, "200 levels"),
        pytest.param(cvat_image(f'<box label="{"x" * 5 * 2**20}"/>'), "4 MB", id="endless tag"),
        ([{"annotation_id": 1, "image": "a.jpg"}], "JSON-MIN"),
    ],
)
def test_refusals(read, content, cause):
    with pytest.raises(PunnetError, match=cause):
        read(content)


def test_labelme_brings_its_own_photo_unless_the_project_has_it(tmp_path, put):
    content = put("elsewhere/a.jpg").read_bytes()
    Image.new("RGB", (200, 100), "white").save(tmp_path / "namesake.jpg")
    drawn = labelme_file([shape("rectangle", BOX[:2], BOX[2:])])
    file = put("in/a.json", drawn | {"imageData": base64.b64encode(content).decode()})
    for stored, name, known_id in (
        (None, "a.jpg", None),
        ("elsewhere/a.jpg", "a.jpg", 7),
        ("namesake.jpg", "a (embedded).jpg", None),
    ):
        known = [KnownPhoto(7, "a.jpg", tmp_path / stored, 200, 100)] if stored else []
        (photo,) = read_source(file.parent, known.copy).photos
        assert (photo.name, photo.known_id, photo.fruit[0].xyxy) == (name, known_id, BOX)
        assert photo.path.read_bytes() == content
