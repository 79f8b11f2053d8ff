"""The lists that say which class each value or colour of a mask stands for."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from punnet.formats.bad_labels import BadLabel
from punnet.formats.files.source import Source, ancestors
from punnet.formats.pictures.mask_pixels import WHITE, colour_codes

MAX_LEGEND_MB = 1

_LEGEND = re.compile(
    r"(_?classes|class_?(names|dict|map)|label_?(map|colou?rs|names)|labels|colou?r_?map|palette"
    r"|obj_class_to_machine_color)\.(txt|csv|json)",
    re.I,
)
_NAME = re.compile(r"[^\W\d][^:,;\t=\"]*")
_NUMBERS_AT_END = re.compile(r"( +\d{1,5}){3}$| +\d{1,5}$")
_HEX_COLOUR = re.compile(r"#([0-9a-fA-F]{6})\b")
_NOT_CLASSES = frozenset({"background", "bg", "void", "unlabeled", "unlabelled", "ignore"})


def is_only_legend(name: str) -> bool:
    """Whether a file is named as a list of classes is. `labels.csv` may be anything."""
    file = posixpath.basename(name).lower()
    return bool(_LEGEND.fullmatch(file)) and not file.startswith("labels.")


def legends_above(source: Source, mask: str) -> Iterator[tuple[str, dict[int, str]]]:
    """Each list, nearest first, with its class names by code. What is no class is named ""."""
    lists = [name for name in source.files if _LEGEND.fullmatch(posixpath.basename(name))]
    for folder in ancestors(mask):
        for name in lists:
            if posixpath.dirname(name) == folder and source.find(name):
                with suppress(BadLabel):
                    entries = _entries(_lines(source, name))
                    yield name, {code: own if _is_class(own) else "" for code, own in entries}


def _is_class(name: str) -> bool:
    return name.strip("_").lower() not in _NOT_CLASSES


def _lines(source: Source, name: str) -> list[str]:
    lines = source.text(name, MAX_LEGEND_MB).splitlines()
    if name.lower().endswith(".json"):
        match source.json(name):
            case dict(entries):
                lines = [f"{key}:{value}" for key, value in entries.items()]
            case listed:
                lines = [str(one) for one in listed] if isinstance(listed, list) else []
    decimal = (_HEX_COLOUR.sub(lambda found: str([*bytes.fromhex(found[1])]), one) for one in lines)
    return [line.strip() for line in decimal if not line.lstrip().startswith("#")]


def _entries(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Tools write a class and its value or colour in either order, or only list the classes."""
    bare, is_numbered = [], False
    for line in lines:
        if not (word := _NAME.search(line)):
            continue
        own = (_NUMBERS_AT_END.sub("", line) if word[0] == line else word[0]).strip()
        numbers = [int(n) for n in re.findall(r"(\d{1,5})(?:\.0+)?", line.replace(own, " ", 1))]
        if len(numbers) in (1, 4):
            yield numbers[0], own
        if len(numbers) in (3, 4) and max(numbers[-3:]) <= WHITE:
            yield int(colour_codes(np.array(numbers[-3:], np.uint8))), own
        is_numbered |= bool(numbers)
        bare += [] if own == "__ignore__" else [own]  # LabelMe's lists start with it, as -1.
    if bare and not is_numbered:
        yield from enumerate(bare, int(_is_class(bare[0])))
