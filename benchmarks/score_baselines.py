"""What people would score with otherwise: the paper's pipeline, and Ultralytics' INT8 export."""

import multiprocessing
import shutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from punnet.core.boxes import Box
from punnet.core.crops import crop_fruit
from punnet.core.images import Pixels
from punnet.core.scored import DETECTOR
from punnet.decision.harvest.gate import HarvestGate
from punnet.scoring.runtime import GRAPH_FILE, read_card, usable_cores

# By photo name: each fruit's box, then its decision and its grades in the order of their names.
Answers = dict[str, list[tuple[Box, tuple[str, ...]]]]
# Given no paths, a pipeline ends its processes.
Pipeline = Callable[[list[Path]], Answers]

_EXPORTED = "ultralytics_int8_openvino_model"
_own_pipeline: list[Pipeline] = []  # in one of the peer's processes


def paper(project: Path) -> Pipeline:
    """Full decode, stock Ultralytics `predict`, then one eager call for each fruit and grader."""
    import torch

    from punnet.models.grader import load_grader

    def eager(folder: Path) -> Callable[[Pixels], np.ndarray]:
        grader = load_grader(folder)

        @torch.inference_mode()
        def grade(crops: Pixels) -> np.ndarray:
            return torch.cat([grader(torch.from_numpy(crop[None])) for crop in crops]).numpy()

        return grade

    return _plain_loop(project, model_folders(project)[DETECTOR] / "weights.pt", eager)


def ultralytics_int8(project: Path) -> Pipeline:
    """A process on each core, so that none waits for another's decoding."""
    spawn = multiprocessing.get_context("spawn")
    free = spawn.Queue()
    for core in psutil.Process().cpu_affinity():
        free.put(core)
    pool = ProcessPoolExecutor(usable_cores(), spawn, _start_on_a_core, (project, free))

    def pipeline(paths: list[Path]) -> Answers:
        if not paths:
            pool.shutdown()
            return {}
        parts = pool.map(_on_this_core, paths, chunksize=2)
        return {name: own for part in parts for name, own in part.items()}

    return pipeline


def eighth_decode(_project: Path) -> Pipeline:
    """The least that can be done with a JPEG, on every core."""
    import cv2

    def pipeline(paths: list[Path]) -> Answers:
        with ThreadPoolExecutor(usable_cores()) as pool:
            list(pool.map(lambda path: cv2.imread(path, cv2.IMREAD_REDUCED_COLOR_8).shape, paths))
        return {}

    return pipeline


def _on_this_core(path: Path) -> Answers:
    return _own_pipeline[0]([path])


def _start_on_a_core(project: Path, free) -> None:
    """Full decode, `predict` on the INT8 export, then a photo's crops in one OpenVINO batch."""
    psutil.Process().cpu_affinity([free.get()])
    import cv2
    import openvino as ov

    cv2.setNumThreads(1)

    def compiled(folder: Path) -> Callable[[Pixels], np.ndarray]:
        grader = ov.compile_model(folder / GRAPH_FILE, "CPU")
        return lambda crops: grader(crops)[0]

    _own_pipeline.append(_plain_loop(project, project / _EXPORTED, compiled))


def export_int8(project: Path) -> None:
    """Ultralytics' own export of the project's detector, calibrated on its val photos."""
    from punnet import Project

    detector, dataset = model_folders(project)[DETECTOR], project / "as-yolo"
    with Project(project) as opened:
        opened.export(dataset, "yolo")
    weights = shutil.copy(detector / "weights.pt", project / "detector.pt")
    exported = yolo(weights).export(
        format="openvino",
        int8=True,
        imgsz=read_card(detector).input_size,
        data=str(dataset / "data.yaml"),
    )
    Path(exported).rename(project / _EXPORTED)


def yolo(weights: Path):
    import punnet.models.ultralytics_setup  # noqa: F401

    # isort: split
    from ultralytics import YOLO

    return YOLO(weights, task="detect")


def model_folders(project: Path) -> dict[str, Path]:
    from punnet import Project

    with Project(project) as opened:
        return opened.models.current_folders()


def _plain_loop(
    project: Path, weights: Path, load_grader: Callable[[Path], Callable[[Pixels], np.ndarray]]
) -> Pipeline:
    import cv2
    import torch

    from punnet.core.settings import read_settings

    settings, folders = read_settings(project / "punnet.toml"), model_folders(project)
    cards = {name: read_card(own) for name, own in folders.items()}
    detector, thresholds = yolo(weights), cards[DETECTOR].in_force(settings.detection)
    graders = {name: load_grader(folders[name]) for name in sorted(folders.keys() - {DETECTOR})}
    gate = HarvestGate(settings, settings.gate.named(None))

    def grade(name: str, bgr: Pixels, boxes: list[Box]) -> list[str]:
        crops = [crop_fruit(bgr, box, cards[name].input_size) for box in boxes]
        odds = graders[name](np.stack([cv2.cvtColor(crop, cv2.COLOR_BGR2RGB) for crop in crops]))
        return [cards[name].levels[index] for index in odds.argmax(axis=1)]

    def pipeline(paths: list[Path]) -> Answers:
        torch.set_num_threads(usable_cores())  # Ultralytics' first call gives one up.
        answers: Answers = {}
        for path in paths:
            pixels = cv2.imread(str(path))
            (found,) = detector.predict(
                pixels,
                imgsz=cards[DETECTOR].input_size,
                conf=thresholds.confidence,
                iou=thresholds.nms_iou,
                agnostic_nms=True,
                device="cpu",
                verbose=False,
            )
            boxes = [tuple(box) for box in found.boxes.xyxy.tolist()]
            columns = [grade(name, pixels, boxes) for name in graders] if boxes else []
            grades = [dict(zip(graders, row, strict=True)) for row in zip(*columns, strict=True)]
            verdicts = gate.judge(boxes, grades, pixels.shape[1], pixels.shape[0])
            said = [(v.decision, *own.values()) for v, own in zip(verdicts, grades, strict=True)]
            answers[path.name] = list(zip(boxes, said, strict=True))
        return answers

    return pipeline
