"""Who gave a label: a person, a model, or a source that came without a name."""

import unicodedata
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator

from punnet.core.errors import PunnetError

AuthorKind = Literal["person", "model", "unknown"]
MAX_NAME = 60

_KINDS: dict[str, AuthorKind] = {
    "person": "person",
    "model-labelled": "model",
    "unknown": "unknown",
}
_WORDS = {kind: word for word, kind in _KINDS.items()}


class Author(NamedTuple):
    name: str
    kind: AuthorKind

    @property
    def credit(self) -> str:
        """As exports and reports write it, such as "person: Ana" or "model-labelled: SAM"."""
        return f"{_WORDS[self.kind]}: {self.name}"

    @classmethod
    def of_credit(cls, credit: str) -> "Author":
        word, _, name = credit.partition(": ")
        return cls(name, _KINDS[word])


def clean_name(name: str) -> str:
    """A name as it is stored and shown."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise PunnetError(f"A name needs 1 to {MAX_NAME} printable characters.")
    return name


@lru_cache(maxsize=1024)  # A few names recur for every fruit of an export.
def _checked(credit: str) -> str:
    try:
        author = Author.of_credit(credit)
        return Author(clean_name(author.name), author.kind).credit
    except (KeyError, PunnetError):
        raise ValueError("not an author") from None


Credit = Annotated[str, AfterValidator(_checked)]
