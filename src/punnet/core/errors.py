"""The failures that a user can act on."""

from dataclasses import dataclass
from typing import Any


class PunnetError(Exception):
    """A failure whose message gives the cause and the remedy, shown without a traceback."""


class BadPhoto(PunnetError):
    """A file that can't be used as a photo. The message is the cause, without the file's name."""


class OpenQuestions(PunnetError):
    """An import has stored nothing, and waits for answers. `report.plan` holds the questions."""

    def __init__(self, message: str, report: Any) -> None:
        super().__init__(message)
        self.report = report


@dataclass(frozen=True, slots=True)
class Problem:
    """Something left out of a batch that otherwise went on."""

    source: str
    cause: str
