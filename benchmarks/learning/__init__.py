"""How much Punnet learns from few labels and little time, with stored labels as the annotator."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.parts import measure_parts
from punnet.decision.selection import DEFAULT_STRATEGY, STRATEGIES

PARTS = ("live", "quick", "deployed", "stock")
CROPS = ("tomato", "melon", "cherry")


def run(options: list[str]) -> Iterator[Figure]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks learning", description=__doc__)
    add = parser.add_argument
    add("--part", nargs="+", action="extend", choices=PARTS, help="all of them take 80 minutes")
    add("--split", choices=("val", "test"), default="test", help="use val for tuning")
    add("--seeds", type=int, default=5, help="live, and quick on tomato")
    add("--strategies", nargs="+", choices=STRATEGIES, default=[DEFAULT_STRATEGY], help="live")
    add("--crops", nargs="+", choices=CROPS, default=CROPS, help="quick")
    add("--minutes", type=float, default=30, help="deployed and stock")
    add("--project", type=Path, help="deployed: test this project's models instead of training")
    yield from measure_parts(__name__, PARTS, parser, options)
