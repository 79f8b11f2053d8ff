"""What can be said of a fruit: attributes and their ordered levels."""

import re
import unicodedata
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from punnet.core.errors import PunnetError

OCCLUSION = "occlusion"
RIPENESS = "ripeness"
CALL = "call"
HARVEST = "harvest"
SKIP = "skip"
CANT_TELL = "cant-tell"

Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    """A table of `punnet.toml`. A misspelt key is an error, not a setting silently ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


def plain(text: str) -> str:
    """`text` without the differences people don't mean: case, separators and Unicode form."""
    return re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", text).casefold()).strip()


def spelling(text: str) -> str:
    """What tells one level's name from another. One such as "++" or "🍅" is its own spelling."""
    return plain(text) or text.strip()


class Level(Section):
    """One grade. Labels store `id`, so `name` and `definition` can be reworded freely."""

    id: str = Field(pattern=r"^\w[\w-]*$", max_length=40)
    name: str = Field(min_length=1)
    definition: str = ""
    aliases: tuple[str, ...] = ()

    @property
    def spellings(self) -> set[str]:
        return {spelling(text) for text in (self.id, self.name, *self.aliases)}


class Attribute(Section):
    """A question about a fruit, with its levels from lowest to highest."""

    question: str = ""
    levels: tuple[Level, ...] = Field(min_length=2, max_length=9)

    @model_validator(mode="after")
    def _levels_differ(self) -> Self:
        taken = {plain(CANT_TELL)}
        for level in self.levels:
            if repeated := taken & level.spellings:
                raise ValueError(f"'{min(repeated)}' is already taken; give each level its own")
            taken |= level.spellings
        return self

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(level.id for level in self.levels)

    def find(self, text: str) -> Level | None:
        """The level whose id, name or alias is `text`."""
        wanted = spelling(text)
        return next((level for level in self.levels if wanted in level.spellings), None)

    def named(self, text: str) -> Level:
        """As `find`, for a level that must exist."""
        if level := self.find(text):
            return level
        known = ", ".join(f"{one.id} ({one.name})" for one in self.levels)
        raise PunnetError(f"There is no level '{text}'. Use {known}.")


CALL_ATTRIBUTE = Attribute(
    question="Is it safe to reach? Ignore ripeness.",
    levels=(
        Level(id=HARVEST, name="Reachable", definition="A picker could reach it cleanly."),
        Level(id=SKIP, name="Not reachable", definition="Reaching it risks the plant or fruit."),
    ),
)
