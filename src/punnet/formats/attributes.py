"""A fruit's attributes as label files hold them."""

import json
import math
from collections.abc import Mapping
from typing import Any

UNDEFINED = "__undefined__"  # CVAT's word for no value.
SCORE_NAMES = ("score", "confidence", "conf")
_MISSING = frozenset({"", "null", "NaN", UNDEFINED})


def as_text(values: Mapping[str, Any]) -> dict[str, str]:
    """Each value as text. Null, NaN and blank mean that it is missing, never a default."""
    texts = {
        name: value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in values.items()
    }
    return {name: text for name, text in texts.items() if text not in _MISSING}


def is_score(name: str, value: object, *, even_whole: bool = False) -> bool:
    """Whether this is a model's score. People rate in whole numbers, and converters write 1."""
    if name.lower() not in SCORE_NAMES:
        return False
    try:
        return not float(str(value).replace(",", ".")).is_integer() or even_whole
    except ValueError:
        return False


def take_score(attributes: dict[str, str], even_whole: bool) -> bool:
    """Whether a shape has a model's score, which is then no longer among its attributes."""
    names = [name for name in attributes if is_score(name, attributes[name], even_whole=even_whole)]
    for name in names:
        del attributes[name]
    return bool(names)


def take_rotation(attributes: dict[str, str]) -> float:
    """In COCO and VOC, CVAT keeps the degrees of a box's turn about its centre as an attribute."""
    try:
        degrees = float(attributes.get("rotation", ""))
    except ValueError:
        return 0
    del attributes["rotation"]
    return degrees if math.isfinite(degrees) else 0
