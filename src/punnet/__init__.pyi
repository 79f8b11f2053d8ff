from .core.edits import AddFruit, Edit, Grade, SetBox, SetComplete, SetMask, SetState, Undo
from .core.errors import OpenQuestions, Problem, PunnetError
from .core.progress import Progress
from .core.settings.gate import Policy
from .decision.selection import STRATEGIES, Candidates, Pick
from .formats.table import table_writer, write_table
from .platform.jobs.tasks import (
    AdoptTask,
    BackupTask,
    CertifyTask,
    CheckTask,
    EvaluateTask,
    ExportTask,
    ImportTask,
    MaskTask,
    QuantizeTask,
    RevertTask,
    ScoreTask,
    SuspectTask,
    ThinTask,
    TrainTask,
)
from .platform.modelling.retraining import Cycle
from .platform.project import Project
from .platform.thinning import Choice
from .platform.upkeep import Target, restore
from .scoring.bundle import Bundle

__all__ = [
    "STRATEGIES",
    "AddFruit",
    "AdoptTask",
    "BackupTask",
    "Bundle",
    "Candidates",
    "CertifyTask",
    "CheckTask",
    "Choice",
    "Cycle",
    "Edit",
    "EvaluateTask",
    "ExportTask",
    "Grade",
    "ImportTask",
    "MaskTask",
    "OpenQuestions",
    "Pick",
    "Policy",
    "Problem",
    "Progress",
    "Project",
    "PunnetError",
    "QuantizeTask",
    "RevertTask",
    "ScoreTask",
    "SetBox",
    "SetComplete",
    "SetMask",
    "SetState",
    "SuspectTask",
    "Target",
    "ThinTask",
    "TrainTask",
    "Undo",
    "restore",
    "table_writer",
    "write_table",
]
