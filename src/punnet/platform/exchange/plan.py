"""An import's plan: how its source is read, and what must be settled before anything is stored."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from punnet.formats.class_words import NOT_FRUIT, words_of
from punnet.formats.classes import IGNORE, NO_LEVEL
from punnet.formats.files.choices import Choice, Choices
from punnet.formats.incoming import FileUse, Incoming, IncomingPhoto
from punnet.platform.exchange.meanings import Meaning, Meanings

# These may be given for any source, whether or not it has such photos.
COMPLETENESS = LABELLED, UNLABELLED, BOXLESS = "labelled", "unlabelled", "boxless"
_OPEN = "Leave them open, to be boxed later"
_EMPTY = {"open": _OPEN, "empty": "They hold no fruit, so mark them complete"}
_WHY_OPEN = {
    LABELLED: "their labels were said to miss some fruit",
    UNLABELLED: "they have no label file",
    BOXLESS: "their labels hold no box at all, so nobody may have looked for fruit",
    "": "their labels were not all read, or are marked as unfinished",
}


@dataclass(frozen=True, slots=True)
class OpenQuestion:
    """Any one of `flags` settles it on the command line."""

    text: str
    flags: list[str]


@dataclass
class ImportPlan:
    """`complete` counts the photos that will teach a detector, and `open` the others, by reason.

    `ignored` counts the shapes that are no fruit, and `skip` has the user's patterns. `levels` are
    what a class or flag can be mapped to.
    """

    files: list[FileUse] = field(default_factory=list)
    skip: list[str] = field(default_factory=list)
    classes: list[Meaning] = field(default_factory=list)
    flags: list[Meaning] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    ignored: int = 0
    complete: int = 0
    open: dict[str, int] = field(default_factory=dict)
    levels: list[str] = field(default_factory=list)
    questions: list[OpenQuestion] = field(init=False)

    def __post_init__(self) -> None:
        self.questions = [
            OpenQuestion(one.question, [choose_flag(one.key, answer) for answer in one.options])
            for one in self.choices
            if one.answer is None
        ]
        self.questions += [_what_is(one) for one in self.classes + self.flags if not one.means]


def choose_flag(key: str, answer: str) -> str:
    return f"--choose {shlex.quote(f'{key}={answer}')}"


def map_flag(name: str, target: str) -> str:
    return f"--map {shlex.quote(f'{name}={target}')}"


def make_plan(
    incoming: Incoming, meanings: Meanings, choices: Choices, skip: list[str]
) -> tuple[ImportPlan, list[IncomingPhoto]]:
    """The plan, and the photos as it would store them."""
    meanings.learn(incoming.photos, incoming.classes)
    photos = [meanings.applied(photo) for photo in incoming.photos]
    photos = [photo for photo in photos if photo.fruit or not photo.crop]
    ignored = _fruit_in(incoming.photos) - _fruit_in(photos)
    kinds = list(_kinds(photos, incoming))
    named = {problem.source for problem in incoming.problems}
    unread = [one.name for one in incoming.files if not one.read_as and one.name in named]
    answers = _ask_about(Counter(kinds), unread, choices)
    settled, assumed_empty, reasons = [], [], Counter[str]()
    for photo, kind in zip(photos, kinds, strict=True):
        if answers.get(kind) == "open":
            photo = replace(photo, fruit=photo.fruit or None, complete=False)
        if answers.get(kind) == "empty":
            assumed_empty.append(replace(photo, fruit=(), complete=True))
            continue
        settled.append(photo)
        if kind is not None and not photo.complete:
            reasons[_WHY_OPEN[kind]] += 1
    # Of two files of one picture the first counts, and that must be the one with labels.
    settled += assumed_empty
    plan = ImportPlan(
        incoming.files,
        skip,
        list(meanings.classes.values()),
        meanings.flags,
        choices.made(),
        ignored,
        sum(photo.complete for photo in settled),
        dict(reasons),
        meanings.levels,
    )
    return plan, settled


def _what_is(meaning: Meaning) -> OpenQuestion:
    targets = [IGNORE, NO_LEVEL, "LEVEL"]
    likeliest_first = targets if NOT_FRUIT.search(words_of(meaning.name)) else targets[::-1]
    text = f"What is '{meaning.name}'? {meaning.doubt[:1].upper()}{meaning.doubt[1:]}."
    return OpenQuestion(text, [map_flag(meaning.name, target) for target in likeliest_first])


def _fruit_in(photos: list[IncomingPhoto]) -> int:
    return sum(len(photo.fruit or ()) for photo in photos)


def _kinds(photos: list[IncomingPhoto], incoming: Incoming) -> Iterator[str | None]:
    """Which of the completeness choices each photo falls under. None for a crop.

    An empty list counts only where boxes were drawn elsewhere: in its own file, if that covers
    other photos too, since a test set is often published with its boxes withheld.
    """
    boxed = {photo.label_file for photo in photos if photo.fruit and not photo.crop}
    covered = Counter(photo.label_file for photo in photos)
    is_export = any(photo.fruit[0].stamp for photo in photos if photo.fruit)
    for photo in photos:
        file = photo.label_file
        if photo.crop:
            yield None
        elif not photo.complete:
            yield "" if file or photo.fruit else UNLABELLED
        elif file in boxed or file in incoming.vouched:
            yield LABELLED
        else:
            yield LABELLED if boxed and (covered[file] == 1 or is_export) else BOXLESS


def _ask_about(
    counts: Counter[str | None], unread: list[str], choices: Choices
) -> dict[str | None, str | None]:
    """Leaving a photo open stores nothing wrong, so none of these holds an import up."""
    caution = f" Mind that {unread[0]} was not read." if unread else ""
    asked = {
        LABELLED: (
            f"Photos with labels: {counts[LABELLED]:,}. Is every fruit in them boxed?",
            {"complete": "Yes, so mark them complete", "open": _OPEN},
        ),
        BOXLESS: (
            f"Photos whose labels hold no box at all: {counts[BOXLESS]:,}. Are they empty?",
            _EMPTY,
        ),
        UNLABELLED: (
            f"Photos with no label file: {counts[UNLABELLED]:,}.{caution} Are they empty?",
            _EMPTY,
        ),
    }
    return {
        topic: choices.choose(topic, question, options, next(iter(options)))
        for topic, (question, options) in asked.items()
        if counts[topic]
    }
