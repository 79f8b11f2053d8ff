"""Opens an export with Datumaro or Label Studio's converter, and prints what they found as JSON.

It runs in an environment of its own, which has those tools and not Punnet.
"""

import json
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree


def datumaro(folder, format, resaved=None):
    """For each subset, each photo's size and its boxes as class, x, y, width, height, occlusion."""
    from datumaro import AnnotationType, Dataset

    dataset = Dataset.import_from(folder, format)
    names, found = dataset.categories()[AnnotationType.label], {}
    for item in dataset:
        boxes = [
            [names[one.label].name, *map(round, one.get_bbox()), one.attributes.get("occlusion")]
            for one in item.annotations
            if one.type == AnnotationType.bbox
        ]
        found.setdefault(item.subset, []).append([item.media.data.shape[:2], sorted(boxes)])
    if resaved:
        dataset.export(resaved, format, save_media=True)
    return {subset: sorted(photos) for subset, photos in found.items()}


def labelstudio(folder):
    """The classes of the objects in `train.json`, once it is converted to each of three formats."""
    from label_studio_sdk.converter import Converter

    converter = Converter(f"{folder}/label_config.xml", folder, download_resources=False)
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        for format in ("COCO", "YOLO", "VOC"):
            converter.convert(f"{folder}/train.json", str(out / format), format, is_dir=False)
        coco = json.loads((out / "COCO/result.json").read_text())
        names = {row["id"]: row["name"] for row in coco["categories"]}
        rows = [row for file in out.glob("YOLO/labels/*") for row in file.read_text().splitlines()]
        pages = map(ElementTree.parse, out.glob("VOC/Annotations/*"))
        return {
            "coco": [names[row["category_id"]] for row in coco["annotations"]],
            "yolo": [names[int(row.split()[0])] for row in rows],
            "voc": [name.text for page in pages for name in page.iterfind("object/name")],
        }


if __name__ == "__main__":
    tools = {"datumaro": datumaro, "labelstudio": labelstudio}
    print(json.dumps([tools[tool](*arguments) for tool, *arguments in json.loads(sys.argv[1])]))
