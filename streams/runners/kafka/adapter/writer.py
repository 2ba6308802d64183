"""Writes to a partition in order, and returns only what Kafka has acknowledged."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from aiokafka import AIOKafkaProducer, errors

from geosim.streams.runners.kafka.adapter.connection import Access, Partition, check
from geosim.streams.runtime.errors import GeosimError

BATCH_BYTES = 950_000
DEADLINE_SECONDS = 300


class Written(NamedTuple):
    """Offsets that span the messages. Another writer's may lie between them."""

    start: int
    end: int


class Writer:
    def __init__(self, access: Access) -> None:
        self._producer = AIOKafkaProducer(
            **access.options(), acks="all", enable_idempotence=True, max_batch_size=BATCH_BYTES
        )
        self._turns: defaultdict[Partition, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.failure: GeosimError | None = None
        """After a refused write the producer's sequence has a gap, so it is of no more use."""

    async def __aenter__(self) -> Self:
        try:
            await self._producer.start()
        except errors.ClusterAuthorizationFailedError:
            await self.__aexit__()
            raise GeosimError("This Kafka user may not write: `geosim topics` lists the ACLs it needs.") from None
        return self

    async def __aexit__(self, *_: object) -> None:
        # Stopping would wait for unacknowledged batches, which whoever wrote them has given up on.
        stopping = asyncio.ensure_future(self._producer.stop())
        await asyncio.wait([stopping], timeout=2)
        stopping.cancel()

    async def write(self, partition: Partition, messages: Sequence[tuple[bytes | None, bytes | None]]) -> Written:
        """A batch goes only after the one before it is acknowledged, so a failure leaves no hole."""
        written = []
        async with self._turns[partition]:
            batch = self._producer.create_batch()
            for key, value in messages:
                if batch.append(key=key, value=value, timestamp=None) is None:
                    written.append(await self._send(partition, batch))
                    batch = self._producer.create_batch()
                    batch.append(key=key, value=value, timestamp=None)
            written.append(await self._send(partition, batch))
        return Written(written[0].start, written[-1].end)

    async def _send(self, partition: Partition, batch: Any) -> Written:
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):  # An idempotent producer retries for ever.
                sent = await self._producer.send_batch(batch, partition.topic, partition=partition.number)
                offset = (await sent).offset
        except (errors.KafkaError, TimeoutError) as error:
            self.failure = GeosimError(f"Kafka did not take a write to {partition.topic} ({type(error).__name__}).")
            if isinstance(error, errors.TopicAuthorizationFailedError):
                check(error.errno, partition.topic)
            raise self.failure from None
        return Written(offset, offset + batch.record_count())
