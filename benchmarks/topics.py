"""What a benchmark writes to Kafka and reads back, with a plain client."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from aiokafka.protocol.produce import ProduceRequest_v3
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.timing import BenchmarkError
from geosim.streams.analysis.traffic import BID_STREAM, REQUESTS_A_DEVICE, Traffic

TIMEOUT = 60
MIX_CONSENT = 0.53
"""The share of the mix that has a TCF or a GPP string."""


@dataclass(frozen=True)
class Input:
    """A full topic."""

    broker: str
    topic: str
    requests: int
    clean: int
    size: int
    """In bytes, before compression."""
    seeds: list[str]


def traffic_for(requests: int, *, seed: int, consent: float, dirty: float, mixed: bool = False) -> Traffic:
    """A population that sends a little more than that. Unless it is `mixed`, it has only apps with an IFA and IPv4."""
    clean = requests * (1 - dirty)
    devices = math.ceil((clean + 10 * math.sqrt(clean)) / REQUESTS_A_DEVICE) + 100
    if mixed:
        return Traffic(devices, seed=seed, consent=consent or MIX_CONSENT, dirty=dirty, mix=BID_STREAM)
    return Traffic(devices, seed=seed, consent=consent, dirty=dirty)


def fill(
    broker: str,
    topic: str,
    traffic: Traffic,
    *,
    requests: int,
    seeds: int,
    partitions: int,
    producer: Mapping[str, str | int],
) -> Input:
    sent = clean = size = 0

    def values() -> Iterator[bytes]:
        nonlocal sent, clean, size
        for batch in traffic.batches():
            raw = batch.requests()[: requests - sent]
            sent, clean, size = (
                sent + len(raw),
                clean + sum(batch.clean[: len(raw)]),
                size + sum(map(len, raw)),
            )
            yield from raw
            if sent == requests:
                return

    publish(broker, topic, values(), partitions, producer)
    return Input(broker, topic, sent, clean, size, traffic.device_ids(seeds))


def publish(
    broker: str,
    topic: str,
    values: Iterable[bytes],
    partitions: int = 1,
    settings: Mapping[str, str | int] | None = None,
) -> None:
    """Makes the topic, and deals the values evenly over its partitions."""
    admin = AdminClient({"bootstrap.servers": broker})
    admin.create_topics([NewTopic(topic, partitions)], request_timeout=TIMEOUT)[topic].result()
    failures: list[KafkaError] = []
    producer = Producer(
        {
            "bootstrap.servers": broker,
            "enable.idempotence": True,
            "linger.ms": 50,
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _: failures.append(error),
            "log_level": 3,
            **(settings or {}),
        }
    )
    for number, value in enumerate(values):
        while not failures:
            try:
                producer.produce(topic, value, partition=number % partitions)
                break
            except BufferError:
                producer.poll(0.02)
    producer.flush()
    if failures:
        raise BenchmarkError(f"Could not fill {topic}: {failures[0].str()}.")


def produce_requests(topic: str, traffic: Traffic, records: int, *, partitions: int) -> list[bytes]:
    """Requests for a broker's socket, made ahead: a client could not keep up on the core that it shares with it."""
    requests = []
    for number, batch in enumerate(traffic.batches(records * 100)):
        values = batch.requests()
        for start in range(0, len(values), records):
            builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 1 << 20)
            for offset, value in enumerate(values[start : start + records]):
                builder.append(offset, None, None, value, [])
            request = ProduceRequest_v3(
                None, 0, 1000, [(topic, [(len(requests) % partitions, bytes(builder.build()))])]
            )
            message = request.build_request_header(number, "load").encode() + request.encode()
            requests.append(len(message).to_bytes(4) + message)
    return requests


def latest(broker: str, topic: str) -> dict[bytes | None, bytes]:
    """The last value of every key, without the deleted ones."""
    consumer = Consumer(
        {
            "bootstrap.servers": broker,
            "group.id": topic,
            "enable.partition.eof": True,
            "enable.auto.commit": False,
        }
    )
    values = {}
    try:
        unread = set(consumer.list_topics(topic, TIMEOUT).topics[topic].partitions)
        consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unread])
        while unread:
            message = consumer.poll(TIMEOUT)
            if message is None:
                raise BenchmarkError(f"Could not read {topic} to its end.")
            if (error := message.error()) is None:
                values[message.key()] = message.value()
            elif error.code() == KafkaError._PARTITION_EOF:
                unread.discard(message.partition())
            else:
                raise BenchmarkError(f"Could not read {topic}: {error.str()}.")
    finally:
        consumer.close()
    return {key: value for key, value in values.items() if value is not None}


def delete(broker: str, mark: str) -> None:
    """Deletes the topics with that in their name."""
    admin = AdminClient({"bootstrap.servers": broker, "log_level": 3})
    if names := [name for name in admin.list_topics(timeout=TIMEOUT).topics if mark in name]:
        for deleted in admin.delete_topics(names, request_timeout=TIMEOUT).values():
            deleted.result()
