"""More than one worker: CPU for each request, and recovery from a crash."""

import signal
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import topics
from benchmarks.bench import Bench, Figure, cpu_seconds, resident_mb
from tests.cluster import event, until
from tests.naive import key


def _is_assigned(log: Path) -> bool:
    return "Holding shards" in log.read_text()


def run(bench: Bench) -> Iterator[Figure]:
    source = bench.fill("shared-input", bench.sized(5_000_000))
    costs = {}
    for count in 1, 4:
        with bench.cluster() as cluster:
            cluster.create("seeds")
            cluster.seed("c", source.seeds)
            workers = [bench.start(cluster, "--input", source.topic) for _ in range(count)]
            cluster.shared_among(count)
            pids = [worker.process.pid for worker in workers]
            first, before = until(workers[0].client.status, "the workers").read, cpu_seconds(pids)
            while until(workers[0].client.status, "the workers").lag:
                time.sleep(1)
            costs[count] = (cpu_seconds(pids) - before) / (source.requests - first) * 1e6
            if count == 1:
                peak = resident_mb(pids[0], "VmHWM")
                yield Figure(f"one worker's peak memory under a backlog of {source.requests:,}", f"{peak:.0f} MB")
                workers[0].stop(signal.SIGKILL)
                fresh = bench.start(cluster, "--input", source.topic)
                until(partial(_is_assigned, fresh.log), "its assignment")
                started = time.monotonic()
                until(fresh.client.status, "the rebuild")
                each = (time.monotonic() - started) / source.requests * 1e6
                yield Figure("rebuilding a lost disk straight after that backlog", f"{each:.1f} s a million sightings")
    ratio = costs[4] / costs[1]
    text = f"{costs[1]:.2f} / {costs[4]:.2f} µs, {ratio:.2f}x"
    yield Figure("CPU a request, one worker / four with standbys, on one core", text, "1.5x", ratio <= 1.5)

    with bench.cluster() as cluster:
        cluster.create("live")
        inputs = "--input", source.topic, "--input", cluster.topic("live")
        doomed, _ = bench.start(cluster, *inputs), bench.start(cluster, *inputs)
        cluster.shared_among(2)
        cluster.publish("live", [event("seed", "home")])
        cluster.seed("probe", ["seed"])
        cluster.seed("c", source.seeds)
        cluster.settled()
        started = time.monotonic()
        doomed.stop(signal.SIGKILL)
        cluster.publish("live", [event("guest", "home")])
        cluster.settled()
        took = time.monotonic() - started
        assert cluster.latest("neighbours")[f"probe/{key('seed')}"]["neighbours"]
        what = f"kill -9 of one of two workers to lag 0, with {source.requests:,} sightings"
        yield Figure(what, f"{took:.1f} s", "20 s", took < 20)
    topics.delete(bench.broker, source.topic)
