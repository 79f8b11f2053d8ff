"""Whole cycles on generated scenes. They show that training works, not how accurate it is."""

import json
from dataclasses import replace

import pytest

from punnet.core.boxes import match
from punnet.core.errors import Problem, PunnetError
from punnet.core.images import content_hash, encode_jpeg
from punnet.core.labelled import Dataset, LabelledPhoto
from punnet.core.settings.training import Recipe
from punnet.platform.demo.greenhouse import generate_scene
from punnet.platform.workspace.presets import preset_settings
from punnet.scoring.runtime import read_card
from punnet.training.cycle import train_cycle
from punnet.training.detectors import yolo as detector
from punnet.training.detectors.plan import plan_detector
from punnet.training.detectors.quick import train as quick
from punnet.training.graders import train as grader
from punnet.training.loop import fit

SETTINGS = preset_settings("tomato")
SMALL = {"detector": "yolo11n-backbone", "detector_size": 160, "crop_size": 64}
SMALL |= dict.fromkeys(["backbone", "detector_backbone"], "mobilenetv4_conv_small")


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder, photos = tmp_path_factory.mktemp("scenes"), []
    for seed, split in enumerate(["train"] * 16 + ["val"] * 10 + ["test"] * 2):
        scene, path = generate_scene(seed, 256, 192), folder / f"{seed}.jpg"
        path.write_bytes(encode_jpeg(scene.pixels))
        known = content_hash(path.read_bytes())
        photos.append(LabelledPhoto(path, path.name, 256, 192, scene.fruit, True, split, "", known))
    return Dataset(SETTINGS.attributes, tuple(photos))


def cycle(dataset, work, *components, recipe=None, **given):
    settings = SETTINGS.model_copy(update={"training": Recipe(**SMALL | (recipe or {}))})
    usual = {"minutes": 30, "seed": 0, "previous": {}, "on_progress": lambda _: None}
    chosen = components or None
    return train_cycle(
        dataset, settings, work, components=chosen, cache=work / "cache", **usual | given
    )


def limit_steps(patch, steps):
    """End on a count of steps, so that what is learnt does not hang on the machine's speed."""
    for module in detector, grader:
        patch.setattr(module, "steps_for", lambda *_: steps)


def few(dataset):
    return replace(dataset, photos=dataset.photos[:6])


def figure(folder, name):
    return read_card(folder).metrics["val"]["figures"][name]["value"]


