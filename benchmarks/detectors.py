"""DEIM-CMFNet on the tomato set: that it can learn, its export, and its rivals at equal cost.

Each of `--train overfit|deim|deim-cmfnet|yolo11n` is one single-threaded process that may run
beside the others, and goes on where it stopped. Budgets are that process's CPU time. Without
`--train`, whatever `--folder` lacks is trained first, and then the figures are printed.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.data import tomato, tomato_settings
from benchmarks.figures import Figure
from punnet.core.labelled import Dataset
from punnet.core.memory import keep_freed_memory
from punnet.core.progress import quietly
from punnet.core.schema import RIPENESS
from punnet.core.scored import DETECTOR, write_card
from punnet.core.settings.deim import DeimRecipe
from punnet.core.settings.training import Recipe
from punnet.models.backbones import from_pixels
from punnet.models.deim.deployed import DeployedDeim, load_deim
from punnet.scoring.detection import detector_input
from punnet.scoring.engine import Network
from punnet.scoring.photo import OpenPhoto
from punnet.scoring.runtime import GRAPH_FILE, read_card
from punnet.training.detectors.deim.ablation import FULL, PLAIN, measure_detector, variants
from punnet.training.detectors.plan import plan_detector
from punnet.training.graders.plan import plan_grader
from punnet.training.loop.fit import TrainingRun
from punnet.training.loop.plan import Plan

RIVALS = {
    "deim": variants(Recipe())[PLAIN],
    "deim-cmfnet": variants(Recipe())[FULL],
    "yolo11n": Recipe(detector="yolo11n"),
}
OVERFIT = "overfit"
_OVERFIT_PHOTOS = 8
_UNAUGMENTED = Recipe(detector="deim-cmfnet", deim=DeimRecipe(dense_o2o=False, batch=4))
_GRADER_SHARE = 0.15  # of YOLO's budget, about as a retraining cycle shares it
_TIMED_CALLS = 20


def run(options: list[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks detectors", description=__doc__)
    parser.add_argument("--folder", type=Path, help="keeps the models; default: a temporary one")
    parser.add_argument("--train", choices=[OVERFIT, *RIVALS], help="train this one, and stop")
    parser.add_argument("--minutes", type=float, default=60, help="for each rival")
    parser.add_argument("--overfit-minutes", type=float, default=2)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args(options)
    torch.set_num_threads(1)
    keep_freed_memory()
    dataset = tomato()
    mixed = [p for p in dataset.split("train") if len({f.grades[RIPENESS] for f in p.fruit}) == 3]
    few = replace(dataset, photos=tuple(mixed[:_OVERFIT_PHOTOS]))
    with tempfile.TemporaryDirectory() as scratch:
        folder = asked.folder or Path(scratch)
        for name in [asked.train] if asked.train else [OVERFIT, *RIVALS]:
            if name == OVERFIT:
                _train(few, _UNAUGMENTED, folder / name, asked.overfit_minutes, asked.seed)
            else:
                _train(dataset, RIVALS[name], folder / name, asked.minutes, asked.seed)
        if asked.train in (None, OVERFIT):
            model = folder / OVERFIT / DETECTOR
            ap50 = measure_detector(model, few.photos, tomato_settings())["ap50"]
            yield Figure("AP50 on the eight photos it was trained on", ap50, at_least=0.95)
            yield from _export(model, few.photos[0].path)
        if not asked.train:
            yield from _table(dataset, folder)


def _train(dataset: Dataset, recipe: Recipe, folder: Path, minutes: float, seed: int) -> None:
    def make(component: str, plan_it: Callable[[], Plan], share: float) -> None:
        if (folder / component).is_dir():
            return
        torch.manual_seed(seed)
        plan, part = plan_it(), folder / f"{component}.part"
        shutil.rmtree(part, ignore_errors=True)
        part.mkdir(parents=True)
        checkpoint, deadline = (
            folder / f"{component}.run.pt",
            time.process_time() + 60 * minutes * share,
        )
        card = plan.train(
            TrainingRun(component, part, checkpoint, deadline, seed, quietly, time.process_time)
        )
        card.seconds = 60 * minutes * share
        write_card(card, part)
        part.rename(folder / component)
        checkpoint.unlink()

    for_grader = _GRADER_SHARE if recipe.detector == "yolo11n" else 0
    make(DETECTOR, lambda: plan_detector(dataset, recipe, None, folder), 1 - for_grader)
    if for_grader:
        make(RIPENESS, lambda: plan_grader(RIPENESS, dataset, recipe, None), for_grader)


def _export(folder: Path, photo: Path) -> Iterator[Figure]:
    """Each form's sure detections against the training form's, and their speed on one core."""
    card, network = read_card(folder), load_deim(folder)
    pixels = detector_input(OpenPhoto(photo).resized(card.input_size), card)
    fused, unfused = DeployedDeim(network), DeployedDeim(network)
    unfused.network = network

    def compiled(exact: bool = False) -> Callable[[], np.ndarray]:
        graph = Network(folder / GRAPH_FILE, exact=exact)
        return lambda: graph(pixels)[0]

    exported = compiled()
    with torch.inference_mode():
        tensor = torch.from_numpy(pixels)
        wanted = unfused(tensor)[0].numpy()
        wanted = wanted[wanted[:, 4] > 0.5]
        for name, rows, pixel_bound, score_bound in (
            ("Fused", fused(tensor)[0].numpy(), 0.01, 0.001),
            ("Exported, float32", compiled(exact=True)(), 0.01, 0.001),
            ("Exported, as scoring runs it", exported(), 2, 0.1),
        ):
            rows = rows[rows[:, 4] > 0.25]
            gaps = np.abs(wanted[:, None] - rows)
            gaps = gaps[np.arange(len(wanted)), gaps[..., :4].sum(axis=2).argmin(axis=1)]
            yield Figure(
                f"{name}: largest gap in a box", gaps[:, :4].max(), "px", at_most=pixel_bound
            )
            yield Figure(f"{name}: largest gap in a score", gaps[:, 4:].max(), at_most=score_bound)
        eager = _milliseconds(lambda: network(from_pixels(tensor)))
        eager_fused = _milliseconds(lambda: fused(tensor))
    fast = _milliseconds(exported)
    yield Figure(f"Eager torch at {card.input_size} px", eager, "ms")
    yield Figure("Eager torch, fused", eager_fused, "ms")
    yield Figure("Exported", fast, "ms")
    yield Figure("Exported against the faster eager form", min(eager, eager_fused) / fast, "×", 2)


def _milliseconds(call: Callable[[], object]) -> float:
    seconds = []
    for _ in range(_TIMED_CALLS):
        started = time.process_time()
        call()
        seconds.append(time.process_time() - started)
    return 1000 * float(np.median(seconds))


def _table(dataset: Dataset, folder: Path) -> Iterator[Figure]:
    ap50 = {}
    for name in RIVALS:
        model, grader = folder / name / DETECTOR, folder / name / RIPENESS
        cards = [read_card(part) for part in (model, grader) if part.is_dir()]
        title = f"{name} ({cards[0].input_size} px, from {cards[0].starting_weights} weights)"
        yield Figure(f"{title}: CPU time", sum(card.seconds for card in cards) / 60, "min")
        yield Figure(f"{name}: steps", cards[0].recipe["steps"])
        for split in ("val", "test"):
            photos = dataset.split(split)
            row = measure_detector(model, photos, tomato_settings(), grader if cards[1:] else None)
            ap50[name, split] = row["ap50"]
            for key in ("ap50", "ap", "ar"):
                yield Figure(f"{name}: three-class {key.upper()} on {split}", 100 * row[key], "%")
        yield Figure(f"{name}: parameters", row["parameters"] / 1e6, "M")
        yield Figure(f"{name}: work for a photo", row["gflops"], "GFLOPs")
        yield Figure(f"{name}: time for a photo", row["ms_per_photo"], "ms")
    lead = 100 * (ap50["deim-cmfnet", "test"] - ap50["deim", "test"])
    yield Figure("DEIM-CMFNet's lead over DEIM in AP50 on test", lead, "points", at_least=3)
