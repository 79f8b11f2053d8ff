"""Tunes the allocator and the garbage collector for heavy work."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3
_THREAD_HEAP = 64 << 20


def keep_freed_memory(up_to: int = 1 << 30) -> None:
    """Stop glibc returning blocks of `up_to` bytes to the system, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, up_to)
        libc.mallopt(_M_TRIM_THRESHOLD, max(up_to, 4 * _THREAD_HEAP))
        libc.mallopt(_M_TOP_PAD, _THREAD_HEAP)


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """Labels and parsed JSON have no cycles, and searching their many objects for them is slow."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
