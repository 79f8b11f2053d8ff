"""Keeps background work from slowing the people who are labelling."""

import sys

import psutil


def give_way(niceness: int) -> None:
    """Let ordinary processes have the CPU first: mostly at 10, almost wholly at 19."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        psutil.Process().nice(max(niceness, psutil.Process().nice()))
