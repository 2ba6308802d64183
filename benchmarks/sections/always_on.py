"""Three workers under load: restarts, scaling and crashes. Then the loss of every disk."""

import itertools
import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from confluent_kafka import Producer

from benchmarks.bench import Bench, Figure, disk_bytes, write_csv
from geosim.streams.analysis.traffic import REQUESTS_A_DEVICE, Traffic
from tests.cluster import Cluster, until
from tests.probes import probing

SIGHTINGS = 20_000_000
SEEDS = 1_000
REQUESTS_A_SECOND = 2_000


def run(bench: Bench) -> Iterator[Figure]:
    for sightings in bench.sized(SIGHTINGS), bench.sized(SIGHTINGS // 10):
        traffic = Traffic(max(100, round(sightings / REQUESTS_A_DEVICE)), seed=bench.traffic_seed, days=8)
        history = write_csv(traffic, bench.folder / "history.csv")
        with bench.cluster() as cluster:
            workers = [bench.start(cluster) for _ in range(3)]
            cluster.shared_among(3)
            _ingest(bench, cluster, history)
            workers[0].client.seed("c", traffic.device_ids(SEEDS))
            cluster.settled()
            with _load(cluster, traffic):
                if sightings == bench.sized(SIGHTINGS):
                    yield from _planned_changes(bench, cluster, workers)
                yield _crash(cluster, workers, sightings)
            yield _rebuild_rate(cluster, sightings)
    yield from _lost_disks(bench, history)


def _planned_changes(bench: Bench, cluster: Cluster, workers: list[Any]) -> Iterator[Figure]:
    def restart(some: list[Any], seconds: int) -> None:
        for worker in some:
            worker.stop()
            time.sleep(seconds)
            worker.start()
            until(partial(worker.get, "/readyz"), "the restarted worker")

    before = cluster.placement()
    changes: dict[str, tuple[Callable[[], object], int]] = {
        "no change": (partial(time.sleep, 10), 3),
        "rolling restart, away for 2 s": (partial(restart, workers[1:], 2), 3),
        f"restart, away for {bench.sized(60)} s": (partial(restart, workers[1:2], bench.sized(60)), 3),
        "adding a worker": (partial(bench.start, cluster), 4),
        "removing it": (lambda: cluster.workers[-1].stop(), 3),
    }
    for what, (change, count) in changes.items():
        with probing(cluster, workers[0]) as seen:
            change()
            if what == "removing it":
                time.sleep(5)
            else:
                cluster.shared_among(count)
        is_met = not seen.failed_at and seen.latest_update < 2
        result = f"{len(seen.failed_at)} of {seen.queries:,} queries fail; slowest update {seen.latest_update:.1f} s"
        if "restart" in what:
            is_kept = cluster.placement() == before
            is_met, result = is_met and is_kept, f"{result}; shards {'kept' if is_kept else 'moved'}"
        yield Figure(what, result, "none; 2 s", is_met)
    cluster.workers[-1].start()
    cluster.shared_among(4)


def _crash(cluster: Cluster, workers: list[Any], sightings: int) -> Figure:
    with probing(cluster, workers[0]) as seen:
        workers[1].stop(signal.SIGKILL)
        time.sleep(10)
    result = f"queries fail for {seen.failing_seconds:.1f} s; slowest update {seen.latest_update:.1f} s"
    is_met = seen.failing_seconds < 2 and seen.latest_update < 10
    return Figure(f"kill -9 with {sightings:,} sightings", result, "2 s; 10 s", is_met)


def _rebuild_rate(cluster: Cluster, sightings: int) -> Figure:
    cluster.settled()
    worker, *others = cluster.workers
    for other in others:
        other.stop(signal.SIGKILL)
    cluster.shared_among(1)
    took = _rebuild_seconds(cluster, worker)
    size = disk_bytes(worker.data) / 1e6
    result = f"{took:.1f} s for {size:,.0f} MB on disk, {size / took:.0f} MB a second"
    return Figure(f"one worker rebuilds all of {sightings:,} sightings", result)


def _rebuild_seconds(cluster: Cluster, worker: Any) -> float:
    read = cluster.settled()["read"]
    time.sleep(10)  # Snapshots follow once input is quiet.
    worker.stop()
    shutil.rmtree(worker.data)
    worker.start()
    until(partial(worker.get, "/healthz"), "the worker")
    started = time.monotonic()
    assert until(worker.client.status, "the rebuild").read == read
    return time.monotonic() - started


def _lost_disks(bench: Bench, history: Path) -> Iterator[Figure]:
    """The same sightings again and again leave the state as it is, but for its counts."""
    header, *lines = history.read_text().splitlines(keepends=True)
    took = {}
    with bench.cluster() as cluster:
        worker = bench.start(cluster)
        for loads in range(1, 11):
            history.write_text("".join([header, *lines[loads:], *lines[:loads]]))  # Equal files are loaded once.
            _ingest(bench, cluster, history)
            if loads in (1, 10):
                took[loads] = _rebuild_seconds(cluster, worker)
    result = f"{took[1]:.1f} / {took[10]:.1f} s, {took[10] / took[1]:.2f}x"
    what = f"rebuilding every disk, after {len(lines):,} sightings / the same ten times"
    yield Figure(what, result, "1.5x", took[10] <= 1.5 * took[1])


def _ingest(bench: Bench, cluster: Cluster, history: Path) -> None:
    bench.geosim("ingest", history, "--broker", cluster.broker, "--prefix", cluster.prefix)


@contextmanager
def _load(cluster: Cluster, traffic: Traffic) -> Iterator[None]:
    batches = [batch.requests() for batch in itertools.islice(traffic.batches(REQUESTS_A_SECOND // 20), 2_000)]
    producer, done = Producer(cluster.settings), threading.Event()

    def publish() -> None:
        for requests in itertools.cycle(batches):
            for request in requests:
                producer.produce(cluster.topic("requests"), request)
            producer.poll(0)
            if done.wait(0.05):
                return

    publisher = threading.Thread(target=publish)
    publisher.start()
    try:
        yield
    finally:
        done.set()
        publisher.join()
