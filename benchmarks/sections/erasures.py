"""What a million erasures cost, and ten replacements of a list of seeds. Everything runs under a memory cap."""

import random
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import MEMORY_CAP, Bench, Figure, resident_mb
from tests.cluster import GEOSIM, Cluster, Worker, event, until


class Start(NamedTuple):
    seconds: float
    memory_mb: float


def run(bench: Bench) -> Iterator[Figure]:
    count = bench.sized(1_000_000)
    (ids := bench.folder / "erased.txt").write_text("\n".join(_uuids(count, seed=0)))
    yield from _in_a_store(bench, ids, count)

    with _one_worker(bench) as (cluster, worker):
        before = _restart(cluster, worker)
        erasing = bench.geosim("forget", "--file", ids, "--url", worker.url, capped=True)
        yield from _figures("a cluster", count, erasing.seconds, before, _restart(cluster, worker))

    with _one_worker(bench) as (cluster, worker):
        starts = []
        for replacements in [1], range(2, 12):
            for seed in replacements:
                worker.client.seed("c", ["a", *_uuids(bench.sized(100_000), seed)], replace=True)
            starts.append(_restart(cluster, worker).seconds)
        yield Figure("a worker's start after ten more replacements of 100,000 seeds", f"{starts[1] / starts[0]:.2f}x")


def _in_a_store(bench: Bench, ids: Path, count: int) -> Iterator[Figure]:
    store = bench.folder / "erasing"
    (events := bench.folder / "few.csv").write_text("device_id,place\na,home\nb,home\n")
    bench.geosim("ingest", events, "--data", store)

    def look_up() -> Start:
        runs = [bench.geosim("neighbours", "a", "--data", store, capped=True) for _ in range(5)]
        return Start(min(ran.seconds for ran in runs), max(ran.peak_mb for ran in runs))

    before = look_up()
    erasing = bench.geosim("forget", "--file", ids, "--data", store, capped=True)
    yield from _figures("a store", count, erasing.seconds, before, look_up())


@contextmanager
def _one_worker(bench: Bench) -> Iterator[tuple[Cluster, Worker]]:
    with bench.cluster() as cluster:
        worker = cluster.start("--partitions", 2, program=[*MEMORY_CAP, *bench.pinned, *GEOSIM])
        cluster.settled()
        cluster.publish("requests", [event("a", "home")])
        cluster.settled()
        worker.client.seed("c", ["a"])
        yield cluster, worker


def _restart(cluster: Cluster, worker: Worker) -> Start:
    """The seconds until the worker answers a call, at best of three, and its memory once it has settled."""
    times = []
    for _ in range(3):
        cluster.settled()
        worker.stop()
        started = time.monotonic()
        worker.start()
        until(worker.client.campaigns, "the worker")
        times.append(time.monotonic() - started)
    cluster.settled()
    return Start(min(times), resident_mb(worker.process.pid))


def _figures(where: str, count: int, erasing: float, before: Start, after: Start) -> Iterator[Figure]:
    each, added = (after.memory_mb - before.memory_mb) * 2**20 / count, after.seconds - before.seconds
    yield Figure(f"{count:,} UUIDs erased in {where}", f"{erasing:.0f} s", "60 s", erasing < 60)
    yield Figure("memory for each, in a new process", f"{each:.0f} bytes", "100 bytes", each <= 100)
    yield Figure("added to start-up", f"{added:.2f} s", "1 s", added < 1)


def _uuids(count: int, seed: int) -> list[str]:
    chance = random.Random(seed)
    return [str(uuid.UUID(int=chance.getrandbits(128), version=4)) for _ in range(count)]
