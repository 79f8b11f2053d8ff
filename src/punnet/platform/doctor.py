"""Finds out whether this computer can run Punnet, and says what to mend."""

import os
import platform
import shutil
import sqlite3
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import requires, version
from pathlib import Path
from typing import Literal

import psutil
from packaging.requirements import Requirement

from punnet.core.errors import PunnetError
from punnet.core.progress import OnProgress, Progress, quietly
from punnet.core.settings import Settings, read_settings
from punnet.db.disks import network_disk
from punnet.platform.workspace import SETTINGS_FILE

State = Literal["ok", "warning", "fault"]
_SHOWN = ("punnet", "torch", "openvino", "transformers", "gradio")
# Converting SAM and one cycle's checkpoints take about this much together.
_ENOUGH_DISK = 2e9


@dataclass(frozen=True, slots=True)
class Finding:
    """A warning costs time or a feature. With a fault, the loop can't run."""

    topic: str
    state: State
    text: str


def examine(project: Path | None = None, on_progress: OnProgress = quietly) -> list[Finding]:
    """With a `project`, its settings and its disk are the ones examined."""
    if project and not (project / SETTINGS_FILE).is_file():
        raise PunnetError(f"{project} is not a Punnet project. Name one, or leave it out.")
    settings = read_settings(project / SETTINGS_FILE) if project else None
    checks: dict[str, Callable[[], tuple[State, str]]] = {
        "versions": _versions,
        "computer": _computer,
        "disk": lambda: _disk(project or Path.cwd(), is_project=bool(project)),
        "device": lambda: _device(settings),
        "weights": lambda: _weights(settings),
        "self-test": _export_and_score,
    }
    findings: list[Finding] = []
    for topic, check in checks.items():
        on_progress(Progress("Examining", len(findings), len(checks)))
        try:
            findings.append(Finding(topic, *check()))
        except PunnetError as error:
            findings.append(Finding(topic, "fault", str(error)))
        except Exception as error:  # A broken library must not hide the other findings.
            findings.append(Finding(topic, "fault", f"{error!r}. Install Punnet again."))
    on_progress(Progress("Examining", len(checks), len(checks)))
    return findings


def _versions() -> tuple[State, str]:
    shown = ", ".join(f"{name} {version(name)}" for name in _SHOWN)
    text = f"{shown}, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}."
    untested = [
        f"{needed.name} {version(needed.name)}"
        for needed in map(Requirement, requires("punnet") or ())
        if not needed.marker and version(needed.name) not in needed.specifier
    ]
    if untested:
        return "warning", f"{text} Not tested with {', '.join(untested)}: install Punnet again."
    return "ok", text


def _computer() -> tuple[State, str]:
    memory = psutil.virtual_memory().total / 2**30
    return "ok", f"{platform.platform()}, {os.cpu_count()} cores, {memory:.0f} GB of memory."


def _disk(folder: Path, is_project: bool) -> tuple[State, str]:
    if kind := network_disk(folder):
        remedy = "Punnet saves only to projects on this computer's own disks."
        return "fault" if is_project else "warning", f"{folder} is on {kind}. {remedy}"
    free = shutil.disk_usage(folder).free
    text = f"{folder} is on a local disk, with {free / 1e9:.1f} GB free."
    return ("ok", text) if free >= _ENOUGH_DISK else ("warning", f"{text} Make room to train.")


def _device(settings: Settings | None) -> tuple[State, str]:
    from punnet.models.device import choose_device

    device = choose_device(settings.device if settings else "auto")
    return "warning" if device.refused else "ok", device.reason


def _weights(settings: Settings | None) -> tuple[State, str]:
    from punnet.models.catalogue import named_weights

    named = named_weights(settings)
    held = ", ".join(dict.fromkeys(one.source for one in named if one.at_hand)) or "none"
    if missing := ", ".join(dict.fromkeys(one.source for one in named if not one.at_hand)):
        return "warning", f"At hand: {held}. Not yet: {missing}. `punnet weights` fetches them."
    return "ok", f"All are at hand: {held}."


def _export_and_score() -> tuple[State, str]:
    began = time.monotonic()
    from punnet.models.self_check import export_and_score

    export_and_score()
    seconds = time.monotonic() - began
    return "ok", f"A tiny model was exported and scored a photo in {seconds:.0f} s."
