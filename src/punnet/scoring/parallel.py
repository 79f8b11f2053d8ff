"""Work on a stream of photos with every core, keeping its order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import cv2

from punnet.scoring.runtime import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD_PER_CORE = 4


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on threads. Unlike `Executor.map`, it reads only a few items ahead of its reader."""
    cores = usable_cores()
    # The spare thread keeps a core busy while another waits for the disk or its turn at a network.
    pool = ThreadPoolExecutor(cores + 1, thread_name_prefix="punnet-score")
    pending: deque[Future[Result]] = deque()
    # OpenCV's own threads would only spin on the cores that these need.
    opencv_threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= cores * _AHEAD_PER_CORE:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        if opencv_threads > 1:
            cv2.setNumThreads(opencv_threads)
