"""Reproduces the tables of docs/benchmarks.md. Needs Linux, two cores, 16 GB of memory and 40 GB of disk."""

import argparse
import importlib
import signal
import sys
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.timing import BenchmarkError

SECTIONS = (
    "streaming",
    "variants",
    "wall",
    "freshness",
    "workers",
    "always_on",
    "households",
    "sliding",
    "scoring",
    "graph",
    "files",
    "nested",
    "folders",
    "calls",
    "limits",
    "erasures",
    "clients",
    "paper",
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"some of {', '.join(SECTIONS)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every input's size")
    parser.add_argument("--traffic-seed", type=int, default=0)
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="draws the rates of the section streaming")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section called {unknown.pop()}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Bench(options.scale, options.traffic_seed, options.chart) as bench:
            for name in options.sections or SECTIONS:
                print(f"\n## {name}\n\n| measure | result | target |\n| --- | --- | --- |", flush=True)
                for figure in importlib.import_module(f"benchmarks.sections.{name}").run(bench):
                    verdict = {None: "", True: ": met", False: ": **missed**"}[figure.met]
                    print(f"| {figure.what} | {figure.value} | {figure.target}{verdict} |", flush=True)
    except BenchmarkError as error:
        sys.exit(str(error))


main()
