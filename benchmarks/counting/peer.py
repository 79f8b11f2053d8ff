"""What people would count with otherwise: the ids that Ultralytics' `track` gives out."""

import time
from itertools import islice
from pathlib import Path

from more_itertools import consume

from benchmarks.score_baselines import model_folders, yolo
from punnet.core.scored import DETECTOR
from punnet.core.settings import read_settings
from punnet.scoring.runtime import read_card, usable_cores

# Its default first.
TRACKERS = ("tracktrack", "botsort", "bytetrack")


def track(project: Path, clip: Path, tracker: str) -> tuple[int, float, float]:
    """The count, and the seconds that it took by the clock and of the processor."""
    import torch

    folder = model_folders(project)[DETECTOR]
    card, model = read_card(folder), yolo(folder / "weights.pt")
    in_force = card.in_force(read_settings(project / "punnet.toml").detection)

    def frames():
        return model.track(
            str(clip),
            stream=True,
            tracker=f"{tracker}.yaml",
            imgsz=card.input_size,
            conf=in_force.confidence,
            iou=in_force.nms_iou,
            agnostic_nms=True,
            device="cpu",
            verbose=False,
        )

    first = frames()
    consume(islice(first, 3))
    first.close()
    torch.set_num_threads(usable_cores())  # Ultralytics' first call gives one up.
    started, ids = (time.perf_counter(), time.process_time()), set()
    for frame in frames():
        ids.update(frame.boxes.id.tolist() if frame.boxes.is_track else ())
    return len(ids), time.perf_counter() - started[0], time.process_time() - started[1]
