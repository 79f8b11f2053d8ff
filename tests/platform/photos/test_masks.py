import time

import pytest

from punnet.core.boxes import iou
from punnet.core.edits import AddFruit, SetBox
from punnet.core.errors import PunnetError
from punnet.core.masks import Bitmap, Polygons
from punnet.platform.jobs.tasks import MaskTask
from tests.ball_project import BALLS, ball_project
from tests.projects import save


def wait_for(project, photo, state):
    deadline = time.monotonic() + 180
    while project.masks.status(photo).state != state:
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.slow
def test_batch_masks_wait_resume_lapse_and_spare_labels(tmp_path):
    project = ball_project(tmp_path, ("train", "train"), sam=True)
    own = Polygons(polygons=[[400, 120, 540, 120, 470, 260]])
    added = save(
        project,
        "Ana",
        AddFruit(fruit="bare", photo=1, xyxy=BALLS[0]),
        AddFruit(fruit="outlined", photo=1, xyxy=BALLS[1], mask=own),
        AddFruit(fruit="leaf", photo=1, xyxy=BALLS[2], state="rejected"),
        AddFruit(fruit="other", photo=2, xyxy=BALLS[2]),
    )
    project.masks.prepare("Ana", [1, 2])
    wait_for(project, 2, "ready")
    assert project.masks.status(1).state == "ready"

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        project.masks.suggest_all(interrupt)
    assert project.jobs.run(MaskTask()) == {"masks": 1}
    assert project.masks.suggest_all() == 0
    assert [list(project.masks.suggested(photo)) for photo in (1, 2)] == [[1], [4]]
    assert [one.mask for one in project.labels().photos[0].fruit] == [None, own]

    save(project, "Ana", SetBox(fruit="bare", value=BALLS[2], parent=added))
    assert project.masks.suggested(1) == {}
    assert project.masks.suggest(1) == 1
    assert iou(Bitmap(**project.masks.suggested(1)[1]).xyxy, BALLS[2]) > 0.93
    project.masks.dismiss(1)
    assert project.masks.suggested(1) == {}


def test_missing_weights_are_explained(tmp_path):
    project = ball_project(tmp_path, ("train",))
    project.masks.prepare("Ana", [1])
    wait_for(project, 1, "unavailable")
    assert "Set `model` under" in project.masks.status(1).message
    with pytest.raises(PunnetError, match="Set `model` under"):
        project.masks.segment(1, box=BALLS[0])
