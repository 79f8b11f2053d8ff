"""Checking a run: people label a few of its photos, and it gets figures with intervals."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection

from punnet.core.boxes import Box, match
from punnet.core.errors import PunnetError
from punnet.core.labelled import HELD_OUT
from punnet.core.minimums import CHECK_PHOTOS, DETECTOR_FRUIT
from punnet.core.schema import RIPENESS
from punnet.core.words import counted, of_100
from punnet.db.checks import drawn_photos, found_by_level, learnt_from, next_to_draw, predicted_by
from punnet.db.datasets import current_labels
from punnet.db.predictions import Guess, likeliest, stored_guesses
from punnet.db.scorings import has_walks
from punnet.db.sites import DEFAULT_SITE_ID, move_photos, sites_of_run
from punnet.db.sql import among
from punnet.db.tables import photos
from punnet.decision.estimates import CONFIDENCE, Estimate, Proportion, corrected_count, share_of
from punnet.platform.modelling.runs import is_current
from punnet.platform.photos.fruit_sizes import settle_size_limit
from punnet.platform.scores.check_draw import draw
from punnet.platform.scores.listing import stored_run
from punnet.platform.workspace import Workspace, cache

FRUIT = "fruit"
# With fewer of the boxed fruit graded, nothing is said of the levels.
_GRADED = 0.8
_FRAME_BY_FRAME = (
    "Here a fruit counts in every frame that shows it, so go by the shares: the run's own totals"
    " count it once."
)


@dataclass(frozen=True, slots=True)
class CheckedCounts:
    """A whole run's figures from `photos` labelled ones, with 90% intervals.

    `counts` has "fruit" and, where those photos are graded, "ripeness_" and each level's id.
    """

    photos: int
    precision: Proportion | None
    recall: Proportion | None
    counts: dict[str, Estimate]
    words: str


@dataclass(frozen=True, slots=True)
class DrawnPhoto:
    """An `unaided` one is held out, and so shows no suggestions.

    A `model_labelled` one is not `complete` here until a person has marked it so too.
    """

    id: int
    name: str
    complete: bool
    unaided: bool
    model_labelled: bool


@dataclass(frozen=True, slots=True)
class Check:
    """It has no `photos` until it is begun, and no `figures` until they are complete.

    `named` says whether all the run is of that `site`, which is not the default. `more` photos can
    be drawn. It is `outdated` once other models are in use, and `teaches` if Adapt has enough.
    """

    run: int
    site: str | None
    named: bool
    photos: list[DrawnPhoto]
    figures: CheckedCounts | None
    more: bool
    outdated: bool
    teaches: bool


class Compared(NamedTuple):
    """One photo's counts by the models and by people, and how many boxes they agree on."""

    found: Counter[str]
    true: Counter[str]
    matched: int


class Checks:
    """Where `run` is None the newest is meant."""

    def __init__(self, space: Workspace) -> None:
        self._space = space

    def begin(
        self, run: int | None = None, site: str | None = None, *, more: bool = False
    ) -> Check:
        """Draw the photos to label, unless that was done and no `more` are asked for.

        `site` first moves all the run's photos to the site of that name.
        """
        scored = stored_run(self._space, run)
        if scored.of_crops:
            raise PunnetError(f"Run {scored.id} graded crops. A check is for whole photos.")
        with self._space.db.write() as db:
            move_photos(db, predicted_by(db, scored.id), site)
            begun, several = bool(drawn_photos(db, scored.id)), sites_of_run(db, scored.id)[1:]
        if several:
            raise PunnetError(
                f"Run {scored.id} has photos of several sites, and a check is for one. Score one"
                " site's photos by themselves, or name the site that all these are from."
            )
        settle_size_limit(self._space)  # The photos may have been labelled before they were moved.
        if more or not begun:
            draw(self._space, scored.id, CHECK_PHOTOS)
        return self.get(scored.id)

    def get(self, run: int | None = None) -> Check:
        scored = stored_run(self._space, run)
        with self._space.db.read() as db:
            rows, more = drawn_photos(db, scored.id), bool(next_to_draw(db, scored.id, 1))
            sites = sites_of_run(db, scored.id)
            teaching = [row.id for row in rows if row.complete and row.split == "train"]
            labelled = current_labels(db, {}, among(photos.c.id, teaching))
        drawn = [
            DrawnPhoto(
                row.id,
                row.name,
                complete=row.checked,
                unaided=row.split in HELD_OUT,
                model_labelled=row.complete and not row.checked,
            )
            for row in rows
        ]
        teaches = sum(len(one.fruit) for one in labelled) >= DETECTOR_FRUIT
        named = len(sites) == 1 and sites != [DEFAULT_SITE_ID]
        figures = checked_counts(self._space, scored.id)
        outdated = not is_current(self._space, scored.id)
        return Check(scored.id, scored.site, named, drawn, figures, more, outdated, teaches)


