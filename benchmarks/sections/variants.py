"""Raw topic to last update, on input that is harder than the headline's."""

from collections.abc import Iterator
from typing import Any

from benchmarks import topics, worker
from benchmarks.bench import Bench, Figure
from benchmarks.sections.streaming import REQUESTS, timed

VARIANTS: dict[str, dict[str, Any]] = {
    "plain apps": {},
    "lz4": {"compression.type": "lz4"},
    "one-record producer batches": {"batch.num.messages": 1, "enable.idempotence": False},
    "a third with consent strings, a tenth dirty": {"consent": 1 / 3, "dirty": 0.1},
    "64 input partitions": {"partitions": 64},
}


def run(bench: Bench) -> Iterator[Figure]:
    rates = []
    for number, (title, options) in enumerate(VARIANTS.items()):
        source = bench.fill(f"variant{number}", bench.sized(REQUESTS), **options)
        rates.append(timed(bench, worker.run, source, "geosim")[0])
        share = rates[-1] / rates[0]
        yield Figure(title, f"{rates[-1]:,} a second, {share:.0%}", *(("50%", share >= 0.5) if options else ()))
        topics.delete(bench.broker, source.topic)
