"""A job's child process: `python -m punnet.platform.jobs PROJECT JOB`."""

import sys
import time

from punnet.platform.workspace.priority import give_way

give_way(10)  # Before any import starts threads, which would keep the old priority.

from punnet.core.errors import PunnetError  # noqa: E402
from punnet.core.progress import Progress  # noqa: E402
from punnet.platform.project import Project  # noqa: E402

_stages: set[str] = set()


def _log(progress: Progress) -> None:
    if progress.stage not in _stages:
        _stages.add(progress.stage)
        print(time.strftime("%H:%M:%S"), progress.stage, flush=True)


try:
    Project(sys.argv[1]).jobs.execute(int(sys.argv[2]), _log)
except PunnetError as error:
    sys.exit(str(error))
_log(Progress("Done"))
