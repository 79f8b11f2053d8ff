"""A fruit's attributes as JSON formats hold them."""

import json
from collections.abc import Mapping
from typing import Any


def as_text(values: Mapping[str, Any]) -> dict[str, str]:
    """Each value as text. Null, NaN and blank mean that it is missing, never a default."""
    texts = {
        name: value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in values.items()
    }
    return {name: text for name, text in texts.items() if text not in ("", "null", "NaN")}
