from dataclasses import replace

import pytest

from punnet.training.graders import teacher


@pytest.mark.slow
def test_live_graders_grade_the_pool_only_while_labels_are_few(trained_project, monkeypatch):
    everything = trained_project.labels()
    few = replace(everything, photos=tuple(everything.split("train")[:6]))
    truth = everything.split("train")[6:9]
    pool = [replace(p, fruit=tuple(replace(f, grades={}, id=None) for f in p.fruit)) for p in truth]
    lost = replace(pool[0], path=pool[0].path.with_name("lost.jpg"))

    graded = teacher.grade_pool(few, [lost, *pool], ["ripeness"], None)
    pairs = [
        (said.grades, known.grades["ripeness"])
        for taught, photo in zip(graded, truth, strict=True)
        for said, known in zip(taught.fruit, photo.fruit, strict=True)
    ]
    assert sum(said == {"ripeness": known} for said, known in pairs) > 0.7 * len(pairs)
    (boxed_by_people,) = teacher.grade_pool(few, truth[:1], ["ripeness"], None)
    assert not any(fruit.grades for fruit in boxed_by_people.fruit)
    assert teacher.grade_pool(few, pool, ["ripeness"], "a site with no grades") == []
    monkeypatch.setattr(teacher, "ENOUGH_LABELS", 10)
    assert teacher.grade_pool(few, pool, ["ripeness"], None) == []
