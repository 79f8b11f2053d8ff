import pandas as pd
import pytest

from punnet import PunnetError
from punnet.core.edits import Grade, SetBox, SetState
from punnet.formats.table import write_table
from tests.platform.exchange.test_importing import coco
from tests.projects import save, scene_project

BOXED = "photo,x1,y1,x2,y2,fruit_id,occlusion"
FIRST, SECOND, THIRD = (f"scene-000.jpg,{x},10,{x + 50},60" for x in (10, 200, 400))


@pytest.fixture
def project(tmp_path):
    """Three fruit, imported without a name as not hidden."""
    project = scene_project(tmp_path, 0)
    fruit = [("red", [x, 10, 50, 50], {"occlusion": 0}) for x in (10, 200, 400)]
    project.import_(coco(tmp_path / "in", *fruit))
    return project


def answer(project, *lines, **options):
    path = project.folder.parent / "answers.csv"
    path.write_text("\n".join(lines), encoding="utf-8")
    return project.import_(path, **{"author": "Bo"} | options)


def disputed(project):
    return [one.id for one in project.photo(1).fruit if one.grades["occlusion"].disputed]


def rows_named(report):
    return [int(p.source.split()[-1]) for p in report.problems if " row " in p.source]


def test_the_second_opinion_on_tomato_disputes_what_differs(real_data, tmp_path):
    project, table = scene_project(tmp_path, 0), real_data / "tomato/second-opinion.csv"
    report = project.import_(real_data / "tomato")
    assert [p.source for p in report.problems if "second opinion" in p.cause] == [table.name]
    dry = project.import_(table, author="Second", model_labelled=True, dry_run=True)
    report = project.import_(table, author="Second", model_labelled=True)
    assert (report.left_out, report.new_fruit, report.fruit) == (0, 0, report.rows)
    assert (dry.new_grades, dry.differing) == (report.new_grades, report.differing)
    queue = project.review.table()
    assert queue["reason"].str.contains("annotators-disagree").sum() == report.differing > 100
    assert project.import_(table, author="second", model_labelled=True).batch is None


@pytest.mark.parametrize("writer", ["decide", "export"])
def test_grades_that_punnet_filled_in_are_nobodys_second_opinion(project, tmp_path, writer):
    save(project, "Bo", Grade(fruit=3, attribute="occlusion", level="0"))
    project.export(tmp_path / "out", "csv")
    table = project.decide() if writer == "decide" else pd.read_csv(tmp_path / "out/labels.csv")
    seen = project.photo(1).fruit[2].grades["occlusion"].seen
    save(project, "Bo", Grade(fruit=3, attribute="occlusion", level="2", seen=seen))
    write_table(table.assign(occlusion=[0, 1, 0], call="skip"), tmp_path / "filled.xlsx")
    report = project.import_(tmp_path / "filled.xlsx", author="Bo")
    assert (report.grades, report.new_grades, report.differing) == (9, 4, 1)
    passed = [one.cause[:12] for one in report.problems if "grades" in one.cause]
    assert passed == (["5 grades onl"] if writer == "decide" else ["4 grades onl", "1 exported g"])
    assert disputed(project) == [2]
    assert project.photo(1).fruit[2].grades["occlusion"].level == "2"
    assert project.agreement.report().questions["ripeness"].fruit == 0
    assert project.agreement.report().questions["occlusion"].pairs[0].fruit == 1


def test_a_table_without_answers_does_not_hold_up_those_beside_it(project, tmp_path):
    (tmp_path / "both").mkdir()
    (tmp_path / "both/a.csv").write_text(f"{BOXED}\n{FIRST},1,")
    (tmp_path / "both/b.csv").write_text("fruit_id,occlusion\n2,1")
    report = project.import_(tmp_path / "both", author="Bo")
    assert disputed(project) == [2]
    causes = [one.cause[:20] for one in report.problems]
    assert causes == ["it holds no answers", "1 rows name no photo"]


