"""Stock Ultralytics against Punnet's trainer in a quarter of the time.

Both train a plain YOLO11n from random weights, and are exported and tested by the same code.
"""

import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from time import perf_counter

from benchmarks.data import tomato, tomato_settings
from benchmarks.figures import Figure
from benchmarks.learning.trials import cycle, figures_of
from punnet.core.labelled import Dataset, LabelledFruit
from punnet.core.scored import DETECTOR
from punnet.core.settings.training import Recipe
from punnet.formats.writing import write_dataset
from punnet.training.detectors.adopt import adopt_yolo_weights

# A process of its own leaves Ultralytics' threads and settings as a user would have them.
# `time` makes it fit its schedule to the clock. Plots would only fetch a font.
_STOCK_TRAINING = """
import sys
from ultralytics import YOLO
data, hours, project = sys.argv[1:]
YOLO("yolo11n.yaml").train(
    data=data, time=float(hours), project=project, name="stock", pretrained=False, plots=False
)
"""


def measure(arguments: Namespace, scratch: Path) -> Iterator[Figure]:
    dataset, settings = tomato(), tomato_settings()
    held = dataset.split(arguments.split)
    learning = replace(dataset, photos=(*dataset.split("train"), *dataset.split("val")))

    started = perf_counter()
    weights = _train_stock(learning, arguments.minutes, scratch)
    yield Figure("Stock Ultralytics: time", (perf_counter() - started) / 60, "min")
    adopt_yolo_weights(weights, scratch / "exported", settings)
    stock = figures_of(scratch / "exported", held)
    yield Figure("Stock Ultralytics: AP50", stock["ap50"])
    yield Figure("Stock Ultralytics: AP", stock["ap"])

    same_start = settings.model_copy(
        update={"training": Recipe(detector="yolo11n", pretrained=False)}
    )
    started = perf_counter()
    budget = 0.98 * arguments.minutes / 4
    folder = cycle(learning, same_start, scratch / "punnet", budget, [DETECTOR])[DETECTOR]
    share = (perf_counter() - started) / 60 / arguments.minutes
    ours = figures_of(folder, held)
    yield Figure("Punnet, same starting weights: share of stock's budget", share, at_most=0.25)
    yield Figure("Punnet, same starting weights: AP50", ours["ap50"])
    yield Figure("Punnet, same starting weights: AP", ours["ap"], at_least=stock["ap"])


def _train_stock(dataset: Dataset, minutes: float, scratch: Path) -> Path:
    """The best weights of a run on copies, in which every fruit is of one class, as for Punnet."""
    photos = (
        replace(photo, fruit=tuple(LabelledFruit(fruit.xyxy) for fruit in photo.fruit))
        for photo in dataset.photos
    )
    copies = scratch / "copies"
    write_dataset(Dataset({}, tuple(photos)), copies, "yolo")
    offline = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(scratch)}
    # Importing Punnet's own set-up of Ultralytics has silenced it for child processes too.
    offline["YOLO_VERBOSE"] = "true"
    command = [
        sys.executable,
        "-c",
        _STOCK_TRAINING,
        copies / "data.yaml",
        str(minutes / 60),
        scratch,
    ]
    subprocess.run(command, check=True, cwd=scratch, env=os.environ | offline, stdout=sys.stderr)
    return scratch / "stock" / "weights" / "best.pt"
