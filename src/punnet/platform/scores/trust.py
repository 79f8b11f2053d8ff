"""The sentences with which a result says how far it can be trusted."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from punnet.core.review_reasons import UNFAMILIAR
from punnet.core.scored import Trust
from punnet.core.words import counted
from punnet.decision.harvest.gate import TOO_SMALL
from punnet.platform.scores.pick_list import PickList

_NEARLY_ALL = 0.9
# Of fewer fruit, nearly all may be small by chance.
_ENOUGH_FRUIT = 10
# Every site has a few odd photos, which are no reason to doubt the rest.
_A_FEW = 0.1

# The fields that a photo's record needs. `unfamiliar` is -1 where that can't be told.
TRUST_FIELDS = [("zoom", "f8"), ("unfamiliar", "i1"), ("checked", "?")]


def nearly_all_too_small(total: Mapping[str, int]) -> bool:
    return total["fruit"] >= _ENOUGH_FRUIT and total[TOO_SMALL] >= _NEARLY_ALL * total["fruit"]


@dataclass(slots=True)
class TrustTally:
    """Counts of photos. The `empty` and the `unchecked` are among the `unfamiliar`."""

    photos: int = 0
    unfamiliar: int = 0
    empty: int = 0
    unchecked: int = 0
    zooms: dict[float, int] = field(default_factory=dict)

    def add(self, records: NDArray[np.void]) -> None:
        """Each record has TRUST_FIELDS, and the photo's `rows` in the table."""
        strange = records[records["unfamiliar"] == 1]
        self.photos += len(records)
        self.unfamiliar += len(strange)
        self.empty += int((strange["rows"] == 0).sum())
        self.unchecked += int((~strange["checked"]).sum())
        for zoom, photos in zip(*np.unique(records["zoom"], return_counts=True), strict=True):
            self.zooms[float(zoom)] = self.zooms.get(float(zoom), 0) + int(photos)

    def sentences(self, total: Mapping[str, int], min_scale: float) -> list[str]:
        """The gravest first, and none if all is as usual. `total` has the fruit and reasons."""
        said = [self._unfamiliar(total[UNFAMILIAR])] if self.unfamiliar else []
        small, fruit = total[TOO_SMALL], total["fruit"]
        if nearly_all_too_small(total):
            said.append(
                f"The size rule alone skips {small:,} of {fruit:,} fruit: each is under"
                f" {100 * min_scale:.2g}% of its photo. Checking a named site sets its own limit."
            )
        for zoom, photos in sorted(self.zooms.items()):
            if zoom != 1:
                how = "smaller" if zoom > 1 else "larger"
                said.append(
                    f"The fruit look {how} than in training, so {counted(photos, 'photo')}"
                    f" {'was' if photos == 1 else 'were'} scored at {zoom:g}× zoom."
                )
        return said

    def _unfamiliar(self, skipped: int) -> str:
        one = self.unfamiliar == 1
        which = (
            f"{self.unfamiliar:,} of {self.photos:,} photos" if self.photos > 1 else "This photo"
        )
        words = f"{which} {'is' if one else 'are'} unlike what the models learnt from."
        if self.empty:
            words += f" No fruit was found in {'it' if one else f'{self.empty:,} of them'}."
        if not self.unchecked:
            return f"{words} People have checked this site: go by what the check found."
        words += " Fruit there may be missed or graded wrongly"
        if skipped:
            words += f", so {skipped:,} {'is' if skipped == 1 else 'are'} skipped as unfamiliar"
        if self.unfamiliar <= _A_FEW * self.photos:
            return f"{words}. The other photos are as usual."
        return f"{words}. Check this site first."


def of_one_photo(trust: Trust, decided: PickList, min_scale: float) -> list[str]:
    strange, fruit = int(bool(trust.unfamiliar)), decided.fruit
    tally = TrustTally(1, strange, int(not fruit), int(not decided.checked), {trust.zoom: 1})
    total = Counter(reason for one in fruit for reason in one.reasons)
    return tally.sentences(total + Counter(fruit=len(fruit)), min_scale)
