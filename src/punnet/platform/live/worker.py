"""The low-priority process that a server's `Learner` lives in."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from punnet.platform.workspace.priority import give_way

if TYPE_CHECKING:
    from punnet.platform.live.learner import Learner


def start_worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _set_up_process)


def ask_learner(folder: Path, method: str, *arguments: Any) -> Any:
    return getattr(_learner(folder), method)(*arguments)


@cache
def _learner(folder: Path) -> "Learner":
    from punnet.platform.live.learner import Learner
    from punnet.platform.workspace import Workspace

    return Learner(Workspace(folder))


def _set_up_process() -> None:
    give_way(19)
    os.environ["OMP_NUM_THREADS"] = "1"
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
