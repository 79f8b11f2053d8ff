"""The file in a detector's folder that says what its training photos were like."""

from dataclasses import asdict
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from punnet.core.errors import PunnetError
from punnet.decision.familiarity import Familiar

FAMILIAR_FILE = "familiar.npz"


def read_familiar(folder: Path) -> Familiar | None:
    """None for a detector that has no such file."""
    file = folder / FAMILIAR_FILE
    if not file.exists():
        return None
    try:
        with file.open("rb") as opened, np.load(opened) as stored:
            about = bool(stored["expects_fruit"]), float(stored["fruit_side"])
            return Familiar(stored["mean"], stored["whitening"], *about)
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise PunnetError(
            f"{file} is damaged. Delete it, and the project that trained the model makes it again."
        ) from error


def write_familiar(familiar: Familiar, file: Path) -> None:
    with file.open("wb") as opened:
        np.savez_compressed(opened, **asdict(familiar))
