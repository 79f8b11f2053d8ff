import math

import pytest

from benchmarks.hour.annotator import Annotator
from benchmarks.hour.curves import minutes_to_reach
from tests.projects import scene_project


@pytest.mark.parametrize(("quality", "minutes"), [(0.25, 5), (0.7, 20), (0.95, math.inf)])
def test_the_time_to_reach_a_quality_is_read_off_the_curve(quality, minutes):
    assert minutes_to_reach({10: 0.5, 30: 0.9, 40: 0.6}, quality) == pytest.approx(minutes)


def test_only_what_was_paid_for_in_time_counts(tmp_path):
    truth = scene_project(tmp_path / "known", 1, graded=("occlusion", "ripeness")).labels().photos
    project = scene_project(tmp_path / "new", 1, boxed=False)
    annotator = Annotator(project, truth, [0.3], seed=0)
    annotator.work(Annotator.draw_and_key)
    (photo,) = annotator.stages[0.3].photos
    # In 18 s: a box, two grades, and a second box with none.
    assert [len(one.grades) for one in photo.fruit] == [2, 0]
    assert not photo.complete
