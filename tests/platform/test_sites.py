"""Photos belong to sites, which people name as they please."""

import json
from collections import Counter

import pytest
from typer.testing import CliRunner

from punnet import AddFruit, Grade, PunnetError, SetComplete
from punnet.cli.main import app
from punnet.core.scored import write_card
from punnet.platform.modelling.held_out import labelled_photos
from punnet.platform.modelling.quality import how_good
from punnet.scoring.runtime import read_card
from punnet.training.evaluation.card import fill_card
from punnet.training.promotion import Evidence, compare
from tests.exact_models import fixed_detector
from tests.judged_project import ORDINARY, add_photos, draw_photos, judged_project, use
from tests.projects import save, scene_project, write_scenes

SMALL = {"width": 96, "height": 64}


def sites_of(dataset):
    return [photo.site for photo in dataset.photos]


def test_a_site_is_set_at_import_or_scoring_and_snapshots_keep_it(tmp_path):
    project = scene_project(tmp_path, 0)
    for number, site in enumerate((None, " North  house", "NORTHHOUSE"), 1):
        write_scenes(tmp_path / str(number), [number], **SMALL)
        project.import_(tmp_path / str(number), site=site)
    first = project.snapshots.freeze()
    project.import_(tmp_path / "2")
    assert sites_of(project.labels()) == ["main", "North house", "North house"]

    project.models.add(
        fixed_detector(tmp_path / "d", [[4, 4, 30, 30, 0.9]]), None, None, "chosen", ""
    )
    project.score(tmp_path / "3", site="Field")
    assert project.scores.get().site == "Field"
    assert sites_of(project.snapshots.load(first)) == ["main", "North house", "North house"]
    moved = project.snapshots.compare(first, project.snapshots.freeze())
    assert moved["photos moved to another site"] == 1
    with pytest.raises(PunnetError, match="1 to 60 printable"):
        project.import_(tmp_path / "1", site="x" * 61)


def two_sites(folder, **layouts):
    """Each keyword is a split, with the photos of "main" and those of "Field"."""
    project = judged_project(folder)
    for split, (home, field) in layouts.items():
        add_photos(project, split, home)
        first = project.status().photos + 1
        add_photos(project, split, field)
        if field:
            project.sites.move("Field", photo_ids=range(first, first + len(field)))
    return project


@pytest.mark.slow
def test_sites_are_renamed_and_joined_and_survive_an_export(tmp_path):
    project = two_sites(tmp_path, train=([ORDINARY], [ORDINARY] * 2))
    with pytest.raises(PunnetError, match="a site 'MAIN' already"):
        project.sites.rename("field", "MAIN")
    with pytest.raises(PunnetError, match=r"no site 'Feld'. The sites are: 'main', 'Field'"):
        project.sites.rename("Feld", "x")
    project.sites.rename("main", "Häuschen <1>")
    assert project.sites.move("Shed", site="field", named="P0003") == 1
    expected = ["Häuschen <1>", "Field", "Shed"]
    for format in ("yolo", "csv", "crops"):
        project.export(tmp_path / format, format)
        other = scene_project(tmp_path / f"other-{format}", 0)
        assert "punnet-sites" not in str(other.import_(tmp_path / format).problems)
        assert {photo.name.split("p000")[1][0]: photo.site for photo in other.labels().photos} == {
            str(number): site for number, site in enumerate(expected, 1)
        }

    project.score([tmp_path / "from-1", tmp_path / "from-2"])
    with pytest.raises(PunnetError, match="several sites, and a check is for one"):
        project.checks.begin()
    project.sites.move("Field", site="Shed")
    project.sites.rename("Field", "shed")
    project.import_(tmp_path / "yolo")  # An old export undoes neither.
    assert [(one.name, one.photos) for one in project.sites.all()] == [
        (expected[0], 1),
        ("shed", 2),
    ]


def test_home_leads_to_a_check_that_is_under_way(tmp_path):
    project = judged_project(tmp_path)
    project.score(draw_photos(tmp_path / "farm", [ORDINARY] * 2, 1))
    first, second = project.checks.begin().photos
    save(project, "Ana", SetComplete(photo=first.id))
    step = project.status().next_step
    assert (step.tab, step.request, "wait for 1 photo " in step.why) == ("check", {"run": 1}, True)
    project.gallery.remove([second.id], "Ana")
    assert project.status().next_step.tab != "check"


def test_each_site_holds_out_its_own_share(tmp_path):
    project = two_sites(tmp_path, val=([ORDINARY] * 5, []), test=([ORDINARY] * 5, []))
    project.import_(draw_photos(tmp_path / "field", [ORDINARY] * 7, 100), site="Field")
    for photo in range(11, 18):
        project.worksheets.open("Ana", photo)
    splits = Counter(photo.split for photo in project.labels().photos if photo.site == "Field")
    assert splits == {"train": 5, "val": 1, "test": 1}


