import pytest

from punnet.core.edits import AddFruit, Grade, SetState, Undo
from tests.projects import save, scene_project


@pytest.fixture
def project(tmp_path):
    project = scene_project(tmp_path, 1, boxed=False)
    boxes = [AddFruit(fruit=f"f{n}", photo=1, xyxy=(n * 200, 0, n * 200 + 99, 99)) for n in (0, 1)]
    save(project, "A", *boxes)
    return project


def say(project, author, attribute, level, fruit=1, ruling=False, **extra):
    change = Grade(fruit=fruit, attribute=attribute, level=level, **extra)
    return save(project, author, change, ruling=ruling)


def queue(project):
    return list(project.review.table()[["fruit_id", "reason"]].itertuples(index=False, name=None))


def test_a_dispute_stays_out_of_training_until_a_ruling_settles_it(project):
    say(project, "A", "occlusion", "0")
    say(project, "B", "occlusion", "2")
    assert queue(project) == [(1, "annotators-disagree")]
    before = project.snapshots.freeze()
    (item,) = project.review.take("R", 5)
    assert [(one.author, one.level) for one in item.answers] == [("A", "0"), ("B", "2")]
    assert project.review.take("S", 5) == []
    ruling = say(project, "R", "occlusion", "1", ruling=True, seen=[a.id for a in item.answers])
    after = project.snapshots.freeze()
    assert queue(project) == []
    assert project.snapshots.load(before).photos[0].fruit[0].grades == {}
    assert project.snapshots.load(after).photos[0].fruit[0].grades == {"occlusion": "1"}
    assert project.snapshots.compare(before, after) == {"occlusion: ungraded → 1": 1}
    save(project, "R", Undo(of=ruling))
    assert project.status().review_open == 1
    save(project, "R", SetState(fruit=1, value="rejected"), ruling=True)
    assert queue(project) == []


def test_calls_against_the_gate_list_unsafe_acceptances_first(project):
    say(project, "A", "call", "harvest")
    say(project, "A", "call", "skip", fruit=2)
    assert queue(project) == []  # The gate has no view without an occlusion grade.
    say(project, "A", "occlusion", "1")
    say(project, "A", "occlusion", "0", fruit=2)
    say(project, "A", "ripeness", "unripe", fruit=2)  # Ripeness has no bearing on reach.
    assert queue(project) == [(2, "manual-vs-gate"), (1, "manual-vs-gate")]
    say(project, "A", "occlusion", "0")
    assert queue(project) == [(2, "manual-vs-gate")]


def test_a_ruling_on_a_call_holds_until_the_gate_changes_its_mind(project):
    say(project, "A", "occlusion", "0")
    say(project, "A", "call", "skip")
    (item,) = project.review.take("R", 1)
    seen = [one.id for one in item.answers if one.attribute == "call"]
    for level in ("skip", "harvest"):
        say(project, "R", "call", level, ruling=True, seen=seen, suggested=item.gate_call)
        assert queue(project) == []
    say(project, "A", "occlusion", "2")
    assert queue(project) == [(1, "manual-vs-gate")]


def test_decide_asks_for_ripeness_only_once_the_project_has_some(project):
    def decisions(policy=None):
        return project.decide(policy)[["decision", "reasons"]].values.tolist()

    say(project, "A", "occlusion", "1")
    assert decisions() == [["skip", "occluded"], ["skip", "occlusion-unknown"]]
    assert decisions("efficiency-first")[0] == ["harvest", ""]
    say(project, "A", "ripeness", "ripe", fruit=2)
    assert decisions("efficiency-first")[0] == ["skip", "ripeness-unknown"]
