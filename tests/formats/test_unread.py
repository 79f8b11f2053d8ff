import pytest

from tests.formats.guided import fruit_of, guided
from tests.formats.tools import studio_result, studio_task

TRACK = '<track label="ripe"><box frame="0" xtl="1" ytl="1" xbr="9" ybr="9"/></track>'
ON_VIDEO = studio_result("videorectangle", {"sequence": [{"frame": 1, "x": 5}]})


@pytest.mark.parametrize(
    ("name", "content", "called"),
    [
        ("gt/gt.txt", "1,1,20,20,40,40,1,1,1.0\r\n2,1,20,20,40,40,1,1,0.6\r\n", "MOT"),
        ("det.csv", "1,-1,20.5,20,40,40,0.9,-1,-1,-1", "MOT"),
        ("labelTxt/a.txt", "gsd:0.1\n20 20 60 20 60 60 20 60 ripe 0", "DOTA"),
        ("a.txt", "ripe 0.00 1 -1.5 20 20 60 60 0 0 0 0 0 0 0", "KITTI"),
        ("_annotations.txt", "a.jpg 20,20,60,60,0 90,50,140,90,1", "Keras YOLO"),
        ("gt.txt", "a.jpg\n1\n20 20 40 40 0 0 0 0 0 0", "WIDER FACE"),
        ("Label/a.txt", "Tomato 20.5 20 60 60", "not in a format that is read"),
        ("a.jpg.json", {"size": {}, "tags": [], "objects": []}, "Supervisely"),
        ("default.json", {"info": {}, "categories": {}, "items": []}, "Datumaro"),
        ("l.json", [{"annotations": [{"label": "ripe", "coordinates": {}}]}], "CreateML"),
        ("l.json", [{"image_id": 1, "category_id": 1, "score": 0.5}], "COCO results"),
        ("l.ndjson", '{"data_row": {}}\n{"data_row": {}}', "Labelbox"),
        ("train.tfrecord", "", "TFRecord"),
        ("a.npy", "", "not in a format that is read"),
        ("l.xml", f"<annotations>{TRACK}</annotations>", "CVAT"),
        ("l.json", [studio_task([ON_VIDEO], "row.mp4")], "Label Studio"),
        ("README.txt", "Photos of row 3, taken on 4 May 2026.\nSee a.jpg for an example.", None),
    ],
)
def test_a_label_file_with_no_reader_is_named(tmp_path, put, name, content, called):
    put("a.jpg"), put(name, content)
    incoming = guided(tmp_path)
    assert (fruit_of(incoming), incoming.photos[0].complete) == ([], False)
    named = [(one.source, called in one.cause) for one in incoming.problems]
    assert named == ([(name, True)] if called else [])
