"""geosim's Kafka reader and writer beside the stock clients. CPU time counts every thread of the process."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from unittest.mock import patch

from aiokafka import AIOKafkaConsumer, TopicPartition
from confluent_kafka import Producer

from benchmarks.bench import Bench, Figure
from geosim.streams.runners.kafka.adapter import records, sockets
from geosim.streams.runners.kafka.adapter.connection import Access, Connection, Partition
from geosim.streams.runners.kafka.adapter.reader import Fetched, Reader
from geosim.streams.runners.kafka.adapter.writer import Writer
from geosim.streams.runners.kafka.topics import wait_for_leaders
from geosim.streams.runtime.tuning import tune_process
from tests.cluster import Cluster

READS = {"requests": (500_000, 1_100), "members": (500_000, 100), "frames": (2_000, 200_000)}
"""Records, and the bytes of each."""
ROUNDS, ROUND_BYTES, TRIES = 50, 500_000, 3

Client = Callable[[Cluster, str, int], Awaitable[None]]


def run(bench: Bench) -> Iterator[Figure]:
    tune_process()
    records.prepare()
    with bench.cluster() as cluster:
        for name, (count, size) in READS.items():
            count = bench.sized(count)
            cluster.create(name, 4)
            cluster.publish(name, [bytes(size)] * count, **{"queue.buffering.max.kbytes": 2_000_000})
            ours = {"geosim": _columns, "without direct.py": _copied} if name == "requests" else {"geosim": _each}
            clients = ours | {"librdkafka": _librdkafka_read, "aiokafka": _aiokafka_read}
            cpu = {who: _best(client, cluster, name, count)[0] for who, client in clients.items()}
            costs = (f"{who} {seconds / count * 1e6:.2f}" for who, seconds in cpu.items())
            yield Figure(f"CPU µs to read one of the {name}, of {size:,} bytes", "; ".join(costs))
        for shards in 8, 256:
            cluster.create(name := f"rows-{shards}", shards)
            asyncio.run(_wait_for_leaders(cluster, name))
            times = {"geosim": _write, "librdkafka": _librdkafka_write}
            best = {who: _best(client, cluster, name, shards) for who, client in times.items()}
            costs = (f"{who} {cpu / ROUNDS * 1e3:.1f} / {wall / ROUNDS * 1e3:.1f}" for who, (cpu, wall) in best.items())
            yield Figure(f"CPU / wall ms to write a frame to each of {shards} shards", "; ".join(costs))


def _best(client: Client, cluster: Cluster, name: str, count: int) -> tuple[float, float]:
    """The least CPU and wall seconds."""
    cpu, wall = [], []
    for _ in range(TRIES):
        with _timed(cpu, time.process_time), _timed(wall, time.perf_counter):
            asyncio.run(client(cluster, name, count))
    return min(cpu), min(wall)


@contextmanager
def _timed(times: list[float], clock: Callable[[], float]) -> Iterator[None]:
    began = clock()
    yield
    times.append(clock() - began)


async def _wait_for_leaders(cluster: Cluster, name: str) -> None:
    async with Connection(Access(cluster.broker)) as connection:
        await wait_for_leaders(connection, {cluster.topic(name)})


async def _read(cluster: Cluster, name: str, count: int, take: Callable[[Fetched], int]) -> None:
    access, topic = Access(cluster.broker), cluster.topic(name)
    async with Connection(access) as connection:
        found = (await connection.describe([topic]))[topic]
    async with Reader(access, {Partition(topic, number): 0 for number in found.leaders}, {topic: found.id}) as reader:
        while count:
            count -= sum(map(take, await reader.read()))


async def _columns(cluster: Cluster, name: str, count: int) -> None:
    await _read(cluster, name, count, lambda fetched: sum(len(some.offset) for some in fetched.records.columns()))


async def _copied(cluster: Cluster, name: str, count: int) -> None:
    with patch.object(sockets, "receive_directly"):
        await _columns(cluster, name, count)


async def _each(cluster: Cluster, name: str, count: int) -> None:
    await _read(cluster, name, count, lambda fetched: len([record.value for record in fetched.records]))


async def _librdkafka_read(cluster: Cluster, name: str, count: int) -> None:
    with patch.dict(cluster.settings, {"fetch.queue.backoff.ms": 10, "check.crcs": True}):
        consumer = cluster.consumer(name)
    while count:
        count -= sum(1 for message in consumer.consume(10_000, 0.02) if not message.error() and message.value())
    consumer.close()


async def _aiokafka_read(cluster: Cluster, name: str, count: int) -> None:
    options = {"auto_offset_reset": "earliest", "max_partition_fetch_bytes": 7 << 20}
    async with AIOKafkaConsumer(bootstrap_servers=cluster.broker, **options) as consumer:
        consumer.assign([TopicPartition(cluster.topic(name), number) for number in range(4)])
        while count:
            count -= sum(map(len, (await consumer.getmany(timeout_ms=100)).values()))


async def _write(cluster: Cluster, name: str, shards: int) -> None:
    messages, topic = [(None, bytes(ROUND_BYTES // shards))], cluster.topic(name)
    async with Writer(Access(cluster.broker)) as writer:
        for _ in range(ROUNDS):
            await asyncio.gather(*(writer.write(Partition(topic, shard), messages) for shard in range(shards)))


async def _librdkafka_write(cluster: Cluster, name: str, shards: int) -> None:
    producer, frame = Producer(cluster.settings | {"enable.idempotence": True}), bytes(ROUND_BYTES // shards)
    producer.list_topics(cluster.topic(name))
    for _ in range(ROUNDS):
        for shard in range(shards):
            producer.produce(cluster.topic(name), frame, partition=shard)
        producer.flush()
