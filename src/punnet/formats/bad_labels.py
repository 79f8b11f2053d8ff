"""How a reader says that a file or a row can't be used."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError


class BadLabel(Exception):
    """A label file or row that can't be used. The message is the cause, without the file's name."""


class NoSuchPhoto(BadLabel):
    """No photo fits a label's path, as opposed to several."""


class NoArea(BadLabel):
    """A degenerate shape, as a slip of the mouse leaves. No fruit is missing for the lack of it."""


@contextmanager
def validating() -> Iterator[None]:
    """Turn Pydantic's complaint into a one-line BadLabel."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise BadLabel(f"{first['loc'][0]}: {cause}" if first["loc"] else cause) from None


@contextmanager
def readable() -> Iterator[None]:
    """Turn a failure to read a file into a BadLabel."""
    try:
        yield
    except OSError as error:
        raise BadLabel(error.strerror) from None