def test_rows_match_by_box_even_one_that_has_moved_and_the_rest_are_listed(project):
    first = project.photo(1).fruit[0]
    save(project, "A", SetBox(fruit=1, value=(90, 90, 140, 140), parent=first.box_parent))
    save(project, "A", SetState(fruit=3, value="rejected"))
    report = answer(
        project,
        "photo,x1,y1,x2,y2,Occlusion,Decision,notes",
        f"{FIRST},Severe,SKIP,dark",
        "C:\\photos\\SCENE-000.JPG,203,12,251,60,can't tell,maybe,",
        f"{THIRD},1,,",
        "scene-000.jpg,300,300,350,350,1,,",
        "other.jpg,10,10,60,60,1,,",
    )
    assert (report.rows, report.left_out, report.new_grades, report.differing) == (5, 3, 3, 1)
    assert rows_named(report) == [3, 4, 5, 6]
    assert "columns left out: notes" in [problem.cause for problem in report.problems]
    one, two = project.labels().photos[0].fruit
    assert (one.grades, two.grades["occlusion"]) == ({"ripeness": "ripe", "call": "skip"}, "0")


@pytest.mark.parametrize(
    ("lines", "graded", "listed"),
    [
        (["fruit_id,occlusion", "2,2", "3,0", "99,2"], [2], [4]),
        (["fruit_id,occlusion", "2,2", "98,2", "99,2"], [], [2, 3, 4]),
        ([BOXED, f"{FIRST},1,2", f"{SECOND},2,0", f"{THIRD},2,2"], [1], [4]),
        ([BOXED, f"{FIRST},2,2", f"{SECOND},3,0", f"{THIRD},4,0"], [1], []),
        ([BOXED, "other.jpg,10,10,60,60,1,2", f"{SECOND},2,0", ",,,,,3,2"], [], [2, 4]),
        (["photo,fruit_id,occlusion", "other.jpg,1,2", "scene-000.jpg,2,2"], [], [2, 3]),
        (["fruit_id,occlusion", "2,2", "2,1", "1,1", "1,1"], [1], [3]),
    ],
)
def test_an_id_never_grades_the_wrong_fruit(project, lines, graded, listed):
    report = answer(project, *lines)
    assert (disputed(project), rows_named(report)) == (graded, listed)


def test_photos_of_one_name_are_told_apart_only_by_an_exact_box(project, tmp_path):
    other = coco(tmp_path / "other", ("red", [14, 10, 50, 50], {"occlusion": 0}), seed=1)
    (other / "scene-001.jpg").rename(other / "scene-000.jpg")
    (other / "labels.json").write_text((other / "labels.json").read_text().replace("-001", "-000"))
    project.import_(other)
    report = answer(project, BOXED, f"{FIRST},,2", "scene-000.jpg,12,10,62,60,,2")
    assert (disputed(project), rows_named(report), report.new_grades) == ([1], [3], 1)


def test_predictions_and_verdicts_do_not_pass_for_a_persons_answers(project, tmp_path):
    scored = (f"{BOXED},confidence,decision,reasons,call", f"{FIRST},1,2,0.9,skip,occluded,")
    with pytest.raises(PunnetError, match="model's predictions"):
        answer(project, *scored)
    assert answer(project, scored[0], scored[1] + "harvest").new_grades == 1
    assert disputed(project) == []
    assert answer(project, *scored, model_labelled=True).new_grades == 1
    write_table(project.decide(), tmp_path / "decided.xlsx")
    project.import_(tmp_path / "decided.xlsx", author="Cy")
    calls = [one.grades.get("call") for one in project.labels().photos[0].fruit]
    assert calls == ["harvest", None, None]


def test_answers_without_a_name_never_replace_earlier_ones(project):
    assert answer(project, "fruit_id,occlusion", "1,2", "2,0", author=None).new_grades == 2
    assert disputed(project) == [1]
    assert answer(project, "fruit_id,occlusion", "1,2", "2,0", author=None).batch is None
