"""Names the files that may hold labels or pictures, and that no reader took."""

import posixpath
import re
from contextlib import suppress

from punnet.formats.bad_labels import BadLabel
from punnet.formats.files.source import MAX_JSON_MB, Source, suffix
from punnet.formats.sidecar import SIDECAR

_REMEDY = "convert them to COCO"
_UNKNOWN = f"not in a format that is read; if it holds labels, {_REMEDY}"
_CAUSES = {
    _UNKNOWN: (
        ".xml .json .jsonl .ndjson .manifest .labels .mat .npy .npz .pkl .pickle .h5 .hdf5 .arrow"
        " .feather .sqlite .db .ann .gt .idl .pts .roi .rec .lst .seg .rle .nii"
    ),
    "a kind of table that is not read; save it as .xlsx or CSV": ".xls .xlsm .xlsb .ods",
    "an archive; unpack it and import the folder": ".zip .tar .gz .tgz .7z .rar",
    "a kind of picture that is not read; save it as JPEG, or a mask as PNG": (
        ".gif .jxl .jp2 .ppm .pgm .pbm .dng .cr2 .cr3 .nef .arw .raf .orf .rw2"
    ),
    "a kind of video that is not read; save it as MP4": ".mts .m2ts .mpg .mpeg .wmv .flv .3gp",
}
_BY_SUFFIX = {ending: cause for cause, endings in _CAUSES.items() for ending in endings.split()}
_FORMAT_OF_SUFFIX = {
    ".tfrecord": "TFRecord",
    ".tfrecords": "TFRecord",
    ".record": "TFRecord",
    ".gpkg": "GeoPackage",
    ".geojson": "GeoJSON",
    ".shp": "Shapefile",
    ".datum": "Datumaro",
    ".vott": "VoTT",
}

_N, _WORD, _PHOTO = r"[-+]?\d[-+.\deE]*", r"[^\W\d]\S*", r".{1,300}\.(?i:jpe?g|png|bmp|tiff?|webp)"
# What a row of each format looks like.
_ROWS = {
    "MOT": rf"\d+, ?-?\d+(, ?{_N}){{7,8}},?$",
    "DOTA": rf"({_N} +){{8}}{_WORD}( +\d)?$",
    "KITTI": rf"(\d+ -?\d+ )?{_WORD}( +{_N}){{14,15}}$",
    "Keras YOLO": rf"{_PHOTO}( {_N}(,{_N}){{4}})+$",
    "WIDER FACE": rf"{_PHOTO}\s*\n\d+\s*\n{_N}( {_N}){{3}}",
}
# Keys that only one tool's JSON has together.
_KEYS = {
    "Supervisely": ("classTitle", "objects tags size", "classes tags"),
    "Datumaro": ("categories items", "dm_format_version", "info categories label"),
    "CreateML": ("annotations coordinates label",),
    "COCO results": ("image_id category_id score",),
    "V7 Darwin": ("schema_ref annotations", "original_filename annotations"),
    "Labelbox": ("data_row", "Labeled Data"),
    "SuperAnnotate": ("metadata instances",),
    "VoTT": ("asset regions",),
    "Cityscapes": ("imgHeight objects",),
    "Scalabel (BDD100K)": ("labels box2d",),
    "Edge Impulse": ("boundingBoxes",),
    "SageMaker Ground Truth": ("source-ref",),
    "OpenLABEL": ("openlabel",),
}
_TEXTS = (".txt", ".csv", ".tsv", ".dat")
_KEYED = (".json", ".jsonl", ".ndjson", ".manifest", ".labels")
_HEAD_CHARACTERS = 20_000
_NUMBER = re.compile(rf"(?<![\w.-]){_N}(?![\w.-])")
_LABEL_STUDIO_SETUP = re.compile(r"\s*(<\?xml[^>]*>\s*)?<View[\s>]")


def why_unread(source: Source, name: str) -> str | None:
    """None for a file that is plainly neither, such as a licence."""
    ending = suffix(name)
    if name.endswith(SIDECAR):
        return "grades and outlines for a YOLO or VOC file that was not read"
    try:
        if format := _FORMAT_OF_SUFFIX.get(ending) or foreign_format(source, name):
            return f"labels in the {format} format are not read; {_REMEDY}"
        if ending == ".xml" and _LABEL_STUDIO_SETUP.match(_head(source, name)):
            return None
        if ending in _TEXTS and _looks_like_labels(_head(source, name)):
            return _UNKNOWN
    except BadLabel as error:
        return str(error)
    return _BY_SUFFIX.get(ending)


def name_foreign_lists(source: Source) -> None:
    """Name the text files for many photos whose rows of numbers could pass for YOLO's."""
    stems = {posixpath.splitext(posixpath.basename(photo))[0] for photo in source.photos}
    for name in source.label_files(".txt") if stems else ():
        with suppress(BadLabel):
            if posixpath.basename(name)[:-4] not in stems and foreign_format(source, name):
                source.unread.remove(name)
                source.report(name, why_unread(source, name))


def foreign_format(source: Source, name: str) -> str | None:
    """The name of a format that has no reader, if a file is plainly in one."""
    if suffix(name) in _TEXTS:
        head = re.sub(r"[ \t]*\r?\n", "\n", _head(source, name)[:2000] + "\n")
        return next((tool for tool, row in _ROWS.items() if re.search(f"(?m)^{row}", head)), None)
    if suffix(name) in _KEYED:
        keys = set(re.findall(r'"([^"]{1,40})"\s*:', _head(source, name)))
        for tool, signs in _KEYS.items():
            if any(sign in keys or keys.issuperset(sign.split()) for sign in signs):
                return tool
    return None


def _head(source: Source, name: str) -> str:
    return source.text(name, MAX_JSON_MB)[:_HEAD_CHARACTERS]


def _looks_like_labels(text: str) -> bool:
    """Most rows hold several numbers, or a photo's name and something about it."""
    rows = [row.strip() for row in text.splitlines() if row.strip()]
    telling = sum(
        len(_NUMBER.findall(row)) >= max(2, len(row.split()) / 2)
        or bool(re.match(rf"(?=\S+\.){_PHOTO}[\s,;]+\S", row))
        for row in rows
    )
    return 2 * telling >= len(rows) > 0
