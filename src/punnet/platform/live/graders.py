"""Fits the live graders, and asks a strategy which fruit to grade next."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from punnet.core.schema import OCCLUSION
from punnet.core.scored import Grades
from punnet.db.grades import ANSWER_COUNT
from punnet.db.sql import among
from punnet.db.tables import grades
from punnet.decision.harvest.gate import HarvestGate
from punnet.decision.hidden_share import guess_occlusion
from punnet.decision.selection import Candidates, Strategy
from punnet.models.features.describer import has_mask, hidden_shares
from punnet.platform.live.advice import Advice, Suggestion, Suggestions
from punnet.platform.live.features import Described
from punnet.training.live.curve import learning_curve
from punnet.training.live.grader import fit_live_grader

# Enough for several people's grid pages.
_PICKS = 240
# A level less likely than this is not one that the fruit could plausibly flip to.
_PLAUSIBLE = 0.15


class LiveGraders:
    """The described fruit of the train split, with what people have said of them so far."""

    def __init__(self, db: Connection, described: Iterable[Described], gate: HarvestGate) -> None:
        self._gate = gate
        self._described = [one for one in described if one.photo.split == "train"]
        self.ids = [one.id or 0 for own in self._described for one in own.photo.fruit]
        self._features = np.concatenate(
            [own.features for own in self._described] or [np.empty((0, 0), np.float32)]
        )
        self._levels: dict[int, dict[str, str]] = defaultdict(dict)
        self._answered: set[tuple[int, str]] = set()
        answers = select(*grades.c["fruit_id", "attribute", "level"]).where(ANSWER_COUNT > 0)
        for fruit_id, attribute, level in db.execute(
            answers.where(among(grades.c.fruit_id, self.ids))
        ):
            self._answered.add((fruit_id, attribute))
            if level is not None:
                self._levels[fruit_id][attribute] = level

    def advise(self, attribute: str, strategy: Strategy) -> Advice:
        if not self.ids:
            return Advice()
        known, labels = self._labelled(attribute)
        levels = self._gate.settings.attributes[attribute].ids
        grader = fit_live_grader(self._features[known], labels, levels)
        guessed = grader.predict(self._features) if grader else None
        todo = [row for row, one in enumerate(self.ids) if (one, attribute) not in self._answered]
        candidates = Candidates(
            self._features[todo],
            self._features[known],
            guessed.probabilities[todo] if guessed else None,
            self._could_flip(attribute, guessed)[todo] if guessed and todo else None,
        )
        picks = {self.ids[todo[pick.index]]: pick.why for pick in strategy(candidates, _PICKS, 0)}
        return Advice(
            Suggestions(self.ids, guessed) if guessed else self._outlined(attribute), picks
        )

    def learning_curve(self, attribute: str) -> list[tuple[int, float]]:
        known, labels = self._labelled(attribute)
        if not known:
            return []
        groups = [own.photo.group for own in self._described for _ in own.photo.fruit]
        levels = self._gate.settings.attributes[attribute].ids
        return learning_curve(self._features[known], labels, [groups[r] for r in known], levels, 0)

    def _outlined(self, attribute: str) -> Mapping[int, Suggestion]:
        """Until there is a grader, an outline tells roughly how much of its fruit is hidden."""
        if attribute != OCCLUSION:
            return {}
        masked, occlusion = has_mask(self._features), self._gate.settings.attributes[attribute]
        guessed = guess_occlusion(hidden_shares(self._features)[masked], occlusion)
        return Suggestions(list(compress(self.ids, masked)), guessed) if guessed else {}

    def _labelled(self, attribute: str) -> tuple[list[int], list[str]]:
        rows = [row for row, one in enumerate(self.ids) if attribute in self._levels[one]]
        return rows, [self._levels[self.ids[row]][attribute] for row in rows]

    def _could_flip(self, attribute: str, guessed: Grades) -> NDArray[np.bool_]:
        """(N,) whether the gate's decision differs between a fruit's two likeliest levels."""
        top_two = np.argsort(-guessed.probabilities, axis=1)[:, :2]
        runner_up = np.take_along_axis(guessed.probabilities, top_two, axis=1)[:, 1]
        options = iter(np.asarray(guessed.levels)[top_two].tolist())
        flips: list[bool] = []
        for photo in (own.photo for own in self._described):
            known = [self._levels[one.id or 0] for one in photo.fruit]
            boxes, pairs = [one.xyxy for one in photo.fruit], [next(options) for _ in known]
            first, second = (
                self._gate.judge(
                    boxes,
                    [own | {attribute: pair[rank]} for own, pair in zip(known, pairs, strict=True)],
                    photo.width,
                    photo.height,
                )
                for rank in (0, 1)
            )
            flips += [
                a.could_harvest != b.could_harvest for a, b in zip(first, second, strict=True)
            ]
        return np.asarray((runner_up >= _PLAUSIBLE) & flips)
