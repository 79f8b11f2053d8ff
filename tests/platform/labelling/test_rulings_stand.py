"""Only a reviewer ends a dispute or overturns a ruling, and no late answer is lost."""

import pytest

from punnet import Target
from punnet.core.edits import AddFruit, Edit, Grade, SetState, Settle, Undo
from punnet.db.tallies import DISPUTED
from punnet.platform.labelling.grid import CropFilter
from tests.projects import save, scene_project


@pytest.fixture
def project(tmp_path):
    project = scene_project(tmp_path, 1, boxed=False, settings="[team]\nsecond_opinions = 1")
    boxes = [AddFruit(fruit=f"f{n}", photo=1, xyxy=(n * 99, 0, n * 99 + 80, 80)) for n in range(4)]
    save(project, "Boxer", *boxes)
    return project


def grade(fruit, level, **extra):
    return Grade(fruit=fruit, attribute="occlusion", level=level, **extra)


def differ_on_fruit_2(project):
    for fruit, (ana, bo) in enumerate(["00", "01", "11", "22"], 1):
        save(project, "Ana", grade(fruit, ana))
        save(project, "Bo", grade(fruit, bo))
    assert (kappa(project), queued(project)) == (pytest.approx(0.8), [2])


def kappa(project):
    return project.agreement.report().questions["occlusion"].kappa


def queued(project):
    return project.review.table().fruit_id.tolist()


def state(project, fruit):
    return {one.id: one.state for one in project.photo(1).fruit}.get(fruit)


def rule(project, level, **options):
    (item,) = project.review.take("Rita", 1)
    ruling = grade(item.id, level, seen=[one.id for one in item.answers])
    return save(project, "Rita", ruling, ruling=True, **options)


@pytest.mark.parametrize(
    ("author", "quotes", "level"),
    [("Bo", True, "0"), ("Bo", False, "0"), ("Bo", True, "cant-tell"), ("Cy", True, "0")],
)
def test_a_regrade_leaves_kappa_and_the_dispute_as_they_were(project, author, quotes, level):
    differ_on_fruit_2(project)
    (crop,) = project.crops.find(author, CropFilter("occlusion", DISPUTED)).crops
    regrade = grade(2, level, seen=crop.fruit.grades["occlusion"].seen if quotes else ())
    (outcome,) = project.save(author, [Edit(changes=[regrade])])
    assert (outcome.status, "reviewer" in outcome.message) == ("saved", True)
    assert (kappa(project), queued(project)) == (pytest.approx(0.8), [2])
    (item,) = project.review.take("Rita", 1)
    said = [(one.author, one.level) for one in item.answers]
    assert said == [("Ana", "0"), ("Bo", "1"), (author, level)]

    ruling = rule(project, "2")
    assert (kappa(project), queued(project)) == (pytest.approx(0.8), [])
    assert project.labels().photos[0].fruit[1].grades == {"occlusion": "2"}
    save(project, "Rita", Undo(of=ruling))
    assert queued(project) == [2]
    assert project.upkeep.check().problems == []


def test_changing_an_agreed_answer_leaves_kappa_as_it_was(project):
    differ_on_fruit_2(project)
    save(project, "Bo", grade(1, "2"), grade(3, "1", suggested="1"))
    assert kappa(project) == pytest.approx(0.8)


def test_a_slip_that_is_amended_blind_is_no_dispute(project):
    differ_on_fruit_2(project)
    amended = save(project, "Bo", grade(2, "0", amends=True))
    assert (kappa(project), queued(project)) == (1, [])
    save(project, "Bo", Undo(of=amended))
    assert (kappa(project), queued(project)) == (pytest.approx(0.8), [2])


def test_a_slip_that_is_amended_before_the_second_opinion_is_not_in_kappa(project):
    save(project, "Ana", grade(1, "0"), grade(2, "2"))
    save(project, "Ana", grade(2, "1", amends=True))
    save(project, "Bo", grade(1, "0"), grade(2, "1"))
    assert (kappa(project), queued(project)) == (1, [])


def test_rejecting_a_disputed_fruit_ends_no_dispute(project):
    differ_on_fruit_2(project)
    save(project, "Bo", SetState(fruit=2, value="rejected"))
    (item,) = project.review.take("Rita", 1)
    assert {cause.subject for cause in item.causes} == {"occlusion", "detector"}
    assert kappa(project) == pytest.approx(0.8)


@pytest.mark.parametrize("wanted", ["rejected", "deleted"])
def test_an_objection_to_a_ruled_fruit_goes_to_review_and_the_ruling_stays(project, wanted):
    differ_on_fruit_2(project)
    rule(project, "1", note="A leaf covers its left")
    objection = save(project, "Ana", SetState(fruit=2, value=wanted))
    assert project.labels().photos[0].fruit[1].grades == {"occlusion": "1"}
    (item,) = project.review.take("Rita", 1)
    (cause,) = item.causes
    assert (item.id, cause.reason, cause.subject) == (2, "annotators-disagree", "detector")
    assert cause.evidence["text"].startswith("Ana ")
    assert [one.note for one in item.answers] == ["A leaf covers its left"]

    undo = save(project, "Ana", Undo(of=objection))
    assert queued(project) == []
    save(project, "Ana", Undo(of=undo))
    upheld = save(project, "Rita", SetState(fruit=2, value="confirmed"), ruling=True)
    assert (queued(project), state(project, 2)) == ([], "confirmed")
    save(project, "Rita", Undo(of=upheld))
    assert project.review.count() == 1


def test_a_revert_takes_an_objection_back(project):
    save(project, "Rita", Settle(photo=1, fruit=1, subject="box"), ruling=True)
    save(project, "Ana", SetState(fruit=1, value="rejected"), SetState(fruit=3, value="rejected"))
    assert (queued(project), state(project, 1), state(project, 3)) == ([1], "confirmed", "rejected")
    project.reverts.revert(Target(author="Ana"), "Rita")
    assert queued(project) == []


def test_a_fruit_that_was_ruled_out_comes_back_only_by_its_reviewer_or_a_ruling(project):
    rejected = save(project, "Ana", SetState(fruit=1, value="rejected"))
    save(project, "Rita", SetState(fruit=1, value="rejected"), ruling=True)
    assert project.save("Ana", [Edit(changes=[Undo(of=rejected)])])[0].status == "conflict"
    save(project, "Ana", SetState(fruit=1, value="confirmed"))
    assert [item.id for item in project.review.take("Sam", 5)] == [1]
    assert state(project, 1) == "rejected"
    save(project, "Sam", SetState(fruit=1, value="confirmed"), ruling=True)
    assert (queued(project), state(project, 1)) == ([], "confirmed")
    save(project, "Sam", SetState(fruit=1, value="rejected"))
    assert (queued(project), state(project, 1)) == ([], "rejected")


@pytest.mark.parametrize(
    ("heir", "grades", "told"),
    [("unripe", {"ripeness": "unripe"}, "counts as 'unripe'"), (None, {}, "given again")],
)
def test_an_answer_that_waited_offline_outlives_its_level(project, heir, grades, told):
    waiting = Edit(changes=[Grade(fruit=1, attribute="ripeness", level="half")])
    project.levels.retire("ripeness", "half", heir)
    (outcome,) = project.save("Ana", [waiting])
    assert (outcome.status, told in outcome.message) == ("saved", True)
    assert project.labels().photos[0].fruit[0].grades == grades
    project.levels.add("ripeness", "half", after="unripe")
    assert project.labels().photos[0].fruit[0].grades == {"ripeness": "half"}
