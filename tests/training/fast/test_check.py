"""The check that lets a fast form in, on models whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from punnet.core.labelled import LabelledFruit, LabelledPhoto
from punnet.core.settings.gate import Policy
from punnet.decision.harvest.gate import HarvestGate
from punnet.training.fast.check import Comparison, compare, run_pass
from punnet.training.fast.small import sure_from
from tests.exact_models import cell_detector, colour_grader, fixed_detector, with_shortcuts
from tests.training.evaluation.test_evaluation import LEVELS, SETTINGS

GATE = HarvestGate(SETTINGS, Policy(max_occlusion="0", max_overlap=1))


def test_lost_fruit_wrong_shortcuts_and_unsafe_acceptances_are_counted(tmp_path):
    image = Image.new("RGB", (256, 32))
    cells = [(32 * cell, 0, 32 * cell + 32, 32) for cell in range(4)]
    for box, colour in zip(cells, ("red", "red", "lime", "blue"), strict=True):
        image.paste(colour, box)
    image.save(tmp_path / "a.png")
    fruit = tuple(LabelledFruit(b, {"occlusion": g}) for b, g in zip(cells, "0022", strict=True))
    photos = [LabelledPhoto(tmp_path / "a.png", "a", 256, 32, fruit, complete=True)]
    sound = {
        "detector": fixed_detector(tmp_path / "all", [[*box, 0.9] for box in cells], 256),
        "occlusion": colour_grader(tmp_path / "rgb", "occlusion", LEVELS),
    }
    full = run_pass(sound, photos, GATE)

    def against(**changed):
        return compare(run_pass(sound | changed, photos, GATE), full)

    assert against() == Comparison(ap=0, f1=0, macro_f1={"occlusion": 0}, more_unsafe=0)
    swapped = against(occlusion=colour_grader(tmp_path / "grb", "occlusion", LEVELS, (1, 0, 2)))
    assert swapped.more_unsafe == 1
    blind = against(detector=cell_detector(tmp_path / "red", 0, 256))
    assert (blind.ap, blind.f1) == pytest.approx((-0.5, -1 / 3), abs=0.01)
    rows = [[*box, 0.9, 0, 0, hidden] for box, hidden in zip(cells, (1, 0, 0, 0), strict=True)]
    hasty = with_shortcuts(fixed_detector(tmp_path / "hasty", rows, 256), occlusion=(LEVELS, "2"))
    # The levels' F1s were 1, 0 and 2/3. One clear fruit is now severe, which gives 2/3, 0 and 1/2.
    assert against(detector=hasty).macro_f1 == {"occlusion": pytest.approx(-1 / 6)}


@pytest.mark.parametrize(
    ("changed", "holds"),
    [
        ({}, True),
        ({"ap": -0.011}, False),
        ({"f1": -0.021}, False),
        ({"macro_f1": {"occlusion": 0.1, "ripeness": -0.011}}, False),
        ({"more_unsafe": 1}, False),
    ],
)
def test_no_gain_makes_up_for_a_loss(changed, holds):
    assert replace(Comparison(-0.01, -0.02, {"ripeness": -0.01}, 0), **changed).holds is holds


@pytest.mark.parametrize(
    ("wrong", "bar"), [([], 0.6), ([0.99], 0.6), ([0.75, 0.82], 0.8), ([1, 1], None)]
)
def test_a_shortcut_may_differ_from_its_grader_on_one_fruit_in_200(wrong, bar):
    sure = np.array([*wrong, *[0.9] * (200 - len(wrong))])
    graded = np.eye(2)[[1] * len(wrong) + [0] * (200 - len(wrong))]
    found = sure_from(("a", "b"), ["a"], np.column_stack([sure, 1 - sure]), graded)
    assert found == ({"a": bar} if bar else {})
