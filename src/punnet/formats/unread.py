"""Names the files that may hold labels or pictures, and that no reader took."""

import re

from punnet.formats.source import BadLabel, Source, suffix

_REMEDY = "convert them to COCO or YOLO"
_MARKS = {
    "Pascal VOC": re.compile(r"<annotation[\s>]"),
    "CVAT": re.compile(r"<annotations[\s>]"),
    "LabelMe": re.compile(r'"shapes"\s*:'),
    "Label Studio": re.compile(r'"(result|original_width)"\s*:'),
}
_CAUSES = {
    f"a table; labels in tables are not read yet, so {_REMEDY}": ".csv .tsv .xlsx .xls .parquet",
    f"labels in this format are not read; {_REMEDY}": ".jsonl .ndjson .tfrecord .geojson",
    "an archive; unpack it and import the folder": ".zip .tar .gz .tgz .7z .rar",
    "video is not read yet; save frames of it as photos": ".mp4 .mov .avi .mkv .webm",
    "a kind of picture that is not read; save it as JPEG": ".gif .avif .dng .cr2 .cr3 .nef .arw",
}
_BY_SUFFIX = {ending: cause for cause, endings in _CAUSES.items() for ending in endings.split()}
_MASK_FOLDERS = frozenset({"SegmentationClass", "SegmentationObject"})


def why_unread(source: Source, name: str) -> str | None:
    """None for a file that is plainly neither, such as a licence."""
    if suffix(name) not in (".xml", ".json"):
        return _BY_SUFFIX.get(suffix(name))
    try:
        text = source.text(name)
    except BadLabel as error:
        return str(error)
    for tool, mark in _MARKS.items():
        if mark.search(text):
            return f"{tool} labels are not read yet; {_REMEDY}"
    return f"not read; if it holds labels, {_REMEDY}"


def set_aside_mask_pictures(source: Source) -> None:
    """Pascal VOC keeps outlines as PNG files, which must not pass for photos."""
    masks = {name for name in source.photos if _MASK_FOLDERS.intersection(name.split("/"))}
    source.photos = [name for name in source.photos if name not in masks]
    for name in sorted(masks):
        source.report(name, f"Pascal VOC labels are not read yet; {_REMEDY}")
