"""Results say how far to trust them, on a detector that boxes red cells of 32 pixels."""

import numpy as np
import pytest
from PIL import Image

from punnet import AddFruit, Grade, PunnetError, SetComplete
from punnet.db.policies import basis
from punnet.decision.familiarity import Familiar, appearance
from punnet.platform.demo.greenhouse import generate_scene
from tests.exact_models import cell_detector, colour_grader
from tests.judged_project import use
from tests.projects import save, scene_project

LEAVES, LAMPS = (20, 90, 30), (70, 20, 160)


def draw(folder, seeds, colour=LEAVES, size=128, fruit=True):
    folder.mkdir(exist_ok=True)
    for seed in seeds:
        blotches = np.random.default_rng(seed).integers(-18, 18, (16, 16, 3)) + colour
        image = Image.fromarray(np.uint8(blotches)).resize((size, size), Image.Resampling.BICUBIC)
        if fruit:
            image.paste((255, 0, 0), (32, 32, 64, 64))
        image.save(folder / f"{seed}.png")
    return folder


def with_models(project, folder):
    use(project, cell_detector(folder / "detector"))
    use(project, colour_grader(folder / "occlusion", "occlusion", ("0", "1", "2")))
    use(project, colour_grader(folder / "r", "ripeness", ("unripe", "half", "ripe"), (2, 1, 0)))
    return project


def label(project, photo):
    fruit = AddFruit(fruit=f"f{photo}", photo=photo, xyxy=(32, 32, 64, 64))
    save(project, "Ana", fruit, SetComplete(photo=photo))


@pytest.mark.slow
def test_fruit_on_unfamiliar_photos_is_skipped_until_people_have_looked(tmp_path):
    project = scene_project(tmp_path, 0, settings="[review]\nbudget = 0")
    project.import_(draw(tmp_path / "known", range(14)), split="train")
    for photo in range(1, 15):
        label(project, photo)
    with_models(project, tmp_path)
    home = project.score(draw(tmp_path / "home", range(20, 23)))
    assert (home.trust, home.harvest, home.table.unfamiliar.tolist()) == ([], 3, [0, 0, 0])
    bare = project.scores.decide(
        (draw(tmp_path / "bare", [25], fruit=False) / "25.png").read_bytes()
    )
    assert bare.unfamiliar
    assert "No fruit was found in it" in bare.trust[0]

    farm = draw(tmp_path / "farm", range(30, 40), LAMPS)
    for skipped in 0, 10:  # Photos that were scored before are judged alike.
        result = project.score(farm, site="Lamps")
        assert (result.skipped, result.unfamiliar, result.harvest) == (skipped, 10, 0)
        assert set(zip(result.table.unfamiliar, result.table.reasons, strict=True)) == {
            (1, "unfamiliar")
        }
    assert result.trust[0].startswith("10 of 10 photos are unlike")
    assert project.scores.summary(policy="efficiency-first").total["harvest"] == 10
    later = (draw(tmp_path / "later", [50], LAMPS) / "50.png").read_bytes()
    assert project.scores.decide(later, site="Lamps").fruit[0].reasons == ("unfamiliar",)

    *others, first = project.checks.begin().photos
    label(project, first.id)
    fruit = project.photo(first.id).fruit[0].id
    for attribute, level, harvest in (
        ("ripeness", "ripe", 0),
        ("occlusion", "0", 1),
        ("call", "skip", 0),
        ("call", "harvest", 1),
    ):
        save(project, "Ana", Grade(fruit=fruit, attribute=attribute, level=level))
        assert project.scores.summary().total["harvest"] == harvest
    for photo in others:
        label(project, photo.id)
    summary = project.scores.summary(result.run)
    assert (summary.unfamiliar, summary.total["harvest"]) == (10, 10)
    assert "People have checked this site" in summary.trust[0]
    assert project.scores.decide(later, site="Lamps").fruit[0].reasons == ()
    assert project.scores.decide(later).fruit[0].reasons == ("unfamiliar",)

    file = project.models.current()["detector"].folder / "familiar.npz"
    file.write_bytes(file.read_bytes()[:100])
    with (project.folder / "punnet.toml").open("a") as settings:
        settings.write("\n[detection]\nzoom = 1")
    with pytest.raises(PunnetError, match="Delete it"):
        project.score(farm)
    file.unlink()
    assert project.score(tmp_path / "home").table.unfamiliar.tolist() == [0, 0, 0]


@pytest.mark.slow
def test_a_run_records_its_zoom_and_says_when_the_size_rule_skips_everything(tmp_path):
    project = with_models(scene_project(tmp_path, 0, settings="[review]\nbudget = 0"), tmp_path)
    far = draw(tmp_path / "far", range(9), size=512)
    assert project.score(far).trust == [
        "The fruit look smaller than in training, so 9 photos were scored at 4× zoom."
    ]
    result = project.score(draw(far, [9], size=512))
    assert (result.skipped, result.fruit, result.zooms, result.harvest) == (9, 10, [4], 0)
    assert result.trust[0].startswith("The size rule alone skips 10 of 10 fruit")
    assert result.table.unfamiliar.isna().all()  # There are no training photos to go by.
    photo = (far / "0.png").read_bytes()
    assert [len(project.scores.decide(photo, zoom=zoom).fruit) for zoom in (None, 1)] == [1, 0]
    with project.space.db.read() as db:  # or every stored certificate would lapse
        assert "zoom" not in basis(db, project.settings)["settings"]["detection"]


def test_few_photos_of_another_kind_do_not_make_every_kind_familiar():
    scenes = [generate_scene(seed, width=128, height=96).pixels for seed in range(36)]
    home, swapped, turned = (
        np.array([appearance(np.ascontiguousarray(one[..., order])) for one in scenes])
        for order in ([0, 1, 2], [1, 0, 2], [0, 2, 1])
    )
    familiar = Familiar.fit(np.vstack([home[:28], swapped[28:30]]), range(30))
    assert familiar.strangeness(home[30:]).max() < 1 < familiar.strangeness(turned[30:]).min()
