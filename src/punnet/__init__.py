"""Label fruit photos and turn the labels into field decisions."""

import ast
import os
from importlib import import_module
from pathlib import Path

from punnet.core.privacy import switch_off_telemetry

# The names in __init__.pyi load on first use, so that scoring never pays for the database layer.
# No library does this for us, because a robot installs only the few that scoring needs.
_HOMES = {
    one.name: f"{__name__}.{line.module}"
    for line in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(line, ast.ImportFrom)
    for one in line.names
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]


switch_off_telemetry()
# torch reads this on import. An operation that Apple GPUs lack then runs on the CPU.
os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")
# torch's threads otherwise spin while they wait for each other, which stalls a busy laptop.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
