"""The tomato models on two other farms: without labels, after adapting, and how far to trust."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.parts import measure_parts
from benchmarks.sites.data import SITES

PARTS = ("unlabelled", "flagged", "adapt", "intervals")


def run(options: list[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks sites", description=__doc__)
    add = parser.add_argument
    add("--project", type=Path, required=True, help="has models trained on tomato; not changed")
    add("--part", nargs="+", action="extend", choices=PARTS)
    add("--sites", nargs="+", choices=SITES, default=list(SITES))
    add("--split", choices=("train", "test"), default="test", help="use train for tuning")
    add("--seeds", type=int, default=3, help="adapt")
    add("--minutes", type=float, default=5, help="adapt")
    instead = "adapt: in place of minutes, such as detector=300 ripeness=150 pool=60"
    add("--steps", nargs="+", default=[], metavar="NAME=N", help=instead)
    yield from measure_parts(__name__, PARTS, parser, options)
