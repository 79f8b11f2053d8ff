"""What each class and flag of a source means in this project: a level, plain fruit, or no fruit."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice

from cachetools import LRUCache

from punnet.core.errors import Problem
from punnet.core.schema import RIPENESS, Attribute, plain
from punnet.formats.class_words import (
    NOT_FRUIT,
    crop_of,
    is_no_fruit,
    names_fruit,
    without_crop,
    words_of,
)
from punnet.formats.classes import IGNORE, NO_LEVEL, grade_of, map_attributes, map_class
from punnet.formats.files.source import suffix
from punnet.formats.incoming import ClassNotes, IncomingFruit, IncomingPhoto

_YES, _NO = {"true", "yes", "1", "on"}, {"false", "no", "0", "off"}
# Attributes that say what an object is, in files whose class doesn't.
_KINDS = {"type", "kind", "class", "category", "label", "name", "object", "organ", "species"}
# An attribute with more values is an id or a note.
_MAX_VALUES = 12
_REMEMBERED = 10_000


@dataclass(frozen=True, slots=True)
class Meaning:
    """A class or flag on `count` shapes. It `means` "ATTRIBUTE:LEVEL", "none" or "ignore".

    While it means None the import waits, for the reason in `doubt`. `told` is the user's word.
    """

    name: str
    count: int
    means: str | None
    told: bool = False
    doubt: str = ""

    @property
    def grade(self) -> dict[str, str]:
        attribute, _, level = (self.means or "").rpartition(":")
        return {attribute: level} if attribute else {}


class Meanings:
    """A flag is called by its name if it is a tick, such as `occluded`, and otherwise NAME=VALUE.

    `NAME=no` stands for the shapes without a tick. `strangers` are the keys of `class_map` that
    name nothing in the source.
    """

    def __init__(
        self, questions: Mapping[str, Attribute], crop: str, class_map: Mapping[str, str]
    ) -> None:
        self._questions, self._crop = questions, plain(crop)
        self._told = {name: self._target(name, text) for name, text in class_map.items()}
        self.strangers = set(class_map)
        self.classes: dict[str, Meaning] = {}
        self._rival_classes: dict[str, Meaning] = {}
        self._flags: dict[tuple[str, str], Meaning] = {}
        self._unticked: dict[str, dict[str, str]] = defaultdict(dict)
        self._grades: LRUCache[object, dict[str, str]] = LRUCache(_REMEMBERED)
        self.flags: list[Meaning] = []
        self.problems: list[Problem] = []

    def learn(self, photos: list[IncomingPhoto], notes: ClassNotes) -> None:
        classes: Counter[str] = Counter()
        flags: Counter[tuple[str, str]] = Counter()
        shapes: Counter[str] = Counter()
        formats: dict[str, set[str]] = defaultdict(set)
        rivals = []
        for photo in photos:
            fruit, format = photo.fruit or (), suffix(photo.label_file)
            classes.update(one.class_name for one in fruit)
            flags.update(own := [pair for one in fruit for pair in one.attributes.items()])
            shapes[format] += len(fruit)
            for name in dict(own):
                formats[name].add(format)
            rivals += [rival for one in fruit for _, rival in one.rivals]
        flags.update(pair for one in rivals for pair in one.attributes.items())
        self.learn_classes(classes, notes, Counter(one.class_name for one in rivals))
        values: dict[str, dict[str, int]] = defaultdict(dict)
        for (name, value), count in flags.items():
            values[name][value] = count
        for name, counts in values.items():
            self._learn_flag(name, counts, {format: shapes[format] for format in formats[name]})

    def learn_classes(
        self, found: Counter[str], notes: ClassNotes, of_rivals: Counter[str] | None = None
    ) -> None:
        """A class that only rivals use draws no box, so it needs no question."""
        every = Counter(of_rivals) + found
        told = {}
        for name in [*every, *sorted(notes.listed - set(every))]:
            numbers = (number for number, names in notes.numbered.items() if names == {name})
            if target := self._told_of(name, numbers, every):
                told[name] = target
        kept = [name for name in found if told.get(name) != IGNORE]
        graded = self._named_levels(every)
        for name, count in every.items():
            means, doubt = told.get(name), ""
            if not means and not (doubt := notes.unsure.get(name, "")):
                doubt = "" if name in graded else self._doubt(name, kept, graded, len(found))
                means = None if doubt else graded.get(name, NO_LEVEL)
            meaning = Meaning(name, found[name] or count, means, name in told, doubt)
            (self.classes if name in found else self._rival_classes)[name] = meaning

    @property
    def levels(self) -> list[str]:
        return [f"{name}:{id}" for name, own in self._questions.items() for id in own.ids]

    @property
    def class_map(self) -> dict[str, str]:
        """What the user said, by each class's own spelling."""
        return {one.name: one.means for one in self.classes.values() if one.told and one.means}

    def applied(self, photo: IncomingPhoto) -> IncomingPhoto:
        """The photo without its ignored shapes, and with the missing ticks that mean something."""
        if not (self._told and photo.fruit):
            return photo
        unticked, kept = self._unticked.get(suffix(photo.label_file)), []
        for one in photo.fruit:
            one = replace(one, attributes=unticked | one.attributes) if unticked else one
            rivals = tuple(pair for pair in one.rivals if not self._is_ignored(pair[1]))
            if not self._is_ignored(one):
                kept.append(one if rivals == one.rivals else replace(one, rivals=rivals))
            elif rivals and self._class(rivals[0][1]).means:
                kept.append(replace(rivals[0][1], rivals=rivals[1:]))
        return replace(photo, fruit=tuple(kept) if kept or photo.complete else None)

    def grades(self, one: IncomingFruit) -> dict[str, str]:
        """Its own attribute outranks a flag, that its class, and that a missing tick.

        Two of one rank that differ give no grade.
        """
        key = (one.class_name, *one.attributes.items())
        if key not in self._grades:
            ranked = [(1, self._class(one))]
            for name, value in one.attributes.items():
                flag = self._flags[name, value]
                ranked.append((0 if flag.name == f"{name}=no" else 2 if flag.told else 3, flag))
            said: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
            for rank, meaning in ranked:
                for attribute, level in meaning.grade.items():
                    said[attribute][rank].add(level)
            best = {attribute: own[max(own)] for attribute, own in said.items()}
            self._grades[key] = {name: min(own) for name, own in best.items() if len(own) == 1}
            for name in best.keys() - self._grades[key].keys():
                cause = f"together they give two levels of {name}, so such fruit get neither"
                self.problems.append(Problem(", ".join(one.attributes), cause))
        return self._grades[key]

    def _class(self, one: IncomingFruit) -> Meaning:
        return self.classes.get(one.class_name) or self._rival_classes[one.class_name]

    def _is_ignored(self, one: IncomingFruit) -> bool:
        flags = (self._flags[pair] for pair in one.attributes.items())
        return any(meaning.means == IGNORE for meaning in (self._class(one), *flags))

    def _target(self, name: str, text: str) -> str:
        grade = grade_of(name, text, self._questions)
        return _as_text(grade) if grade else plain(text)

    def _told_of(self, name: str, others: Iterable[str], taken: Iterable[str] = ()) -> str | None:
        """What the user said of `name`, however they spelt it, or of one of its `others`."""
        spellings = {plain(text) for text in (name, *others)} - {""}
        loose = [key for key in self._told if plain(key) in spellings and key not in taken]
        keys = [name] if name in self._told else loose
        self.strangers.difference_update(keys)
        return self._told[keys[0]] if keys else None

    def _named_levels(self, names: Iterable[str]) -> dict[str, str]:
        """The grades that class names spell out.

        A word that is no known crop passes for one where it comes both ripe and otherwise.
        """
        graded = {name: map_class(name, self._questions, {}) for name in names}
        beside: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
        for name in [name for name, grade in graded.items() if not grade]:
            words = words_of(name).split()
            for word, rest in ((words[0], words[1:]), (words[-1], words[:-1])) if words else ():
                grade = map_class(" ".join(rest), self._questions, {})
                if RIPENESS in grade and word.isalpha() and not NOT_FRUIT.search(word):
                    beside[word][name] = grade
        for word, own in beside.items():
            is_varied = len({grade[RIPENESS] for grade in own.values()}) > 1
            if word == self._crop or (is_varied and any("ripe" in name.lower() for name in own)):
                graded |= own
        return {name: _as_text(grade) for name, grade in graded.items() if grade}

    def _doubt(self, name: str, kept: list[str], graded: Mapping[str, str], classes: int) -> str:
        """Why a class that gives no grade can't just be taken as plain fruit, or ""."""
        if NOT_FRUIT.search(without_crop(name)):
            return "it may be no fruit"
        is_ripeness = bool({"ripe", "unripe"} & set(words_of(name).split()))
        if (classes == 1 and not is_ripeness) or words_of(name) == self._crop:
            return ""
        if not names_fruit(name):
            return "it matches no level"
        crop = crop_of(name)
        if not crop or crop.endswith(crop_of(self._crop) or self._crop):
            return ""
        if crop == "orange" and any(one in graded and not crop_of(one) for one in kept):
            return "it may be a colour"
        return "it may be another crop" if set(map(crop_of, kept)) - {"", crop} else ""

    def _learn_flag(self, name: str, values: dict[str, int], shapes: dict[str, int]) -> None:
        """`shapes` counts all shapes, by the suffixes of the label files that use this flag."""
        own = {value: map_attributes({name: value}, self._questions)[0] for value in values}
        is_attribute = plain(name) in map(plain, self._questions)
        is_tick = {value.casefold() for value in values} <= _YES | _NO and not any(own.values())
        if not is_tick:
            is_kind = plain(name) in _KINDS or (
                not is_attribute and any(map(self._is_fruit, islice(values, _MAX_VALUES)))
            )
            flags = [
                self._flag(f"{name}={value}", name, {value: count}, own[value], is_kind)
                for value, count in sorted(values.items())
            ]
        else:
            ticks = {value: count for value, count in values.items() if value.casefold() in _YES}
            rest = dict.fromkeys(values.keys() - ticks.keys(), 0)
            rest["no"] = max(0, sum(shapes.values()) - sum(ticks.values()))
            flags = [self._flag(name, name, ticks, {}), self._flag(f"{name}=no", name, rest, {})]
            for format in shapes if flags[1].told else ():
                self._unticked[format][name] = "no"
        is_listed = len(flags) <= _MAX_VALUES
        self.flags += [one for one in flags if one.count and (is_listed or one.means != NO_LEVEL)]
        lost = [one for one in flags[: 1 if is_tick else None] if one.means == NO_LEVEL]
        lost = [one for one in lost if one.count and not one.told]
        counts = {one.name: one.count for one in lost}
        if lost and not (is_attribute and is_listed):
            counts = {name: sum(counts.values())}
        cause = "matches no level" if is_attribute else "is not an attribute"
        self.problems += [
            Problem(what, f"it {cause} of this project, so {count:,} fruit came in without it")
            for what, count in counts.items()
        ]

    def _is_fruit(self, value: str) -> bool:
        """`fruit` itself says little: a fruit may be hidden by a `fruit` or a `leaf`."""
        return bool(crop_of(value) or map_class(value, self._questions, {}))

    def _flag(
        self,
        title: str,
        name: str,
        values: dict[str, int],
        own: dict[str, str],
        is_kind: bool = False,
    ) -> Meaning:
        """An attribute `is_kind` if its values say what each object is."""
        alike = _NO if title == f"{name}=no" else _YES if title == name else ()
        # Plainly spelt, `occlusion=-1` would pass for `occlusion=1`.
        is_signed = title.removeprefix(name).startswith(("=-", "=<", "=>"))
        signed = [key for key in self._told if is_signed or "=-" in key]
        told = self._told_of(title, (f"{name}={value}" for value in alike), signed)
        count, said = sum(values.values()), title.removeprefix(name) or name
        if count and not (told or own) and (is_kind or title == name) and is_no_fruit(said):
            meaning = Meaning(title, count, None, doubt="it may be no fruit")
        else:
            meaning = Meaning(title, count, told or _as_text(own) or NO_LEVEL, told is not None)
        self._flags |= {(name, value): meaning for value in values}
        return meaning


def _as_text(grade: Mapping[str, str]) -> str:
    return "".join(f"{attribute}:{level}" for attribute, level in grade.items())
