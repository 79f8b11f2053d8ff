"""The failures that a user can act on."""

from dataclasses import dataclass


class PunnetError(Exception):
    """A failure whose message gives the cause and the remedy, shown without a traceback."""


class BadPhoto(PunnetError):
    """A file that can't be used as a photo. The message is the cause, without the file's name."""


class UnmappedClasses(PunnetError):
    """An import waits for a class mapping. `classes` has the grades each class gives so far."""

    def __init__(self, message: str, classes: dict[str, dict[str, str]]) -> None:
        super().__init__(message)
        self.classes = classes


@dataclass(frozen=True, slots=True)
class Problem:
    """Something left out of a batch that otherwise went on."""

    source: str
    cause: str