def checked_counts(space: Workspace, run: int) -> CheckedCounts | None:
    """None until the first photos that were drawn are complete. Later ones count in their order."""
    settings = space.settings
    with space.db.read() as db:
        drawn = drawn_photos(db, run)
        done = list(takewhile(lambda row: row.checked, drawn))
        if not done or len(done) < min(len(drawn), CHECK_PHOTOS):
            return None
        by = predicted_by(db, run)

        def compare(where: ColumnElement[bool]) -> list[Compared]:
            labelled = current_labels(db, settings.attributes, where)
            keys = [(one.photo_id, by[one.photo_id]) for one in labelled]
            guesses = stored_guesses(db, keys)
            return [
                compared(guesses[key], [one[1] for one in own.fruit], [one[2] for one in own.fruit])
                for key, own in zip(keys, labelled, strict=True)
            ]

        sample = compare(among(photos.c.id, [row.id for row in done]))
        # What the detector trained on is labelled, so it is counted and not estimated.
        exact = compare(among(photos.c.id, by) & photos.c.id.in_(learnt_from(run)))
        found, walked = _found_in_all(space, db, run, len(by)), has_walks(db, run)
    levels = settings.attributes[RIPENESS].ids if RIPENESS in settings.attributes else ()
    figures = figures_of(
        sample, exact, found, len(by) - len(exact), [f"{RIPENESS}_{one}" for one in levels]
    )
    return replace(figures, words=f"{figures.words} {_FRAME_BY_FRAME}") if walked else figures


def figures_of(
    sample: Sequence[Compared],
    exact: Sequence[Compared],
    found: Mapping[str, int],
    size: int,
    levels: Sequence[str],
) -> CheckedCounts:
    """From a `sample` of `size` photos, which with the `exact` ones hold all that was `found`."""
    boxed = sum(one.true[FRUIT] for one in sample)
    graded = sum(one.true[level] for one in sample for level in levels)
    counts = {}
    for name in (FRUIT, *(levels if graded and graded >= _GRADED * boxed else ())):
        scale = 1 if name == FRUIT else boxed / graded  # The ungraded are shared out.
        x, y = [one.found[name] for one in sample], [one.true[name] * scale for one in sample]
        in_all = found.get(name, 0)
        rest = corrected_count(
            x, y, in_all - sum(one.found[name] for one in exact), size, boxed / len(sample)
        )
        known = sum(one.true[name] for one in exact)
        counts[name] = Estimate(in_all, rest.value + known, rest.low + known, rest.high + known)
    matched = [one.matched for one in sample]
    precision = share_of(matched, [one.found[FRUIT] for one in sample], size)
    recall = share_of(matched, [one.true[FRUIT] for one in sample], size)
    words = _in_words(len(sample), precision, recall, counts[FRUIT])
    return CheckedCounts(len(sample), precision, recall, counts, words)


def compared(
    guesses: Sequence[Guess], boxes: Sequence[Box], grades: Sequence[Mapping[str, str]]
) -> Compared:
    def count(levels: Sequence[Mapping[str, str]]) -> Counter[str]:
        own = Counter(f"{RIPENESS}_{one[RIPENESS]}" for one in levels if RIPENESS in one)
        return own + Counter({FRUIT: len(levels)})

    said = [likeliest(one.probabilities) for one in guesses]
    return Compared(count(said), count(grades), len(match([one.xyxy for one in guesses], boxes)))


def _found_in_all(space: Workspace, db: Connection, run: int, size: int) -> dict[str, int]:
    """Cached, as a season's take seconds to count. A run's predictions never change."""
    name = f"found-{run}-{stored_run(space, run).created}-{size}.json"
    if kept := cache.COUNTS.read(space, name):
        return dict(json.loads(kept))
    by_level = found_by_level(db, run, RIPENESS)
    found = {f"{RIPENESS}_{level}": n for level, n in by_level.items()} | {FRUIT: by_level.total()}
    cache.COUNTS.keep(space, name, json.dumps(found).encode())
    return found


def _in_words(
    size: int, precision: Proportion | None, recall: Proportion | None, fruit: Estimate
) -> str:
    def share(one: Proportion) -> str:
        spread = f" ({of_100(one.low)} to {of_100(one.high)})" if one.low < one.high else ""
        return f"{of_100(one.value)} of 100{spread}"

    about = f"about {fruit.value:,} fruit ({fruit.low:,} to {fruit.high:,})"
    about = about if fruit.low < fruit.high else f"{fruit.value:,} fruit"
    said = [
        f"Checked on {counted(size, 'photo')}: the photos show {about}, where the models count"
        f" {fruit.found:,}.",
        recall and f"They find {share(recall)} of the fruit.",
        precision and f"Of their boxes, {share(precision)} are fruit.",
        fruit.low < fruit.high and f"Such ranges hold the truth {CONFIDENCE:.0%} of the time.",
    ]
    return " ".join(one for one in said if one)
