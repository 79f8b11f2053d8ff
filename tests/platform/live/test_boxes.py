from dataclasses import replace

import numpy as np
from sqlalchemy import select

from punnet.core.boxes import iou
from punnet.core.edits import AddFruit, SetComplete
from punnet.db.tables import revisions
from tests.ball_project import BALLS, ball_project, predict
from tests.projects import save


def answer(project, photo, key, box, state="confirmed"):
    mask = box.mask if state == "confirmed" else None
    change = AddFruit(fruit=key, photo=photo, xyxy=box.xyxy, mask=mask, suggested=True, state=state)
    save(project, "Ana", change)


def test_one_box_finds_the_rest_here_and_in_the_next_photo(tmp_path):
    splits = ("train", "train", "test", None)
    project = ball_project(tmp_path, splits, sam=True, settings="[learning]\nlive = true")

    def suggested(photo):
        found = project.worksheets.suggest("Ana", photo).photo.suggestions
        return sorted(found, key=lambda one: one.xyxy[1])

    def fit(found, balls):
        assert len(found) == len(balls)
        return iou([one.xyxy for one in found], balls).diagonal().min()

    save(project, "Ana", AddFruit(fruit="held out", photo=3, xyxy=BALLS[0]))
    assert suggested(1) == []

    save(project, "Ana", AddFruit(fruit="first", photo=1, xyxy=BALLS[0]))
    second, third = suggested(1)
    assert fit([second, third], BALLS[1:]) > 0.95
    assert iou(second.mask.xyxy, BALLS[1]) > 0.95
    assert (second.prediction, second.grades) == (None, {"occlusion": "0"})
    assert fit(suggested(2), BALLS) > 0.95
    assert suggested(3) == suggested(4) == []

    answer(project, 1, "second", second)
    assert project.worksheets.read("Ana", 1).photo.suggestions == [third]
    assert project.worksheets.read("Ana", 1).suggested_grades == {3: {"occlusion": "0"}}
    with project.space.db.read() as db:
        sources = select(revisions.c.source).where(revisions.c.fruit_id == 3)
        assert set(db.scalars(sources)) == {"accepted"}
    project.live.refresh()
    assert list(project.live.advice("occlusion").suggestions) == [3]
    answer(project, 1, "third", third, "rejected")
    assert suggested(1) == []

    # A detector's loose boxes are tightened, and keep what it said of them.
    predict(project, 2, np.add(BALLS, (-12, -9, 6, 12)).tolist())
    tightened = suggested(2)
    assert fit(tightened, BALLS) > 0.95
    assert [one.prediction for one in tightened] == [1, 2, 3]
    assert tightened[0].grades == {"occlusion": "0", "ripeness": "ripe"}

    project.change_settings({"team.second_opinions": 1})
    assert suggested(2)[0] == replace(tightened[0], grades={"ripeness": "ripe"})
    assert project.worksheets.read("Ana", 1).suggested_grades == {}
    save(project, "Ana", SetComplete(photo=2))
    assert suggested(2) == []
