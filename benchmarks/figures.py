"""A measured figure beside its target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """A figure with neither bound is context, such as a baseline, and can't miss."""

    name: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None
    spread: float | None = None

    @property
    def missed(self) -> bool:
        high_enough = self.at_least is None or self.value >= self.at_least
        low_enough = self.at_most is None or self.value <= self.at_most
        return not (high_enough and low_enough)

    def __str__(self) -> str:
        spread = "" if self.spread is None else f" ± {self.spread:.2g}"
        line = f"{self.name:<64} {self.value:.4g}{spread} {self.unit}"
        bounds = (("≥", self.at_least), ("≤", self.at_most))
        target = " and ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
        return f"{line:<88} target {target}: {'MISS' if self.missed else 'ok'}" if target else line
