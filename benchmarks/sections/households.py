"""Households on generated homes: accuracy beside two baselines, how ids last, speed, and the cost to workers."""

import json
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from confluent_kafka import OFFSET_END, Producer

from benchmarks.bench import Bench, Figure
from benchmarks.household_baselines import by_louvain, by_usual_address
from benchmarks.timing import BenchmarkError
from geosim.scoring.guards import Limits
from geosim.scoring.households.grouping import group_visits
from geosim.scoring.slots import SLOTS_A_DAY
from geosim.scoring.studies.households import Accuracy, accuracy, last_days
from geosim.streams.analysis.traffic import BID_STREAM, NOBODY, Homes, Traffic
from geosim.streams.wall.keys.hashing import Secret
from tests.cluster import Cluster, event, until
from tests.naive import SECRET, key

DEVICES, DAYS = 26_000, 14
SETTINGS = {
    "the defaults": (Homes(), BID_STREAM),
    "larger homes, more guests and bots": (Homes(people_a_home=2.6, visiting=0.1, bots=0.01), BID_STREAM),
    "more IPv6 and cleared cookies": (Homes(), replace(BID_STREAM, ipv6=0.55, cleared_cookies=0.4)),
    "leases of 15 days, more gateways": (Homes(lease_days=15, gateways=0.2), BID_STREAM),
}
PROBES, PROBES_A_SECOND, LOAD_A_SECOND = 150, 5, 5_000


def run(bench: Bench) -> Iterator[Figure]:
    yield from quality(bench)
    yield from speed(bench)
    yield from throughput(bench)
    yield from freshness(bench)


def quality(bench: Bench) -> Iterator[Figure]:
    for number, (name, (homes, mix)) in enumerate(SETTINGS.items()):
        seed = bench.traffic_seed + 100 + number
        network = Traffic(bench.sized(DEVICES), homes=homes, mix=mix, days=DAYS, seed=seed).network()
        visits = network.visits
        home = np.where(network.home == NOBODY, network.home.max() + 1 + np.arange(len(network.home)), network.home)
        ours = accuracy(group_visits(visits).group, home)
        met = min(ours.precision, ours.f1) >= 0.97
        yield Figure(f"generated homes, {name}: precision / recall / F1", _text(ours), ".97 / - / .97", met)
        yield Figure("… by the usual address", _text(accuracy(by_usual_address(visits), home)))
        best = max((accuracy(labels, home) for labels in by_louvain(visits)), key=lambda found: found.f1)
        yield Figure("… by Louvain, at the best of six cuts", _text(best))
        yield Figure("… geosim with no times", _text(accuracy(group_visits(visits.timed("any")).group, home)))
        days = list(last_days(visits, 4, 10 * SLOTS_A_DAY, Secret(SECRET).households.keys_of_blocks, Limits()))
        kept = sum(day.kept for day in days) / sum(day.devices for day in days)
        yield Figure("… ids kept from day to day, as a ten-day window slides", f"{kept:.1%}", "98%", kept >= 0.98)


def speed(bench: Bench) -> Iterator[Figure]:
    traffic, file = bench.large
    data = bench.folder / "large"
    bench.geosim("ingest", file, "--data", data)
    ran = bench.geosim("households", "--data", data, "--out", bench.folder / "households.parquet")
    (data / "households").unlink()  # Other sections share the store.
    text, met = f"{ran.seconds:.0f} s and {ran.peak_mb:.0f} MB", ran.seconds < 60 and ran.peak_mb < 1000
    yield Figure(f"`geosim households --out` on {traffic.devices:,} generated devices", text, "60 s and 1 GB", met)


def throughput(bench: Bench) -> Iterator[Figure]:
    without, with_them = (_top_rate(bench, *options) for options in ([], ["--households"]))
    text = f"{without:,.0f} / {with_them:,.0f}, so {1 - with_them / without:.0%} less"
    yield Figure("requests a second without / with `--households`", text, "25% less", with_them > 0.75 * without)


def _top_rate(bench: Bench, *options: str) -> float:
    with bench.cluster() as cluster:
        source = bench.fill(cluster.topic("requests"), bench.sized(4_000_000))
        worker = bench.start(cluster, *options)
        first, started = until(lambda: worker.client.status().read, "the worker"), time.monotonic()
        while worker.client.status().read < source.requests:
            time.sleep(0.1)
        return (source.requests - first) / (time.monotonic() - started)


def freshness(bench: Bench) -> Iterator[Figure]:
    """Nine days of homes are loaded first. Then the same devices go on sending, and each probe's home gets a guest."""
    traffic = Traffic(bench.sized(DEVICES), homes=Homes(), mix=BID_STREAM, seed=bench.traffic_seed)
    requests = [request for batch in traffic.batches() for request in batch.requests()]
    live = LOAD_A_SECOND * PROBES // PROBES_A_SECOND
    probes = [f"probe-{number}" for number in range(PROBES)]
    with bench.cluster() as cluster:
        worker = bench.start(cluster, "--households")
        until(lambda: worker.client.status(), "the worker")
        cluster.publish("requests", [*requests[:-live], *(event(probe, probe) for probe in probes)])
        cluster.settled()
        homes = {member.household for member in worker.client.households(probes)}
        waits = _waits(cluster, probes, requests[-live:], homes)
    p50, p99 = np.percentile(waits, [50, 99])
    what = f"a new device at a generated home to its record, at {LOAD_A_SECOND:,} requests a second, p50 / p99"
    yield Figure(what, f"{p50:.1f} / {p99:.1f} s", "10 s / -", bool(p50 < 10))


def _waits(cluster: Cluster, probes: list[str], load: list[bytes], homes: set[str]) -> list[float]:
    topic, producer = cluster.topic("requests"), Producer(cluster.settings)
    consumer = cluster.consumer("households", OFFSET_END)
    consumer.poll(1)
    waiting: dict[bytes, float] = {}
    waits, sent, started = [], 0, time.monotonic()
    while len(waits) < len(probes):
        if (elapsed := time.monotonic() - started) > 180:
            raise BenchmarkError(f"{len(waiting)} new devices got no household.")
        due = int(elapsed * LOAD_A_SECOND)
        for request in load[sent:due]:
            producer.produce(topic, request)
        sent = due
        producer.poll(0)
        for probe in probes[len(waits) + len(waiting) : int(elapsed * PROBES_A_SECOND)]:
            producer.produce(topic, json.dumps(event(f"{probe}-guest", probe)))
            waiting[key(f"{probe}-guest").encode()] = time.monotonic()
        for message in consumer.consume(10_000, 0.01):
            if message.key() in waiting and json.loads(message.value())["household"] in homes:
                waits.append(time.monotonic() - waiting.pop(message.key()))
    consumer.close()
    producer.flush()
    return waits


def _text(found: Accuracy) -> str:
    return " / ".join(f"{value:.3f}".lstrip("0") for value in found)
