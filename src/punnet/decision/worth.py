"""What a second of a person's time gains, for each kind of labelling.

A model's errors are taken to fall as a power of its number of labels. How many it makes now is
read from how often people have lately had to correct it, which also says what a label costs.
"""

from dataclasses import dataclass
from typing import Literal

# Seconds that each action takes. These are assumed, not measured.
DRAW = 7.0  # draw or refit a box
CLICK = 2.0  # click a fruit for SAM
VERDICT = 1.5  # accept, reject or grade
LOOK = 0.5  # look at one crop of a page
CHECK = 3.0  # check a photo for missed fruit

# Ten times the labels remove about a third of a detector's errors, and a fifth of a grader's.
_BOX_POWER = 0.2
_GRADE_POWER = 0.1
# The first photo of a kind takes the detector from finding few of its fruit to finding most.
_FIRST_PHOTO_GAIN = 0.3
# Labelling pays while ten minutes of it should spare one error in 200 fruit.
_LEAST_GAIN_A_SECOND = 0.005 / 600
# Until people have answered a few suggestions, it is as if they had seen these.
_PRIOR_ANSWERS, _PRIOR_ERRORS = 4, 1
# So many answered suggestions show whether pages are quicker, and whether labels no longer pay.
_ENOUGH_FOR_PAGES, _ENOUGH_TO_STOP = 8, 50
_HORIZON_SECONDS = 60

Way = Literal["editor", "verify", "grade", "grid"]


@dataclass(frozen=True, slots=True)
class BoxRecord:
    """In some complete `photos`: suggestions accepted and rejected, and fruit added by hand."""

    photos: int = 0
    right: int = 0
    wrong: int = 0
    missed: int = 0

    @property
    def fruit(self) -> int:
        return self.right + self.missed


@dataclass(frozen=True, slots=True)
class GradeRecord:
    """Suggested grades that were accepted and corrected. `flips` of those changed a decision."""

    right: int = 0
    wrong: int = 0
    flips: int = 0


@dataclass(frozen=True, slots=True)
class Worth:
    """The quicker `way` to do some work, and the errors for each fruit that a second spares.

    It `pays` unless enough suggestions have been answered to show that the gain is slight.
    """

    way: Way
    gain: float
    pays: bool = True


def of_boxing(record: BoxRecord, taught: int) -> Worth:
    """More photos like those of the `record`, for a detector that has `taught` fruit."""
    suggested, answers = record.right + record.wrong, record.fruit + record.wrong
    slips = (record.wrong + record.missed) / 2
    errors = (slips + _PRIOR_ERRORS) / (record.right + slips + _PRIOR_ANSWERS)  # 1 - F1
    one_by_one, by_page = VERDICT * suggested, LOOK * suggested + VERDICT * record.wrong
    paged = suggested >= _ENOUGH_FOR_PAGES and by_page < one_by_one
    spent = (by_page if paged else one_by_one) + CLICK * record.missed + CHECK * record.photos
    seconds = (spent + CLICK) / (record.fruit + 1)
    gain = _gain(errors, _BOX_POWER, taught, seconds)
    return Worth("verify" if paged else "editor", gain, _pays(gain, answers))


def of_new_kind(share: float, fruit_a_photo: float) -> Worth:
    """One photo of a kind that makes up `share` of the pool, and has no labels."""
    return Worth("editor", share * _FIRST_PHOTO_GAIN / (CLICK * fruit_a_photo + CHECK))


def of_grading(record: GradeRecord, taught: int) -> Worth:
    """More grades for a grader that has `taught`. An error that flips no decision counts half."""
    answers = record.right + record.wrong
    errors = ((record.wrong + record.flips) / 2 + _PRIOR_ERRORS) / (answers + _PRIOR_ANSWERS)
    by_page = LOOK + VERDICT * record.wrong / max(1, answers)
    paged = answers >= _ENOUGH_FOR_PAGES and by_page < VERDICT
    gain = _gain(errors, _GRADE_POWER, taught, by_page if paged else VERDICT)
    return Worth("grid" if paged else "grade", gain, _pays(gain, answers))


def _gain(errors: float, power: float, labels: int, seconds_a_label: float) -> float:
    growth = 1 + _HORIZON_SECONDS / seconds_a_label / (labels + 1)
    return float(errors * (1 - growth**-power) / _HORIZON_SECONDS)


def _pays(gain: float, answers: int) -> bool:
    return gain >= _LEAST_GAIN_A_SECOND or answers < _ENOUGH_TO_STOP
