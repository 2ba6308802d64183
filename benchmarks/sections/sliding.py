"""A worker's memory and disk while a two-day window slides over eight days. Its clock is moved with the traffic."""

import json
import time
from collections.abc import Iterator

from confluent_kafka import Producer

from benchmarks.bench import Bench, Figure, disk_bytes, resident_mb
from geosim.streams.analysis.traffic import Traffic
from tests.rigged import RIGGED

DAY_MS, DAYS = 86_400_000, 8


def run(bench: Bench) -> Iterator[Figure]:
    traffic, ahead = Traffic(bench.sized(3_000_000), seed=bench.traffic_seed, days=DAYS), bench.folder / "ahead"
    ahead.write_text(str(-DAYS * DAY_MS))
    with bench.cluster() as cluster:
        worker = cluster.start("--window", "2d", program=[*bench.pinned, *RIGGED], env={"RIG_CLOCK": str(ahead)})
        cluster.settled()
        worker.client.seed("c", traffic.device_ids(bench.sized(10_000)))
        producer, days, sent = Producer(cluster.settings | {"compression.type": "lz4", "linger.ms": 50}), [], 0
        for batch in traffic.batches():
            ahead.with_suffix(".new").write_text(json.dumps(batch.ts[-1] - time.time_ns() // 10**6))
            ahead.with_suffix(".new").replace(ahead)
            for request in batch.requests():
                producer.produce(cluster.topic("requests"), request)
            producer.flush()
            sent += len(batch)
            if batch.ts[-1] - traffic.start_ms > (len(days) + 0.98) * DAY_MS:
                cluster.settled()
                days.append((resident_mb(worker.process.pid), disk_bytes(worker.data) / 2**20))
    yield Figure(f"memory after each day, {sent:,} requests in all", ", ".join(f"{mb:.0f}" for mb, _ in days) + " MB")
    yield Figure("the worker's disk after each day", ", ".join(f"{mb:.0f}" for _, mb in days) + " MB")
