"""Raw topic to last update, beside the peers."""

import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import chart, topics, worker
from benchmarks.bench import Bench, Figure
from benchmarks.peers import PEERS
from benchmarks.timing import BenchmarkError, Timing

REQUESTS = 4_000_000
LEADS = {"flink-heap": 2, "flink": 3, "kafka-streams": 5}


def run(bench: Bench) -> Iterator[Figure]:
    for name in LEADS:
        PEERS[name].build()
    source = bench.fill("headline", bench.sized(REQUESTS), mixed=True)
    ours, text = timed(bench, worker.run, source, "geosim")
    yield Figure("geosim", text)
    rates = {"geosim": ours}
    for name, lead in LEADS.items():
        theirs, text = timed(bench, PEERS[name].run, source, name)
        yield Figure(PEERS[name].title, f"{text}; geosim is {ours / theirs:.2f}x", f"{lead}x", ours >= lead * theirs)
        rates[PEERS[name].title] = theirs
    if bench.chart:
        bench.chart.write_text(chart.bars("Bid requests a second on one core, on mixed traffic", rates))
    topics.delete(bench.broker, source.topic)


def timed(bench: Bench, engine: Callable[..., Timing], source: topics.Input, name: str) -> tuple[int, str]:
    # No engine pays for writing out what came before it, or for the broker's reading from disk.
    os.sync()
    segments = bench.folder.glob(f"kafka/log/{source.topic}-[0-9]*/*.log")
    subprocess.run(["cat", *segments], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    with TemporaryDirectory(dir=bench.folder, ignore_cleanup_errors=True) as folder:
        timing = engine(source, Path(folder), f"{source.topic}-{name}", bench.core)
    if timing.per_second is None:
        raise BenchmarkError("The warm-up took nearly all the input: use a larger --scale.")
    return timing.per_second, f"{timing.per_second:,} a second ({timing.wall_seconds:.0f} s in all)"
