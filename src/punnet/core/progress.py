"""How long work reports on itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Progress:
    """Where a stage stands. With `total` 0, `stage` is a notice for the user instead.

    `budget_left` is in seconds, for work of several stages that has a time limit.
    """

    stage: str
    done: float = 0
    total: float = 0
    figures: Mapping[str, float] = field(default_factory=dict)
    budget_left: float | None = None


OnProgress = Callable[[Progress], None]


def quietly(_: Progress) -> None:
    """The listener for callers that show no progress."""
