"""Names the files that may hold labels or pictures, and that no reader took."""

import posixpath
import re
from itertools import groupby

from punnet.formats.bad_labels import BadLabel
from punnet.formats.files.source import Source, suffix
from punnet.formats.sidecar import SIDECAR

_REMEDY = "convert them to COCO"
_CAUSES = {
    f"not in a format that is read; if it holds labels, {_REMEDY}": ".xml .json",
    "a kind of table that is not read; save it as .xlsx or CSV": ".xls .xlsm .xlsb .ods",
    f"labels in this format are not read; {_REMEDY}": ".jsonl .ndjson .tfrecord .geojson",
    "an archive; unpack it and import the folder": ".zip .tar .gz .tgz .7z .rar",
    "a kind of picture that is not read; save it as JPEG": (
        ".gif .jxl .jp2 .ppm .dng .cr2 .cr3 .nef .arw .raf .orf .rw2"
    ),
    "a kind of video that is not read; save it as MP4": ".mts .m2ts .mpg .mpeg .wmv .flv .3gp",
}
_BY_SUFFIX = {ending: cause for cause, endings in _CAUSES.items() for ending in endings.split()}
_LABEL_STUDIO_SETUP = re.compile(r"\s*(<\?xml[^>]*>\s*)?<View[\s>]")
_MASK_FOLDER = re.compile(r"(^|/)Segmentation(Class|Object)\w*/")


def why_unread(source: Source, name: str) -> str | None:
    """None for a file that is plainly neither, such as a licence."""
    if name.endswith(SIDECAR):
        return "grades and outlines for a YOLO or VOC file that was not read"
    try:
        if suffix(name) == ".xml" and _LABEL_STUDIO_SETUP.match(source.text(name)):
            return None
    except BadLabel as error:
        return str(error)
    return _BY_SUFFIX.get(suffix(name))


def set_aside_mask_pictures(source: Source) -> None:
    """Pascal VOC keeps outlines as PNG files, which must not pass for photos."""
    masks = set(filter(_MASK_FOLDER.search, source.photos))
    source.photos = [name for name in source.photos if name not in masks]
    for folder, names in groupby(sorted(masks), posixpath.dirname):
        cause = f"{len(list(names))} mask pictures are not read; to keep outlines, export as COCO"
        source.report(f"{folder}/", cause)
