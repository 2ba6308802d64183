"""Raw topic to last update, beside the peers, and then on harder input."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import topics, worker
from benchmarks.bench import Bench, Figure
from benchmarks.peers import PEERS
from benchmarks.timing import BenchmarkError, Timing

LEADS = {"flink-heap": 2, "flink": 3, "kafka-streams": 5}
VARIANTS: dict[str, dict[str, Any]] = {
    "lz4 input": {"compression.type": "lz4"},
    "one-record producer batches": {"batch.num.messages": 1, "enable.idempotence": False},
    "a third with consent strings, a tenth dirty": {"consent": 1 / 3, "dirty": 0.1},
    "64 input partitions": {"partitions": 64},
}


def run(bench: Bench) -> Iterator[Figure]:
    def timed(engine: Callable[..., Timing], source: topics.Input, name: str) -> tuple[int, str]:
        os.sync()  # No engine pays for writing out what came before it.
        with TemporaryDirectory(dir=bench.folder, ignore_cleanup_errors=True) as folder:
            timing = engine(source, Path(folder), f"{source.topic}-{name}", bench.core)
        if timing.per_second is None:
            raise BenchmarkError("The warm-up took nearly all the input: use a larger --scale.")
        return timing.per_second, f"{timing.per_second:,} a second ({timing.wall_seconds:.0f} s in all)"

    for name in LEADS:
        PEERS[name].build()
    source = bench.fill("headline", bench.sized(4_000_000))
    ours, text = timed(worker.run, source, "geosim")
    yield Figure("geosim", text)
    for name, lead in LEADS.items():
        theirs, text = timed(PEERS[name].run, source, name)
        yield Figure(PEERS[name].title, f"{text}; geosim is {ours / theirs:.1f}x", f"{lead}x", ours >= lead * theirs)
    topics.delete(bench.broker, "headline")

    for number, (title, options) in enumerate(VARIANTS.items()):
        rate, _ = timed(worker.run, bench.fill(f"variant{number}", bench.sized(4_000_000), **options), "geosim")
        yield Figure(f"geosim, {title}", f"{rate:,} a second, {rate / ours:.0%}", "50%", rate >= ours / 2)
        topics.delete(bench.broker, f"variant{number}")
