"""From other people's class names and attribute values to this project's levels."""

import re
from collections.abc import Mapping

from punnet.core.errors import PunnetError
from punnet.core.schema import RIPENESS, Attribute, Level, plain
from punnet.formats.class_words import in_usual_words, without_crop, without_rank, words_of

NO_LEVEL, IGNORE = "none", "ignore"


def map_class(
    class_name: str, attributes: Mapping[str, Attribute], overrides: Mapping[str, str]
) -> dict[str, str]:
    """The grade that a class stands for, as {attribute: level id}, or {} for none.

    `overrides` maps a class to "LEVEL", "ATTRIBUTE:LEVEL", "none" or "ignore". All are checked.
    """
    chosen = {name: grade_of(name, target, attributes) for name, target in overrides.items()}
    for name in sorted(chosen, key=lambda name: name != class_name):
        if plain(name) == plain(class_name):
            return chosen[name]
    for name, attribute in attributes.items():
        words, prefix = plain(class_name), f"{plain(name)} "
        if words.startswith(prefix) and (level := attribute.find(words.removeprefix(prefix))):
            return {name: level.id}
    level = _named_level(class_name, attributes[RIPENESS]) if RIPENESS in attributes else None
    return {RIPENESS: level.id} if level else {}


def map_attributes(
    raw: Mapping[str, str], attributes: Mapping[str, Attribute]
) -> tuple[dict[str, str], list[str]]:
    """The grades in `raw` as {attribute: level id}, and what maps to nothing.

    An unknown attribute is listed as "NAME", and an unknown or contradicted value as "NAME=VALUE".
    """
    known = {plain(name): name for name in attributes}
    grades: dict[str, str] = {}
    unmapped = []
    for key, value in raw.items():
        if not value.strip():
            continue
        if not (name := known.get(plain(key))):
            unmapped.append(key)
            continue
        level = _level(value, attributes[name])
        if not level or grades.setdefault(name, level.id) != level.id:
            unmapped.append(f"{key}={value}")
    return grades, unmapped


def _named_level(class_name: str, attribute: Attribute) -> Level | None:
    """The level that accounts for the whole name, so `half ripe` is never taken for `ripe`."""
    rest = without_crop(without_rank(class_name))
    for phrase in (words_of(class_name), rest, in_usual_words(rest)):
        letters = phrase.replace(" ", "")
        for level in attribute.levels:
            if not letters.isdigit() and letters in {
                text.replace(" ", "") for text in level.spellings if text
            }:
                return level
    return None


def _level(value: str, attribute: Attribute) -> Level | None:
    text = re.sub(r"^(\d+)[.,]0+$", r"\1", value.strip())
    if plain(text).isdigit() and not text.isdigit():  # -1 and >1 are not level 1.
        return next((level for level in attribute.levels if level.id == text), None)
    return attribute.find(text)


def grade_of(class_name: str, target: str, attributes: Mapping[str, Attribute]) -> dict[str, str]:
    """The grade that a class gives once the user has mapped it to `target`."""
    if plain(target) in (NO_LEVEL, IGNORE):
        return {}
    wanted, _, value = target.rpartition(":")
    found = {
        name: level.id
        for name, attribute in attributes.items()
        if plain(wanted) in ("", plain(name)) and (level := _level(value, attribute))
    }
    if len(found) == 1:
        return found
    if found:
        choices = " or ".join(f"{name}:{level}" for name, level in found.items())
        raise PunnetError(f"'{target}' for class '{class_name}' is ambiguous. Write {choices}.")
    levels = ", ".join(f"{name}:{id}" for name, each in attributes.items() for id in each.ids)
    raise PunnetError(
        f"Class '{class_name}' can't map to '{target}': there is no such level."
        f" Use {NO_LEVEL}, {IGNORE} or one of {levels}."
    )
