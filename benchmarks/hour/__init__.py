"""The first hour: from one example to trained models, with stored labels as the annotator.

A part is a module of this package with `measure(arguments, scratch)`, which yields figures. It may
have `add_options(parser)` as well.
"""

import argparse
import importlib
import pkgutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.parts import measure_parts

CROPS = ("tomato", "apple", "pear")


def run(options: list[str]) -> Iterator[Figure]:
    names = [found.name for found in pkgutil.iter_modules(__path__)]
    modules = {name: importlib.import_module(f"{__name__}.{name}") for name in names}
    parts = {name: module for name, module in modules.items() if hasattr(module, "measure")}
    parser = argparse.ArgumentParser(prog="python -m benchmarks hour", description=__doc__)
    add = parser.add_argument
    add("--part", nargs="+", action="extend", choices=parts, help="all of them take hours")
    add("--split", choices=("val", "test"), default="test", help="use val for tuning")
    add("--seeds", type=int, default=3)
    add("--crops", nargs="+", choices=CROPS, default=CROPS, help="for parts with several")
    add("--minutes", type=float, help="of training, in place of each part's own")
    add("--project", type=Path, help="go on from this project, for parts that can")
    for name, module in parts.items():
        if hasattr(module, "add_options"):
            module.add_options(parser.add_argument_group(name))
    yield from measure_parts(__name__, parts, parser, options)
