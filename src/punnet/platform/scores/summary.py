"""Sums and searches a run's photos by decision, reason, folder and date."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from punnet.core.errors import Problem
from punnet.decision.pick_list import WITHHELD
from punnet.platform.scores.counts import Block, RunCounts
from punnet.platform.scores.trust import TrustTally

Counts = dict[str, int]


@dataclass(frozen=True, slots=True)
class Summary:
    """Each of the counts has `photos` and the columns of `RunCounts`. `left_out` are held out.

    `trust` comes first: it tells of the `unfamiliar` photos, the size rule and unusual `zooms`.
    `warnings` say what keeps it from being whole and current, and `problems` what was not scored.
    """

    trust: list[str]
    unfamiliar: int
    zooms: list[float]
    total: Counts
    by_folder: dict[str, Counts]
    by_day: dict[str, Counts]
    reasons: list[str]
    levels: tuple[str, ...]
    left_out: int
    warnings: list[str]
    problems: list[Problem]


@dataclass(frozen=True, slots=True)
class Totals:
    """It has no `summary` while any photos are `uncounted`."""

    summary: Summary | None
    uncounted: int


@dataclass(frozen=True, slots=True)
class Search:
    """Photos with a fruit that is `having` a decision or reason. None matches anything."""

    having: str | None = None
    folder: str | None = None
    day: str | None = None


def summarise(counted: RunCounts) -> Summary:
    columns = ["photos", *counted.columns]
    sums: dict[str, dict[str, NDArray[np.int64]]] = {"folder": {}, "day": {}}
    tally = TrustTally()
    for block in counted.blocks():
        tally.add(block)
        for key, own in sums.items():
            for name, counts in _sums(block, key):
                own[name] = own.get(name, 0) + counts

    def named(counts: NDArray[np.int64]) -> Counts:
        return dict(zip(columns, counts.tolist(), strict=True))

    total = named(sum(sums["day"].values(), np.zeros(len(columns), np.int64)))
    folders, days = ({name: named(own[name]) for name in sorted(own)} for own in sums.values())
    listing = counted.listing
    left_out, warnings = listing.run.photos - total["photos"], listing.warnings()
    if left_out:
        warnings.append(
            f"Held-out photos, left out so that no model sways their labels: {left_out:,}."
        )
    if total[WITHHELD]:
        warnings.append(
            f"Fruit withheld, and so skipped, until it is judged blind: {total[WITHHELD]:,}."
        )
    about = counted.reasons, counted.levels, left_out, warnings, listing.problems()
    trust = tally.sentences(total, listing.gate.min_scale)
    return Summary(trust, tally.unfamiliar, sorted(tally.zooms), total, folders, days, *about)


def matching(counted: RunCounts, search: Search, start: int = 0) -> Iterator[int]:
    """The positions, from `start` on, of the photos that match and are not held out."""
    if search == Search():
        yield from counted.positions(start)
        return
    if search.having is not None and search.having not in counted.columns:
        return  # a reason that this policy never gives
    for block in counted.blocks(start, held_out=False):
        wanted = np.ones(len(block), bool)
        if search.having is not None:
            wanted &= block["counts"][:, counted.columns.index(search.having)] > 0
        for key, value in (("folder", search.folder), ("day", search.day)):
            if value is not None:
                wanted &= block[key] == value
        yield from block["position"][wanted].tolist()


def _sums(block: Block, key: str) -> Iterator[tuple[str, NDArray[np.int64]]]:
    """The photos and counts of each stretch of neighbours that share `key`."""
    if len(block):
        names = block[key]
        starts = np.flatnonzero(np.r_[True, names[1:] != names[:-1]])
        counts = np.add.reduceat(block["counts"], starts, dtype=np.int64)
        photos = np.diff(starts, append=len(block))
        yield from zip(names[starts].tolist(), np.column_stack([photos, counts]), strict=True)
