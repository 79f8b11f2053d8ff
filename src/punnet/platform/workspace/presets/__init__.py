"""The `punnet.toml` that a new project of each crop starts with."""

from pathlib import Path

from punnet.core.errors import PunnetError
from punnet.core.settings import Settings, read_settings

CROPS = ("melon", "cherry", "tomato")


def preset_file(crop: str) -> Path:
    if crop.lower() not in CROPS:
        raise PunnetError(f"There is no preset for '{crop}'. Use {', '.join(CROPS)}.")
    return Path(__file__).with_name(f"{crop.lower()}.toml")


def preset_settings(crop: str) -> Settings:
    return read_settings(preset_file(crop))
