"""aiokafka's idempotent producer, replaced whenever it fails: a failed batch leaves a gap in its sequence."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaProducer, errors

from geosim.streams.runners.kafka.adapter.connection import Access

BATCH_BYTES = 950_000
STOP_SECONDS = 2


class Producers:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._current: Any = None
        self._starting = asyncio.Lock()
        self._users: Counter[Any] = Counter()
        self._stopping: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def use(self) -> AsyncIterator[Any]:
        """After a Kafka error in the block, later blocks get a new producer. The old one stops when its last ends."""
        async with self._starting:
            producer = self._current = self._current or await self._start()
        self._users[producer] += 1
        try:
            yield producer
        except errors.KafkaError:
            if producer is self._current:
                self._current = None
            raise
        finally:
            self._users[producer] -= 1
            if producer is not self._current and not self._users[producer]:
                self._stop(producer)

    async def close(self) -> None:
        if self._current:
            self._stop(self._current)
            self._current = None
        if self._stopping:
            # Stopping would wait for unacknowledged batches, which whoever wrote them has given up on.
            await asyncio.wait(self._stopping, timeout=STOP_SECONDS)
        for stopping in self._stopping:
            stopping.cancel()

    async def _start(self) -> Any:
        options = self._access.options()
        producer = AIOKafkaProducer(**options, acks="all", enable_idempotence=True, max_batch_size=BATCH_BYTES)
        try:
            await producer.start()
        except BaseException:
            self._stop(producer)
            raise
        return producer

    def _stop(self, producer: Any) -> None:
        del self._users[producer]
        self._stopping.add(stopping := asyncio.create_task(producer.stop()))
        stopping.add_done_callback(self._stopping.discard)
