"""Label fruit photos and turn the labels into field decisions."""

from typing import TYPE_CHECKING, Any

from punnet.core.errors import PunnetError
from punnet.core.privacy import switch_off_telemetry

if TYPE_CHECKING:
    from punnet.platform.project import Project

__all__ = ["Project", "PunnetError"]

switch_off_telemetry()


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that scoring alone never pays for the database layer.
    if name == "Project":
        return __import__("punnet.platform.project", fromlist=["Project"]).Project
    raise AttributeError(f"module 'punnet' has no attribute {name!r}")
