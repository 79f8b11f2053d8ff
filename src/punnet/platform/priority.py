"""Keeps background work from slowing the people who are labelling."""

import sys

import psutil


def give_way() -> None:
    """Let any ordinary process have the CPU before this one."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.IDLE_PRIORITY_CLASS)
    else:
        psutil.Process().nice(19)
