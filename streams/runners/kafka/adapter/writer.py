"""Writes to a partition in order, and returns only what Kafka has acknowledged."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from aiokafka import TopicPartition, errors

from geosim.streams.runners.kafka.adapter.connection import Access, Partition, check
from geosim.streams.runners.kafka.adapter.producers import Producers
from geosim.streams.runtime.clock import Clock, now_ms
from geosim.streams.runtime.errors import GeosimError, UnavailableError
from geosim.streams.runtime.stalls import Stall

IN_FLIGHT_BYTES = 8 << 20
"""A request has a batch for each partition. Hundreds of full ones would time out on a slow link, or be refused."""
DEADLINE_SECONDS = 300
RETRY_SECONDS = 0.25

_SEQUENCE_ERRORS = (errors.OutOfOrderSequenceNumber, errors.UnknownProducerId, errors.ProducerFenced)
_PASSING_ERRORS = (*_SEQUENCE_ERRORS, errors.KafkaTimeoutError, errors.UnknownError)
"""With those that aiokafka calls retriable, the errors that a new producer may not meet."""

Message = tuple[bytes | None, bytes | None]


class Written(NamedTuple):
    """Offsets that span the messages. Another writer's may lie between them."""

    start: int
    end: int
    timestamp: int
    """The last batch's, from the broker's clock, if the topic has LogAppendTime. Otherwise -1."""


class Writer:
    """aiokafka gives a batch up after 15 s without a leader. It then goes again, from a new producer.

    So a batch may be written twice, and every reader must drop such repeats.
    """

    def __init__(self, access: Access) -> None:
        self.clock: Clock = now_ms
        """Gives the records' timestamps."""
        self._producers = Producers(access)
        self._bytes_in_flight = 0
        self._batch_ended = asyncio.Event()
        self._turns: defaultdict[Partition, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.failure: GeosimError | None = None
        """Why a write was given up. Its caller may be a view, but it must end the worker."""

    async def __aenter__(self) -> Self:
        try:
            async with self._producers.use():
                pass
        except errors.KafkaError as error:
            await self.__aexit__()
            if isinstance(error, errors.ClusterAuthorizationFailedError):
                raise GeosimError("This Kafka user may not write: `geosim topics` lists the ACLs it needs.") from None
            raise UnavailableError(f"Kafka does not take a new producer ({type(error).__name__}).") from None
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._producers.close()

    async def write(self, partition: Partition, messages: Sequence[Message]) -> Written:
        """A batch goes only after the one before it is acknowledged, so a failure leaves no hole."""
        written, taken = [], 0
        async with self._turns[partition]:
            while taken < len(messages):
                written.append(await self._send(partition, messages[taken:]))
                taken += written[-1].end - written[-1].start
        return Written(written[0].start, written[-1].end, written[-1].timestamp)

    async def _send(self, partition: Partition, messages: Sequence[Message]) -> Written:
        """Sends as many of the first messages as fit in one batch."""
        try:
            with Stall("kafka") as stall:
                stall.begin(f"Kafka has not acknowledged a write to {partition.topic}: see its leaders and replicas.")
                async with asyncio.timeout(DEADLINE_SECONDS):
                    while (written := await self._attempt(partition, messages)) is None:
                        await asyncio.sleep(RETRY_SECONDS)
                    return written
        except (errors.KafkaError, TimeoutError) as error:
            self.failure = GeosimError(f"Kafka did not take a write to {partition.topic} ({type(error).__name__}).")
            if isinstance(error, errors.TopicAuthorizationFailedError):
                check(error.errno, partition.topic)
            raise self.failure from None

    async def _attempt(self, partition: Partition, messages: Sequence[Message]) -> Written | None:
        """None if it may be tried again."""
        try:
            async with self._producers.use() as producer:
                await producer.partitions_for(partition.topic)
                if producer.client.cluster.leader_for_partition(TopicPartition(*partition)) == -1:
                    await producer.client.force_metadata_update()  # Given the batch, it would ask without a pause.
                    return None
                return await self._produce(producer, partition, messages)
        except errors.KafkaError as error:
            if error.retriable or isinstance(error, _PASSING_ERRORS):
                return None
            raise

    async def _produce(self, producer: Any, partition: Partition, messages: Sequence[Message]) -> Written:
        while self._bytes_in_flight >= IN_FLIGHT_BYTES:
            self._batch_ended.clear()
            await self._batch_ended.wait()
        batch, now = producer.create_batch(), self.clock()
        for key, value in messages:
            if batch.append(key=key, value=value, timestamp=now) is None:
                break
        self._bytes_in_flight += (size := batch.size())
        try:
            acknowledgement = await producer.send_batch(batch, partition.topic, partition=partition.number)
            sent = await acknowledgement
        finally:
            self._bytes_in_flight -= size
            self._batch_ended.set()
        return Written(sent.offset, sent.offset + batch.record_count(), sent.timestamp)
