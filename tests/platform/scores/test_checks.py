"""Checking a run on photos of coloured cells, of which the detector finds the red ones."""

import json
import re
import shutil

import pytest
from typer.testing import CliRunner

from punnet import AddFruit, Grade, PunnetError, SetComplete
from punnet.cli.main import app
from punnet.db.sites import checked_photos
from punnet.platform.scores.scoring import ScoreRequest
from punnet.platform.scores.sources import find_inputs
from tests.exact_models import cell_detector
from tests.judged_project import draw_photos, judged_project
from tests.projects import save

# Two boxes, one of them faint enough to be queued, and three fruit, of which one is found.
FARM = ("partly", "leaf", "missed", "missed")


def label(project, photos):
    for photo in (one.id for one in photos if not one.complete):
        changes = [SetComplete(photo=photo)]
        for x, y, level in ((0, 0, "ripe"), (0, 64, "unripe"), (64, 64, "unripe")):
            key = f"{photo}-{x}-{y}"
            changes.append(AddFruit(fruit=key, photo=photo, xyxy=(x, y, x + 32, y + 32)))
            changes.append(Grade(fruit=key, attribute="ripeness", level=level))
        save(project, "Ana", *changes)


def score(project, folder, **how):
    request = ScoreRequest(project.space, walk=False, **how)
    return request.once(find_inputs([folder], project.folder), "farm").run.id


def covered(project, run):
    with project.space.db.read() as db:
        return len(checked_photos(db, range(100), project.scores.get(run).models))


def test_a_models_labels_finish_no_check(tmp_path):
    project = judged_project(tmp_path)
    folder = draw_photos(tmp_path / "farm", [FARM] * 2, 1)
    run = score(project, folder)
    drawn = project.checks.begin().photos
    (folder / "classes.txt").write_text("ripe\n")
    for photo in list(folder.glob("*.png")):
        photo.with_suffix(".txt").write_text("0 .125 .125 .25 .25\n")
    project.import_(folder, author="Some model", model_labelled=True)
    check = project.checks.get()
    assert [(one.complete, one.model_labelled) for one in check.photos] == [(False, True)] * 2
    assert (check.figures, covered(project, run)) == (None, 0)
    assert project.status().next_step.tab == "check"

    save(project, "Ana", *(SetComplete(photo=one.id) for one in drawn))
    assert (project.checks.get().figures.photos, covered(project, run)) == (2, 2)


def test_a_check_corrects_the_counts_and_leaves_photos_to_learn_from_and_to_judge_on(tmp_path):
    project = judged_project(tmp_path, settings="[review]\ndetection_below = 0.55")
    folder = draw_photos(tmp_path / "farm", [FARM] * 20, 1)
    first = score(project, folder)
    assert project.status().photos == 17  # Review takes all but those that a check holds out.
    check = project.checks.begin(site="Field")
    assert project.checks.begin() == check
    assert (check.site, check.figures, covered(project, first)) == ("Field", None, 0)
    sheets = [project.worksheets.open("Ana", one.id).photo for one in check.photos]
    shown = sorted((one.split, len(one.suggestions) + len(one.fruit)) for one in sheets)
    assert shown == [("train", 2)] * 5 + [("val", 0)] * 3

    label(project, check.photos)
    figures = project.checks.get().figures
    assert (figures.precision.value, figures.recall.value) == (0.5, 1 / 3)
    counts = {name: (one.found, one.value) for name, one in figures.counts.items()}
    assert counts["fruit"] == (40, 60)
    assert (counts["ripeness_unripe"], counts["ripeness_half"]) == ((0, 40), (0, 0))
    assert 24 < figures.counts["fruit"].low < 60 < figures.counts["fruit"].high
    said = "counts 40 fruit in all the photos, a person would count about 60, most likely"
    assert said in project.scores.report()
    project.score(draw_photos(tmp_path / "later", [FARM], 50), site="field")
    said = "another run. Where Punnet alone counts 100 fruit, a person would count about 150"
    assert said in " ".join(re.sub("<[^>]*>", " ", project.scores.report()).split())
    project.score(draw_photos(tmp_path / "elsewhere", [FARM], 60))
    assert "another run" not in project.scores.report()
    assert covered(project, first) == 21
    project.sites.move("Shed", photo_ids=[check.photos[0].id])
    assert [one.name for one in project.sites.all() if one.checked] == ["Field"]
    project.sites.move("Field", site="Shed")

    # A detector that learnt from five of them is checked on others.
    adapted = cell_detector(tmp_path / "adapted", input_size=129)
    project.models.add(adapted, project.snapshots.freeze(), None, "promoted", "By hand.")
    assert project.checks.get(first).outdated
    score(project, folder)
    again = project.checks.begin()
    assert {one.id for one in again.photos} & {one.id for one in check.photos} == {
        one.id for one in check.photos if one.unaided
    }
    label(project, project.checks.begin(more=True).photos)
    told = json.loads(
        CliRunner().invoke(app, ["sites", "check", str(project.folder), "--json"]).stdout
    )
    fruit = told["figures"]["counts"]["fruit"]
    assert (len(told["photos"]), fruit["low"], fruit["value"], fruit["high"]) == (15, 60, 60, 60)
    with pytest.raises(PunnetError, match="no photo left to draw"):
        project.checks.begin(more=True)


def test_a_check_without_a_name_speaks_only_for_its_run_and_needs_its_photos(tmp_path):
    project = judged_project(tmp_path)
    runs = []
    for first, is_upload in ((1, False), (20, True)):
        folder = draw_photos(tmp_path / str(first), [("clear", "clear")] * 9, first)
        runs.append(score(project, folder, previews=is_upload))
        shutil.rmtree(folder)
    with pytest.raises(PunnetError, match="moved, changed or deleted"):
        project.checks.begin(runs[0])
    label(project, project.checks.begin(runs[1]).photos)
    assert covered(project, runs[1]) == 9
    assert [site.checked for site in project.sites.all()] == [False]


def test_a_check_of_one_photo_does_not_speak_for_its_site(tmp_path):
    project = judged_project(tmp_path)
    run = score(project, draw_photos(tmp_path / "one", [FARM], 1), site="Field")
    label(project, project.checks.begin().photos)
    score(project, draw_photos(tmp_path / "later", [FARM], 2), site="Field")
    assert (covered(project, run), project.sites.all()[0].checked) == (1, False)
