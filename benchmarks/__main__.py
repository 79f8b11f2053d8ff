"""Runs one benchmark, prints each figure beside its target, and exits non-zero on a miss."""

import argparse
import importlib
import sys

NAMES = (
    *("score", "workbench", "learning", "review", "thinning", "durability", "detectors", "scale"),
    *("scenes", "hour", "sites", "counting", "skin"),
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("options", nargs=argparse.REMAINDER, help="the benchmark's own; try -h")
    arguments = parser.parse_args()
    missed = False
    for figure in importlib.import_module(f"benchmarks.{arguments.name}").run(arguments.options):
        print(figure, flush=True)
        missed |= figure.missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
