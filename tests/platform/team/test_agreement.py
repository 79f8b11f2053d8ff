import json

import numpy as np
import pytest
from sqlalchemy import insert
from typer.testing import CliRunner

from punnet import Target
from punnet.cli.main import app
from punnet.core.edits import AddFruit, Grade, Undo
from punnet.db.batches import author_id
from punnet.db.labels import NewLabel, append_labels
from punnet.db.tables import batches
from punnet.decision.agreement import weighted_kappa
from tests.projects import save, scene_project


@pytest.fixture
def project(tmp_path):
    project = scene_project(tmp_path, 1, boxed=False)
    boxes = [AddFruit(fruit=f"f{n}", photo=1, xyxy=(n * 50, 0, n * 50 + 40, 40)) for n in range(8)]
    save(project, "Boxer", *boxes)
    return project


def say(project, author, fruit, level, ruling=False, **extra):
    change = Grade(fruit=fruit, attribute="occlusion", level=level, **extra)
    return save(project, author, change, ruling=ruling)


def test_only_blind_answers_count_towards_kappa_and_alpha(project):
    for fruit, (ana, bo) in enumerate(["00", "01", "11", "22"], 1):
        say(project, "Ana", fruit, ana)
        say(project, "Bo", fruit, bo)
    for fruit in range(5, 9):
        say(project, "Ana", fruit, "0")
    say(project, "Bo", 5, "2", suggested="2")
    say(project, "Bo", 6, "2", seen=project.photo(1).fruit[5].grades["occlusion"].seen)
    say(project, "Bo", 7, "cant-tell")
    save(project, "Bo", Undo(of=say(project, "Bo", 8, "2")))
    say(project, "Rita", 2, "1", ruling=True)

    report = project.agreement.report()
    found = report.questions["occlusion"]
    # Squared steps apart: 1/4 seen and 5/4 by chance. For alpha, the ordinal distances 9, 6.25
    # and 30.25 between 3, 3 and 2 values give 1 - 7 × 9 / 300.
    assert (found.fruit, found.kappa, found.alpha) == pytest.approx((4, 0.8, 0.79))
    assert [(pair.names, pair.same) for pair in found.pairs] == [(("Ana", "Bo"), 0.75)]
    assert report.questions["call"].kappa is None
    people = {one.name: one for one in report.annotators}
    assert people["Ana"].confusion == {"occlusion": {"1": {"0": 1}}}
    assert (people["Bo"].wrong_accepted, people["Bo"].wrong_suggestions) == (1, 1)

    command = ["agreement", str(project.folder)]
    assert "Ana and Bo" in CliRunner().invoke(app, command).stdout
    told = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert told["questions"]["occlusion"]["fruit"] == 4


def test_pace_leaves_out_breaks(project):
    with project.space.db.write() as db:
        who = {"kind": "edit", "author_id": author_id(db, "Ana")}
        for fruit, second in enumerate([1000, 1004, 1010, 5000, 5005], 1):
            batch = db.execute(insert(batches), who | {"key": str(second), "created": second})
            append_labels(db, batch.lastrowid, [NewLabel(fruit, "occlusion", "0", "typed")])
    (ana,) = project.agreement.report().annotators
    assert (ana.answers, ana.per_minute) == (5, 12)  # three answers in 15 s


def test_an_answer_counts_only_while_it_is_neither_undone_nor_reverted(project):
    def answers():
        return {one.name: one.answers for one in project.agreement.report().annotators}

    say(project, "Ana", 1, "0")
    undo = save(project, "Ana", Undo(of=say(project, "Ana", 2, "0")))
    assert answers() == {"Ana": 1}
    save(project, "Ana", Undo(of=undo))
    assert answers() == {"Ana": 2}
    revert = project.reverts.revert(Target(author="Ana"), "Bo")
    assert answers() == {}
    project.reverts.revert(Target(batch=revert.batch), "Bo")
    assert answers() == {"Ana": 2}


@pytest.mark.slow
def test_kappa_is_scikit_learns():
    from sklearn.metrics import cohen_kappa_score

    first, second = np.random.default_rng(0).choice([0, 1, 3], (2, 50), p=[0.6, 0.3, 0.1])
    confusion = np.zeros((4, 4), np.int64)
    np.add.at(confusion, (first, second), 1)
    expected = cohen_kappa_score(first, second, labels=range(4), weights="quadratic")
    assert weighted_kappa(confusion) == pytest.approx(expected)
