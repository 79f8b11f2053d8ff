"""The queries that `unindexed` steers, as SQLite plans them with that hint and without it."""

import re
from functools import partial

import pytest
from sqlalchemy import Engine, event

from benchmarks.scale_project import ANNOTATORS, build
from punnet import Project
from punnet.core.edits import SetComplete
from punnet.db.tallies import DISPUTED
from punnet.platform.labelling.grid import CropFilter
from tests.projects import save

ANA = ANNOTATORS[0]
# A plus with no value before it.
HINT = re.compile(r"(?<![a-z0-9)?] )\+ (?=\w+\.\w+)")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plans") / "project"
    build(folder, 100)
    with Project(folder) as opened:
        yield opened


def plans(project, action):
    """The steps of the hinted statements that `action` runs: as they are, and with no hints."""
    statements = []

    def note(_connection, _cursor, sql, parameters, *_):
        if HINT.search(sql):
            statements.append((sql, parameters))

    event.listen(Engine, "before_cursor_execute", note)
    try:
        action(project)
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    with project.space.db.read() as db:
        return [
            "\n".join(
                step.detail
                for sql, parameters in statements
                for step in db.exec_driver_sql(f"EXPLAIN QUERY PLAN {change(sql)}", parameters)
            )
            for change in (str, partial(HINT.sub, ""))
        ]


def review_queue(project):
    project.review.take(ANA, 5)


def team_report(project):
    project.agreement.report()
    save(project, ANA, SetComplete(photo=1))
    project.agreement.report()


def grid(**wanted):
    return lambda project: project.crops.find(ANA, CropFilter("occlusion", **wanted))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("action", "quick", "slow"),
    [
        (review_queue, "SCAN photo_doubts", "SCAN photos"),
        (team_report, "batches USING INTEGER PRIMARY KEY (rowid>?)", "INDEX ix_batches_kind"),
        (grid(split="val"), "fruit USING INTEGER PRIMARY KEY (rowid>?", "INDEX ix_photos_split"),
        (grid(answer=DISPUTED), "fruit USING INTEGER PRIMARY KEY (rowid>?", "ix_grades_disputed"),
    ],
)
def test_the_hint_keeps_sqlite_from_a_slow_plan(project, action, quick, slow):
    hinted, plain = plans(project, action)
    assert quick in hinted
    assert slow not in hinted
    assert slow in plain
