import csv
import io
import json
import math
import re
from itertools import product

import pytest

from tests.formats.guided import causes, fruit_of, guided

RECT = {"name": "rect", "x": 10, "y": 20, "width": 30, "height": 40}
BOX = (10, 20, 40, 60)


def region(shape=RECT, **attributes):
    return {"shape_attributes": shape, "region_attributes": attributes}


def entry(regions, filename="a.jpg"):
    return {"filename": filename, "size": 9, "regions": regions, "file_attributes": {}}


def points(name, *flat):
    return {"name": name, "all_points_x": flat[::2], "all_points_y": flat[1::2]}


def version_3(*marks):
    attributes = {
        "1": {"aname": "Class", "type": 3, "options": {"0": "unripe", "1": "ripe"}},
        "2": {"aname": "occlusion", "type": 1},
        "3": {"aname": "remarks", "type": 2, "options": {"0": "blurred", "1": "cut"}},
    }
    return {
        "project": {},
        "attribute": attributes,
        "file": {"4": {"fid": 4, "fname": "a.jpg"}},
        "view": {"7": {"fid_list": [4]}},
        "metadata": {f"7_{n}": {"vid": "7", "z": [], **mark} for n, mark in enumerate(marks)},
    }


def as_csv(one):
    text = io.StringIO()
    header = ["#filename", "region_id", "region_shape_attributes", "region_attributes"]
    csv.writer(text).writerows([header, ["a.jpg", 0, *map(json.dumps, one.values())]])
    return text.getvalue()


RIPE = region(name="ripe", occlusion="1", remarks={"cut": True, "blurred": False})
CODED = {"region": {"name": {"type": "radio", "options": {"2": "ripe"}}}, "file": {}}


@pytest.mark.parametrize(
    "content",
    [
        {"a.jpg9": entry([RIPE])},
        {"a.jpg9": entry({"0": RIPE})},
        [entry([None, RIPE], "C:\\photos\\a.jpg")],
        entry([RIPE]),
        {
            "_via_settings": {},
            "_via_attributes": CODED,
            "_via_img_metadata": {
                "1": entry([region(**RIPE["region_attributes"] | {"name": "2"})])
            },
        },
        version_3({"xy": [2, 10, 20, 30, 40], "av": {"1": "1", "2": "1", "3": "1"}}),
        as_csv(RIPE),
    ],
    ids=["export", "version 1", "list", "one photo", "project", "version 3", "csv"],
)
def test_every_form(tmp_path, put, content):
    put("a.jpg"), put("via.csv" if isinstance(content, str) else "via.json", content)
    incoming = guided(tmp_path)
    (photo,) = incoming.photos
    (fruit,) = photo.fruit
    assert (incoming.format, photo.complete, incoming.problems) == ("via", True, [])
    assert (fruit.xyxy, fruit.class_name) == (BOX, "ripe")
    assert fruit.attributes == {"occlusion": "1", "cut": "true"}


@pytest.mark.parametrize(
    ("shape", "xyxy"),
    [
        (points("polygon", 10, 20, 40, 20, 40, 60), BOX),
        (points("polyline", 10, 20, 40, 20, 40, 60, 10, 60, 10, 22), BOX),
        ({"name": "circle", "cx": 30, "cy": 40, "r": 20}, (10, 20, 50, 60)),
        ({"name": "ellipse", "cx": 25, "cy": 40, "rx": 15, "ry": 20}, BOX),
        ({"name": "ellipse", "cx": 25, "cy": 40, "rx": 20, "ry": 15, "theta": math.pi / 2}, BOX),
        ([3, 30, 40, 20], (10, 20, 50, 60)),
        ([4, 25, 40, 15, 20], BOX),
        ([7, 10, 20, 40, 20, 40, 60], BOX),
        ([8, 10, 30, 20, 20, 40, 50, 30, 60], BOX),
        ([9, 10, 40, 30, 20, 50, 40], (10, 20, 50, 60)),
        ({"name": "point", "cx": 5, "cy": 5}, None),
        (points("polyline", 10, 20, 20, 30, 30, 45, 40, 60), None),
        ([5, 10, 20, 40, 60], None),
        ([9, 1, 1, 2, 2, 3, 3], None),
        ([2, 10], None),
        ({"name": "rect", "x": "left"}, None),
    ],
)
def test_every_shape(put, shape, xyxy):
    put("a.jpg")
    content = version_3({"xy": shape}) if isinstance(shape, list) else [entry([region(shape)])]
    incoming = guided(put("via.json", content))
    assert [box for box, _ in fruit_of(incoming)] == ([xyxy] if xyxy else [])
    assert incoming.left_out == len(causes(incoming)) == (xyxy is None)


@pytest.mark.parametrize(
    ("attributes", "asks", "class_name"),
    [
        ({"tomato": "flower", "id": "17"}, False, "flower"),
        ({"maturity": "green", "by": "Ana"}, False, "green"),
        ({"ripeness": "ripe"}, False, ""),
        ({"part": "flower", "by": "Ana"}, True, "flower"),
    ],
)
def test_the_class_is_asked_for_only_when_several_attributes_could_be_it(
    put, attributes, asks, class_name
):
    put("a.jpg")
    asked = []
    incoming = guided(put("via.json", [entry([region(**attributes)])]), asked)
    assert (bool(asked), fruit_of(incoming)) == (asks, [(BOX, class_name)])


@pytest.mark.parametrize(
    "document",
    [
        {"_via_attributes": CODED, "_via_img_metadata": {"1": entry([RIPE])}},
        [entry([region(points("polyline", 1, 1, 9, 1, 9, 9, 1, 2))])],
        version_3({"xy": [9, 10, 40, 30, 20, 50, 40], "av": {"1": "1", "3": "1"}}),
    ],
)
@pytest.mark.slow
def test_a_damaged_file_is_read_or_named(tmp_path, put, document):
    put("a.jpg")
    text = json.dumps(document)
    for found, junk in product(re.finditer(r'"[^"]*"|\d+', text), ("null", "[]", '"x"', "1e308")):
        put("via.json", text[: found.start()] + junk + text[found.end() :])
        incoming = guided(tmp_path, [])
        assert all(0 <= x1 < x2 <= 200 for (x1, _, x2, _), _ in fruit_of(incoming))
