"""Has live graders grade the fruit of unlabelled photos, for the fast graders to learn from.

A live grader learns far more from a few labels than a small network does. Its grades exist only
inside a cycle, and never become labels.
"""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from punnet.core.errors import BadPhoto
from punnet.core.labelled import Dataset, LabelledPhoto
from punnet.core.minimums import LIVE_GRADES
from punnet.models.features.describer import Features, FruitDescriber
from punnet.scoring.parallel import on_all_cores
from punnet.training.live.grader import fit_live_grader

# From about this many labels on, the fast grader is as good as its teacher.
ENOUGH_LABELS = 600
_MOST_POOL_FRUIT = 1_200
_SURE = 0.6


def grade_pool(
    dataset: Dataset, pool: Sequence[LabelledPhoto], attributes: Iterable[str], site: str | None
) -> list[LabelledPhoto]:
    """Photos of `pool`, whose boxes a model drew, with the grades that the teachers are sure of.

    Only attributes that are short of labels, at `site` if one is given, are graded.
    """
    train = dataset.split("train")
    own = [photo for photo in train if site in (None, photo.site)]
    wanted = [name for name in attributes if LIVE_GRADES <= _count(own, name) < ENOUGH_LABELS]
    pool = _first([photo for photo in pool if photo.fruit], _MOST_POOL_FRUIT)
    if not wanted or not pool:
        return []
    graded = [photo for photo in train if any(_count([photo], name) for name in wanted)]
    graded = [graded[row] for row in np.random.default_rng(0).permutation(len(graded))]
    # The site's own labels come first, and other sites' fill what room is left.
    graded = _first(sorted(graded, key=lambda photo: site not in (None, photo.site)), ENOUGH_LABELS)
    described = _described([*graded, *pool])
    known = [pair for pair in described[: len(graded)] if len(pair[1])]
    unknown = [pair for pair in described[len(graded) :] if len(pair[1])]
    if not known:
        return []
    features = np.vstack([rows for _, rows in known])
    taught = [[dict[str, str]() for _ in photo.fruit] for photo, _ in unknown]
    for name in wanted:
        labels = [fruit.grades.get(name, "") for photo, _ in known for fruit in photo.fruit]
        if (teacher := fit_live_grader(features, labels, dataset.attributes[name].ids)) is None:
            continue
        for grades, (photo, rows) in zip(taught, unknown, strict=True):
            said = teacher.predict(rows)
            levels = said.likeliest
            for row in np.flatnonzero(said.probabilities.max(axis=1) >= _SURE):
                if photo.fruit[row].id is None:  # People's fruit have their own grades, or none.
                    grades[row][name] = levels[row]
    return [
        replace(
            photo,
            fruit=tuple(replace(f, grades=g) for f, g in zip(photo.fruit, grades, strict=True)),
        )
        for (photo, _), grades in zip(unknown, taught, strict=True)
    ]


def _count(photos: Sequence[LabelledPhoto], attribute: str) -> int:
    return sum(attribute in fruit.grades for photo in photos for fruit in photo.fruit)


def _first(photos: Sequence[LabelledPhoto], fruit: int) -> list[LabelledPhoto]:
    """As many as it takes to hold that many fruit."""
    held = np.cumsum([len(photo.fruit) for photo in photos])
    return list(photos[: int(held.searchsorted(fruit)) + 1])


def _described(photos: Sequence[LabelledPhoto]) -> list[tuple[LabelledPhoto, Features]]:
    """Each photo with its fruit's features, or with none if it can't be read."""
    own = threading.local()

    def describe(photo: LabelledPhoto) -> Features:
        if not hasattr(own, "describer"):
            own.describer = FruitDescriber()
        try:
            rows: Features = own.describer.describe(photo, range(len(photo.fruit)))
        except BadPhoto:
            return np.zeros((0, 0), np.float32)
        return rows

    return list(zip(photos, on_all_cores(describe, photos), strict=True))
