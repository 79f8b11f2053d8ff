"""The work that the durability benchmark interrupts, on a tiny project of generated scenes.

Each kind of work can be asked for again, and returns what must then come out the same.
"""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from punnet import Project
from punnet.core.edits import AddFruit, Edit, Grade, SetComplete, Undo
from punnet.formats.writing import write_dataset
from punnet.platform.jobs.tasks import ImportTask, ScoreTask, TrainTask
from punnet.platform.modelling import retraining
from punnet.platform.upkeep.backups import restore
from tests.exact_models import cell_detector, colour_grader
from tests.projects import box_photo, scene_project, write_scenes

Save = Callable[[Edit], None]

_SIZE = {"width": 160, "height": 128}
_TRAINING = """
[training]
backbone = "mobilenetv3_small_050"
pretrained = false
crop_size = 64
grader_steps = 3
"""
_CHANNELS = ((0, 1, 2), (1, 2, 0), (2, 0, 1))


def build(folder: Path) -> None:
    """Make `project`, and the inputs of each kind of work beside it."""
    with _labelled(folder, {"train": range(6), "val": range(6, 8)}) as project:
        detector = cell_detector(folder / "detector")
        project.models.add(detector, None, None, "provisional", "Built by hand.")
    with _labelled(folder / "other", {"train": range(20, 44)}) as other:
        write_dataset(other.labels(), folder / "coco", "coco")
    write_scenes(folder / "new", range(50, 62), **_SIZE)
    for index, channels in enumerate(_CHANNELS):
        colour_grader(folder / f"grader-{index}", "ripeness", ("unripe", "half", "ripe"), channels)


def _labelled(folder: Path, splits: dict[str, range]) -> Project:
    project, photo = scene_project(folder, 0, settings=_TRAINING), 0
    for split, seeds in splits.items():
        scenes = write_scenes(folder / split, seeds, **_SIZE)
        project.import_(folder / split, split=split)
        for fruit in scenes.values():
            box_photo(project, photo := photo + 1, fruit, project.settings.attributes)
    return project


def saving(project: Project, inputs: Path, save: Save) -> Any:
    for turn in range(15):
        photo, key = 1 + turn % 8, f"drawn-{turn}"
        box = AddFruit(fruit=key, photo=photo, xyxy=(turn, turn, turn + 20, turn + 20))
        grade = Grade(fruit=key, attribute="occlusion", level=str(turn % 3))
        save(Edit(key=f"add-{turn}", changes=(box, grade, SetComplete(photo=photo))))
        ripe = Grade(fruit=key, attribute="ripeness", level="ripe")
        save(Edit(key=f"grade-{turn}", changes=(ripe,)))
        if turn % 2:
            save(Edit(key=f"undo-{turn}", changes=(Undo(of=f"grade-{turn}"),)))


def importing(project: Project, inputs: Path, save: Save) -> Any:
    project.jobs.run(ImportTask(source=inputs / "coco"))


def scoring(project: Project, inputs: Path, save: Save) -> Any:
    out = project.folder / "scored.csv"
    project.jobs.run(ScoreTask(paths=(inputs / "new",), out=out))
    return hashlib.sha256(out.read_bytes()).hexdigest()


def training(project: Project, inputs: Path, save: Save) -> Any:
    """Weights aren't compared: a rerun may start from the model that the killed run finished."""
    project.jobs.run(TrainTask(cycle=retraining.Cycle(["occlusion"], minutes=5)))
    model = project.models.current()["occlusion"]
    return model.snapshot, model.card.levels, sorted(model.card.metrics)


def promotion(project: Project, inputs: Path, save: Save) -> Any:
    for index in range(len(_CHANNELS)):
        retraining._enter(project.space, inputs / f"grader-{index}", None)
    return [(one.folder.name, one.outcome, one.current) for one in project.models.all()]


def backup(project: Project, inputs: Path, save: Save) -> Any:
    project.upkeep.backup()


WORK = {
    "saving": saving,
    "import": importing,
    "scoring": scoring,
    "training": training,
    "promotion": promotion,
    "backup": backup,
}


def state(project: Project, scratch: Path) -> Any:
    """The labels and the queue, and those of every backup. Calls are the bystander's."""
    labelled = [
        (photo.hash, photo.split, photo.complete, one.xyxy, sorted(_without_calls(one.grades)))
        for photo in project.labels().photos
        for one in photo.fruit
    ]
    queued = project.review.table().query("reason == 'uncertain'")
    found = {repr((sorted(labelled), project.status().photos, len(queued)))}
    for made in project.upkeep.backups():
        shutil.rmtree(scratch, ignore_errors=True)
        found |= {repr(problem) for problem in restore(made.out, scratch).problems}
        with Project(scratch) as restored:
            found |= set(state(restored, scratch))
    return sorted(found)


def _without_calls(grades: Any) -> list[tuple[str, str]]:
    return [(name, level) for name, level in grades.items() if name != "call"]
