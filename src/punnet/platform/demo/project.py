"""A ready project made of generated scenes."""

import tempfile
from pathlib import Path

from punnet.core.images import encode_jpeg
from punnet.core.labelled import Dataset, LabelledFruit, LabelledPhoto, Split
from punnet.core.progress import OnProgress, Progress
from punnet.core.schema import CALL, HARVEST, OCCLUSION, RIPENESS, SKIP
from punnet.core.scored import DETECTOR
from punnet.formats.writing import write_dataset
from punnet.platform.demo.greenhouse import generate_scene
from punnet.platform.jobs.tasks import EvaluateTask, ScoreTask, ThinTask, TrainTask
from punnet.platform.modelling.retraining import Cycle
from punnet.platform.project import Project
from punnet.platform.workspace import SETTINGS_FILE

AUTHOR = "scene generator"
_SPLITS: tuple[Split, ...] = ("train",) * 40 + ("val",) * 6 + ("test",) * 6
_UNGRADED = range(28, 40)
_UNBOXED, _NEW = 8, 6
# By steps: in a fixed time, a slow or busy laptop would train a detector that finds nothing.
_STEPS = {DETECTOR: 100, OCCLUSION: 60, RIPENESS: 40}


def open_demo(folder: Path, on_progress: OnProgress) -> Project:
    """Open the demo in `folder`, making it first if need be. Its models train in a job."""
    if (folder / SETTINGS_FILE).exists():
        return Project(folder)
    total = len(_SPLITS) + _UNBOXED
    with tempfile.TemporaryDirectory() as scratch:
        boxed, unboxed, coco = (Path(scratch, name) for name in ("boxed", "unboxed", "labelled"))
        photos = []
        for seed in range(total):
            photos.append(_generated(boxed if seed < len(_SPLITS) else unboxed, seed))
            on_progress(Progress("Generating scenes", seed + 1, total))
        project = Project.create(folder, "tomato")
        complete = tuple(photo for photo in photos if photo.complete)
        write_dataset(Dataset(project.settings.questions, complete), coco, "coco")
        project.import_(coco, author=AUTHOR, model_labelled=True)
        project.import_(unboxed)
    new_photos = project.folder / "new-photos"
    for seed in range(total, total + _NEW):
        _generated(new_photos, seed)
    then = (
        ScoreTask(paths=(new_photos,)),
        EvaluateTask(split="val"),
        EvaluateTask(split="test"),
        ThinTask(sam=False),
    )
    project.jobs.start(TrainTask(cycle=Cycle(steps=_STEPS), then=then))
    on_progress(Progress("Models are training; scores, reports and a thinning plan will follow."))
    return project


def _generated(folder: Path, seed: int) -> LabelledPhoto:
    """A scene's file and what the demo starts out knowing of it."""
    scene = generate_scene(seed)
    path = folder / f"generated-{seed:02}.jpg"
    folder.mkdir(exist_ok=True)
    path.write_bytes(encode_jpeg(scene.pixels, 92))
    height, width = scene.pixels.shape[:2]
    if seed >= len(_SPLITS):
        return LabelledPhoto(path, path.name, width, height)
    fruit = tuple(LabelledFruit(one.xyxy, _known(one, seed), one.mask) for one in scene.fruit)
    return LabelledPhoto(path, path.name, width, height, fruit, True, _SPLITS[seed])


def _known(one: LabelledFruit, seed: int) -> dict[str, str]:
    if seed in _UNGRADED:
        return {}
    # A bolder rule than Safety-First makes the calls, so that some go to review.
    call = {CALL: SKIP if one.grades[OCCLUSION] == "2" else HARVEST} if seed < 4 else {}
    return one.grades | call
