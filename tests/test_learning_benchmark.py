import numpy as np

from benchmarks.learning.replay import Fruit, grid_actions, pages, wrong_runs
from punnet.decision.selection import at_random, by_doubt
from punnet.models.features.describer import FRUIT_WIDTH


def test_a_run_ends_with_its_row_or_its_correction():
    assert wrong_runs(list("abbcaaaaabbb" + "bba"), "a") == [2, 1, 3, 2]


def test_with_no_model_every_crop_needs_a_grade():
    pool = Fruit(np.zeros((13, FRUIT_WIDTH), np.float32), np.array(["a"] * 13), ("a", "b"))
    # A drag and a key for the first row, a key for the thirteenth crop, and one to confirm.
    assert grid_actions(pool, at_random, 0) == (2 + 1 + 1, 2 + 2 + 1)


def test_a_page_is_never_graded_by_a_model_that_saw_it():
    features = np.random.default_rng(0).standard_normal((50, FRUIT_WIDTH), np.float32)
    shown = list(pages(Fruit(features, np.array(["a", "b"] * 25), ("a", "b")), by_doubt, 20, 0))
    assert [grader and grader.label_count for _, grader in shown] == [None, 20, 40]
    assert sorted(np.concatenate([page for page, _ in shown])) == list(range(50))
