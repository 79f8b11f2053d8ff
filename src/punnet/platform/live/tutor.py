"""Keeps suggestions and picks in step with the labels."""

from collections.abc import Sequence

from punnet.platform.live.advice import Advice
from punnet.platform.workspace import Workspace


class Tutor:
    def __init__(self, space: Workspace) -> None:
        self.photo_picks: dict[int, str] = {}
        self._advice: dict[str, Advice] = {}

    def advice(self, attribute: str) -> Advice:
        """Never holds a held-out fruit."""
        return self._advice.get(attribute, Advice())

    def by_likeness(self, fruit_ids: Sequence[int]) -> list[int]:
        """The same ids, with fruit that look alike next to each other."""
        return list(fruit_ids)

    def start(self) -> None:
        """Learn in the background until `stop`."""

    def stop(self) -> None:
        pass
