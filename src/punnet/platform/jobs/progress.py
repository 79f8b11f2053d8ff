"""A job's progress, written by its process and read by any other."""

import json
import math
import time
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path

from punnet.core.progress import Progress

_SECONDS_BETWEEN_LINES = 0.5
# Lines thin out as a job goes on, so that a week's journal is still quick to read.
_SHARE_OF_AGE_BETWEEN_LINES = 0.004


@dataclass(frozen=True)
class Report:
    """`curves` maps "stage: figure" to (share of the stage done, value) points.

    `seconds_left` are those of the stage, and `budget_left` the most that all stages may take.
    """

    stage: str = "Starting"
    share_done: float = 0
    seconds_left: float | None = None
    notices: list[str] = field(default_factory=list)
    curves: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    budget_left: float | None = None


class Journal:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "progress.jsonl"
        self._started = time.time()
        self._last = ("", 0.0)

    def write(self, progress: Progress) -> None:
        now, (stage, then) = time.time(), self._last
        routine = progress.stage == stage and progress.done < progress.total
        gap = max(_SECONDS_BETWEEN_LINES, (now - self._started) * _SHARE_OF_AGE_BETWEEN_LINES)
        if not routine or now - then >= gap:
            self._last = (progress.stage, now)
            with self._file.open("a", encoding="utf-8") as file:
                file.write(json.dumps(asdict(progress) | {"time": now}, default=float) + "\n")

    def clear(self) -> None:
        self._file.unlink(missing_ok=True)

    def read(self) -> Report:
        text = self._file.read_text(encoding="utf-8") if self._file.exists() else ""
        lines = [json.loads(line) for line in text.split("\n")[:-1]]  # the last may be half written
        notices = [line["stage"] for line in lines if not line["total"]]
        steps = [line for line in lines if line["total"]]
        if not steps:
            return Report(notices=notices)
        curves = defaultdict(list)
        for step in steps:
            for name, value in step["figures"].items():
                if math.isfinite(value):
                    share = step["done"] / step["total"]
                    curves[f"{step['stage']}: {name}"].append((share, value))
        last = steps[-1]
        first = next(step for step in steps if step["stage"] == last["stage"])
        advance, elapsed = last["done"] - first["done"], last["time"] - first["time"]
        left = (last["total"] - last["done"]) * elapsed / advance if advance > 0 else None
        if budget := last.get("budget_left"):
            budget = max(0, budget - (time.time() - last["time"]))
        share = last["done"] / last["total"]
        return Report(last["stage"], share, left, notices, dict(curves), budget)
