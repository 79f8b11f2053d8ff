import shutil

import pytest

from punnet import Project
from punnet.core.edits import AddFruit, Edit, Grade, SetBox, SetState, Settle, Undo
from punnet.db.doubts import add_doubt, ask_for_certificate
from punnet.platform.review.causes import ReviewFilter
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


def doubt(project, subject, reason, evidence=None):
    with project.space.db.write() as db:
        add_doubt(db, 1, subject, reason, 1, evidence)


def test_conflicts_follow_neighbours_settings_and_a_database_put_back(project, tmp_path):
    say(project, "A", "occlusion", "0")
    project.close()
    shutil.copy(project.folder / "punnet.db", tmp_path / "earlier.db")
    say(project, "A", "call", "skip")
    assert project.review.count() == 1
    crowding = save(project, "A", AddFruit(fruit="near", photo=1, xyxy=(20, 0, 119, 99)))
    assert (project.review.count(), Project(project.folder).review.count()) == (0, 0)
    save(project, "A", Undo(of=crowding))
    assert project.review.count() == 1

    toml = project.folder / "punnet.toml"
    usual = toml.read_text(encoding="utf-8")
    toml.write_text(usual.replace("min_scale = 0.005", "min_scale = 0.5"), encoding="utf-8")
    assert Project(project.folder).review.count() == 0
    toml.write_text(usual, encoding="utf-8")
    with Project(project.folder) as reopened:
        assert reopened.review.count() == 1

    restored = shutil.copytree(
        project.folder, tmp_path / "restored", ignore=shutil.ignore_patterns("punnet.db*")
    )
    shutil.copy(tmp_path / "earlier.db", restored / "punnet.db")
    assert Project(restored).review.count() == 0


def test_a_reviewer_gives_a_second_opinion_before_seeing_the_first(tmp_path):
    project = scene_project(tmp_path, 1, settings="[team]\nsecond_opinions = 1")
    say(project, "A", "ripeness", "ripe")
    say(project, "A", "occlusion", "0")
    say(project, "B", "occlusion", "2")
    (item,) = project.review.take("R", 5)
    assert (item.blind, item.causes, item.answers) == (["ripeness"], [], [])
    assert (item.fruit.grades, item.verdict) == ({}, None)
    say(project, "R", "ripeness", "ripe")
    (item,) = project.review.take("R", 5)
    assert (item.blind, len(item.answers)) == ([], 4)


def test_held_out_fruit_are_audited_blind_and_never_doubted_by_a_model(tmp_path):
    project = scene_project(tmp_path, 1, graded=["occlusion"], split="test")
    doubt(project, "ripeness", "uncertain")
    doubt(project, "call", "audit")
    assert queue(project) == [(1, "audit")]
    (item,) = project.review.take("R", 5)
    assert (item.blind, item.fruit.grades, item.gate_call) == (["call"], {}, None)
    assert project.work.take_fruit("A", "call", 1)[0].fruit.grades == {}
    say(project, "R", "call", "cant-tell")
    assert queue(project) == []


def test_a_filter_gives_the_items_that_it_counts(tmp_path):
    project = scene_project(tmp_path, 1, boxed=False)
    boxes = [AddFruit(fruit=f"f{n}", photo=1, xyxy=(n * 20, 0, n * 20 + 9, 9)) for n in range(5)]
    save(project, "A", *boxes)
    for fruit in 1, 2:
        say(project, "A", "ripeness", "ripe", fruit)
        say(project, "B", "ripeness", "half", fruit)
    with project.space.db.write() as db:
        ask_for_certificate(db, "call", [2])
        add_doubt(db, 3, "thinning", "manual-vs-gate", 2, {"text": "Ana kept it."})
        add_doubt(db, 1, "occlusion", "uncertain", 1)

    def taken(author="R", **wanted):
        return [item.id for item in project.review.take(author, 9, [], ReviewFilter(**wanted))]

    # Until its audit is answered, fruit 2 is listed under no other reason.
    listed = {"annotators-disagree": [1], "uncertain": [1], "audit": [2], "certificate": [2]}
    listed |= {"manual-vs-gate": [3], "thinning": [3], "suspect-label": [], "unfamiliar": []}
    assert {reason: taken(reason=reason) for reason in listed} == listed
    assert project.review.counts() == {reason: len(own) for reason, own in listed.items()}
    assert (taken(run=1), taken(), taken("S"), taken("S", fruit=3)) == ([], [1, 2, 3], [], [3])
    say(project, "R", "call", "cant-tell", 2)
    assert (taken(reason="certificate"), taken(reason="annotators-disagree")) == ([], [1, 2])

    save(project, "A", SetState(fruit=5, value="deleted"))
    assert (taken(fruit=4), taken(fruit=5), taken(fruit=99)) == ([4], [], [])
    assert [project.review.count(ReviewFilter(fruit=one)) for one in (3, 4)] == [1, 0]


def test_a_settled_question_returns_only_with_new_evidence_or_an_undo(project):
    doubt(project, "thinning", "manual-vs-gate", {"text": "Ana kept it."})
    ((cause,),) = (item.causes for item in project.review.take("R", 5))
    settling = Settle(photo=1, fruit=1, subject="thinning", basis=cause.basis)
    assert project.save("A", [Edit(changes=[settling])])[0].status == "refused"
    undo = save(project, "R", Undo(of=save(project, "R", settling, ruling=True)))
    assert project.review.count() == 1
    save(project, "R", Undo(of=undo))
    doubt(project, "thinning", "manual-vs-gate", {"text": "Ana kept it."})
    assert project.review.count() == 0
    doubt(project, "thinning", "manual-vs-gate", {"text": "Bo removed it."})
    assert project.review.count() == 1


def test_a_suspect_label_closes_when_it_changes_or_is_upheld(project):
    say(project, "A", "occlusion", "0")
    doubt(project, "occlusion", "suspect-label", {"labelled": "0"})
    doubt(project, "box", "suspect-label", {"labelled": [0, 0, 99, 99], "basis": "it"})
    (item,) = project.review.take("R", 5)
    assert {cause.subject for cause in item.causes} == {"occlusion", "box"}
    save(project, "A", SetBox(fruit=1, value=(5, 0, 99, 99), parent=item.fruit.box_parent))
    change = say(project, "A", "occlusion", "1")
    assert queue(project) == []
    save(project, "A", Undo(of=change))
    assert queue(project) == [(1, "suspect-label")]
    say(project, "R", "occlusion", "0", ruling=True, seen=[one.id for one in item.answers])
    assert queue(project) == []
