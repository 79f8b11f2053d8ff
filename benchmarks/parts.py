"""Runs a benchmark that is a package with a module for each part."""

import importlib
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.figures import Figure


def measure_parts(
    package: str, parts: Iterable[str], parser: ArgumentParser, options: list[str]
) -> Iterator[Figure]:
    """Those that `--part` names, or else all, each with a scratch folder of its own."""
    arguments = parser.parse_args(options)
    if arguments.seeds < 1 or (arguments.minutes is not None and arguments.minutes <= 0):
        parser.error("--seeds and --minutes must be above 0")
    for part in arguments.part or parts:
        module = importlib.import_module(f"{package}.{part}")
        with tempfile.TemporaryDirectory() as scratch:
            yield from module.measure(arguments, Path(scratch))