@pytest.fixture(scope="module")
def trained(scenes, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        limit_steps(patch, 100)
        return {folder.name: folder for folder in cycle(scenes, tmp_path_factory.mktemp("work"))}


def test_every_component_learns(trained):
    assert figure(trained["detector"], "ap50") > 0.6
    assert figure(trained["detector"], "recall") > 0.6
    assert figure(trained["ripeness"], "macro_f1") > 0.8
    assert figure(trained["occlusion"], "macro_f1") > 0.45


def test_cards_say_how_models_were_made(trained, scenes):
    card = read_card(trained["ripeness"])
    assert card.levels == ("unripe", "half", "ripe")
    assert card.starting_weights.startswith("timm/")
    assert sum(card.recipe["fruit"]) == sum(len(photo.fruit) for photo in scenes.split("train"))
    assert card.recipe["calibration"]["fruit"] == sum(
        len(photo.fruit) for photo in scenes.split("val")
    )
    assert card.metrics.keys() == {"val", "test"}


def test_originals_are_unchanged(trained, scenes):
    assert all(content_hash(photo.path.read_bytes()) == photo.hash for photo in scenes.photos)


def test_a_cycle_starts_from_the_last_models(trained, scenes, tmp_path, monkeypatch):
    limit_steps(monkeypatch, 1)
    grades, finds = cycle(scenes, tmp_path, "detector", "ripeness", previous=trained)
    assert figure(finds, "ap50") > 0.5
    assert figure(grades, "macro_f1") > 0.7
    assert read_card(finds).starting_weights == "model detector"


def test_a_last_model_with_other_levels_is_not_used(trained, scenes, tmp_path, monkeypatch):
    limit_steps(monkeypatch, 1)
    [folder] = cycle(few(scenes), tmp_path, "ripeness", previous={"ripeness": trained["occlusion"]})
    assert read_card(folder).starting_weights.startswith("timm/")


def test_pretrained_weights_replace_a_model_begun_from_random(scenes, tmp_path, monkeypatch):
    limit_steps(monkeypatch, 1)
    previous, starts = {}, []
    for name, pretrained in ("first", False), ("second", False), ("third", True):
        recipe = {"pretrained": pretrained}
        [folder] = cycle(few(scenes), tmp_path / name, "ripeness", recipe=recipe, previous=previous)
        previous = {"ripeness": folder}
        starts.append(read_card(folder).starting_weights.split("/")[0])
    assert starts == ["random", "model ripeness", "timm"]


def test_an_interrupted_cycle_resumes(scenes, tmp_path, monkeypatch):
    limit_steps(monkeypatch, 4)
    monkeypatch.setattr(fit, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(fit, "REPORT_SECONDS", 0)
    steps, budgets = [], {}

    def listen(progress):
        if "loss" in progress.figures:
            budgets[progress.stage] = progress.budget_left
            steps.append((progress.stage.split()[1], progress.figures["step"]))
        if steps[-1:] == [("occlusion", 2)] and progress.figures:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(cycle(few(scenes), tmp_path, "ripeness", "occlusion", on_progress=listen))
    assert not (tmp_path / "occlusion").exists()
    assert 0 < budgets["Training ripeness"] < 30 * 60
    assert budgets["Training occlusion"] is None
    steps.clear()
    folders = list(cycle(few(scenes), tmp_path, "ripeness", "occlusion", on_progress=listen))
    assert steps == [("occlusion", 3), ("occlusion", 4)]
    assert sorted(folders) == sorted(tmp_path.iterdir())


def unlabelled(photos, **changes):
    return [replace(photo, fruit=(), complete=False, split=None, **changes) for photo in photos]


@pytest.mark.slow
def test_teachers_box_the_pool_and_resume_after_a_kill(scenes, tmp_path, monkeypatch):
    monkeypatch.setattr(quick, "_steps", lambda photos: 200)
    monkeypatch.setattr(fit, "CHECKPOINT_SECONDS", 5)
    truth, heard = scenes.photos[2:4], []
    (tmp_path / "bad.jpg").write_text("not a photo")
    bad = replace(truth[0], path=tmp_path / "bad.jpg", name="bad.jpg", hash="bad")

    def listen(progress):
        heard.append(progress.stage)
        if progress.stage == "Boxing unlabelled photos":
            monkeypatch.setattr(fit, "CHECKPOINT_SECONDS", 0)
        if progress.stage == "Preparing detector" and heard.count(progress.stage) == 1:
            raise KeyboardInterrupt

    def run():
        pool, steps = unlabelled([bad, *truth, scenes.photos[4]]), {"detector": 3, "pool": 3}
        two = replace(scenes, photos=scenes.photos[:2])
        more = {"pool": pool, "steps": steps, "on_progress": listen}
        return list(cycle(two, tmp_path, "detector", **more))

    with pytest.raises(KeyboardInterrupt):
        run()
    assert any(stage.startswith("Left out the unlabelled photo bad.jpg") for stage in heard)
    killed_at = len(heard)
    [folder] = run()
    assert "Boxing unlabelled photos" not in heard[killed_at:]
    card = read_card(folder)
    assert (card.recipe["photos"], card.recipe["pool_photos"], card.recipe["steps"]) == (2, 2, 3)
    for photo, kept in zip(truth, json.loads((folder / "pool.json").read_text()), strict=True):
        assert kept["hash"] == photo.hash
        likely = [row[:4] for row in kept["boxes"] if row[4] >= 0.3]
        assert len(match(likely, [fruit.xyxy for fruit in photo.fruit])) >= len(photo.fruit) / 3


def test_adapting_needs_no_photos_from_home(trained, scenes, tmp_path):
    own = [
        replace(photo, site="farm", fruit=tuple(replace(f, grades={}) for f in photo.fruit))
        for photo in scenes.photos[:2]
    ]
    dataset = replace(scenes, photos=(*own, *scenes.split("val")))
    pool, steps = unlabelled(scenes.photos[2:5], site="farm"), {"detector": 4}
    more = {"previous": trained, "site": "farm", "pool": pool, "steps": steps}
    [folder] = cycle(dataset, tmp_path, recipe={"detector_size": None}, **more)
    card = read_card(folder)
    assert (card.starting_weights, card.input_size) == ("model detector", 160)
    assert card.recipe["site"] == "farm" and card.recipe["pool_photos"] >= 3
    assert figure(folder, "ap50") > 0.5


def test_held_out_pool_and_incomplete_photos_do_not_count(scenes, tmp_path):
    bare = [replace(fruit, grades={}) for fruit in scenes.photos[0].fruit]
    photos = (
        replace(scenes.photos[0], complete=False, fruit=tuple(bare)),
        *(replace(photo, split=None) for photo in scenes.split("train")[1:]),
        *scenes.split("val"),
    )
    problems = list(cycle(replace(scenes, photos=photos), tmp_path))
    assert all(isinstance(problem, Problem) for problem in problems)
    causes = {problem.source: problem.cause for problem in problems}
    assert "hold 0 fruit" in causes["detector"]
    assert "0 of 'Clear', 0 of 'Minor', 0 of 'Severe'" in causes["occlusion"]


def test_damaged_photos_and_scarce_levels_are_noted(scenes, tmp_path):
    (tmp_path / "bad.jpg").write_text("not a photo")
    photos = [
        replace(photo, fruit=tuple(f for f in photo.fruit if f.grades["ripeness"] != "half"))
        for photo in scenes.photos
    ]
    for index in 0, -1:
        photos[index] = replace(photos[index], path=tmp_path / "bad.jpg", name="bad.jpg")
    dataset = replace(scenes, photos=tuple(photos))
    [folder] = cycle(dataset, tmp_path, "ripeness", minutes=1e-4)
    scarce, left_out, no_figures = read_card(folder).notes
    assert "Only 0 training fruit have ripeness 'Half ripe'" in scarce
    assert "bad.jpg" in left_out
    assert "no test figures" in no_figures


def test_missing_weights_are_announced_before_training(scenes, tmp_path, weights_server):
    heard = []
    recipe = {"detector": "yolo11n", "yolo_weights": f"{weights_server}/absent.pt"}
    [folder] = cycle(
        scenes, tmp_path, "detector", recipe=recipe, minutes=1e-4, on_progress=heard.append
    )
    notice = next(p for p in heard if p.total == 0 or p.figures)
    assert "could not be downloaded" in notice.stage
    assert read_card(folder).notes[0] == notice.stage
    assert read_card(folder).starting_weights == "random"


@pytest.mark.parametrize(
    ("photos", "pool", "architecture"),
    [
        (2, 0, "quick"),
        (2, 1, "yolo11n+mobilenetv3_large_100"),
        (20, 0, "yolo11n+mobilenetv3_large_100"),
    ],
)
def test_without_yolo_weights_the_detector_suits_the_labels(
    scenes, tmp_path, weights_server, photos, pool, architecture
):
    labelled = tuple(replace(photo, split="train") for photo in scenes.photos[:photos])
    recipe = Recipe(yolo_weights=f"{weights_server}/absent.pt")
    plan = plan_detector(
        replace(scenes, photos=labelled), recipe, None, tmp_path, pool=scenes.photos[:pool]
    )
    assert plan.architecture == architecture
    assert "could not be downloaded" in plan.notes[0]


@pytest.mark.parametrize(
    ("component", "minutes", "message"),
    [("colour", 1, "no model 'colour'"), ("detector", 0, "above 0")],
)
def test_bad_requests_are_refused(scenes, tmp_path, component, minutes, message):
    with pytest.raises(PunnetError, match=message):
        next(cycle(scenes, tmp_path, component, minutes=minutes))


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"backbone": "resnet17"}, "no backbone 'resnet17'"),
        ({"costs": {"ripeness": {"red": 2}}}, "names 'red'"),
    ],
)
def test_a_bad_recipe_is_explained(scenes, tmp_path, recipe, message):
    [problem] = cycle(scenes, tmp_path, "ripeness", recipe=recipe)
    assert message in problem.cause
