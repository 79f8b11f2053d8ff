"""How long work reports on itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Progress:
    """Where a stage stands. With `total` 0, `stage` is a notice for the user instead."""

    stage: str
    done: float = 0
    total: float = 0
    figures: Mapping[str, float] = field(default_factory=dict)


OnProgress = Callable[[Progress], None]


def quietly(_: Progress) -> None:
    """The listener for callers that show no progress."""
