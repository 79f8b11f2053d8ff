"""Runs one of the papers' ablations on a project's labels. No model of it is put in use."""

from typing import TYPE_CHECKING

from punnet.core.errors import PunnetError
from punnet.core.labelled import Split
from punnet.core.progress import OnProgress
from punnet.platform.modelling.retraining import Cycle, check_cycle
from punnet.platform.modelling.snapshots import Snapshots
from punnet.platform.workspace import Workspace, cache

if TYPE_CHECKING:
    import pandas as pd


def ablate(
    space: Workspace, name: str, minutes: float, seed: int, split: Split, on_progress: OnProgress
) -> "pd.DataFrame":
    import pandas as pd

    from punnet.core.scored import DETECTOR
    from punnet.training.ablations import GRADER_STUDY, Study, run_study
    from punnet.training.detectors.deim.ablation import measure_detector, variants

    studies = {"graders": GRADER_STUDY, "detectors": Study(DETECTOR, variants, measure_detector)}
    if name not in studies:
        raise PunnetError(f"There is no study '{name}'. Use {' or '.join(studies)}.")
    check_cycle(space.settings, Cycle(minutes=minutes, seed=seed))
    snapshots = Snapshots(space)
    snapshot = snapshots.freeze()
    dataset = snapshots.load(snapshot)
    if not any(photo.fruit for photo in dataset.split(split)):
        raise PunnetError(f"The {split} split has no labelled fruit to measure on. Label some.")
    rows = run_study(
        studies[name],
        dataset,
        dataset.split(split),
        space.settings,
        cache.ABLATIONS.folder(space) / str(snapshot),
        minutes=minutes,
        seed=seed,
        on_progress=on_progress,
    )
    return pd.DataFrame(rows)
