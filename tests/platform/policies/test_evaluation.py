import json
from importlib.metadata import version

import numpy as np
import pytest
from typer.testing import CliRunner

from punnet import PunnetError
from punnet.cli.main import app
from punnet.training.evaluation.gate import crowding_strata
from tests.exact_models import colour_grader
from tests.judged_project import ORDINARY, call, judged_project, use


def punnet(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    return json.loads(result.stdout) if "--json" in words else result.stdout


def test_the_report_counts_what_matching_leaves_out(tmp_path):
    awkward = ("clear", "partly", "fooling", "hidden", "leaf", "missed")
    project = judged_project(tmp_path, test=[ORDINARY, awkward, ()])
    call(project, author="<i>Ben</i>")
    punnet("policies", project.folder, "--save", "big", "--set", "min_scale=0.5")
    with pytest.raises(PunnetError, match="min_scale=VALUE"):
        punnet("policies", project.folder, "--save", "big", "--set", "min_scale")
    printed = punnet("evaluate", project.folder)
    assert ("…" in printed, "Recipe" in printed, "Macro-F1" in printed) == (False, False, True)
    report = punnet("evaluate", project.folder, "--out", tmp_path / "report.html", "--json")

    assert list(report["policies"]) == ["safety-first", "efficiency-first", "big"]
    safety, efficiency, big = report["policies"].values()
    assert list(safety["proxy"]["counts"].values()) == [2, 2, 1, 3]
    assert list(efficiency["calls"]["counts"].values()) == [4, 0, 1, 3]
    figures = efficiency["proxy"]["figures"]
    assert figures["fpr"] == {"value": 0.25, "low": 0, "high": pytest.approx(0.939, abs=1e-3)}
    assert figures["fnr"]["high"] == pytest.approx(1 - 0.025 ** (1 / 2))  # Two scenes have fruit.
    assert figures["recall_with_missed"]["value"] == 0.8
    assert "precision" not in big["proxy"]["figures"]
    assert (report["missed"]["count"], safety["not_fruit"]["accepted"]) == (1, 1)
    (low,) = safety["crowding"]
    assert (low["photos"], low["figures"]["accept_rate"]["value"]) == (2, 4 / 9)

    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;i&gt;Ben" in page
    assert "<b>25.0%</b>" in page
    assert page.count("<svg") == 2 * len(report["components"])
    assert f"Measured with Punnet {version('punnet')}" in page
    occlusion = report["components"]["occlusion"]
    (confusion, *_) = (
        t for t in project.reports.latest("test")["tables"] if "confusion" in t["title"]
    )
    assert [[int(n) for n, _ in row[1:]] for row in confusion["rows"]] == occlusion["confusion"]
    assert (
        sum(count for *_, count in occlusion["curves"]["calibration"]["bins"]) == occlusion["fruit"]
    )
    assert not any(outside in page for outside in ("<i>", "src=", "href=", "url("))
    assert not project.reports.latest("test")["outdated"]
    call(project, [1], author="Cy")
    assert project.reports.latest("test")["outdated"]
    assert "No photo in val is marked complete" in punnet("evaluate", project.folder, "--split=val")


@pytest.mark.parametrize(("command", "suffix"), [("decide", "csv"), ("evaluate", "html")])
def test_a_file_that_somebody_has_changed_is_kept(tmp_path, command, suffix):
    project, out = judged_project(tmp_path, test=[ORDINARY]), tmp_path / f"out.{suffix}"
    out.write_text("my notes")
    for _ in range(2):
        punnet(command, project.folder, "--out", out)
    assert [kept.read_text() for kept in tmp_path.glob("out-kept-*")] == ["my notes"]


def test_a_report_says_in_its_file_when_it_is_out_of_date(tmp_path):
    project = judged_project(tmp_path, test=[ORDINARY])
    retrained = colour_grader(tmp_path / "other", "occlusion", ("0", "1", "2"), (0, 2, 1))
    for change in (
        lambda: use(project, retrained),
        lambda: project.policies.set_reach_only(False),
        lambda: project.levels.add("occlusion", "Trace"),
    ):
        report = project.evaluate()
        assert "Out of date" not in project.reports.html(project.reports.latest("test"))
        change()
        assert "Out of date" in project.reports.html(project.reports.latest("test"))
        assert "Out of date" in project.reports.write_html(report).read_text("utf-8")


def test_crowding_keeps_ties_together_and_empty_photos_out():
    index = np.array([0, 0, 0, 0, np.nan, 0.1, 0.2, 0.3, 0.4, 0.5])
    assert crowding_strata(index).tolist() == [0, 0, 0, 0, -1, 1, 1, 2, 2, 2]
