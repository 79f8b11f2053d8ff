"""What the live models currently say. Readers take a whole, unchanging copy."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Suggestion:
    level: str
    confidence: float


@dataclass(frozen=True, slots=True)
class Advice:
    """For one attribute: suggestions by fruit id, and why to grade which fruit next, in order."""

    suggestions: dict[int, Suggestion] = field(default_factory=dict)
    picks: dict[int, str] = field(default_factory=dict)
