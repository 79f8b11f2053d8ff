"""The current value of one attribute of one fruit, derived from its label entries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from punnet.core.schema import CANT_TELL


@dataclass(frozen=True, slots=True)
class Entry:
    """An answer, made in sight of the entries in `seen`, or the undoing of an earlier entry.

    An answer with no `level` gave one that was since retired. It still supersedes what it saw.
    An `afterthought` was given once its author could know of a dispute, and does not end it.
    """

    id: int
    author: int
    level: str | None
    ruling: bool = False
    seen: Sequence[int] = ()
    undoes: int | None = None
    afterthought: bool = False


@dataclass(frozen=True, slots=True)
class Consensus:
    """`standing` are the entries that still count; `authors` have each given an answer."""

    level: str | None
    disputed: bool
    standing: tuple[int, ...]
    authors: tuple[int, ...]


def derive(entries: Sequence[Entry]) -> Consensus:
    """Combine entries, given oldest first."""
    answers = not_undone(entries)
    combined = _combine(answers)
    if any(entry.afterthought for entry in answers):
        without = _combine([entry for entry in answers if not entry.afterthought])
        if without.disputed:
            standing = tuple(sorted({*without.standing, *combined.standing}))
            return replace(without, standing=standing, authors=combined.authors)
    return combined


def _combine(answers: Sequence[Entry]) -> Consensus:
    latest = {entry.author: entry for entry in answers}
    settled = {seen for entry in answers if entry.ruling for seen in entry.seen}
    corrected = {seen for entry in answers if entry.level != CANT_TELL for seen in entry.seen}
    # Only a ruling replaces a ruling: a plain correction of one opens a dispute instead.
    standing = [
        entry
        for entry in latest.values()
        if entry.id not in settled and (entry.ruling or entry.id not in corrected)
    ]
    if standing and all(entry.level is None for entry in standing):
        return Consensus(None, False, (), ())  # so that everybody is asked again
    standing = [entry for entry in standing if entry.level is not None]
    levels = {entry.level for entry in standing} - {CANT_TELL}
    return Consensus(
        level=next(iter(levels)) if len(levels) == 1 else None,
        disputed=len(levels) > 1,
        standing=tuple(sorted(entry.id for entry in standing)),
        authors=tuple(sorted(latest)),
    )


def not_undone(entries: Sequence[Entry]) -> list[Entry]:
    """The answers among entries, given oldest first, that have not been taken back."""
    undone: set[int] = set()
    for entry in reversed(entries):
        if entry.undoes is not None and entry.id not in undone:
            undone.add(entry.undoes)
    return [entry for entry in entries if entry.undoes is None and entry.id not in undone]
