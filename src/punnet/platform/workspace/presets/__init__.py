"""The `punnet.toml` that a new project starts with. It suits any crop."""

import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from punnet.core.errors import PunnetError
from punnet.core.schema import RIPENESS, plain
from punnet.core.settings import Settings

_LONGEST_NAME = 60
# An imported class "red" means ripe for these. For others imports ask: a red blackberry is unripe.
_RED_WHEN_RIPE = ("tomat", "cherr", "strawberr", "raspberr", "cranberr", "pepper", "chil", "coffee")


def preset_text(crop: str, reach_only: bool = False) -> str:
    import tomlkit

    name = " ".join(unicodedata.normalize("NFC", crop).split())
    broken = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if broken or not plain(name) or len(name) > _LONGEST_NAME:
        raise PunnetError(
            f"Name the crop, such as strawberry, in up to {_LONGEST_NAME} letters of any alphabet."
        )
    document: Any = tomlkit.parse(Path(__file__).with_name("punnet.toml").read_text("utf-8"))
    document["crop"] = name
    document["gate"]["reach_only"] = reach_only
    if any(word.startswith(_RED_WHEN_RIPE) for word in plain(name).split()):
        document["attributes"][RIPENESS]["levels"][-1]["aliases"].append("red")
    return tomlkit.dumps(document)


def preset_settings(crop: str) -> Settings:
    return Settings.model_validate(tomllib.loads(preset_text(crop)))
