"""The kinds of job. Each can be run again after a kill, and then does only what is left."""

from typing import Annotated

from pydantic import Field, TypeAdapter

from punnet.platform.jobs.tasks.evaluation import CertifyTask, EvaluateTask
from punnet.platform.jobs.tasks.masks import MaskTask
from punnet.platform.jobs.tasks.scoring import ScoreTask
from punnet.platform.jobs.tasks.suspects import SuspectTask
from punnet.platform.jobs.tasks.thinning import ThinTask
from punnet.platform.jobs.tasks.training import AdoptTask, QuantizeTask, TrainTask
from punnet.platform.jobs.tasks.transfer import ExportTask, ImportTask
from punnet.platform.jobs.tasks.upkeep import BackupTask, CheckTask, RevertTask

Task = (
    AdoptTask
    | TrainTask
    | QuantizeTask
    | ScoreTask
    | ExportTask
    | ImportTask
    | MaskTask
    | SuspectTask
    | EvaluateTask
    | CertifyTask
    | ThinTask
    | BackupTask
    | CheckTask
    | RevertTask
)
TASK: TypeAdapter[Task] = TypeAdapter(Annotated[Task, Field(discriminator="kind")])
