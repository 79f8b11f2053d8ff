import io

import numpy as np
import pytest
from PIL import Image

from punnet import PunnetError
from punnet.core.edits import AddFruit, Grade, SetComplete, SetState, Settle
from punnet.platform.jobs.tasks import SuspectTask
from tests.exact_models import fixed_detector
from tests.projects import save, scene_project


def causes(project):
    table = project.review.table()
    return set(zip(table.fruit_id, table.subject, strict=True))


def test_a_flipped_grade_is_queued_with_its_aids_unless_held_out(trained_project):
    project, labels = trained_project, trained_project.labels()
    flipped, held_out = (
        next(one for p in labels.split(s) for one in p.fruit if one.grades["ripeness"] == "unripe")
        for s in ("train", "test")
    )
    for one in flipped, held_out:
        save(project, "generator", Grade(fruit=one.id, attribute="ripeness", level="ripe"))
    project.review.find_suspects()
    assert {one for one, subject in causes(project) if subject == "ripeness"} >= {flipped.id}
    assert held_out.id not in dict(causes(project))

    aids = project.review.aids
    while not (alike := aids.lookalikes("R", flipped.id, "ripeness")).complete:
        pass
    assert alike.fruit[0].level == "unripe"
    assert sum(aids.probabilities("R", flipped.id)["ripeness"].values()) == pytest.approx(
        1, abs=0.02
    )
    heat = np.array(Image.open(io.BytesIO(aids.heat_map("R", flipped.id, "ripeness"))))
    assert heat.shape == (224, 224, 3)
    with pytest.raises(PunnetError, match="held out"):
        aids.heat_map("R", held_out.id, "ripeness")

    seen = [
        answer.id
        for item in project.review.take("R", 200)
        for answer in item.answers
        if item.fruit.id == flipped.id
    ]
    upheld = Grade(fruit=flipped.id, attribute="ripeness", level="ripe", seen=seen)
    save(project, "R", upheld, ruling=True)
    project.review.find_suspects()
    assert (flipped.id, "ripeness") not in causes(project)


def test_missed_and_misplaced_boxes_are_queued_once_and_stay_settled(tmp_path):
    project = scene_project(tmp_path, 1, boxed=False)
    found = [[x, 10, x + 10, 20, 0.9] for x in (0, 20, 40)]
    project.models.add(fixed_detector(tmp_path / "detector", found), None, None, "chosen", "")
    right = AddFruit(fruit="right", photo=1, xyxy=(0, 100, 100, 200))
    astray = AddFruit(fruit="astray", photo=1, xyxy=(240, 100, 340, 200))
    save(project, "A", right, astray)
    assert project.review.find_suspects().photos_checked == 0
    save(project, "A", SetComplete(photo=1))
    for _ in range(2):
        report = project.jobs.run(SuspectTask(), lambda _: None)
        assert (report["missed"], report["misplaced"]) == (1, 1)
        assert causes(project) == {(2, "box"), (3, "detector")}
    assert {problem["source"] for problem in report["problems"]} >= {"occlusion", "ripeness"}
    basis = project.review.take("R", 1)[0].causes[0].basis
    keep = Settle(photo=1, fruit=2, subject="box", basis=basis)
    save(project, "R", keep, SetState(fruit=3, value="rejected"), ruling=True)
    assert causes(project) == set()
    report = project.review.find_suspects()
    assert (report.missed, report.misplaced) == (0, 0)
