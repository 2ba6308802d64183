"""Many seeds at once, and single look-ups, among five million devices."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPConnection

import duckdb
import numpy as np
from confluent_kafka import Producer

from benchmarks.bench import Bench, Figure, best_seconds, on_core, seconds
from geosim.scoring.metrics import METRICS
from geosim.scoring.network import Query, neighbours
from geosim.streams.analysis.traffic import Traffic
from geosim.streams.runners.embedded.engine import Engine
from geosim.streams.runtime.tasks import run_without_loop
from geosim.streams.runtime.tuning import tune_process
from tests.cluster import Cluster, until
from tests.naive import SECRET, key

# Edges and weights are ready in memory, which is more than geosim starts with.
DUCKDB_TABLES = """
    create table edges as select distinct hash(device_id) device, hash(ip) place from read_csv($file);
    create table weights as select place, log10((select count(distinct device) from edges) / count(*)) w
        from edges group by place;
"""
DUCKDB_TOP = """
    create or replace table top as select seed, max_by({'device': device, 'strength': strength}, strength, 10) from (
        select own.device seed, other.device, sum(w) strength
        from seeds join edges own using (device) join weights using (place) join edges other using (place)
        where other.device <> own.device group by all
    ) group by seed
"""


def run(bench: Bench) -> Iterator[Figure]:
    traffic, file = bench.large
    ids, data = traffic.device_ids(bench.sized(100_000)), bench.folder / "large"
    bench.geosim("ingest", file, "--data", data)
    tune_process()
    with on_core(bench.core), closing(Engine(data, secret=SECRET)) as engine:
        graph, seeds = run_without_loop(engine.graph()), np.sort(engine.secret.devices.keys(ids))
        took = {
            name: best_seconds(lambda n=name: run_without_loop(neighbours(graph, seeds, Query(n))), 2)
            for name in METRICS
        }
        with duckdb.connect(config={"threads": 1}) as peer:
            for statement in DUCKDB_TABLES.split(";")[:-1]:
                peer.execute(statement, {"file": str(file)} if "$file" in statement else None)
            peer.execute("create table seeds as select hash(unnest($ids)) device", {"ids": ids})
            theirs = best_seconds(lambda: peer.execute(DUCKDB_TOP))
    ours, slowest = took["count_w"], max(took, key=took.__getitem__)
    text = f"{ours:.2f} s; DuckDB {theirs:.2f} s, so {theirs / ours:.1f}x"
    yield Figure(f"top ten by `count_w` for {len(ids):,} seeds, from the store", text, "2x", theirs >= 2 * ours)
    for name in dict.fromkeys(["cosine_w", slowest]):
        yield Figure(f"the same by `{name}`", f"{took[name] / ours:.1f}x as long", "5x", took[name] <= 5 * ours)

    with bench.cluster() as cluster:
        worker = bench.start(cluster)
        cluster.settled()
        bench.geosim("ingest", file, "--broker", cluster.broker, "--prefix", cluster.prefix)
        until(lambda: not worker.client.status().lag, "the load", 1200)
        yield from _look_ups(worker.port, ids)
        yield _seeding(bench, cluster, ids)


def _look_ups(port: int, ids: list[str]) -> Iterator[Figure]:
    with closing(HTTPConnection("127.0.0.1", port)) as connection:

        def get(path: str) -> None:
            connection.request("GET", path)
            response = connection.getresponse()
            assert (response.status, bool(response.read())) == (200, True)

        paths = [f"/api/devices/{key(device)}/neighbours" for device in ids[:2000]]
        waits = np.array([[seconds(partial(get, one)) for one in ("/healthz", path)] for path in paths]) * 1e3
    bare, (p50, p99) = np.median(waits[:, 0]), np.percentile(waits[:, 1], [50, 99])
    text = f"{p50:.2f} / {p99:.2f} ms, which is {p50 / bare:.1f}x / {p99 / bare:.0f}x `/healthz`"
    met = bool(p50 <= 5 * bare and p99 <= 25 * bare)
    yield Figure("one look-up over HTTP straight after the load, p50 / p99", text, "5x / 25x", met)


def _seeding(bench: Bench, cluster: Cluster, ids: list[str], rate: int = 20_000) -> Figure:
    batches = Traffic(bench.sized(500_000), seed=bench.traffic_seed, days=1).batches(rate // 10)
    producer, done = Producer(cluster.settings), threading.Event()

    def publish() -> None:
        for batch in batches:
            for request in batch.requests():
                producer.produce(cluster.topic("requests"), request)
            producer.poll(0)
            if done.wait(0.09):
                break
        producer.flush()

    (publisher := threading.Thread(target=publish)).start()
    time.sleep(3)
    started = time.time()
    cluster.seed("large", ids)
    waiting = {f"large/{key(device)}".encode() for device in ids}
    with closing(cluster.consumer("neighbours")) as consumer:
        while waiting:
            waiting.difference_update(message.key() for message in consumer.consume(10_000, 0.05))
    took = time.time() - started
    done.set()
    publisher.join()
    what = f"{len(ids):,} new seeds, from the seeds topic to their updates, with {rate:,} requests a second coming in"
    return Figure(what, f"{took:.1f} s", "10 s", took < 10)
