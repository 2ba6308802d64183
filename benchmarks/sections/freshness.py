"""From a request being published to its seed's update being consumed; web calls under a backlog; idling."""

import json
import socket
import time
from collections.abc import Iterator

import numpy as np
from confluent_kafka import OFFSET_END, Producer

from benchmarks import topics
from benchmarks.bench import Bench, Figure, cpu_seconds, seconds
from tests.cluster import Cluster, event, until
from tests.naive import key

LOAD_SECONDS = 15
PROBES_A_SECOND = 40
BATCH_RECORDS = 500


def run(bench: Bench) -> Iterator[Figure]:
    with bench.cluster() as cluster:
        source = bench.fill(cluster.topic("requests"), bench.sized(4_000_000))
        worker = bench.start(cluster)
        until(lambda: worker.client.status(), "the worker")
        cluster.seed("background", source.seeds)
        started, first, calls = time.monotonic(), worker.client.status().read, []
        while worker.client.status().read < source.requests:
            calls.append(seconds(lambda: worker.client.neighbours(source.seeds[len(calls) % len(source.seeds)])))
            time.sleep(0.2)
        cluster.settled()
        top = (source.requests - first) / (time.monotonic() - started)
        yield Figure(
            "a look-up under a full backlog, p50 / max", f"{np.median(calls) * 1e3:.0f} / {max(calls) * 1e3:.0f} ms"
        )

        rate, waits = _under_load(bench, cluster, top / 2)
        p50, p99 = np.percentile(waits, [50, 99]) * 1e3
        what = f"request to update at {rate:,.0f} a second ({rate / top:.0%} of the top rate), p50 / p99"
        yield Figure(what, f"{p50:.0f} / {p99:.0f} ms", "250 / 1,000 ms", bool(p50 < 250 and p99 < 1000))

        cluster.settled()
        time.sleep(35)  # Past the next checkpoint.
        before = cpu_seconds([worker.process.pid])
        time.sleep(30)
        idle = (cpu_seconds([worker.process.pid]) - before) / 30
        yield Figure("an idle worker", f"{idle:.1%} of a core", "2%", idle < 0.02)


def _under_load(bench: Bench, cluster: Cluster, rate: float) -> tuple[float, list[float]]:
    """Each probe is a new device at one seed's home, and is answered by the update that lists it."""
    probes = [f"probe-{number}" for number in range(LOAD_SECONDS * PROBES_A_SECOND)]
    cluster.publish("requests", [event(probe, probe) for probe in probes])
    cluster.seed("probes", probes)
    topic = cluster.topic("requests")
    traffic = topics.traffic_for(int(rate * LOAD_SECONDS), seed=bench.traffic_seed, consent=0, dirty=0)
    load = topics.produce_requests(topic, traffic, BATCH_RECORDS, partitions=4)
    cluster.settled()

    consumer = cluster.consumer("neighbours", OFFSET_END)
    consumer.poll(1)
    producer = Producer(cluster.settings)
    host, port = bench.broker.split(":")
    waiting: dict[bytes, float] = {}
    waits, sent, started, achieved = [], 0, time.monotonic(), 0.0
    with socket.create_connection((host, int(port))) as connection:
        while len(waits) < len(probes):
            if sent < min(len(load), (time.monotonic() - started) * rate / BATCH_RECORDS):
                connection.sendall(load[sent])
                sent += 1
                achieved = sent * BATCH_RECORDS / (time.monotonic() - started)
            for probe in probes[len(waits) + len(waiting) : int((time.monotonic() - started) * PROBES_A_SECOND)]:
                producer.produce(topic, json.dumps(event(f"{probe}-guest", probe)))
                waiting[f"probes/{key(probe)}".encode()] = time.monotonic()
            behind = sent < min(len(load), (time.monotonic() - started) * rate / BATCH_RECORDS)
            for message in consumer.consume(10_000, 0 if behind else 0.002):
                if message.key() in waiting and b'"device"' in message.value():
                    waits.append(time.monotonic() - waiting.pop(message.key()))
    consumer.close()
    producer.flush()
    return achieved, waits
