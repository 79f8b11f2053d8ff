"""Makes a model folder of a user's own Ultralytics weights."""

from contextlib import suppress
from pathlib import Path

import torch

from punnet.core.errors import PunnetError
from punnet.core.images import content_hash
from punnet.core.scored import DETECTOR, ModelCard, write_card
from punnet.core.settings import Settings
from punnet.models.yolo import STATE_FILE, YOLO11N, read_yolo, save_yolo, yolo11n_from


def adopt_yolo_weights(file: Path, folder: Path, settings: Settings) -> None:
    """Write the detector in `file` to `folder`, without running any code that the file holds.

    Every class counts as fruit. Later cycles can start from it if it is a YOLO11n.
    """
    network, trained_at = read_yolo(file)
    size = settings.training.detector_size or -(-trained_at // 32) * 32
    save_yolo(network, size, folder)
    architecture = "yolo"
    with suppress(PunnetError):
        torch.save(yolo11n_from(file).state_dict(), folder / STATE_FILE)
        architecture = YOLO11N
    card = ModelCard(
        component=DETECTOR,
        architecture=architecture,
        input_size=size,
        seed=0,
        starting_weights=f"{file.name} (SHA-256 {content_hash(file.read_bytes())})",
        recipe={"classes": [str(name) for name in network.names.values()]},
        notes=(
            "Trained outside Punnet. Every class counts as fruit. If it was trained on this"
            " project's held-out photos, its figures are too good.",
        ),
    )
    write_card(card, folder)
