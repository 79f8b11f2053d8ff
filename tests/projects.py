"""Builds small projects for tests."""

from pathlib import Path
from unittest.mock import patch

from PIL import Image

from punnet import Project
from punnet.core.edits import AddFruit, Edit, Grade, SetComplete
from punnet.core.settings import Settings
from punnet.platform.demo.greenhouse import generate_scene
from punnet.platform.workspace.presets import preset_settings


def settings_with_limit(min_scale):
    """A new tomato project's settings, once its smallest fruit is set."""
    values = preset_settings("tomato").model_dump()
    return Settings.model_validate(values | {"gate": values["gate"] | {"min_scale": min_scale}})


def write_scenes(folder: Path, seeds, **size):
    """Save generated scenes as JPEGs, and return each one's fruit by file name."""
    folder.mkdir(parents=True, exist_ok=True)
    fruit = {}
    for seed in seeds:
        scene = generate_scene(seed, **size)
        Image.fromarray(scene.pixels).save(folder / f"scene-{seed:03}.jpg", quality=92)
        fruit[f"scene-{seed:03}.jpg"] = scene.fruit
    return fruit


def scene_project(folder: Path, photos=3, *, boxed=True, graded=(), split="train", settings=""):
    """Generated scenes with ids from 1, boxed by "generator", and graded for `graded`.

    `settings` is appended to punnet.toml. Background learning is off unless it has [learning].
    """
    if "[sam]" not in settings:  # Opening the editor would spend 20 s on preparing SAM.
        settings += '\n[sam]\nmodel = "absent.pth"\n'
    with Project.create(folder / "project", "tomato") as made:
        made.change_settings({"gate.min_scale": 0.005})
    with (folder / "project" / "punnet.toml").open("a") as toml:
        toml.write(
            settings if "[learning]" in settings else f"{settings}\n[learning]\nlive = false"
        )
    project = Project(folder / "project")
    scenes = write_scenes(folder / "scenes", range(photos))
    if photos:
        project.import_(folder / "scenes", split=split)
    for photo, fruit in enumerate(scenes.values() if boxed else (), 1):
        box_photo(project, photo, fruit, graded)
    return project


def save(project, author, *changes, **options):
    """Save one edit that must succeed, and return its key."""
    (outcome,) = project.save(author, [Edit(changes=changes, **options)])
    assert outcome.status == "saved", outcome.message
    return outcome.key


def train_small_project(folder: Path):
    """Photos 1 to 12 are train, 13 to 15 val and 16 to 18 test. Returns the project's folder."""
    from punnet.training.detectors.quick import train as quick

    project = scene_project(folder, 0, settings='[training]\ndetector = "quick"\ngrader_steps = 40')
    for split, seeds in (("train", range(12)), ("val", range(12, 15)), ("test", range(15, 18))):
        scenes = write_scenes(folder / split, seeds, width=320, height=256)
        project.import_(folder / split, split=split)
        for seed, fruit in zip(seeds, scenes.values(), strict=True):
            box_photo(project, seed + 1, fruit, project.settings.attributes)
    # It ends on counts of steps, so that what it learns does not hang on the machine's speed.
    with project, patch.object(quick, "_steps", lambda photos: 1000):
        result = project.train(minutes=20)
        assert result.problems == []
        for model in result.models:  # So few steps may be too few for promotion.
            project.models.use(model.id)
    return project.folder


def box_photo(project, photo, fruit, graded):
    changes = [SetComplete(photo=photo)]
    for index, one in enumerate(fruit):
        key = f"{photo}-{index}"
        changes.append(AddFruit(fruit=key, photo=photo, xyxy=one.xyxy))
        changes += [Grade(fruit=key, attribute=a, level=one.grades[a]) for a in graded]
    save(project, "generator", *changes)
