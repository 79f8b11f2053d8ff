import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn.metrics import f1_score

from punnet.training.evaluation.metrics import Matches, average_precision, macro_f1


def crowded_photos(seed, photos=12):
    """Fruit found none, one or two times each, loosely, among boxes around nothing."""
    random = np.random.default_rng(seed)

    def boxes(count):
        corner = random.uniform(0, 80, (count, 2))
        return np.hstack([corner, corner + random.uniform(20, 40, (count, 2))])

    truth = [boxes(random.integers(0, 9)) for _ in range(photos)]
    seen = [np.repeat(known, random.integers(0, 3, len(known)), axis=0) for known in truth]
    found = [np.vstack([b + random.normal(0, 2, b.shape), boxes(random.integers(3))]) for b in seen]
    return found, [random.uniform(size=len(b)) for b in found], truth


def coco(photos, confidence=None):
    annotations = []
    for photo, boxes in enumerate(photos):
        for row, (x1, y1, x2, y2) in enumerate(boxes):
            annotation = {"id": len(annotations) + 1, "image_id": photo, "category_id": 1}
            annotation |= {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": 1, "iscrowd": 0}
            annotations.append(annotation | {"score": confidence and confidence[photo][row]})
    dataset = COCO()
    dataset.dataset = {
        "images": [{"id": photo} for photo in range(len(photos))],
        "categories": [{"id": 1}],
        "annotations": annotations,
    }
    dataset.createIndex()
    return dataset


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_is_that_of_pycocotools(seed):
    found, confidence, truth = crowded_photos(seed)
    reference = COCOeval(coco(truth), coco(found, confidence), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    expected = reference.stats[1], reference.stats[0]
    assert average_precision(found, confidence, truth) == pytest.approx(expected, abs=1e-9)


def test_weighing_photos_is_the_same_as_repeating_them():
    columns = crowded_photos(7)
    weights = np.random.default_rng(0).integers(0, 4, (5, 12))
    weighed = Matches.of(*columns).average_precision(weights.astype(float))
    for copies, ap in zip(weights, weighed, strict=True):
        repeated = [[column[i] for i in np.repeat(np.arange(12), copies)] for column in columns]
        assert (ap[0], ap.mean()) == pytest.approx(average_precision(*repeated))


def test_finding_nothing_scores_zero_and_having_nothing_to_find_has_no_score():
    assert average_precision([[]], [[]], [[(0, 0, 9, 9)]]) == (0, 0)
    assert np.isnan(average_precision([[(0, 0, 9, 9)]], [[0.5]], [[]])).all()


@pytest.mark.parametrize(
    ("true", "predicted"),
    [([0, 1, 2, 2, 1], [0, 2, 2, 2, 1]), ([0, 0, 2], [0, 3, 2]), (["a", "bb"], ["a", "a"])],
)
def test_macro_f1_is_that_of_scikit_learn(true, predicted):
    assert macro_f1(true, predicted) == pytest.approx(f1_score(true, predicted, average="macro"))