def test_a_farther_camera_gets_its_own_smallest_fruit(tmp_path):
    project = two_sites(tmp_path, train=([("clear",) * 6] * 5, []))
    project.import_(draw_photos(tmp_path / "far", [()] * 5, 100), site="Far", split="train")
    for photo in range(6, 11):
        boxes = [
            AddFruit(fruit=f"{photo}{x}", photo=photo, xyxy=(x, 0, x + 8, 8))
            for x in range(0, 96, 16)
        ]
        save(project, "Ana", SetComplete(photo=photo), *boxes)
    # Boxes of 8 px against 32 px: a sixteenth of 0.005. They cover 0.004 of a photo.
    assert [one.min_scale for one in project.sites.all()] == [None, 0.0003]
    assert not project.decide()["reasons"].str.contains("too-small").any()
    far = project.photo(6).fruit[0].id
    answers = {"occlusion": "0", "call": "harvest"}
    save(project, "Ana", *(Grade(fruit=far, attribute=a, level=x) for a, x in answers.items()))
    assert project.review.count() == 0
    project.sites.set_min_scale("far", 0.1)
    (item,) = project.review.take("Rita", 5)
    assert (item.id, item.verdict.reasons[0]) == (far, "too-small")
    new, drawn = draw_photos(tmp_path / "new", [ORDINARY], 200), [tmp_path / "a", tmp_path / "b"]
    scored = project.score(new, overlays=drawn[0], site="Far")
    project.score(new, overlays=drawn[1], rescore=True)  # It stays at its site, unnamed.
    assert len({next(folder.glob("*.jpg")).read_bytes() for folder in drawn}) == 1
    assert scored.table["reasons"].str.contains("too-small").all()
    assert project.scores.table()["reasons"].str.contains("too-small").all()
    project.sites.move("main", run=scored.run)
    assert not project.scores.table()["reasons"].str.contains("too-small").any()


@pytest.mark.slow
def test_a_certificate_speaks_only_for_the_site_that_it_saw(tmp_path):
    project = two_sites(tmp_path, val=([ORDINARY], [ORDINARY] * 10), test=([], [ORDINARY] * 16))
    assert project.policies.certify(0.2, truth="proxy").outcome == "needs-judgements"
    assert project.policies.certify(0.2, truth="proxy", site="field").outcome == "certified"
    assert "'Field' and for no other" in project.policies.certificate()["small_print"][0]
    new = draw_photos(tmp_path / "new", [ORDINARY], 900)
    for site in (None, "Shed"):
        with pytest.raises(PunnetError, match=r"No certificate has seen .* only of 'Field'"):
            project.score(new, "certified", site=site)
    assert project.score(new, "certified", site="Field").harvest == 2
    photo = next(new.iterdir()).read_bytes()
    assert project.scores.decide(photo, "certified", "FIELD").policy == "certified"
    with pytest.raises(PunnetError, match="No certificate has seen photos of 'main'"):
        project.scores.decide(photo, "certified")
    project.sites.move("Shed", photo_ids=[12])
    assert "moved to another site" in project.policies.certificate("Field")["refusal"]


@pytest.mark.slow
def test_promotion_and_figures_go_by_site(tmp_path):
    """Only the field's photos have fruit in the last two places, where `six` has faint boxes."""
    project = two_sites(tmp_path, val=([ORDINARY] * 8, [("clear",) * 6] * 5))
    corners = [[x, y, x + 32, y + 32, 0.9] for y in (0, 64) for x in (0, 64)]
    four = fixed_detector(tmp_path / "four", corners, 128)
    six = fixed_detector(
        tmp_path / "six", [*corners, [32, 32, 64, 64, 0.1], [96, 96, 128, 128, 0.1]], 128
    )
    write_card(read_card(six).model_copy(update={"recipe": {"steps": 5}}), six)
    evidence = Evidence(labelled_photos(project.space, "val"))
    gain = compare(six, four, evidence, project.settings)
    assert gain.outcome == "promoted"
    assert "at 'Field', on val, AP went from 0.663 to 1.000" in gain.why
    assert "at 'main', on val, AP went from 1.000 to 1.000" in gain.why
    loss = compare(four, six, evidence, project.settings)
    assert loss.outcome == "refused"
    assert "at 'Field', on val, AP went from 1.000 to 0.663" in loss.why

    card = fill_card(four, {"val": evidence.val}, project.settings)
    assert "100 at main, 67 at Field" in how_good(card, project.settings).summary
    use(project, four)
    report = project.evaluate("val", ["safety-first"])
    assert {site: own["missed"]["count"] for site, own in report["sites"].items()} == {
        "main": 0,
        "Field": 10,
    }
    assert "Policies against the labels, at Field" in project.reports.html(report)


def test_a_labelled_folder_is_measured_and_not_stored(tmp_path):
    project = judged_project(tmp_path)
    folder = draw_photos(tmp_path / "farm", [("clear", "leaf", "missed", "missed")] * 3, 1)
    (folder / "classes.txt").write_text("rosso\nfoglia\n")
    for photo in sorted(folder.glob("*.png"))[:2]:
        centres = ("0 .125 .125", "1 .625 .125", "0 .125 .625", "0 .625 .625")
        photo.with_suffix(".txt").write_text("".join(f"{one} .25 .25\n" for one in centres))
    with pytest.raises(PunnetError, match="--map foglia=ignore"):
        project.evaluate(on=folder)
    asked = ["evaluate", project.folder, "--on", folder, "--map", "rosso=ripe", "--json"]
    report = json.loads(
        CliRunner().invoke(app, [*map(str, asked), "--map", "foglia=ignore"]).stdout
    )
    figures = report["components"]["detector"]["figures"]
    assert (figures["precision"]["value"], figures["recall"]["value"]) == (0.5, 1 / 3)
    assert report["missed"]["count"] == 4
    assert report["problems"] == [{"source": "p0003x.png", "cause": "it has no labels"}]
    assert (project.status().photos, project.scores.all()) == (0, [])
